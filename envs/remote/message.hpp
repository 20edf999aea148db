// The protocol's messages: msgpack maps with text keys.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "knurl/core/error.hpp"
#include "knurl/core/setting.hpp"

namespace knurl::remote {

/// The other side broke the protocol.
class ProtocolError : public Error {
 public:
  using Error::Error;
};

/// Builds one map.
class Writer {
 public:
  Writer& flag(std::string_view key, bool value);
  Writer& whole(std::string_view key, std::int64_t value);
  Writer& number(std::string_view key, double value);
  Writer& text(std::string_view key, std::string_view value);
  Writer& wholes(std::string_view key, const std::vector<std::size_t>& values);
  Writer& texts(std::string_view key, const std::vector<std::string>& values);
  Writer& settings(std::string_view key, const Settings& values);
  Writer& map(std::string_view key, const Writer& value);
  Writer& maps(std::string_view key, const std::vector<Writer>& values);

  /// The elements' raw bytes.
  template <class Range>
  Writer& array(std::string_view key, const Range& elements) {
    return binary(key, std::as_bytes(std::span(elements)));
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// For msgpack's packer.
  void write(const char* data, std::size_t size) { bytes_.append(data, size); }

 private:
  Writer& binary(std::string_view key, std::span<const std::byte> value);
  Writer& begin(std::string_view key);

  /// The header of a map 16, whose count is kept up to date.
  std::string bytes_{'\xde', 0, 0};
  std::size_t entries_ = 0;
};

/// A decoded value, which points into the message's bytes. Each accessor throws ProtocolError for another type.
class Value {
 public:
  /// Throws ProtocolError unless `bytes` are exactly one map, within the limits.
  [[nodiscard]] static Value decode(std::string_view bytes);

  /// Null where the key is missing or nil.
  [[nodiscard]] const Value* find(std::string_view key) const;
  [[nodiscard]] const Value& operator[](std::string_view key) const;

  [[nodiscard]] bool flag() const;
  [[nodiscard]] std::int64_t whole(std::int64_t low, std::int64_t high) const;
  [[nodiscard]] std::string_view text() const;
  [[nodiscard]] std::span<const Value> list() const;
  [[nodiscard]] Settings settings() const;
  /// Raw bytes, of which there must be `size`.
  [[nodiscard]] std::span<const std::uint8_t> bytes(std::size_t size) const;

  /// A key's value, or false or 0 where it is missing.
  [[nodiscard]] bool flag_at(std::string_view key) const;
  [[nodiscard]] std::int64_t count_at(std::string_view key, std::int64_t high) const;

  template <class Element>
  [[nodiscard]] std::vector<Element> array() const {
    std::vector<Element> elements(data_.size() / sizeof(Element));
    copy_to(std::span(elements));
    return elements;
  }

  template <class Element>
  void copy_to(std::span<Element> elements) const {
    const auto source = bytes(elements.size_bytes());
    std::copy(source.begin(), source.end(), reinterpret_cast<std::uint8_t*>(elements.data()));
  }

 private:
  enum class Kind : std::uint8_t { nil, flag, whole, number, text, bytes, list, map };
  friend class Decoder;

  void require(Kind kind) const;

  Kind kind_ = Kind::nil;
  /// In a list, the list's.
  std::string_view key_;
  std::int64_t whole_ = 0;
  double number_ = 0;
  std::string_view data_;
  std::vector<Value> items_;
};

/// Another process's text, for a message: of a bounded length, and with no control characters but line ends.
[[nodiscard]] std::string printable(std::string_view text);

}  // namespace knurl::remote
