// How an estimator's layers use the CPU: its kernels, threads and precision.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/parallel.hpp"
#include "nets/fused/kernels.hpp"

namespace knurl::fused {

/// Work is counted in multiply-adds of a line. Reading and writing a line takes about as long as this many.
inline constexpr std::size_t moving_cost = 8;
/// For one of its rows.
[[nodiscard]] inline std::size_t moving_work(Matrix matrix) { return lines_for(matrix.columns) * moving_cost; }

/// Work is only ever split where that changes no sum, so results do not depend on the number of threads.
struct Engine {
  const Kernels& kernels;
  std::size_t threads;
  bool is_bf16;

  /// Calls `use` with the first of each thread's share of the items, and their number.
  void share(std::size_t items, std::size_t work_each, const auto& use) const {
    constexpr std::size_t least_work = 300'000;
    const std::size_t tasks = std::max<std::size_t>(std::min({threads, items, items * work_each / least_work}), 1);
    if (tasks == 1) return use(std::size_t{0}, items);
    in_parallel(
        tasks, [&](std::size_t task) { use(items * task / tasks, items * (task + 1) / tasks - items * task / tasks); });
  }

  /// On the calling thread.
  void multiply(const Product& product) const;
};

/// What a thread's scratch space is for.
enum class Scratch : std::uint8_t {
  bf16_left,
  bf16_right,
  packed,
  transposed,
  picture,
  picture_gradient,
  patches,
  outputs,
  count
};

/// The calling thread's own, which all nets share so that it stays in cache. It holds anything, and lasts until the
/// next call for that use.
[[nodiscard]] Matrix scratch(Scratch use, std::size_t rows, std::size_t columns);
[[nodiscard]] Nonzeros scratch_nonzeros(std::size_t rows, std::size_t columns, bool is_second = false);

}  // namespace knurl::fused
