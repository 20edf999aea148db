// A child process that serves one session of a plugin or a Gymnasium environment.
#pragma once

#include <memory>
#include <string>

#include "core/child.hpp"
#include "envs/remote/channel.hpp"
#include "knurl/envs/options.hpp"

namespace knurl::remote {

/// It learns what to load from its stdin, so nothing that arrives on a socket chooses code.
class Worker {
 public:
  /// `guarded` is for a plugin: see guard.hpp.
  Worker(const EnvOptions& options, bool guarded, std::string_view role = "env");

  /// Nothing can be sent until the process has started and connected.
  [[nodiscard]] Channel& channel() { return channel_; }
  [[nodiscard]] bool has_ended() const { return process_->end().has_value(); }
  /// If the process has ended, throws why: OptionError for an interpreter that cannot run it, otherwise Error.
  void check(bool has_connected) const;

 private:
  /// Empty for a plugin.
  std::string python_;
  std::string address_;
  Channel channel_;
  std::unique_ptr<Child> process_;
};

}  // namespace knurl::remote
