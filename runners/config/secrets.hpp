// Settings that hold a password or a key. A run needs them, but they belong in no name, log or page.
#pragma once

#include "knurl/runners/experiment.hpp"
#include "runners/config/node.hpp"
#include "runners/formats/json.hpp"

namespace knurl::config {

/// Whether an override or a matrix's value, for this dotted key, holds one.
[[nodiscard]] bool holds_secret(const std::string& key, const Node& value);
[[nodiscard]] bool holds_secret(const Experiment& experiment);

/// The same settings, with "(hidden)" for each. `key` is where they are in a config.
[[nodiscard]] Json without_secrets(Json settings, const std::string& key = "");

}  // namespace knurl::config
