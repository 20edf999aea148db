// The HTTP under the board, which is loaded on first use.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

namespace knurl::board {

struct Request {
  bool is_post = false;
  std::string path{};
  std::map<std::string, std::string> query{};
  std::string host{};
  std::string origin{};
  std::string token{};
  std::string body{};
};

struct Reply {
  int status;
  std::string type;
  std::string body;
};

struct Service {
  /// 0 for any that is free. By default the usual one, if that is.
  std::optional<int> port;
  std::function<void(int port)> on_listening;
  /// Several threads call it.
  std::function<Reply(const Request&)> answer;
  std::function<bool()> should_stop;
};

/// What board.so exports. It listens on loopback, and throws InputError if it cannot.
extern "C" void knurl_serve(const Service& service);

}  // namespace knurl::board
