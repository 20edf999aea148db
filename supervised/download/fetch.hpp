// Downloading. libcurl is slow to load, so this is a library of its own, loaded on first use.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "supervised/recipe.hpp"

namespace knurl::supervised {

struct Download {
  std::string url;
  std::string sha256;
  std::filesystem::path folder;
  /// The one file that it is; or, if it is a .tar.gz, the files to take from it.
  std::vector<std::string> files;
};

/// A file appears whole and checked, or not at all. Throws InputError.
extern "C" void knurl_fetch(const Download& download, const LoadCallbacks& callbacks);

}  // namespace knurl::supervised
