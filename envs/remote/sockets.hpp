// ZeroMQ sockets with limits: by default they wait, linger and accept without end.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <zmq.hpp>

#include "envs/remote/message.hpp"

namespace knurl::remote {

using Clock = std::chrono::steady_clock;

/// How long any call on a socket blocks, before its caller looks at what else may have happened.
inline constexpr std::chrono::milliseconds patience{20};

[[nodiscard]] zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type);

/// Sends an empty frame and then `body`, as REQ does. False if there is nobody to send to yet.
[[nodiscard]] bool try_send(zmq::socket_t& socket, zmq::message_t& body);
/// The last frame of the next message. False if none has come.
[[nodiscard]] bool try_receive(zmq::socket_t& socket, zmq::message_t& body);

/// With `setting`, it is a mistake in that key of the user's config.
[[nodiscard]] Writer error_reply(std::string_view message, std::string_view setting = {}, bool ends_session = false);

/// tcp://HOST:PORT or ipc://PATH. ZeroMQ itself would take port 70000 for 4464.
[[nodiscard]] bool has_valid_form(std::string_view address);

/// On this machine for certain: ipc://, or tcp:// on a loopback address.
[[nodiscard]] bool is_local(std::string_view address);

/// What happens to a socket's connections.
class Monitor {
 public:
  struct Event {
    std::uint16_t kind;
    /// For a disconnection, its file descriptor.
    std::int32_t value;
  };

  /// It must be made before `watched` connects or binds, and destroyed before it closes.
  Monitor(zmq::context_t& context, zmq::socket_t& watched, int kinds);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor();

  [[nodiscard]] std::optional<Event> next();

 private:
  zmq::socket_t& watched_;
  zmq::socket_t events_;
};

}  // namespace knurl::remote
