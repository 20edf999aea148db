#include "knurl/runners/safetensors.hpp"

#include "core/files.hpp"
#include "core/random.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace knurl;

namespace {

NamedArrays samples() {
  return {{"bytes", {std::vector<std::uint8_t>{1, 2, 3}, {3}}},
          {"empty", {std::vector<std::int32_t>{}, {0}}},
          {"matrix", {std::vector{1.5F, -2.0F}, {2, 1}}},
          {"number", {std::vector<std::int64_t>{-7}, {}}}};
}

}  // namespace

TEST_CASE("arrays come back as they were written") {
  const test::TemporaryFolder folder;
  write_safetensors(folder / "file", samples());
  CHECK(read_safetensors(folder / "file") == samples());
}

TEST_CASE("a file that is cut off anywhere is refused by name") {
  test::TemporaryFolder folder;
  write_safetensors(folder / "file", samples());
  const std::string whole = read_file(folder / "file", 1000);
  for (std::size_t size = 0; size < whole.size(); ++size) {
    const auto file = folder.write("cut", whole.substr(0, size));
    REQUIRE_THAT(message_of<InputError>([&] { return read_safetensors(file); }), says(file));
  }
}

TEST_CASE("a header nested deeper than the stack is refused") {
  test::TemporaryFolder folder;
  const std::string header = R"({"a":)" + std::string(500'000, '[') + std::string(500'000, ']') + R"(,"b":1})";
  const std::uint64_t length = header.size();
  const auto file = folder.write("deep", std::string(reinterpret_cast<const char*>(&length), sizeof length) + header);
  CHECK_THAT(message_of<InputError>([&] { return read_safetensors(file); }), says("it is damaged"));
}

TEST_CASE("a damaged file is read or refused, and nothing worse") {
  test::TemporaryFolder folder;
  write_safetensors(folder / "file", samples());
  const std::string whole = read_file(folder / "file", 1000);
  Random random(0, "damage");
  int refused = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string bytes = whole;
    bytes[random.below(bytes.size())] = "09-.e[]{}\",\xff"[random.below(12)];
    try {
      static_cast<void>(read_safetensors(folder.write("damaged", bytes)));
    } catch (const InputError&) {
      ++refused;
    }
  }
  CHECK(refused > 500);
}
