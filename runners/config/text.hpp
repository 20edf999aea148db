// What yaml-cpp misreads or does not explain in a config's raw text.
#pragma once

#include <set>
#include <string>

namespace knurl::config {

/// Counting from 1.
[[nodiscard]] std::set<int> lines_indented_by_tab(const std::string& text);

/// What yaml-cpp may have stumbled on in that line, and an editor does not show. Empty if there is nothing.
[[nodiscard]] std::string invisible_cause(const std::string& text, int line_number);

/// The same config, on the same lines, in a form that yaml-cpp reads rightly.
[[nodiscard]] std::string for_yaml_cpp(const std::string& text);

}  // namespace knurl::config
