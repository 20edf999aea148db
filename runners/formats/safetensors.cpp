#include "knurl/runners/safetensors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/checksum.hpp"
#include "core/files.hpp"
#include "core/halves.hpp"
#include "core/option.hpp"
#include "runners/formats/json.hpp"
#include "runners/formats/model_file.hpp"

namespace knurl {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

constexpr std::size_t length_bytes = sizeof(std::uint64_t);
constexpr std::uint64_t longest_header = 100'000'000;  // The format's own limit.
constexpr const char* encoding_key = "knurl.data";
/// In the order of DType.
constexpr std::array<std::string_view, 5> type_codes{"F32", "U8", "I32", "I64", "F64"};

std::string_view code_of(const Array& array) { return type_codes.at(static_cast<std::size_t>(array.view().type())); }

/// Adds the bytes that it takes to `used`.
Array read_array(const ParsedJson& entry, std::string_view data, std::size_t& used) {
  const auto code = entry.at("dtype").get<std::string>();
  const bool is_half = code == "F16" || code == "BF16";
  const auto* known = std::ranges::find(type_codes, is_half ? "F32" : code == "BOOL" ? "U8" : code);
  if (known == type_codes.end()) {
    throw InputError(fmt::format("its type is {}; {}, F16, BF16, BOOL", quote(code), suggest("", type_codes)));
  }
  const auto type = static_cast<DType>(known - type_codes.begin());
  const std::size_t width = is_half ? sizeof(std::uint16_t) : size_of(type);
  const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
  if (begin > end || end > data.size() || (end - begin) % width != 0) {
    throw InputError(fmt::format("it claims bytes {} to {} of {}; the file may be cut off", begin, end, data.size()));
  }
  used += end - begin;
  const auto shape = entry.at("shape").get<Shape>();
  if (!is_half) return {ArrayView(data.data() + begin, (end - begin) / width, type), shape};
  std::vector<std::uint16_t> halves((end - begin) / width);
  data.copy(reinterpret_cast<char*>(halves.data()), end - begin, begin);
  std::vector<float> numbers(halves.size());
  std::ranges::transform(halves, numbers.begin(), code == "F16" ? from_float16 : from_bfloat16);
  return {numbers, shape};
}

}  // namespace

ModelFile from_safetensors(std::string_view bytes) {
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
      if (entry.contains("knurl.config")) model.settings = entry["knurl.config"];
      continue;
    }
    try {
      arrays[name] = read_array(entry, data, used);
    } catch (const InputError& error) {
      throw InputError(fmt::format("array {}: {}", quote(name), error.what()));
    }
    if (used > data.size()) throw InputError("its arrays overlap");
  }
  if (used != data.size()) throw InputError(fmt::format("its arrays cover {} of its {} bytes", used, data.size()));
  return model;
}

std::string to_safetensors(const ModelFile& model, std::map<std::string, std::string> metadata) {
  Json header = Json::object();
  if (!model.encoding.empty()) metadata[encoding_key] = model.encoding;
  if (!metadata.empty()) header["__metadata__"] = metadata;
  std::size_t size = 0;
  for (const auto& [name, array] : model.arrays) {
    const std::span<const std::byte> bytes = array.view().bytes();
    header[name] = {{"dtype", code_of(array)}, {"shape", array.shape()}, {"data_offsets", {size, size + bytes.size()}}};
    size += bytes.size();
  }
  std::string text = dump(header);
  text.append(-text.size() % length_bytes, ' ');  // So that the data is aligned when the file is mapped.
  const std::uint64_t length = text.size();
  if (length > longest_header) throw Error("the model's names and vocabularies are past the limit of 100 MB");
  text.insert(0, reinterpret_cast<const char*>(&length), length_bytes).reserve(text.size() + size);
  for (const auto& [name, array] : model.arrays) {
    text.append(static_cast<const char*>(array.view().data()), array.view().bytes().size());
  }
  return text;
}

void write_model(const std::filesystem::path& file, const ModelFile& model) {
  replace_file(file, {to_safetensors(model)});
}

std::string checksum_of(const ModelFile& model) {
  Checksum sum;
  sum.add(model.encoding);
  for (const auto& [name, array] : model.arrays) {
    sum.add(fmt::format("{} {} {};", name, code_of(array), fmt::join(array.shape(), ","))).add(array.view().bytes());
  }
  return sum.text();
}

ModelFile read_model(const std::filesystem::path& file) {
  const std::string bytes = read_file(file, std::numeric_limits<std::size_t>::max());
  return naming_file(file, [&] { return from_safetensors(bytes); });
}

void write_safetensors(const std::filesystem::path& file, const NamedArrays& arrays) { write_model(file, {arrays}); }

NamedArrays read_safetensors(const std::filesystem::path& file) { return read_model(file).arrays; }

}  // namespace knurl
