// The seam between file formats and everything else: rows of cells under named columns.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "knurl/supervised/extensions.hpp"
#include "knurl/supervised/options.hpp"

namespace knurl::supervised {

/// What it points to lasts until its source's next row.
struct Cell {
  /// A `word` is text, which may spell a number or name a picture's file. `bytes` are a picture, or raw elements.
  enum class Kind : std::uint8_t { missing, word, number, array, bytes };

  Kind kind = Kind::missing;
  std::string_view text{};
  double number = 0;
  ArrayView array{};
  Shape shape{};
};

/// Calls `use` with a span of the elements' own type.
auto visit_elements(ArrayView array, const auto& use) {
  switch (array.type()) {
    case DType::float32: return use(array.as<float>());
    case DType::uint8: return use(array.as<std::uint8_t>());
    case DType::int32: return use(array.as<std::int32_t>());
    case DType::int64: return use(array.as<std::int64_t>());
    case DType::float64: break;
  }
  return use(array.as<double>());
}

/// One file, folder or program's data set.
struct Shard {
  std::filesystem::path path{};
  /// Its targets, if they have a file of their own.
  std::filesystem::path labels{};
  std::shared_ptr<const DataSet> memory{};
  /// By default, as the options or its name say.
  DataOptions::Format format = DataOptions::Format::automatic;
  /// In a folder of pictures: the canonical paths of files and folders to pass over.
  std::vector<std::filesystem::path> excluded{};
};

struct ReadRequest {
  const DataOptions* options;
  /// Columns that it should have, which show where a table's header is.
  std::vector<std::string> expected{};
  /// To predict, a folder is read in order, and a table with no header may lack these targets.
  bool predicts = false;
  std::vector<std::string> targets{};

  /// The columns that say when each row is, and of which series. Either may be empty, or absent from a file to predict.
  std::string time{};
  std::string series{};
  bool is_day_first = false;
  /// A row that has the sum of the rows above it in the first target is passed over.
  bool skips_totals = false;

  /// Some expected column is named by its place.
  [[nodiscard]] bool expects_positions() const;
  /// `data.columns`, for rows of this width.
  [[nodiscard]] std::vector<std::string> given_names(std::size_t width) const;
};

/// All that it throws is an InputError that names the file and the place.
class Source {
 public:
  virtual ~Source() = default;

  /// Fills `cells`, or returns false after the last row.
  virtual bool next() = 0;
  /// Of the last row: "data.csv:12".
  [[nodiscard]] virtual std::string place() const = 0;

  [[nodiscard]] InputError error(std::string_view problem) const {
    return InputError{place() + ": " + std::string(problem)};
  }

  std::vector<std::string> columns;
  std::vector<Cell> cells;
  /// `automatic` takes either mark.
  DataOptions::Decimal decimal = DataOptions::Decimal::point;
  /// What the names of pictures are relative to.
  std::filesystem::path folder;
  /// Its columns are named 0, 1 and so on.
  bool is_positional = false;
  /// Of text, so far.
  std::size_t text_bytes = 0;
  /// What it passed over.
  std::vector<std::string> notes;
};

[[nodiscard]] std::unique_ptr<Source> open_source(const Shard& shard, const ReadRequest& request);

// The readers. `open_source` chooses among them.
[[nodiscard]] std::unique_ptr<Source> open_table(const Shard& shard, const ReadRequest& request);
[[nodiscard]] std::unique_ptr<Source> open_json_lines(const Shard& shard, const ReadRequest& request);
[[nodiscard]] std::unique_ptr<Source> open_arrays(const Shard& shard, const ReadRequest& request);
[[nodiscard]] std::unique_ptr<Source> open_cifar(const Shard& shard);
[[nodiscard]] std::unique_ptr<Source> open_tfrecord(const Shard& shard, const ReadRequest& request);
[[nodiscard]] std::unique_ptr<Source> open_pictures(const Shard& shard, const ReadRequest& request);
[[nodiscard]] std::unique_ptr<Source> open_memory(const Shard& shard);

/// Holds all of the rows, and gives each series' in the order of `time_of`, in the places that the series had.
[[nodiscard]] std::unique_ptr<Source> in_time_order(std::unique_ptr<Source> rows, std::optional<std::size_t> series,
                                                    const std::function<double(const Source&)>& time_of);

/// What the name says, or `automatic`.
[[nodiscard]] DataOptions::Format format_of(const std::filesystem::path& path);

/// The place of `name`: the exact one, or else the only one that differs in no more than case, spaces and underscores.
[[nodiscard]] std::optional<std::size_t> find_column(std::span<const std::string> columns, std::string_view name);

/// Throws InputError past the limits on axes and elements.
[[nodiscard]] std::size_t checked_elements(const Shape& shape);

}  // namespace knurl::supervised
