// `data.class_weights`, as a loss takes them.
#pragma once

#include <utility>

#include "supervised/head.hpp"

namespace knurl::supervised {

/// For a loss on `outputs`: the first, and how many. Empty if all are equal. Throws OptionError.
[[nodiscard]] std::vector<float> class_weights(const ClassWeights& options, const Encoding& encoding, const Head& head,
                                               const LossOptions& loss, std::pair<std::size_t, std::size_t> outputs);

}  // namespace knurl::supervised
