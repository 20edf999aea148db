// An NPY or IDX file of examples, with or without one of their labels.
#include <fmt/format.h>

#include "supervised/readers/array_file.hpp"
#include "supervised/readers/limits.hpp"

namespace knurl::supervised {
namespace {

class Arrays final : public Source {
 public:
  Arrays(const Shard& shard, const ReadRequest& request) : examples_(shard.path, shard.format) {
    const Shape& shape = examples_.row_shape();
    const std::vector<std::string>& names = request.options->columns;
    is_table_ = shape.size() == 1 && shape[0] > 1 && shape[0] <= most_columns &&
                (!names.empty() || request.expects_positions());
    if (!is_table_) {
      columns = {shard.format == DataOptions::Format::idx ? "image" : "features"};
    } else if (names.empty()) {
      for (std::size_t i = 0; i < shape[0]; ++i) columns.push_back(std::to_string(i));
    } else {
      name_columns(request);
    }

    if (!shard.labels.empty()) {
      const DataOptions::Format format = format_of(shard.labels);
      labels_.emplace(shard.labels, format == DataOptions::Format::npy ? format : shard.format);
      columns.emplace_back("label");
      if (labels_->rows() != examples_.rows()) {
        throw labels_->file().error(
            fmt::format("it has {} rows, and {} has {}", labels_->rows(), shard.path.string(), examples_.rows()));
      }
    }
    cells.resize(columns.size());
  }

  bool next() override {
    if (row_ == examples_.rows()) {
      examples_.check_end();
      if (labels_) labels_->check_end();
      return false;
    }
    ++row_;
    examples_.read(is_table_ ? whole_ : cells.front());
    for (std::size_t i = 0; is_table_ && i < whole_.array.size(); ++i) {
      const bool is_bytes = whole_.array.type() == DType::uint8;
      cells[i].kind = Cell::Kind::number;
      cells[i].number = is_bytes ? whole_.array.as<std::uint8_t>()[i] : whole_.array.as<double>()[i];
    }
    if (labels_) labels_->read(cells.back());
    return true;
  }

  [[nodiscard]] std::string place() const override {
    return fmt::format("{}{}: row {}", examples_.file().name(), labels_ ? " and " + labels_->file().name() : "", row_);
  }

 private:
  void name_columns(const ReadRequest& request) {
    const std::size_t width = examples_.row_shape().front();
    columns = request.given_names(width);
    if (width == columns.size()) return;
    throw examples_.file().error(fmt::format("it has {} columns, and data.columns names {}", width, columns.size()));
  }

  ArrayFile examples_;
  std::optional<ArrayFile> labels_;
  /// Each number of a row is a column.
  bool is_table_ = false;
  Cell whole_;
  std::size_t row_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_arrays(const Shard& shard, const ReadRequest& request) {
  return std::make_unique<Arrays>(shard, request);
}

}  // namespace knurl::supervised
