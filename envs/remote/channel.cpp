#include "envs/remote/channel.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <thread>

#include "envs/remote/limits.hpp"
#include "envs/remote/peer.hpp"
#include "envs/remote/sockets.hpp"

namespace knurl::remote {
namespace {

using Length = std::uint64_t;

void require_socket(bool succeeded) {
  if (!succeeded) throw Error(fmt::format("cannot open a socket to a worker: {}", std::strerror(errno)));
}

Descriptor socket_at(const std::string& name, int (*attach)(int, const sockaddr*, socklen_t)) {
  Descriptor own(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t size = offsetof(sockaddr_un, sun_path) + 1 + name.copy(&address.sun_path[1], 100);
  require_socket(own && attach(own.get(), reinterpret_cast<sockaddr*>(&address), static_cast<socklen_t>(size)) == 0);
  return own;
}

bool may_try_again() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

Channel Channel::listening(const std::string& name) {
  Channel channel;
  channel.listener_ = socket_at(name, ::bind);
  require_socket(listen(channel.listener_.get(), SOMAXCONN) == 0);
  return channel;
}

Channel Channel::connected(const std::string& name) {
  Channel channel;
  channel.socket_ = socket_at(name, ::connect);  // A worker waits without end: it is killed when its parent ends.
  return channel;
}

bool Channel::has_peer() {
  if (socket_) return true;
  pollfd waiting{listener_.get(), POLLIN, 0};
  if (poll(&waiting, 1, static_cast<int>(patience.count())) != 1) return false;
  Descriptor peer(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  require_socket(peer || may_try_again());
  if (!is_own_user(peer.get())) return false;
  const timeval limit{0, std::chrono::microseconds(patience).count()};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    require_socket(setsockopt(peer.get(), SOL_SOCKET, option, &limit, sizeof(limit)) == 0);
  }
  socket_ = std::move(peer);
  listener_ = Descriptor();
  return true;
}

bool Channel::try_send(const zmq::message_t& body) {
  if (!has_peer()) return false;
  Length length = body.size();
  while (sent_ < sizeof(length) + length) {
    const std::size_t of_header = std::min(sent_, sizeof(length));
    const std::size_t of_body = sent_ - of_header;
    std::array<iovec, 2> parts{{{reinterpret_cast<char*>(&length) + of_header, sizeof(length) - of_header},
                                {const_cast<char*>(body.data<char>()) + of_body, length - of_body}}};
    msghdr message{};
    message.msg_iov = parts.data();
    message.msg_iovlen = parts.size();
    const ssize_t count = sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
    if (count < 0 && may_try_again()) return false;
    if (count < 0) break;  // The other side has gone, which waiting for its reply will show.
    sent_ += static_cast<std::size_t>(count);
  }
  sent_ = 0;
  return true;
}

bool Channel::try_receive(zmq::message_t& body) {
  if (!has_peer()) return false;
  pollfd arriving{socket_.get(), POLLIN, 0};
  if (received_ == 0) spinner_.wait_until([&] { return poll(&arriving, 1, 0) != 0; });
  for (;;) {
    if (received_ >= sizeof(Length)) {
      Length length = 0;
      std::memcpy(&length, inbox_.data(), sizeof(length));
      if (length > most_message_bytes) {
        throw Error(fmt::format("it sent a message of {} bytes, which is too long", length));
      }
      const std::size_t end = sizeof(length) + length;
      if (received_ >= end) {
        body.rebuild(inbox_.data() + sizeof(length), length);
        received_ -= end;
        std::memmove(inbox_.data(), inbox_.data() + end, received_);
        return true;
      }
      inbox_.resize(std::max(inbox_.size(), end));
    }
    const ssize_t count = recv(socket_.get(), inbox_.data() + received_, inbox_.size() - received_, 0);
    if (count > 0) {
      received_ += static_cast<std::size_t>(count);
      continue;
    }
    // A closed socket answers at once, and its process may take a while to end.
    if (count == 0 || !may_try_again()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return false;
  }
}

zmq::pollitem_t Channel::awaited(bool sends) const {
  return {nullptr, (socket_ ? socket_ : listener_).get(), sends && socket_ ? short{ZMQ_POLLOUT} : short{ZMQ_POLLIN}, 0};
}

}  // namespace knurl::remote
