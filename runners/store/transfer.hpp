// Starting from another model's weights: `net.init_from`, `net.exclude` and `net.rename`.
#pragma once

#include "nets/plan.hpp"
#include "runners/formats/model_file.hpp"

namespace knurl {

/// Empty if there is no `init_from`. Throws OptionError.
[[nodiscard]] ModelFile read_origin(const NetOptions& options);

/// Copies into `weights` each of `given` that has its name and is not excluded, and returns a report, by line. Throws
/// OptionError if a shape differs, or nothing is copied.
[[nodiscard]] std::vector<std::string> transfer(const NamedArrays& given, const NetOptions& options, const NetPlan& net,
                                                NamedArrays& weights);

}  // namespace knurl
