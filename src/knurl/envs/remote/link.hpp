// Internal. The client's end of one session: numbered requests, each answered in time or reported.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "knurl/envs/options.hpp"
#include "knurl/envs/remote/sockets.hpp"
#include "knurl/envs/remote/worker.hpp"

namespace knurl::remote {

/// A request is never sent twice, as a step is not safe to repeat. After one that got no reply, a link is spent.
class Link {
 public:
  /// To the server that `connect` names, or else to a new worker.
  Link(zmq::context_t& context, const EnvOptions& options, bool guarded);

  [[nodiscard]] double timeout_seconds() const { return timeout_seconds_; }
  [[nodiscard]] bool is_local() const { return is_local_; }

  void send(std::string_view call, Writer fields = {});
  /// The reply, until the next `send`. Throws what the other side reports, as OptionError or Error.
  const Value& receive();

  /// Lets the environment clean up, if the other side is listening. Several links can do so at once.
  void begin_closing() noexcept;
  void finish_closing() noexcept;

 private:
  void connect(zmq::context_t& context, const EnvOptions& options);
  void check_peer();
  [[nodiscard]] zmq::socket_t& socket() { return worker_ ? worker_->socket() : own_socket_; }

  double timeout_seconds_;
  double arrival_seconds_;
  bool is_local_ = true;
  std::unique_ptr<Worker> worker_;
  zmq::socket_t own_socket_;
  std::optional<Monitor> monitor_;

  std::int64_t number_ = 0;
  bool is_waiting_ = false;
  bool is_closing_ = false;
  Clock::time_point sent_;
  zmq::message_t bytes_;
  Value reply_;
};

}  // namespace knurl::remote
