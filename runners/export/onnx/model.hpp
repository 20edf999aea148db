// A model as ONNX. docs/export.md describes its inputs and outputs.
#pragma once

#include "runners/export/portable.hpp"

namespace knurl::onnx {

/// False in a build without protobuf.
[[nodiscard]] bool is_built();

/// It must have no custom layer. Throws InputError if it is too large.
[[nodiscard]] std::string to_bytes(const portable::Model& model);

}  // namespace knurl::onnx
