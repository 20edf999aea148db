#include "supervised/readers/source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "supervised/readers/limits.hpp"
#include "supervised/readers/picture.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {

using Format = DataOptions::Format;

bool ReadRequest::expects_positions() const {
  return std::ranges::any_of(
      expected, [](const std::string& name) { return name.find_first_not_of("0123456789") == std::string::npos; });
}

std::vector<std::string> ReadRequest::given_names(std::size_t width) const {
  std::vector<std::string> names = options->columns;
  if (predicts && width < names.size()) {
    std::erase_if(names, [&](const std::string& name) { return find_column(targets, name).has_value(); });
  }
  return names;
}

Format format_of(const std::filesystem::path& path) {
  std::string name = lower_case(path.filename().string());
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  const auto has = [&](std::string_view text) { return name.find(text) != std::string::npos; };
  if (is_directory(path) || names_a_picture(name)) return Format::images;
  if (name.ends_with(".csv")) return Format::csv;
  if (name.ends_with(".tsv") || name.ends_with(".tab")) return Format::tsv;
  if (name.ends_with(".txt") || name.ends_with(".data") || name.ends_with(".dat")) return Format::lines;
  if (name.ends_with(".jsonl") || name.ends_with(".ndjson")) return Format::jsonl;
  if (name.ends_with(".npy")) return Format::npy;
  if (has(".tfrec") || has("tfrecord")) return Format::tfrecord;
  if (name.ends_with("ubyte") || has(".idx") || has("-idx")) return Format::idx;
  if (name.ends_with(".bin") && has("_batch")) return Format::cifar10;
  return Format::automatic;
}

std::unique_ptr<Source> open_source(const Shard& shard, const ReadRequest& request) {
  if (shard.memory) return open_memory(shard);
  if (names_another_picture(shard.path.string())) {
    throw InputError(shard.path.string() + ": Knurl reads only PNG and JPEG pictures; convert it");
  }
  if (same_but_for_case(shard.path.extension().string(), ".npz")) {
    throw InputError(shard.path.string() + ": it is an NPZ archive; unzip it, and name the NPY files that it holds");
  }
  Shard known = shard;
  // Rows to predict may come in another format than training's.
  if (known.format == Format::automatic && !request.predicts) known.format = request.options->format;
  if (known.format == Format::automatic) known.format = format_of(shard.path);
  if (known.format == Format::automatic) known.format = request.options->format;
  if (!shard.labels.empty() && known.format != Format::idx && known.format != Format::npy) {
    throw InputError(fmt::format("{}: only NPY and IDX files take a file of labels", shard.path.string()));
  }
  switch (known.format) {
    case Format::csv:
    case Format::tsv:
    case Format::lines: return open_table(known, request);
    case Format::jsonl: return open_json_lines(known, request);
    case Format::idx:
    case Format::npy: return open_arrays(known, request);
    case Format::cifar10:
    case Format::cifar100: return open_cifar(known);
    case Format::tfrecord: return open_tfrecord(known, request);
    case Format::images: return open_pictures(known, request);
    case Format::automatic: break;
  }
  throw InputError(
      fmt::format("{}: its name does not tell its format; set data.format to one of: csv, tsv, lines, "
                  "jsonl, idx, cifar10, cifar100, npy, tfrecord, images",
                  shard.path.string()));
}

std::optional<std::size_t> find_column(std::span<const std::string> columns, std::string_view name) {
  auto found = std::ranges::find(columns, name);
  if (found == columns.end()) {
    const std::string wanted = column_key(name);
    if (std::ranges::count(columns, wanted, column_key) != 1) return std::nullopt;
    found = std::ranges::find(columns, wanted, column_key);
  }
  return static_cast<std::size_t>(found - columns.begin());
}

std::size_t checked_elements(const Shape& shape) {
  double elements = 1;
  for (const std::size_t extent : shape) elements *= static_cast<double>(extent);
  if (shape.size() > most_axes) {
    throw InputError(fmt::format("found {} axes; expected at most {}", shape.size(), most_axes));
  }
  if (elements < 1 || elements > most_elements) {
    throw InputError(fmt::format("found the shape {}; expected 1 to {} numbers in a row", shape, most_elements));
  }
  return static_cast<std::size_t>(elements);
}

}  // namespace knurl::supervised
