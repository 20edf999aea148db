// The program's stdout, kept for a command's result alone.
#pragma once

#include <cstdio>
#include <string>

namespace knurl::cli {

class Output {
 public:
  /// From here on, whatever else is printed, as by an environment, goes to stderr.
  Output();

  void print(const std::string& text);
  [[nodiscard]] bool has_failed() const { return failed_; }

 private:
  std::FILE* real_;
  bool failed_ = false;
};

}  // namespace knurl::cli
