// A safetensors file, with what a supervised model learned of its data among the metadata.
#pragma once

#include <filesystem>
#include <string>

#include "knurl/core/array.hpp"

namespace knurl {

struct ModelFile {
  NamedArrays arrays;
  /// Empty if it has none.
  std::string encoding{};
  /// An export's `knurl.config`, as it was read.
  std::string settings{};
};

/// The file's bytes.
[[nodiscard]] std::string to_safetensors(const ModelFile& model, std::map<std::string, std::string> metadata = {});
[[nodiscard]] ModelFile from_safetensors(std::string_view bytes);
void write_model(const std::filesystem::path& file, const ModelFile& model);
[[nodiscard]] ModelFile read_model(const std::filesystem::path& file);

/// Of what it holds, however a file lays that out. Checkpoints hold it, so it must not change.
[[nodiscard]] std::string checksum_of(const ModelFile& model);

}  // namespace knurl
