// The descriptions of the options in options.hpp and layers.hpp.
#pragma once

#include <string_view>

#include "core/option.hpp"
#include "knurl/nets/options.hpp"

namespace knurl {

inline constexpr std::size_t most_layers = 1000;

/// Back ends compute in float32, where a smaller epsilon is 0 and a larger rate is infinite.
namespace float_ranges {
inline constexpr Range epsilons = at_least(1e-30).up_to(1);
inline constexpr Range rates = at_least(0).up_to(1e30);
inline constexpr Range sizes = above(0).up_to(1e30);
inline constexpr Range fractions = at_least(0).below(1);
}  // namespace float_ranges

[[nodiscard]] Section describe(Layer& layer);
[[nodiscard]] Section describe(NetOptions& options);
[[nodiscard]] Section describe(LossOptions& options);
[[nodiscard]] Section describe(OptimizerOptions& options);
[[nodiscard]] Section describe(RunOptions& options);

/// As a config spells it.
[[nodiscard]] std::string_view name_of(Layer layer);
[[nodiscard]] std::string_view name_of(LossOptions loss);
[[nodiscard]] std::string_view name_of(Backend backend);

}  // namespace knurl
