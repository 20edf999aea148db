// A model as one C99 header. docs/export.md describes what it declares.
#pragma once

#include "runners/export/portable.hpp"

namespace knurl::c {

[[nodiscard]] bool holds(const Layer& layer);

/// It must hold every layer, and no input may have any size. Any text will do as a prefix.
[[nodiscard]] std::string to_header(const portable::Model& model, const std::string& prefix);

}  // namespace knurl::c
