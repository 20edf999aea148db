#include "tools/board/server.hpp"

#include <httplib.h>

#include <thread>

#include "knurl/core/error.hpp"

namespace knurl::board {
namespace {

constexpr int usual_port = 8642;
constexpr const char* loopback = "127.0.0.1";
constexpr std::size_t most_body_bytes = 4 << 20;

int bind_to(httplib::Server& server, std::optional<int> wanted) {
  const int port = wanted.value_or(usual_port);
  if (port > 0 && server.bind_to_port(loopback, port)) return port;
  throw InputError("cannot listen on port " + std::to_string(port) + "; choose another --port, or 0 for any");
}

void serve_on(const Service& service, std::optional<int> wanted) {
  httplib::Server server;
  // By default it would share a port that another board has.
  server.set_socket_options([](auto socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  server.set_tcp_nodelay(true);
  server.set_keep_alive_timeout(1);
  server.set_payload_max_length(most_body_bytes);
  server.set_default_headers(
      {{"Content-Security-Policy", "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"},
       {"X-Content-Type-Options", "nosniff"},
       {"Cache-Control", "no-store"}});
  const auto handle = [&](const httplib::Request& in, httplib::Response& out) {
    const Reply reply = service.answer({in.method == "POST",
                                        in.path,
                                        {in.params.begin(), in.params.end()},
                                        in.get_header_value("Host"),
                                        in.get_header_value("Origin"),
                                        in.get_header_value("X-Knurl-Token"),
                                        in.body});
    out.status = reply.status;
    out.set_content(reply.body, reply.type);
  };
  server.Get(".*", handle).Post(".*", handle);
  const int port = wanted == 0 ? server.bind_to_any_port(loopback) : bind_to(server, wanted);
  if (port <= 0) throw InputError("cannot listen on loopback");
  service.on_listening(port);

  // It cannot be stopped until it has begun, nor twice.
  const std::jthread stopper([&](const std::stop_token& has_ended) {
    while (!has_ended.stop_requested()) {
      if (service.should_stop() && server.is_running()) return server.stop();
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
  });
  server.listen_after_bind();
}

}  // namespace

void knurl_serve(const Service& service) try { serve_on(service, service.port); } catch (const InputError&) {
  if (service.port) throw;
  serve_on(service, 0);
}

}  // namespace knurl::board
