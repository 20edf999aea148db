// Internal. The descriptions of the options in options.hpp.
#pragma once

#include <string_view>

#include "knurl/core/option.hpp"
#include "knurl/nets/options.hpp"

namespace knurl {

[[nodiscard]] Section describe(Layer& layer);
[[nodiscard]] Section describe(NetOptions& options);
[[nodiscard]] Section describe(LossOptions& options);
[[nodiscard]] Section describe(OptimizerOptions& options);
[[nodiscard]] Section describe(RunOptions& options);

/// As a config spells it.
[[nodiscard]] std::string_view name_of(Layer layer);
[[nodiscard]] std::string_view name_of(Backend backend);

}  // namespace knurl
