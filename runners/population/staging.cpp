#include "runners/population/staging.hpp"

#include <algorithm>

#include "envs/space.hpp"

namespace knurl::population {

Staging::Place Staging::take(std::size_t bytes) {
  constexpr std::size_t cache_line = 128;
  bytes = round_up(bytes, cache_line);
  const std::scoped_lock lock(mutex_);
  if (slabs_.empty() || slabs_.back().used + bytes > slabs_.back().size) {
    const std::size_t size = std::max(bytes, std::size_t{1} << std::min<std::size_t>(20 + slabs_.size(), 25));
    slabs_.push_back({gpu_.allocate_pinned(size), gpu_.allocate(size), size});
  }
  Slab& slab = slabs_.back();
  const std::size_t offset = std::exchange(slab.used, slab.used + bytes);
  return {static_cast<std::byte*>(slab.host.get()) + offset, static_cast<std::byte*>(slab.device.get()) + offset};
}

void Staging::upload() const {
  for (const Slab& slab : slabs_) gpu_.upload(slab.host.get(), slab.used, slab.device.get());
}

void Staging::download() const {
  for (const Slab& slab : slabs_) gpu_.download(slab.device.get(), slab.used, slab.host.get());
}

}  // namespace knurl::population
