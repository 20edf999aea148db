// From options back to a config that reads as the same values.
#pragma once

#include <string>

#include "core/option.hpp"
#include "knurl/runners/experiment.hpp"
#include "runners/formats/json.hpp"

namespace knurl::config {

[[nodiscard]] Json to_json(const Option& option);
[[nodiscard]] Json to_json(Experiment experiment);

/// Each value that is set, with its dotted key.
[[nodiscard]] std::vector<std::pair<std::string, Json>> leaves_of(const Json& json, const std::string& key = "");

/// In forms that YAML 1.1 readers, such as PyYAML, and YAML 1.2 readers take alike.
[[nodiscard]] std::string to_yaml(const Json& json);

}  // namespace knurl::config
