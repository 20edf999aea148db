// Gives any bytes to all that reads the protocol. protocol_test.cpp drives it, and so can libFuzzer.
#include <cstdint>

#include "envs/plugin_env.hpp"
#include "envs/plugins/tic_tac_toe.hpp"
#include "envs/remote/handshake.hpp"
#include "envs/remote/session.hpp"

using namespace knurl;
using namespace knurl::remote;

namespace {

void read_as_reply(std::string_view bytes) try {
  const EnvSpec spec = read_spec(Value::decode(bytes));
  Writer again;
  write_spec(again, spec);
  if (read_spec(Value::decode(again.bytes())).signature() != spec.signature()) throw std::logic_error("it changed");
} catch (const Error&) {
  return;  // A refusal is a right answer.
}

/// As the request that follows `calls` good ones.
void read_as_request(std::string_view bytes, std::int64_t calls) {
  Session session([] { return make_plugin_env(*plugin::env_at<plugins::TicTacToe>(0), {}); });
  const std::array good{Writer().text("call", "open"), Writer().text("call", "start").whole("copies", 1),
                        Writer().text("call", "reset").array("copies", std::array{0}).array("seeds", std::array{0L})};
  for (std::int64_t i = 0; i < calls; ++i) {
    std::ignore = session.answer(Writer(good.at(i)).whole("version", 1).whole("number", i + 1).bytes());
  }
  std::ignore = Value::decode(session.answer(bytes).bytes());
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  read_as_reply(bytes);
  for (std::int64_t calls = 0; calls <= 3; ++calls) read_as_request(bytes, calls);
  return 0;
}
