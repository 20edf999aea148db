// Memory that the host and a GPU each have a copy of.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "nets/gpu.hpp"

namespace knurl::population {

/// All the members' arrays move in a few large copies, as small ones cost more than a launch's steps.
class Staging {
 public:
  struct Place {
    std::byte* host;
    std::byte* device;
  };

  explicit Staging(const Gpu& gpu) : gpu_(gpu) {}

  /// Zeroed, and aligned for any type. Any thread may ask.
  [[nodiscard]] Place take(std::size_t bytes);
  void upload() const;
  void download() const;

 private:
  struct Slab {
    std::shared_ptr<void> host;
    std::shared_ptr<void> device;
    std::size_t size;
    std::size_t used = 0;
  };

  const Gpu& gpu_;
  std::mutex mutex_;
  std::vector<Slab> slabs_;
};

}  // namespace knurl::population
