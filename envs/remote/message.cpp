#include "envs/remote/message.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <msgpack.hpp>

#include "core/option.hpp"
#include "envs/remote/limits.hpp"

namespace knurl::remote {

static_assert(std::endian::native == std::endian::little, "the protocol's arrays are little-endian");

namespace {

msgpack::packer<Writer> packer(Writer& writer) { return {writer}; }

}  // namespace

Writer& Writer::begin(std::string_view key) {
  ++entries_;
  bytes_[1] = static_cast<char>(entries_ >> 8);
  bytes_[2] = static_cast<char>(entries_);
  packer(*this).pack(key);
  return *this;
}

Writer& Writer::flag(std::string_view key, bool value) {
  packer(begin(key)).pack(value);
  return *this;
}

Writer& Writer::whole(std::string_view key, std::int64_t value) {
  packer(begin(key)).pack(value);
  return *this;
}

/// msgpack's own packer writes 2.0 as a whole number, which Python would then take for an int.
Writer& Writer::number(std::string_view key, double value) {
  auto bytes = std::bit_cast<std::array<char, sizeof(double)>>(value);
  std::ranges::reverse(bytes);
  begin(key).bytes_.append(1, '\xcb').append(bytes.data(), bytes.size());
  return *this;
}

Writer& Writer::text(std::string_view key, std::string_view value) {
  packer(begin(key)).pack(value);
  return *this;
}

Writer& Writer::wholes(std::string_view key, const std::vector<std::size_t>& values) {
  packer(begin(key)).pack(values);
  return *this;
}

Writer& Writer::texts(std::string_view key, const std::vector<std::string>& values) {
  packer(begin(key)).pack(values);
  return *this;
}

Writer& Writer::settings(std::string_view key, const Settings& values) {
  Writer inner;
  for (const auto& entry : values) {
    const std::string& name = entry.first;
    std::visit(
        Overloaded{[&](bool value) { inner.flag(name, value); }, [&](std::int64_t value) { inner.whole(name, value); },
                   [&](double value) { inner.number(name, value); },
                   [&](const std::string& value) { inner.text(name, value); }},
        entry.second);
  }
  return map(key, inner);
}

Writer& Writer::map(std::string_view key, const Writer& value) {
  begin(key).bytes_ += value.bytes_;
  return *this;
}

Writer& Writer::maps(std::string_view key, const std::vector<Writer>& values) {
  packer(begin(key)).pack_array(static_cast<std::uint32_t>(values.size()));
  for (const Writer& value : values) bytes_ += value.bytes_;
  return *this;
}

Writer& Writer::binary(std::string_view key, std::span<const std::byte> value) {
  if (bytes_.size() + value.size() > most_message_bytes) {
    throw Error(fmt::format("'{}' would make a message of more than {} bytes; use fewer copies or more workers", key,
                            most_message_bytes));
  }
  const auto size = static_cast<std::uint32_t>(value.size());
  packer(begin(key)).pack_bin(size).pack_bin_body(reinterpret_cast<const char*>(value.data()), size);
  return *this;
}

/// Grows the tree as values arrive. msgpack's own unpacker allocates whatever count a message declares.
class Decoder : public msgpack::null_visitor {
 public:
  using enum Value::Kind;

  Value root;

  bool visit_nil() { return add(nil), true; }
  bool visit_boolean(bool value) { return add(flag).whole_ = value ? 1 : 0, true; }
  bool visit_negative_integer(std::int64_t value) { return add(whole).whole_ = value, true; }
  bool visit_positive_integer(std::uint64_t value) {
    if (value > std::numeric_limits<std::int64_t>::max()) throw ProtocolError("it has a number past int64");
    return visit_negative_integer(static_cast<std::int64_t>(value));
  }
  bool visit_float32(float value) { return visit_float64(value); }
  bool visit_float64(double value) { return add(number).number_ = value, true; }
  bool visit_bin(const char* data, std::uint32_t size) { return add(bytes).data_ = {data, size}, true; }
  static bool visit_ext(const char* /*data*/, std::uint32_t /*size*/) {
    throw ProtocolError("it has an extension type");
  }
  bool visit_str(const char* data, std::uint32_t size) {
    (in_key_ ? key_ : add(text).data_) = {data, size};
    return true;
  }

  bool start_array(std::uint32_t /*count*/) { return enter(list); }
  bool start_map(std::uint32_t /*count*/) { return enter(map); }
  bool end_array() { return open_.pop_back(), true; }
  bool end_map() { return end_array(); }
  bool start_map_key() { return in_key_ = true, true; }
  bool end_map_key() { return in_key_ = false, true; }

 private:
  Value& add(Value::Kind kind) {
    if (in_key_) throw ProtocolError("it has a key that is not text");
    if (++values_ > most_values) throw ProtocolError(fmt::format("it has more than {} values", most_values));
    Value& value = open_.empty() ? root : open_.back()->items_.emplace_back();
    value.kind_ = kind;
    if (!open_.empty()) value.key_ = open_.back()->kind_ == list ? open_.back()->key_ : key_;
    return value;
  }

  bool enter(Value::Kind kind) {
    if (open_.size() == most_depth) throw ProtocolError(fmt::format("it is nested more than {} deep", most_depth));
    open_.push_back(&add(kind));
    return true;
  }

  std::vector<Value*> open_;
  std::string_view key_;
  bool in_key_ = false;
  std::size_t values_ = 0;
};

Value Value::decode(std::string_view bytes) {
  Decoder decoder;
  std::size_t used = 0;
  if (!msgpack::parse(bytes.data(), bytes.size(), used, decoder) || used != bytes.size() ||
      decoder.root.kind_ != Kind::map) {
    throw ProtocolError("it is not one msgpack map");
  }
  return std::move(decoder.root);
}

void Value::require(Kind kind) const {
  constexpr std::array names{"nil", "a boolean", "an integer", "a float", "text", "bytes", "an array", "a map"};
  if (kind == kind_) return;
  throw ProtocolError(fmt::format("{} is {}; expected {}", quote(key_), names.at(static_cast<std::size_t>(kind_)),
                                  names.at(static_cast<std::size_t>(kind))));
}

const Value* Value::find(std::string_view key) const {
  require(Kind::map);
  const auto found = std::ranges::find(items_, key, &Value::key_);
  return found == items_.end() || found->kind_ == Kind::nil ? nullptr : &*found;
}

const Value& Value::operator[](std::string_view key) const {
  if (const Value* found = find(key)) return *found;
  throw ProtocolError(fmt::format("'{}' is missing", key));
}

bool Value::flag() const {
  require(Kind::flag);
  return whole_ != 0;
}

std::int64_t Value::whole(std::int64_t low, std::int64_t high) const {
  require(Kind::whole);
  if (whole_ >= low && whole_ <= high) return whole_;
  throw ProtocolError(
      fmt::format("{} is {}; expected {}{}", quote(key_), whole_, low, low == high ? "" : fmt::format(" to {}", high)));
}

std::string_view Value::text() const {
  require(Kind::text);
  return data_;
}

std::span<const Value> Value::list() const {
  require(Kind::list);
  return items_;
}

Settings Value::settings() const {
  require(Kind::map);
  Settings settings;
  for (const Value& item : items_) {
    Setting& setting = settings[std::string(item.key_)];
    switch (item.kind_) {
      case Kind::flag: setting = item.flag(); break;
      case Kind::whole: setting = item.whole_; break;
      case Kind::number: setting = item.number_; break;
      default: setting = std::string(item.text());
    }
  }
  return settings;
}

std::span<const std::uint8_t> Value::bytes(std::size_t size) const {
  require(Kind::bytes);
  if (data_.size() != size) {
    throw ProtocolError(fmt::format("{} has {} bytes; expected {}", quote(key_), data_.size(), size));
  }
  return {reinterpret_cast<const std::uint8_t*>(data_.data()), size};
}

bool Value::flag_at(std::string_view key) const {
  const Value* found = find(key);
  return found != nullptr && found->flag();
}

std::int64_t Value::count_at(std::string_view key, std::int64_t high) const {
  const Value* found = find(key);
  return found != nullptr ? found->whole(0, high) : 0;
}

std::string printable(std::string_view text) {
  std::string shown(text.substr(0, 1 << 16));
  std::ranges::replace_if(shown, [](unsigned char letter) { return letter < ' ' && letter != '\n'; }, ' ');
  return shown;
}

}  // namespace knurl::remote
