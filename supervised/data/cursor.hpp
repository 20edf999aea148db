// Walks shards a row at a time, and reads each field's cell as what the field holds.
#pragma once

#include <map>
#include <set>

#include "supervised/data/field.hpp"
#include "supervised/readers/source.hpp"
#include "supervised/recipe.hpp"

namespace knurl::supervised {

struct Elements {
  /// It lasts until the next array is read. A missing number is NaN.
  std::span<float> values;
  Shape shape;
  /// Before any resizing.
  Shape first_shape;
  bool is_bytes;
};

/// All that it throws about a row is an InputError that names the row and the column.
class Cursor {
 public:
  /// `fields` and the request's options must outlive it. With `missing: drop`, it passes over incomplete rows, unless
  /// it predicts.
  Cursor(std::vector<Shard> shards, std::span<const Field> fields, ReadRequest request, LoadCallbacks callbacks);

  bool next();

  [[nodiscard]] const Source& source() const { return *source_; }
  [[nodiscard]] std::span<const Field> fields() const { return fields_; }
  [[nodiscard]] const DataOptions& options() const { return *request_.options; }
  [[nodiscard]] bool predicts() const { return request_.predicts; }
  [[nodiscard]] std::size_t shard() const { return opened_ - 1; }
  [[nodiscard]] bool begins_shard() const { return rows_in_shard_ == 1; }
  [[nodiscard]] const std::filesystem::path& path() const { return shards_[shard()].path; }
  [[nodiscard]] std::size_t dropped() const { return dropped_; }
  /// Empty if a file is one series.
  [[nodiscard]] std::string series() const;
  [[nodiscard]] std::optional<double> time() const {
    return time_column_ ? std::optional(time_of(*source_)) : std::nullopt;
  }
  /// The series that lost a row on the way to this one.
  [[nodiscard]] const std::set<std::string>& interrupted() const { return interrupted_; }
  [[nodiscard]] std::size_t text_bytes() const { return text_bytes_; }

  [[nodiscard]] const Cell& cell(std::size_t field) const { return source_->cells[columns_[field]]; }
  [[nodiscard]] bool is_missing(std::size_t field) const { return is_missing(cell(field)); }
  // These take a cell that is not missing.
  [[nodiscard]] double number(std::size_t field) const;
  /// One spelling for 1.5 and 1,5; and for 1 and 1.0, unless the column is among `data.categories`.
  [[nodiscard]] std::string label(std::size_t field) const;
  /// In its own shape, before the field has one.
  [[nodiscard]] Elements raw_array(std::size_t field, std::size_t channels);
  /// Resized, and in the field's shape.
  [[nodiscard]] Elements array(std::size_t field);

  /// Of these columns' values, however the file spells them. Nothing if it lacks one. `columns` must outlive the
  /// cursor.
  [[nodiscard]] std::optional<std::uint64_t> hash_of(const std::vector<std::string>& columns) const;
  /// The same, of one field's.
  [[nodiscard]] std::uint64_t hash_of(std::size_t field) const { return hash_of(cell(field)); }

  [[nodiscard]] InputError error(std::size_t field, std::string_view problem) const;

 private:
  void open_next();
  void bind_columns();
  [[nodiscard]] bool is_total();
  [[nodiscard]] double time_of(const Source& rows) const;
  [[nodiscard]] bool is_missing(const Cell& cell) const;
  [[nodiscard]] std::uint64_t hash_of(const Cell& cell) const;
  [[nodiscard]] bool is_left_out() const;
  [[nodiscard]] Elements read_array(std::size_t field, std::size_t channels);
  [[nodiscard]] Elements from_bytes(std::string_view bytes, std::size_t channels);
  void resize(Elements& array, const ResizePictures& size);

  std::vector<Shard> shards_;
  std::span<const Field> fields_;
  ReadRequest request_;
  LoadCallbacks callbacks_;
  std::unique_ptr<Source> source_;
  std::vector<std::size_t> columns_;
  /// For each list that has been hashed, its places in this shard.
  mutable std::map<const void*, std::vector<std::size_t>> hashed_;
  std::optional<std::size_t> time_column_;
  std::optional<std::size_t> series_column_;
  std::set<std::string> interrupted_;
  /// Of the first target, in this shard.
  double sum_ = 0;
  double largest_ = 0;
  std::size_t opened_ = 0;
  std::size_t rows_in_shard_ = 0;
  std::size_t dropped_ = 0;
  std::size_t text_bytes_ = 0;
  std::vector<std::uint8_t> pixels_;
  std::vector<float> values_;
  std::vector<float> resized_;
};

}  // namespace knurl::supervised
