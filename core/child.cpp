#include "core/child.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <limits>
#include <thread>

#include "core/files.hpp"

namespace knurl {
namespace {

void require(bool succeeded) {
  if (!succeeded) throw Error(fmt::format("cannot start a process: {}", std::strerror(errno)));
}

/// Runs between fork and exec, so it may make only system calls.
[[noreturn]] void become(char* const* command, int input, int output, int lifeline) {
  if (output >= 0 && (dup2(output, STDOUT_FILENO) < 0 || dup2(output, STDERR_FILENO) < 0)) _exit(Child::not_found);
  // When the pipe's last writer goes, the kernel kills this whole group, even if it is stuck and cannot notice.
  // PR_SET_PDEATHSIG would miss a simulator's own children, and whatever a wrapper script starts.
  const bool tied = setsid() >= 0 && fcntl(lifeline, F_SETOWN, -getpid()) == 0 &&
                    fcntl(lifeline, F_SETSIG, SIGKILL) == 0 && fcntl(lifeline, F_SETFL, O_ASYNC) == 0 &&
                    fcntl(lifeline, F_SETFD, 0) == 0;
  if (tied && dup2(input, STDIN_FILENO) >= 0 && fcntl(STDIN_FILENO, F_SETFD, 0) == 0) execvp(command[0], command);
  _exit(Child::not_found);
}

}  // namespace

Child::Child(std::vector<std::string> command, std::string_view input, int output) {
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();

  const Descriptor file(memfd_create("knurl-input", MFD_CLOEXEC));
  require(file && pwrite(file.get(), input.data(), input.size(), 0) == std::ssize(input));
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0);
  const Descriptor theirs(ends[0]);
  lifeline_ = Descriptor(ends[1]);

  id_ = fork();
  if (id_ == 0) become(words.data(), file.get(), output, theirs.get());
  require(id_ > 0);
}

Child::~Child() {
  // It has not been reaped, so the number is still its own. It may have no group yet.
  kill(id_, SIGKILL);
  kill(-id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
}

void Child::send(int signal) const { kill(id_, signal); }

std::optional<Child::End> Child::end() const {
  siginfo_t info{};
  // It fails in a program that ignores SIGCHLD, once the child has gone.
  if (waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT) != 0) return End{{}, "ended"};
  if (info.si_pid == 0) return std::nullopt;
  if (info.si_code == CLD_EXITED) return End{info.si_status, fmt::format("exited with status {}", info.si_status)};
  return End{{}, fmt::format("was ended by signal {} ({})", info.si_status, strsignal(info.si_status))};
}

std::pair<Child::End, std::string> run_to_end(const std::vector<std::string>& command, std::string_view input,
                                              const std::function<bool()>& should_stop) {
  const Descriptor output(memfd_create("knurl-output", MFD_CLOEXEC));
  require(output.get() >= 0);
  const Child child(command, input, output.get());
  while (!child.end()) {
    if (should_stop()) throw Error("stopped while waiting for " + command.front());
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return {*child.end(), read_file(output.path(), std::numeric_limits<std::size_t>::max())};
}

}  // namespace knurl
