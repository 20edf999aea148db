// Messages between Knurl and a worker, each after its length, on a Unix socket.
#pragma once

#include <string>
#include <string_view>
#include <zmq.hpp>

#include "core/descriptor.hpp"
#include "envs/remote/spinner.hpp"

namespace knurl::remote {

/// ZeroMQ passes each message through a thread at either end, which takes longer than most environments' steps.
/// No call blocks for much longer than `patience`.
class Channel {
 public:
  /// `name` is in the abstract namespace, so no file is left behind. Only this user's processes are let in.
  [[nodiscard]] static Channel listening(const std::string& name);
  [[nodiscard]] static Channel connected(const std::string& name);

  /// After false, call it again with the same `body`. It is false too while nobody has connected.
  [[nodiscard]] bool try_send(const zmq::message_t& body);
  [[nodiscard]] bool try_receive(zmq::message_t& body);
  /// What to poll for before the one or the other.
  [[nodiscard]] zmq::pollitem_t awaited(bool sends) const;

 private:
  [[nodiscard]] bool has_peer();

  Descriptor listener_;
  Descriptor socket_;
  Spinner spinner_;
  std::size_t sent_ = 0;
  std::string inbox_ = std::string(4096, '\0');
  std::size_t received_ = 0;
};

}  // namespace knurl::remote
