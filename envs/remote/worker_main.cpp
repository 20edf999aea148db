// The program that Worker starts for a plugin.
#include <csignal>
#include <cstdio>
#include <iostream>
#include <iterator>

#include "envs/exit_guard.hpp"
#include "envs/guard.hpp"
#include "envs/loader.hpp"
#include "envs/plugin_env.hpp"
#include "envs/remote/channel.hpp"
#include "envs/remote/session.hpp"

namespace knurl::remote {
namespace {

void serve(const Value& assignment) {
  Session session([&] {
    const EnvOptions source{.id = std::string(assignment["id"].text()),
                            .plugin = assignment["plugin"].text(),
                            .name = std::string(assignment["name"].text())};
    const KnurlEnv& plugin = find_plugin(source);
    return make_plugin_env(assignment["guarded"].flag() ? guard(plugin) : plugin, assignment["options"].settings());
  });

  Channel channel = Channel::connected(std::string(assignment["address"].text()));
  for (zmq::message_t message; !session.is_closed();) {
    if (!channel.try_receive(message)) continue;
    const Writer reply = session.answer({message.data<char>(), message.size()});
    message.rebuild(reply.bytes().data(), reply.bytes().size());
    while (!channel.try_send(message)) continue;
  }
}

}  // namespace
}  // namespace knurl::remote

int main() try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);  // What a plugin printed before it crashed may say why.
  std::signal(SIGXFSZ, SIG_IGN);             // A limit on file sizes only rules out shared memory.
  // A scheduler signals every process, and the trainer needs its workers until it has saved. It kills them itself.
  for (const int number : {SIGTERM, SIGUSR1}) std::signal(number, [](int /*number*/) {});
  knurl::ExitGuard::disable();
  const std::string assignment(std::istreambuf_iterator<char>(std::cin), {});
  knurl::remote::serve(knurl::remote::Value::decode(assignment));
} catch (const std::exception& error) {
  std::cerr << "error: knurl-worker, which is only for Knurl to start: " << error.what() << '\n';
  return 1;
}
