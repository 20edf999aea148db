#include "envs/remote/link.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "core/option.hpp"
#include "envs/remote/keys.hpp"
#include "envs/remote/limits.hpp"

namespace knurl::remote {
namespace {

/// Past the timeout, for the other side's own account of where it is stuck.
constexpr double grace_seconds = 0.5;
constexpr double connecting_seconds = 10;
/// For a call to end by itself, once the run is to stop.
constexpr double stopping_seconds = 1;
/// A longer gap between two looks means that this process was suspended, which is not the other side's fault.
constexpr double longest_gap_seconds = 0.25;
constexpr std::chrono::seconds exiting_time{5};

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

Link::Link(zmq::context_t& context, const EnvOptions& options, bool guarded, std::function<bool()> should_stop,
           std::string_view role)
    : should_stop_(std::move(should_stop)),
      timeout_seconds_(options.timeout_seconds.value_or(default_timeout_seconds)),
      arrival_seconds_(options.timeout_seconds.value_or(connecting_seconds)) {
  if (!options.connect.empty()) {
    connect(context, options);
    return;
  }
  worker_ = std::make_unique<Worker>(options, guarded, role);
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
  monitor_.emplace(context, own_socket_,
                   ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_SUCCEEDED);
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
  last_look_ = Clock::now();
  for (waited_seconds_ = 0; !(worker_ ? worker_->channel().try_send(body) : try_send(own_socket_, body));) {
    if (keep_waiting() < arrival_seconds_ || arrival_seconds_ == 0) continue;
    throw Error(fmt::format("{} within {} s", worker_ ? "its process did not connect" : "no server answered there",
                            arrival_seconds_));
  }
  waited_seconds_ = 0;
  if (worker_) has_met_ = true;
}

const Value& Link::receive() {
  while (!(worker_ ? worker_->channel().try_receive(bytes_) : try_receive(own_socket_, bytes_))) {
    if (keep_waiting() < timeout_seconds_ + grace_seconds || timeout_seconds_ == 0) continue;
    throw Error(
        fmt::format("it gave no reply within {} s; if it is only slow, raise env.timeout_seconds", timeout_seconds_));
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

double Link::keep_waiting() {
  check_peer();
  const Clock::time_point before = std::exchange(last_look_, Clock::now());
  waited_seconds_ += std::min(std::chrono::duration<double>(last_look_ - before).count(), longest_gap_seconds);
  if (waited_seconds_ > stopping_seconds && !is_closing_ && should_stop_ && should_stop_()) {
    throw Error("it had not replied when the run was told to stop");
  }
  return waited_seconds_;
}

void Link::check_peer() {
  if (worker_) return worker_->check(has_met_);
  while (const auto event = monitor_->next()) {
    if (event->kind == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
      has_met_ = true;
    } else if (has_met_) {
      throw Error("the server closed the connection");
    } else if (event->kind == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
      throw OptionError("env.client_key", "the server does not allow this key; give its .pub file to --allow");
    } else {
      throw OptionError("env.connect",
                        "the server closed the connection at once; if it uses CURVE, env.server_key must be its public "
                        "key, and if not, set no keys");
    }
  }
}

void Link::begin_closing() {
  if (number_ == 0 || is_waiting_) return;
  send("close");
  is_closing_ = true;
}

void Link::finish_closing() {
  if (!is_closing_) return;
  receive();
  // Python flushes its files as it exits.
  const Clock::time_point until = Clock::now() + exiting_time;
  while (worker_ && !worker_->has_ended() && Clock::now() < until) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace knurl::remote
