// TFRecord files of tf.train.Example.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/parts.hpp"
#include "supervised/readers/bytes.hpp"
#include "supervised/readers/crc32c.hpp"
#include "supervised/readers/example.hpp"
#include "supervised/readers/keyed.hpp"
#include "supervised/readers/limits.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

constexpr std::size_t checksum_bytes = 4;

/// `bytes` end with the masked CRC32C of the rest.
bool is_intact(std::string_view bytes) {
  std::uint32_t stored = 0;
  std::memcpy(&stored, bytes.data() + bytes.size() - checksum_bytes, checksum_bytes);
  return masked_crc32c(bytes.substr(0, bytes.size() - checksum_bytes)) == stored;
}

auto* load_decoder(const ByteReader& in) {
  const std::filesystem::path library = parts_folder() / "tfrecord.so";
  if (!exists(library)) throw in.error("Knurl was built without protobuf, which TFRecord files need");
  return load_part<decltype(knurl_decode_example)>(library, "knurl_decode_example");
}

class TfRecords final : public KeyedSource {
 public:
  TfRecords(const Shard& shard, const ReadRequest& request) : in_(shard.path), decode_(load_decoder(in_)) {
    folder = shard.path.parent_path();
    find_columns(request.expected);
  }

  [[nodiscard]] std::string place() const override { return fmt::format("{}: record {}", in_.name(), position()); }

 private:
  bool read(Entries& row, std::size_t& position) override {
    if (in_.peek(1).empty()) return false;
    const std::string what = fmt::format("record {}", ++position);
    std::uint64_t length = 0;
    const std::string_view head = in_.take(sizeof(length) + checksum_bytes, what);
    if (!is_intact(head) && position == 1 && head[0] == 0x78 &&
        (0x7800 + static_cast<unsigned char>(head[1])) % 31 == 0) {
      throw in_.error("it is compressed with ZLIB; write it with GZIP, or with no compression");
    }
    if (!is_intact(head)) throw error("its length has a wrong checksum; the file is damaged, or is no TFRecord");
    std::memcpy(&length, head.data(), sizeof(length));
    if (length > most_record_bytes) {
      throw error(fmt::format("it claims {} bytes; the limit is {}", length, most_record_bytes));
    }
    const std::string_view body = in_.take(length + checksum_bytes, what);
    if (!is_intact(body)) throw error("it has a wrong checksum; the file is damaged");

    std::vector<ExampleFeature> features;
    bool has_sequences = false;
    if (!decode_(body.substr(0, length), features, has_sequences)) throw error("it is no tf.train.Example");
    if (has_sequences) {
      throw error("it is a tf.train.SequenceExample; store each sequence as a feature of a tf.train.Example");
    }
    for (ExampleFeature& feature : features) {
      if (!is_utf8(feature.key)) throw error("it has a key that is not UTF-8");
      row[feature.key] = entry_of(feature);
    }
    return true;
  }

  static Entry entry_of(ExampleFeature& feature) {
    if (const std::size_t count = feature.numbers.size(); count > 0) {
      return {count == 1 ? Cell::Kind::number : Cell::Kind::array, "", std::move(feature.numbers), {count}};
    }
    if (feature.byte_strings.size() != 1) {
      return {feature.byte_strings.empty() ? Cell::Kind::missing : Cell::Kind::bytes};
    }
    std::string& bytes = feature.byte_strings.front();
    const bool is_text = bytes.size() <= most_label_bytes && is_utf8(bytes) &&
                         std::ranges::none_of(bytes, [](unsigned char byte) { return byte < '\t'; });
    return {is_text ? Cell::Kind::word : Cell::Kind::bytes, std::move(bytes)};
  }

  ByteReader in_;
  decltype(&knurl_decode_example) decode_;
};

}  // namespace

std::unique_ptr<Source> open_tfrecord(const Shard& shard, const ReadRequest& request) {
  return std::make_unique<TfRecords>(shard, request);
}

}  // namespace knurl::supervised
