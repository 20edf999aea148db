// A JSON Schema for configs, from the options' descriptions.
#pragma once

#include "runners/formats/json.hpp"

namespace knurl::config {

/// It allows every config that Knurl reads. It cannot see through `extends`, or compare one option with another.
[[nodiscard]] Json schema();

}  // namespace knurl::config
