// A child process that cannot outlive its owner.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/descriptor.hpp"

namespace knurl {

/// It has a session of its own, so Ctrl-C reaches only the owner, who can then save. It and all that it starts are
/// killed when this object is destroyed, or when this process ends in any way.
class Child {
 public:
  struct End {
    /// Empty after a signal.
    std::optional<int> status;
    /// "exited with status 3"
    std::string words;
  };

  /// As a shell has it: the command could not be run.
  static constexpr int not_found = 127;

  /// `input` is its stdin. `output` is a descriptor for its stdout and stderr, unless it is negative.
  Child(std::vector<std::string> command, std::string_view input, int output = -1);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  void send(int signal) const;
  /// Nothing while it runs.
  [[nodiscard]] std::optional<End> end() const;

 private:
  Descriptor lifeline_;
  pid_t id_;
};

/// Returns how it ended, and all that it printed. Throws Error if `should_stop` says so first.
[[nodiscard]] std::pair<Child::End, std::string> run_to_end(const std::vector<std::string>& command,
                                                            std::string_view input,
                                                            const std::function<bool()>& should_stop);

}  // namespace knurl
