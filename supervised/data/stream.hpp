// Passes for data that is not held in memory.
#pragma once

#include "supervised/data/examples.hpp"

namespace knurl::supervised {

/// Runs the pass that `make` returns on a thread of its own, a few megabytes ahead. `make` is given the callbacks that
/// tells it to stop.
[[nodiscard]] std::unique_ptr<Pass> read_ahead(const std::function<std::unique_ptr<Pass>(LoadCallbacks)>& make,
                                               std::size_t width);

/// Gives a random one of the next `rows` examples.
[[nodiscard]] std::unique_ptr<Pass> shuffle_buffer(std::unique_ptr<Pass> pass, std::size_t rows, Random random);

}  // namespace knurl::supervised
