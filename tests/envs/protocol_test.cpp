#include <numeric>
#include <string>

#include "core/random.hpp"
#include "envs/remote/handshake.hpp"
#include "envs/remote/sockets.hpp"
#include "support/catch.hpp"
#include "support/mutate.hpp"

using namespace knurl;
using namespace knurl::remote;
using namespace std::string_literals;

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace {

using Kind = Space::Kind;

std::vector<std::string> good_messages() {
  const Space dials{.kind = Kind::multi_discrete, .type = DType::int32, .counts = {3}, .starts = {-1}, .key = "dials"};
  const Space body{.kind = Kind::tuple, .parts = {Space::discrete(4, 10), {.low = {0}, .high = {1}}}, .key = "body"};
  Writer spec;
  write_spec(spec,
             {.id = "x", .observation = Layout({.kind = Kind::dict, .parts = {dials, body}}), .info_names = {"a"}});
  const auto request = [](const char* call, int number) {
    return Writer().whole("version", 1).whole("number", number).text("call", call);
  };
  std::vector<std::string> messages;
  for (const Writer& message : {spec, request("open", 1).settings("options", {{"a", 1.5}, {"b", true}}),
                                request("start", 2).whole("copies", 2).flag("share", true),
                                request("reset", 3).array("copies", std::array{0}).array("seeds", std::array{5L}),
                                request("step", 4).array("actions", std::array{8}), request("save", 4)}) {
    messages.emplace_back(message.bytes());
  }
  return messages;
}

}  // namespace

TEST_CASE("mutated messages are read or refused, and nothing else") {
  const std::vector<std::string> good = good_messages();
  Random random(0, "fuzz");
  std::string markers(32, 0);
  std::iota(markers.begin(), markers.end(), '\xc0');
  int decoded = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string bytes = good[random.below(good.size())];
    for (std::size_t left = 1 + random.below(3); left > 0; --left) {
      test::mutate(bytes, good[random.below(good.size())], markers, random);
    }
    REQUIRE_NOTHROW(LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
    try {
      std::ignore = Value::decode(bytes);
      ++decoded;
    } catch (const ProtocolError&) {
      continue;
    }
  }
  CHECK(decoded > 2000);
  CHECK(decoded < 18'000);
}

TEST_CASE("a message past the limits is refused without being allocated") {
  const auto refusal = [](const std::string& value) {
    const std::string bytes = "\x81\xa1k" + value;
    return message_of<ProtocolError>([&] { return Value::decode(bytes); });
  };
  for (const char marker : "\xdd\xdf\xc6\xdb"s) {
    CHECK_THAT(refusal(marker + "\xff\xff\xff\xff"s), says("not one msgpack"));
  }
  CHECK_THAT(refusal(std::string(1'000'000, '\x91')), says("nested more than 32 deep"));
  CHECK_THAT(refusal("\xdd\x00\x10\x00\x00"s + std::string(1 << 20, '\x01')), says("more than 65536 values"));
  CHECK_THAT(refusal("\x01\x01"), says("not one msgpack map"));
  CHECK_THAT(refusal("\x81\x01\x01"), says("a key that is not text"));
  CHECK_THAT(refusal("\xd4\x01\x01"), says("extension"));
}

TEST_CASE("options keep their types, a float that is whole too") {
  const Settings options{{"a", 2.0}, {"b", std::int64_t{-2}}, {"c", true}, {"d", "2"}};
  const Writer message = Writer().settings("options", options);
  CHECK(Value::decode(message.bytes())["options"].settings() == options);
}

TEST_CASE("only loopback and ipc addresses are local") {
  for (const char* address :
       {"tcp://127.0.0.1:1", "tcp://127.9.9.9:*", "tcp://localhost:1", "tcp://[::1]:1", "ipc://x"}) {
    CHECK(is_local(address));
  }
  for (const char* address :
       {"tcp://*:1", "tcp://0.0.0.0:1", "tcp://[::]:1", "tcp://eth0:1", "tcp://128.0.0.1:1",
        "tcp://127.0.0.1.example:1", "tcp://localhost.example:1", "tcp://127.0.0.1:1;0.0.0.0:1"}) {
    CHECK(!is_local(address));
  }
}
