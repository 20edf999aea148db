// The descriptions of the options in options.hpp.
#pragma once

#include <array>

#include "core/option.hpp"
#include "knurl/supervised/options.hpp"

namespace knurl {

inline constexpr std::array all_splits{DataSplit::train, DataSplit::validation, DataSplit::test};
/// The share that is held out where nothing says.
inline constexpr double usual_validation = 0.1;

[[nodiscard]] Choice describe(TaskType& task);
[[nodiscard]] Section describe(DataOptions& data);
[[nodiscard]] Section describe(DataTransform& transform);
[[nodiscard]] Section describe(Augmentation& augmentation);
[[nodiscard]] Section describe(MetricOptions& metric);
[[nodiscard]] Section describe(ObjectiveOptions& objective);

/// As a config spells it.
[[nodiscard]] std::string_view name_of(TaskType task);
[[nodiscard]] std::string_view name_of(DataSplit split);
[[nodiscard]] std::string_view name_of(MetricOptions::Type metric);

}  // namespace knurl
