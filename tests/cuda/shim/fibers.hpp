// One block of threads, as fibers. Each warp runs alone until its next barrier, and each of its threads until its next
// shuffle or __syncwarp, so a missing barrier gives a wrong result in one of the two orders.
//
// KNURL_SHIM_REVERSED=1 runs the last thread first. KNURL_SHIM_SKIPPED=LINE leaves out that barrier of net.cuh.
#pragma once

#include <sanitizer/asan_interface.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace shim {

/// As an A100.
inline constexpr std::size_t most_shared_bytes = 163 << 10;

inline std::size_t setting(const char* name, std::size_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoull(text, nullptr, 10) : otherwise;
}

struct Index {
  unsigned x = 0;
};

class Block {
 public:
  Index thread;
  Index index;
  Index size;
  Index grid;
  std::span<std::byte> shared;

  /// Returns false if the threads parted ways, which would hang a GPU.
  bool run(unsigned block_index, unsigned threads, std::size_t shared_bytes, const std::function<void()>& kernel);

  void barrier(std::string_view file, std::size_t line) {
    if (line != skipped_ || !file.ends_with("net.cuh")) pause(line);
  }

  void meet_warp() { pause(at_shuffle); }

  double exchange(double own, int gap) {
    const std::size_t turn = fibers_[thread.x].shuffles++ % 2;
    fibers_[thread.x].offered.at(turn) = own;
    pause(at_shuffle);
    return fibers_[thread.x ^ static_cast<unsigned>(gap)].offered.at(turn);
  }

 private:
  static constexpr unsigned warp_size = 32;
  static constexpr unsigned most_threads = 128;
  // Any other place is a barrier's line.
  static constexpr std::size_t at_end = 0;
  static constexpr std::size_t at_shuffle = ~std::size_t{0};

  struct Fiber {
    ucontext_t context{};
    std::vector<char> stack = std::vector<char>(48 << 10);
    std::size_t place = at_end;
    std::size_t shuffles = 0;
    std::array<double, 2> offered{};
  };

  static void begin(Fiber& fiber);

  void pause(std::size_t place) {
    fibers_[thread.x].place = place;
    swapcontext(&fibers_[thread.x].context, &scheduler_);
  }

  [[nodiscard]] bool are_together(unsigned first, unsigned count) const {
    return std::ranges::all_of(std::span(fibers_).subspan(first, count),
                               [&](const Fiber& one) { return one.place == fibers_[first].place; });
  }

  bool run_to_barrier() {
    for (unsigned warp = 0; warp < size.x; warp += warp_size) {
      do {
        for (unsigned lane = 0; lane < warp_size; ++lane) {
          thread.x = is_reversed_ ? size.x - 1 - warp - lane : warp + lane;
          swapcontext(&scheduler_, &fibers_[thread.x].context);
        }
        if (!are_together(thread.x / warp_size * warp_size, warp_size)) return false;
      } while (fibers_[thread.x].place == at_shuffle);
    }
    return are_together(0, size.x);
  }

  bool is_reversed_ = setting("KNURL_SHIM_REVERSED", 0) == 1;
  std::size_t skipped_ = setting("KNURL_SHIM_SKIPPED", 0);
  std::function<void()> kernel_;
  ucontext_t scheduler_{};
  std::vector<Fiber> fibers_;
};

/// Each library has its own.
[[gnu::visibility("hidden")]] inline Block block;

inline void Block::begin(Fiber& fiber) {
  getcontext(&fiber.context);
  fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  const auto serve = [] {
    for (;; block.pause(at_end)) block.kernel_();
  };
  makecontext(&fiber.context, serve, 0);
}

inline bool Block::run(unsigned block_index, unsigned threads, std::size_t shared_bytes,
                       const std::function<void()>& kernel) {
  index.x = block_index;
  size.x = threads;
  kernel_ = kernel;
  if (fibers_.empty()) {
    fibers_.resize(most_threads);
    for (Fiber& fiber : fibers_) begin(fiber);
  }
  for (Fiber& fiber : fibers_) fiber.shuffles = 0;
  // What was never written reads as NaN, and AddressSanitizer guards the rest.
  ASAN_POISON_MEMORY_REGION(shared.data(), shared.size());
  ASAN_UNPOISON_MEMORY_REGION(shared.data(), shared_bytes);
  std::ranges::fill(shared.first(shared_bytes), std::byte{0xff});
  do {
    if (threads > most_threads || !run_to_barrier()) return false;
  } while (fibers_.front().place != at_end);
  return true;
}

}  // namespace shim
