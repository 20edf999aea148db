// Where a server listens, and whom it lets in.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "envs/remote/server.hpp"
#include "envs/remote/sockets.hpp"

namespace knurl::remote {

class Listener {
 public:
  /// Throws InputError for an address that is malformed or taken, or is open to other machines and has no keys.
  Listener(zmq::context_t& context, const ServerOptions& options);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// With the port that was chosen for `*` or 0.
  [[nodiscard]] std::string address() const { return socket_.get(zmq::sockopt::last_endpoint); }
  /// A ROUTER, which fails to send to a client that has gone.
  [[nodiscard]] zmq::socket_t& socket() { return socket_; }
  /// The file descriptor of a connection that has closed.
  [[nodiscard]] std::optional<int> next_departure();

  /// Readable while a client waits to be let in.
  [[nodiscard]] zmq::socket_t& gate() { return gate_; }
  /// Answers that client. Returns its key if it was refused.
  std::optional<std::string> admit();

 private:
  void require_keys(const ServerOptions& options);
  void bind(std::string address);

  zmq::socket_t gate_;
  zmq::socket_t socket_;
  Monitor monitor_;
  std::set<std::string> allowed_;
  std::filesystem::path socket_file_;
};

}  // namespace knurl::remote
