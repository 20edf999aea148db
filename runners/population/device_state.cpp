#include "runners/population/device_state.hpp"

#include <algorithm>

namespace knurl::population {
namespace {

void skip_rows(const std::string& /*name*/, const Ring& /*ring*/) {}
std::size_t row_bytes_of(const Ring::Column& column) { return column.width * size_of(column.type); }

}  // namespace

DeviceState::DeviceState(const Gpu& gpu, Staging& staging, Task& task) : gpu_(gpu), task_(task) {
  task_.persist(Archive::saving_to(state_, [&](const std::string& name, const Ring& ring) {
    for (const Ring::Column& column : ring.columns) {
      if (column.width > 0) columns_[join_key(name, column.name)] = gpu_.allocate(ring.capacity * row_bytes_of(column));
    }
  }));
  constexpr std::size_t small = 64;
  for (const bool is_small : {true, false}) {
    std::map<std::string, std::size_t> offsets;
    std::size_t size = 0;
    for (const auto& [name, array] : state_) {
      const std::size_t bytes = array.view().bytes().size();
      if ((bytes <= small) == is_small) offsets[name] = std::exchange(size, size + round_up(bytes, 8));
    }
    const Staging::Place block = staging.take(size);
    for (const auto& [name, offset] : offsets) places_[name] = {block.host + offset, block.device + offset};
    if (is_small) small_arrays_ = {block.device, size};
  }
}

void* DeviceState::find(const std::string& name) const {
  if (columns_.contains(name)) return columns_.at(name).get();
  if (!places_.contains(name)) throw Error("the GPU needs an array that the run does not have: " + name);
  return places_.at(name).device;
}

Archive::RingKeeper DeviceState::for_columns(const std::function<void(void*, std::size_t, void*)>& use) {
  return [this, use](const std::string& name, const Ring& ring) {
    for (const Ring::Column& column : ring.columns) {
      const std::size_t bytes = std::min(ring.added, ring.capacity) * row_bytes_of(column);
      if (bytes > 0) use(column.data, bytes, find(join_key(name, column.name)));
    }
  };
}

void DeviceState::stage(bool with_rows) {
  const auto send = [this](void* host, std::size_t bytes, void* device) { gpu_.upload(host, bytes, device); };
  state_.clear();
  task_.persist(Archive::saving_to(state_, with_rows ? for_columns(send) : skip_rows));
  for (const auto& [name, array] : state_) std::ranges::copy(array.view().bytes(), places_.at(name).host);
}

void DeviceState::restore() {
  for (auto& [name, array] : state_) {
    array = Array(ArrayView(places_.at(name).host, array.view().size(), array.view().type()), array.shape());
  }
  task_.persist(Archive::restoring_from(state_, skip_rows));
}

void DeviceState::download_rows() {
  NamedArrays unused;
  task_.persist(Archive::saving_to(unused, for_columns([this](void* host, std::size_t bytes, void* device) {
                                     gpu_.download(device, bytes, host);
                                   })));
}

}  // namespace knurl::population
