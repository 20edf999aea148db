// Internal. A safetensors file, with what a supervised model learned of its data among the metadata.
#pragma once

#include <filesystem>
#include <string>

#include "knurl/core/array.hpp"

namespace knurl {

struct ModelFile {
  NamedArrays arrays;
  /// Empty if it has none.
  std::string encoding;
};

void write_model(const std::filesystem::path& file, const NamedArrays& arrays, const std::string& encoding);
[[nodiscard]] ModelFile read_model(const std::filesystem::path& file);

}  // namespace knurl
