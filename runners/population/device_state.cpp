#include "runners/population/device_state.hpp"

#include <algorithm>

namespace knurl::population {
namespace {

void skip_rows(const std::string& /*name*/, const Ring& /*ring*/) {}
std::size_t row_bytes_of(const Ring::Column& column) { return column.width * size_of(column.type); }

}  // namespace

DeviceState::DeviceState(const Gpu& gpu, Task& task) : gpu_(gpu), task_(task) {
  task_.persist(Archive::saving_to(state_, [&](const std::string& name, const Ring& ring) {
    for (const Ring::Column& column : ring.columns) {
      if (column.width > 0) columns_[join_key(name, column.name)] = gpu_.allocate(ring.capacity * row_bytes_of(column));
    }
  }));
  std::size_t size = 0;
  for (const auto& [name, array] : state_) {
    offsets_[name] = size;
    size += round_up(array.view().bytes().size(), 16);
  }
  bytes_.resize(size);
  block_ = gpu_.allocate(size);
}

void* DeviceState::find(const std::string& name) const {
  if (columns_.contains(name)) return columns_.at(name).get();
  if (!offsets_.contains(name)) throw Error("the GPU needs an array that the run does not have: " + name);
  return static_cast<std::byte*>(block_.get()) + offsets_.at(name);
}

Archive::RingKeeper DeviceState::for_columns(const std::function<void(void*, std::size_t, void*)>& use) {
  return [this, use](const std::string& name, const Ring& ring) {
    for (const Ring::Column& column : ring.columns) {
      const std::size_t bytes = std::min(ring.added, ring.capacity) * row_bytes_of(column);
      if (bytes > 0) use(column.data, bytes, find(join_key(name, column.name)));
    }
  };
}

void DeviceState::upload(bool with_rows) {
  const auto send = [this](void* host, std::size_t bytes, void* device) { gpu_.upload(host, bytes, device); };
  state_.clear();
  task_.persist(Archive::saving_to(state_, with_rows ? for_columns(send) : skip_rows));
  for (const auto& [name, array] : state_) {
    const std::span own = array.view().bytes();
    std::ranges::copy(own, bytes_.data() + offsets_.at(name));
    if (elsewhere_.contains(name)) gpu_.upload(own.data(), own.size(), elsewhere_.at(name));
  }
  gpu_.upload(bytes_.data(), bytes_.size(), block_.get());
}

void DeviceState::download() {
  gpu_.download(block_.get(), bytes_.size(), bytes_.data());
  for (auto& [name, array] : state_) {
    std::byte* own = bytes_.data() + offsets_.at(name);
    if (elsewhere_.contains(name)) gpu_.download(elsewhere_.at(name), array.view().bytes().size(), own);
    array = Array(ArrayView(own, array.view().size(), array.view().type()), array.shape());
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
