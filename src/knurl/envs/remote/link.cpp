#include "knurl/envs/remote/link.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "knurl/core/option.hpp"
#include "knurl/envs/remote/keys.hpp"
#include "knurl/envs/remote/limits.hpp"

namespace knurl::remote {
namespace {

/// Past the timeout, for the other side's own account of where it is stuck.
constexpr double grace_seconds = 0.5;
constexpr double connecting_seconds = 10;
constexpr double closing_seconds = 5;

bool has_passed(double seconds, Clock::time_point since) {
  return seconds > 0 && Clock::now() - since >= std::chrono::duration<double>(seconds);
}

[[noreturn]] void throw_reported(const Value& error) {
  std::string message = printable(error["message"].text());
  if (const Value* traceback = error.find("traceback")) message += "\n" + printable(traceback->text());
  const Value* setting = error.find("setting");
  if (setting != nullptr && setting->text().starts_with("env")) throw OptionError(printable(setting->text()), message);
  throw Error(message);
}

std::string read_key(const std::string& key, const auto& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw OptionError(key, error.what());
  }
}

}  // namespace

Link::Link(zmq::context_t& context, const EnvOptions& options, bool guarded)
    : timeout_seconds_(options.timeout_seconds.value_or(default_timeout_seconds)),
      arrival_seconds_(options.timeout_seconds.value_or(connecting_seconds)) {
  if (!options.connect.empty()) {
    connect(context, options);
    return;
  }
  worker_ = std::make_unique<Worker>(context, options, guarded);
  // A short timeout is meant for the environment, not for Python's own start.
  if (arrival_seconds_ > 0) arrival_seconds_ = std::max(arrival_seconds_, default_timeout_seconds);
}

void Link::connect(zmq::context_t& context, const EnvOptions& options) {
  is_local_ = remote::is_local(options.connect);
  own_socket_ = make_socket(context, zmq::socket_type::dealer);
  own_socket_.set(zmq::sockopt::immediate, true);
  own_socket_.set(zmq::sockopt::ipv6, options.connect.find('[') != std::string::npos);
  if (!options.server_key.empty()) {
    const std::string secret = read_key("env.client_key", [&] { return read_secret_key(options.client_key); });
    own_socket_.set(zmq::sockopt::curve_serverkey,
                    read_key("env.server_key", [&] { return read_public_keys(options.server_key).front(); }));
    own_socket_.set(zmq::sockopt::curve_publickey, public_key_of(secret));
    own_socket_.set(zmq::sockopt::curve_secretkey, secret);
  }
  monitor_.emplace(context, own_socket_, ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH);
  if (!has_valid_form(options.connect) || zmq_connect(own_socket_.handle(), options.connect.c_str()) != 0) {
    throw OptionError("env.connect", fmt::format("found {}; expected tcp://HOST:PORT, or ipc://PATH with at most 107 "
                                                 "characters in the path",
                                                 quote(options.connect)));
  }
}

void Link::send(std::string_view call, Writer fields) {
  fields.whole("version", protocol_version).whole("number", ++number_).text("call", call);
  zmq::message_t body(fields.bytes().data(), fields.bytes().size());
  is_waiting_ = true;
  for (sent_ = Clock::now(); !try_send(socket(), body);) {
    check_peer();
    if (!has_passed(is_closing_ ? grace_seconds : arrival_seconds_, sent_)) continue;
    throw Error(fmt::format("{} within {} s", worker_ ? "its process did not connect" : "no server answered there",
                            arrival_seconds_));
  }
  sent_ = Clock::now();
}

const Value& Link::receive() {
  const double seconds = is_closing_ ? closing_seconds : timeout_seconds_;
  while (!try_receive(socket(), bytes_)) {
    check_peer();
    if (seconds > 0 && has_passed(seconds + grace_seconds, sent_)) {
      throw Error(fmt::format("it gave no reply within {} s; if it is only slow, raise env.timeout_seconds", seconds));
    }
  }
  reply_ = Value::decode({bytes_.data<char>(), bytes_.size()});
  std::ignore = reply_["version"].whole(protocol_version, protocol_version);
  if (const Value* error = reply_.find("error")) {
    is_waiting_ = error->flag_at("ends_session");
    throw_reported(*error);
  }
  std::ignore = reply_["number"].whole(number_, number_);
  is_waiting_ = false;
  return reply_;
}

void Link::check_peer() {
  if (worker_) return worker_->check();
  const auto event = monitor_->next();
  if (!event) return;
  if (event->kind == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
    throw OptionError("env.client_key", "the server does not allow this key; give its .pub file to --allow");
  }
  throw Error(number_ > 1 ? "the server closed the connection"
                          : "the server closed the connection at once; if it uses CURVE, env.server_key must be its "
                            "public key, and if not, set no keys");
}

void Link::begin_closing() noexcept try {
  if (number_ == 0 || is_waiting_) return;
  is_closing_ = true;
  send("close");
} catch (const std::exception&) {
  is_closing_ = false;
}

void Link::finish_closing() noexcept try {
  if (!is_closing_) return;
  receive();
  // Python flushes its files as it exits.
  while (worker_ && !worker_->has_ended() && !has_passed(closing_seconds, sent_)) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
} catch (const std::exception&) {
  is_closing_ = false;  // All its work is done, so how it ends changes nothing.
}

}  // namespace knurl::remote
