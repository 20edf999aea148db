// Named arrays in the safetensors format, which PyTorch and NumPy also read.
#pragma once

#include <filesystem>

#include "knurl/core/array.hpp"

namespace knurl {

/// Replaces `file` in one step: a reader sees the old file or the new one, whole.
void write_safetensors(const std::filesystem::path& file, const NamedArrays& arrays);

/// Floats of 16 bits become float32. Throws InputError, naming the file, if it is missing, cut off or malformed.
[[nodiscard]] NamedArrays read_safetensors(const std::filesystem::path& file);

}  // namespace knurl
