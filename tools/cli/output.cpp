#include "tools/cli/output.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "knurl/core/error.hpp"

namespace knurl::cli {

Output::Output() {
  const int copy = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
  real_ = copy < 0 ? nullptr : fdopen(copy, "w");
  if (real_ == nullptr || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) throw Error("stdout or stderr is closed");
}

void Output::print(const std::string& text) {
  if (std::fputs(text.c_str(), real_) < 0 || std::fflush(real_) != 0) failed_ = true;
}

}  // namespace knurl::cli
