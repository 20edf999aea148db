// `knurl env new`: a plugin's folder, from the templates.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace knurl {

struct Scaffold {
  /// From the new folder.
  std::vector<std::filesystem::path> files;
  /// For a shell in the working folder: those that build, check and train it.
  std::vector<std::string> commands;
};

/// `actions` is discrete or continuous.
/// Throws InputError, and leaves nothing, if the folder holds anything or its name could not be a library's.
Scaffold write_scaffold(std::filesystem::path folder, const std::string& language, const std::string& actions,
                        bool has_two_players);

}  // namespace knurl
