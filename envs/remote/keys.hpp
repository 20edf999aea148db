// CURVE keys in files. A key is 40 characters of Z85, as ZeroMQ takes it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace knurl::remote {

struct KeyFiles {
  std::filesystem::path secret_key;
  std::filesystem::path public_key;
};

/// Writes NAME.key and NAME.pub. Throws InputError, and changes nothing, if either exists.
KeyFiles write_new_keys(const std::filesystem::path& name);

// These throw InputError, naming the file and line.

[[nodiscard]] std::string read_secret_key(const std::filesystem::path& file);
/// At least one.
[[nodiscard]] std::vector<std::string> read_public_keys(const std::filesystem::path& file);

[[nodiscard]] std::string public_key_of(const std::string& secret_key);

}  // namespace knurl::remote
