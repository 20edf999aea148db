#include "envs/remote/sockets.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <cerrno>
#include <charconv>
#include <cstring>

#include "core/random.hpp"
#include "envs/remote/limits.hpp"

namespace knurl::remote {
namespace {

/// A signal, like a timeout, only means that nothing has happened yet.
bool succeeded(int result) {
  if (result >= 0) return true;
  if (errno == EAGAIN || errno == EINTR) return false;
  throw Error(fmt::format("ZeroMQ failed: {}", zmq_strerror(errno)));
}

}  // namespace

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::maxmsgsize, most_message_bytes);
  socket.set(zmq::sockopt::sndtimeo, static_cast<int>(patience.count()));
  socket.set(zmq::sockopt::rcvtimeo, static_cast<int>(patience.count()));
  // For a machine that vanishes. A step that hangs is for the timeout to notice.
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 30);
  socket.set(zmq::sockopt::tcp_keepalive_intvl, 10);
  return socket;
}

bool try_send(zmq::socket_t& socket, zmq::message_t& body) {
  if (!succeeded(zmq_send(socket.handle(), nullptr, 0, ZMQ_SNDMORE))) return false;
  // This fails only if the other side has just gone, which waiting for its reply will show.
  while (zmq_msg_send(body.handle(), socket.handle(), 0) < 0 && errno == EINTR) continue;
  return true;
}

bool try_receive(zmq::socket_t& socket, zmq::message_t& body) {
  while (succeeded(zmq_msg_recv(body.handle(), socket.handle(), 0))) {
    if (!body.more()) return true;
  }
  return false;
}

Writer error_reply(std::string_view message, std::string_view setting, bool ends_session) {
  Writer error;
  error.text("message", message).flag("ends_session", ends_session);
  if (!setting.empty()) error.text("setting", setting);
  return Writer().whole("version", protocol_version).map("error", error);
}

bool has_valid_form(std::string_view address) {
  if (address.starts_with("ipc://")) return address.size() > 6 && address != "ipc://*";
  const std::string_view port = address.substr(address.rfind(':') + 1);
  std::uint16_t number = 0;
  const auto [end, failure] = std::from_chars(port.data(), port.data() + port.size(), number);
  return address.starts_with("tcp://") && (port == "*" || (failure == std::errc() && end == port.data() + port.size()));
}

bool is_local(std::string_view address) {
  if (address.starts_with("ipc://")) return true;
  if (!address.starts_with("tcp://")) return false;
  address.remove_prefix(6);
  const std::string host(address.substr(0, address.rfind(':')));
  in_addr number{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &number) == 1 && ntohl(number.s_addr) >> 24 == 127);
}

Monitor::Monitor(zmq::context_t& context, zmq::socket_t& watched, int kinds)
    : watched_(watched), events_(make_socket(context, zmq::socket_type::pair)) {
  const std::string address = "inproc://monitor-" + random_token();
  events_.set(zmq::sockopt::rcvhwm, 0);  // A full queue would block ZeroMQ's thread.
  succeeded(zmq_socket_monitor(watched.handle(), address.c_str(), kinds));
  events_.connect(address);
}

Monitor::~Monitor() { zmq_socket_monitor(watched_.handle(), nullptr, 0); }

std::optional<Monitor::Event> Monitor::next() {
  // An event is a frame of its kind and value, and then one of the address.
  zmq::message_t frame;
  while (succeeded(zmq_msg_recv(frame.handle(), events_.handle(), ZMQ_DONTWAIT))) {
    if (!frame.more()) continue;
    Event event{};
    std::memcpy(&event.kind, frame.data(), sizeof(event.kind));
    std::memcpy(&event.value, frame.data<char>() + sizeof(event.kind), sizeof(event.value));
    return event;
  }
  return std::nullopt;
}

}  // namespace knurl::remote
