// From a tree to the options that a description points to.
#pragma once

#include <string>

#include "core/option.hpp"
#include "runners/config/node.hpp"

namespace knurl::config {

/// Checks keys and types, and leaves ranges to `validate`. What is null or absent keeps its default.
void read(const Node& node, const Option& option, const std::string& key);

/// Checks ranges too.
void read_valid(const Node& node, const Option& option, const std::string& key);

/// A component may be written `sgd`, `sgd: {momentum: 0.9}` or `{type: sgd, momentum: 0.9}`. This turns the first two
/// into the last, and returns anything else as it is.
[[nodiscard]] Node spell_out(Node node, const Section& section);

/// The key that names a spelt-out component's kind.
[[nodiscard]] std::string_view kind_key_of(const Section& section);

[[nodiscard]] std::vector<std::string_view> names_of(const Options& options);

}  // namespace knurl::config
