#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "core/files.hpp"

namespace knurl::test {

class TemporaryFolder {
 public:
  [[nodiscard]] std::filesystem::path operator/(const std::string& name) const { return folder_.path() / name; }

  std::filesystem::path write(const std::string& name, const std::string& text) {
    std::filesystem::create_directories((*this / name).parent_path());
    std::ofstream(*this / name, std::ios::binary) << text;
    return *this / name;
  }

 private:
  TemporaryPath folder_;
};

}  // namespace knurl::test
