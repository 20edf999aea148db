// The client's end of one session: numbered requests, each answered in time or reported.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "envs/remote/sockets.hpp"
#include "envs/remote/worker.hpp"
#include "knurl/envs/options.hpp"

namespace knurl::remote {

/// A request is never sent twice, as a step is not safe to repeat. After one that got no reply, a link is spent.
class Link {
 public:
  /// To the server that `connect` names, or else to a new worker, which may have another `role` than serving.
  Link(zmq::context_t& context, const EnvOptions& options, bool guarded, std::function<bool()> should_stop,
       std::string_view role = "env");

  [[nodiscard]] double timeout_seconds() const { return timeout_seconds_; }
  [[nodiscard]] bool is_local() const { return is_local_; }

  void send(std::string_view call, Writer fields = {});
  /// The reply, until the next `send`. Throws what the other side reports, as OptionError or Error.
  const Value& receive();

  /// Lets the environment clean up, if the other side is listening. Several links can do so at once.
  void begin_closing();
  void finish_closing();

 private:
  void connect(zmq::context_t& context, const EnvOptions& options);
  void check_peer();
  /// Returns the seconds that this request has been waited for. Throws if that is in vain.
  double keep_waiting();

  std::function<bool()> should_stop_;
  double timeout_seconds_;
  double arrival_seconds_;
  bool is_local_ = true;
  std::unique_ptr<Worker> worker_;
  zmq::socket_t own_socket_;
  std::optional<Monitor> monitor_;

  std::int64_t number_ = 0;
  bool is_waiting_ = false;
  bool is_closing_ = false;
  bool has_met_ = false;
  double waited_seconds_ = 0;
  Clock::time_point last_look_;
  zmq::message_t bytes_;
  Value reply_;
};

}  // namespace knurl::remote
