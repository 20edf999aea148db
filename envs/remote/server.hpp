// `knurl env serve`: a worker for each client, so that none can hang or crash another's.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "knurl/envs/options.hpp"

namespace knurl::remote {

struct ServerOptions {
  std::string address = "tcp://127.0.0.1:5555";
  /// The file of its secret key, and those of the clients' public keys.
  std::filesystem::path key{};
  std::vector<std::filesystem::path> allowed{};
  std::size_t most_sessions = 64;
};

struct ServerHooks {
  /// Once it listens, with the address.
  std::function<void(const std::string&)> on_ready;
  std::function<void(const std::string&)> log;
  std::function<bool()> should_stop;
};

/// Throws InputError for bad options. It never reads a message, only passes it on.
void serve(const EnvOptions& env, const ServerOptions& options, const ServerHooks& hooks);

}  // namespace knurl::remote
