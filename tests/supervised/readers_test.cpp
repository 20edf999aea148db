#include <fmt/format.h>

#include <bit>
#include <boost/crc.hpp>

#include "supervised/data/encoding.hpp"
#include "supervised/readers/dates.hpp"
#include "supervised/readers/record.hpp"
#include "support/catch.hpp"
#include "support/mutate.hpp"

using namespace knurl;
using namespace knurl::supervised;
using namespace std::string_literals;

bool read_as_data(std::string_view bytes);

namespace {

std::string with_checksum(const std::string& bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  const auto masked =
      std::bit_cast<std::array<char, 4>>(std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xa282ead8U);
  return bytes + std::string(masked.begin(), masked.end());
}

std::string as_record(const std::string& body) {
  const auto length = std::bit_cast<std::array<char, 8>>(std::uint64_t{body.size()});
  return with_checksum({length.begin(), length.end()}) + with_checksum(body);
}

std::string nested(char tag, const std::string& body) {
  return std::string{tag, static_cast<char>(body.size())} + body;
}

std::string npy(const std::string& type, const std::string& order, const std::string& shape, std::size_t bytes) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type, order, shape);
  return "\x93NUMPY\x01\x00"s + static_cast<char>(header.size()) + '\0' + header + std::string(bytes, '\x01');
}

const std::string example = nested(10, nested(10, nested(10, "x") + nested(18, nested(26, nested(10, "\x01\x02")))) +
                                           nested(10, nested(10, "y") + nested(18, nested(10, nested(10, "text")))));

/// Each begins with the byte that chooses its reader.
const std::vector<std::string> good_files{
    "\x08Title\n\nx;home;label\n1,5;\"a \"\"b\"\"\";p\r\nNA;c;q\n3;c;p\n;;\n",
    "\x38x,y,label\n1.5,2,0\n,3,1\n4,5e1,1\n6,7,0\n8,9,1",
    "\t1 2\t0\n3  4 1\n",
    "\x0a{\"x\": [[1, 2], [3, null]], \"c\": \"a\", \"label\": true}\n{\"x\": [[5, 6], [7, 8]], \"label\": 0}\n",
    "\x03" + npy("<f2", "True", "(2, 3, 2)", 24),
    "\x13" + npy(">i8", "False", "(3, 2)", 48),
    "\x03" + npy("|S2", "False", "(2,)", 4),
    "\x04\0\0\x08\x03\0\0\0\x02\0\0\0\x02\0\0\0\x02stuvwxyz"s,
    "\x05\x01" + std::string(3072, 'p'),
    "\x06" + as_record(example) + as_record(example),
    "\xff" + to_text({.fields = {{.name = "x", .fill = {1}, .mean = {1}, .deviation = {2}}}})};

}  // namespace

TEST_CASE("any change to a file of any format is read or refused") {
  Random random(0, "files");
  int taken = 0;
  for (const std::string& good : good_files) {
    CAPTURE(good);
    REQUIRE(read_as_data(good));
    for (int round = 0; round < 400; ++round) {
      // A record's checksums would stop every change before the decoder.
      const bool reseals = good.front() == '\x06' && round % 2 == 0;
      std::string bytes = reseals ? example : good.substr(1);
      for (std::size_t left = 1 + random.below(3); left > 0 && !bytes.empty(); --left) {
        test::mutate(bytes, good_files[random.below(good_files.size())], ",;\"\n\r 0129-e[]()\0\x01"s, random);
      }
      CAPTURE(bytes);
      REQUIRE_NOTHROW(taken += read_as_data(good.front() + (reseals ? as_record(bytes) : bytes)) ? 1 : 0);
    }
  }
  CHECK(taken > 400);
  CHECK(taken < 4000);
}

TEST_CASE("any change to a date gives finite numbers, or no date") {
  Random random(0, "dates");
  const std::array good{"2024-07-18T13:05:59.25+02:00"s, "18.07.2024 1:05 PM"s, "7/18/2024"s, "2024-07"s};
  int taken = 0;
  for (int round = 0; round < 20'000; ++round) {
    std::string text = good.at(random.below(good.size()));
    for (std::size_t left = 1 + random.below(3); left > 0; --left) {
      test::mutate(text, good[0], "0123999-./:+ TZ", random);
    }
    const std::optional<Date> date = parse_date(text, round % 2 == 0);
    if (!date) continue;
    CAPTURE(text);
    ++taken;
    REQUIRE(std::abs(date->seconds) < 3e11);
    const auto [days, day, month, weekday, hour] = date->calendar;
    REQUIRE(
        (day >= 1 && day <= 31 && month >= 1 && month < 13 && weekday >= 0 && weekday < 7 && hour >= 0 && hour <= 24));
  }
  CHECK(taken > 1000);
}

TEST_CASE("a record is split as it was written, wherever the text that has arrived ends") {
  Random random(0, "records");
  for (int round = 0; round < 500; ++round) {
    std::vector<std::string> fields(1 + random.below(4));
    std::string text;
    for (std::string& field : fields) {
      for (std::size_t left = random.below(4); left > 0; --left) field += "a,\"\n\r;"[random.below(6)];
      const bool is_quoted = field.find_first_of(",\"\n\r") != std::string::npos || random.below(2) == 0;
      text += is_quoted ? "\"" : "";
      for (const char letter : field) text.append(letter == '"' ? 2 : 1, letter);
      text += is_quoted ? "\"," : ",";
    }
    text.back() = '\r';
    text += "\nnext";
    Record record;
    for (std::size_t size = 0; size <= text.size(); ++size) {
      CAPTURE(text, size);
      const bool is_whole = record.split(std::string_view(text).substr(0, size), false, ',');
      REQUIRE(is_whole == (size >= text.size() - 4));
      if (!is_whole) continue;
      REQUIRE(std::vector<std::string>(record.fields.begin(), record.fields.end()) == fields);
      REQUIRE(record.bytes == text.size() - 4);
    }
  }
}
