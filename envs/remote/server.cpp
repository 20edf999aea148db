#include "envs/remote/server.hpp"

#include <fmt/format.h>

#include <map>
#include <zmq_addon.hpp>

#include "envs/remote/listener.hpp"
#include "envs/remote/peer.hpp"
#include "envs/remote/remote_env.hpp"
#include "envs/remote/worker.hpp"

namespace knurl::remote {
namespace {

/// For a worker that has answered `close` to exit by itself.
constexpr std::chrono::seconds parting_time{1};

struct ClientSession {
  Worker worker;
  int connection;
  /// A request that came before the worker had connected.
  std::optional<zmq::message_t> held{};
  bool is_waiting = false;
  std::optional<Clock::time_point> left{};
};

class Server {
 public:
  Server(const EnvOptions& env, const ServerOptions& options, const ServerHooks& hooks)
      : env_(env), options_(options), hooks_(hooks), listener_(context_, options) {}

  [[nodiscard]] std::string address() const { return listener_.address(); }

  void serve_a_moment() {
    std::vector<zmq::pollitem_t> items{{listener_.socket().handle(), 0, ZMQ_POLLIN, 0},
                                       {listener_.gate().handle(), 0, ZMQ_POLLIN, 0}};
    for (auto& [client, session] : sessions_) {
      items.push_back(session.worker.channel().awaited(session.held.has_value()));
      if (!session.is_waiting) items.back().fd = -1;  // The socket of a worker that has ended is always ready.
    }
    zmq::poll(items, 5 * patience);

    auto item = items.begin() + 2;
    for (auto next = sessions_.begin(); next != sessions_.end();) {
      next = attend(next->first, next->second, (item++)->revents != 0) ? std::next(next) : sessions_.erase(next);
    }
    if (items[1].revents != 0) {
      if (const auto key = listener_.admit()) hooks_.log("Refused a client whose public key is " + *key);
    }
    std::vector<zmq::message_t> frames;
    if (items[0].revents != 0) std::ignore = zmq::recv_multipart(listener_.socket(), std::back_inserter(frames));
    // Before the request, as its connection may have the descriptor of one that has closed.
    while (const auto connection = listener_.next_departure()) {
      for (auto& [client, session] : sessions_) {
        if (session.connection == *connection && !session.left) session.left = Clock::now();
      }
    }
    if (!frames.empty()) take_request(frames);
  }

 private:
  /// Returns whether the session goes on.
  bool attend(const std::string& client, ClientSession& session, bool is_ready) try {
    if (session.left) {
      return !session.is_waiting && !session.worker.has_ended() && Clock::now() - *session.left < parting_time;
    }
    if (is_ready && session.held) {
      if (session.worker.channel().try_send(*session.held)) session.held.reset();
    } else if (zmq::message_t body; is_ready && session.worker.channel().try_receive(body)) {
      session.is_waiting = false;
      return reply(client, std::move(body));
    } else if (session.is_waiting && session.worker.has_ended()) {
      if (!session.worker.channel().try_receive(body)) session.worker.check(!session.held);
      reply(client, std::move(body));
      return false;
    }
    return true;
  } catch (const Error& error) {
    refuse(client, error.what());
    return false;
  }

  void take_request(std::vector<zmq::message_t>& frames) {
    const std::string client = frames[0].to_string();
    auto found = sessions_.find(client);
    if (found != sessions_.end() && found->second.left) {  // A client may choose its own name, and come back with it.
      sessions_.erase(found);
      found = sessions_.end();
    }
    try {
      if (frames.size() != 3 || !frames[1].empty()) throw Error("a request is an empty frame and then one other");
      if (found == sessions_.end()) found = sessions_.emplace(client, open_session(frames[2])).first;
      if (found->second.is_waiting) throw Error("a request came before the reply to the last");
      found->second.is_waiting = true;
      found->second.held = std::move(frames[2]);
    } catch (const Error& error) {
      refuse(client, error.what());
      sessions_.erase(client);
    }
  }

  ClientSession open_session(zmq::message_t& request) {
    if (options_.key.empty() && !is_own_user(request.get(ZMQ_SRCFD))) {
      throw Error("the server admits only the user who started it; for others, give it --key and --allow");
    }
    if (sessions_.size() >= options_.most_sessions) {
      std::erase_if(sessions_, [](const auto& entry) { return entry.second.left.has_value(); });
    }
    if (sessions_.size() >= options_.most_sessions) {
      throw Error(fmt::format("the server is full, with {} sessions; raise its --max-sessions", sessions_.size()));
    }
    return {Worker(env_, false), request.get(ZMQ_SRCFD)};
  }

  void refuse(const std::string& client, const std::string& why) {
    hooks_.log("Ended a session: " + why);
    const Writer body = error_reply(why, "", true);
    reply(client, {body.bytes().data(), body.bytes().size()});
  }

  /// False if the client has gone, or is not reading.
  bool reply(const std::string& client, zmq::message_t body) {
    void* socket = listener_.socket().handle();
    return zmq_send(socket, client.data(), client.size(), ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0 &&
           try_send(listener_.socket(), body);
  }

  const EnvOptions& env_;
  const ServerOptions& options_;
  const ServerHooks& hooks_;
  zmq::context_t context_;
  Listener listener_;
  std::map<std::string, ClientSession> sessions_;
};

}  // namespace

void serve(const EnvOptions& env, const ServerOptions& options, const ServerHooks& hooks) {
  Server server(env, options, hooks);
  std::ignore = make_remote_env(env);  // A wrong id is reported here, not to the first client.
  hooks.on_ready(server.address());
  while (!hooks.should_stop()) {
    try {
      server.serve_a_moment();
    } catch (const zmq::error_t& error) {
      if (error.num() != EINTR) throw;
    }
  }
}

}  // namespace knurl::remote
