#include "envs/remote/listener.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <zmq_addon.hpp>

#include "core/descriptor.hpp"
#include "core/option.hpp"
#include "envs/remote/keys.hpp"
#include "envs/remote/limits.hpp"

namespace knurl::remote {
namespace {

namespace fs = std::filesystem;

InputError refusal(const std::string& address, std::string_view why) {
  return InputError{fmt::format("cannot listen on {}: {}", quote(address), why)};
}

/// ZeroMQ removes whatever is at the path, be it a live server's socket or someone's file.
void check_is_free(const std::string& address, const std::string& path) {
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  if (path.size() >= sizeof(name.sun_path)) throw refusal(address, "its path has more than 107 characters");
  const fs::file_status status = fs::symlink_status(path);
  if (!exists(status)) return;
  if (!is_socket(status)) throw refusal(address, "a file that is no socket is there");
  path.copy(name.sun_path, path.size());
  const Descriptor probe(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (probe.get() < 0) throw refusal(address, std::strerror(errno));
  if (connect(probe.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0 || errno != ECONNREFUSED) {
    throw refusal(address, "another server is listening there");
  }
}

}  // namespace

Listener::Listener(zmq::context_t& context, const ServerOptions& options)
    : gate_(make_socket(context, zmq::socket_type::rep)),
      socket_(make_socket(context, zmq::socket_type::router)),
      monitor_(context, socket_, ZMQ_EVENT_DISCONNECTED) {
  socket_.set(zmq::sockopt::maxmsgsize, most_request_bytes);
  socket_.set(zmq::sockopt::rcvhwm, 4);
  socket_.set(zmq::sockopt::sndhwm, 4);
  socket_.set(zmq::sockopt::router_mandatory, true);
  socket_.set(zmq::sockopt::ipv6, options.address.find('[') != std::string::npos);
  if (!has_valid_form(options.address)) throw refusal(options.address, "expected tcp://HOST:PORT or ipc://PATH");
  if (options.key.empty() != options.allowed.empty()) throw InputError("--key and --allow must be given together");
  if (!options.key.empty()) {
    require_keys(options);
  } else if (!is_local(options.address)) {
    throw refusal(options.address,
                  "other machines can reach it, so it needs CURVE: make keys with `knurl env keys`, and add "
                  "--key SERVER.key --allow CLIENT.pub");
  }
  bind(options.address);
}

Listener::~Listener() {
  std::error_code ignored;
  if (!socket_file_.empty()) fs::remove(socket_file_, ignored);
}

void Listener::require_keys(const ServerOptions& options) {
  for (const fs::path& file : options.allowed) {
    for (const std::string& key : read_public_keys(file)) allowed_.insert(key);
  }
  // Without this handler, CURVE would encrypt and yet admit anyone.
  gate_.bind("inproc://zeromq.zap.01");
  socket_.set(zmq::sockopt::zap_domain, "knurl");
  socket_.set(zmq::sockopt::curve_server, true);
  socket_.set(zmq::sockopt::curve_secretkey, read_secret_key(options.key));
}

void Listener::bind(std::string address) {
  // ZeroMQ resolves no host name when it binds.
  if (address.starts_with("tcp://localhost:")) address.replace(6, 9, "127.0.0.1");
  const bool has_file = address.starts_with("ipc://") && !address.starts_with("ipc://@");
  if (has_file) check_is_free(address, address.substr(6));
  if (zmq_bind(socket_.handle(), address.c_str()) != 0) throw refusal(address, zmq_strerror(errno));
  if (has_file) socket_file_ = address.substr(6);
}

std::optional<int> Listener::next_departure() {
  const auto event = monitor_.next();
  return event ? std::optional(event->value) : std::nullopt;
}

std::optional<std::string> Listener::admit() {
  // ZAP's request is: version, number, domain, address, identity, mechanism, key.
  std::vector<zmq::message_t> request;
  if (!zmq::recv_multipart(gate_, std::back_inserter(request))) return std::nullopt;
  std::array<char, 41> key{};
  if (request.size() == 7 && request[6].size() == 32) zmq_z85_encode(key.data(), request[6].data<std::uint8_t>(), 32);
  const bool allowed = allowed_.contains(key.data());
  const std::array reply{zmq::str_buffer("1.0"),
                         zmq::const_buffer(request.at(1).data(), request.at(1).size()),
                         zmq::const_buffer(allowed ? "200" : "400", 3),
                         zmq::const_buffer(),
                         zmq::const_buffer(),
                         zmq::const_buffer()};
  std::ignore = zmq::send_multipart(gate_, reply);
  return allowed ? std::nullopt : std::optional<std::string>(key.data());
}

}  // namespace knurl::remote
