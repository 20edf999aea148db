#include "knurl/runners/safetensors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "knurl/core/files.hpp"
#include "knurl/core/option.hpp"
#include "knurl/runners/json.hpp"
#include "knurl/runners/model_file.hpp"

namespace knurl {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

constexpr std::size_t length_bytes = sizeof(std::uint64_t);
constexpr std::uint64_t longest_header = 100'000'000;  // The format's own limit.
constexpr const char* encoding_key = "knurl.data";
/// In the order of DType.
constexpr std::array<std::string_view, 5> type_codes{"F32", "U8", "I32", "I64", "F64"};

Array read_array(const ParsedJson& entry, std::string_view data) {
  const auto code = entry.at("dtype").get<std::string>();
  const auto* known = std::ranges::find(type_codes, code);
  if (known == type_codes.end()) {
    throw InputError(fmt::format("its type is {}; {}", quote(code), suggest("", type_codes)));
  }
  const auto type = static_cast<DType>(known - type_codes.begin());
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
  if (begin > end || end > data.size() || (end - begin) % size_of(type) != 0) {
    throw InputError(fmt::format("it claims bytes {} to {} of {}; the file may be cut off", begin, end, data.size()));
  }
  return {ArrayView(data.data() + begin, (end - begin) / size_of(type), type), entry.at("shape").get<Shape>()};
}

ModelFile parse(std::string_view bytes) {
  std::uint64_t length = 0;
  if (bytes.size() < length_bytes) throw InputError("it is too short");
  std::memcpy(&length, bytes.data(), length_bytes);
  if (length > std::min<std::uint64_t>(longest_header, bytes.size() - length_bytes)) {
    throw InputError(fmt::format("its header claims {} bytes; the file may be cut off", length));
  }
  const auto header = ParsedJson::parse(bytes.substr(length_bytes, length));
  const std::string_view data = bytes.substr(length_bytes + length);

  ModelFile model;
  NamedArrays& arrays = model.arrays;
  std::size_t used = 0;
  for (const auto& [name, entry] : header.get_ref<const ParsedJson::object_t&>()) {
    if (name == "__metadata__") {
      if (entry.contains(encoding_key)) model.encoding = entry[encoding_key];
      continue;
    }
    try {
      used += (arrays[name] = read_array(entry, data)).view().bytes().size();
    } catch (const InputError& error) {
      throw InputError(fmt::format("array {}: {}", quote(name), error.what()));
    }
    if (used > data.size()) throw InputError("its arrays overlap");
  }
  if (used != data.size()) throw InputError(fmt::format("its arrays cover {} of its {} bytes", used, data.size()));
  return model;
}

}  // namespace

void write_model(const std::filesystem::path& file, const NamedArrays& arrays, const std::string& encoding) {
  Json header = Json::object();
  if (!encoding.empty()) header["__metadata__"][encoding_key] = encoding;
  std::string data;
  for (const auto& [name, array] : arrays) {
    const std::span<const std::byte> bytes = array.view().bytes();
    header[name] = {{"dtype", type_codes.at(static_cast<std::size_t>(array.view().type()))},
                    {"shape", array.shape()},
                    {"data_offsets", {data.size(), data.size() + bytes.size()}}};
    data.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  }
  std::string text = dump(header);
  text.append(-text.size() % length_bytes, ' ');  // So that the data is aligned when the file is mapped.
  const std::uint64_t length = text.size();
  if (length > longest_header) throw Error(file.string() + ": its names and vocabularies are past the limit of 100 MB");
  replace_file(file, {{reinterpret_cast<const char*>(&length), length_bytes}, text, data});
}

ModelFile read_model(const std::filesystem::path& file) {
  const std::string bytes = read_file(file, std::numeric_limits<std::size_t>::max());
  return naming_file(file, [&] { return parse(bytes); });
}

void write_safetensors(const std::filesystem::path& file, const NamedArrays& arrays) { write_model(file, arrays, ""); }

NamedArrays read_safetensors(const std::filesystem::path& file) { return read_model(file).arrays; }

}  // namespace knurl
