// Where each split's rows are.
#pragma once

#include <array>
#include <functional>

#include "supervised/data/cursor.hpp"
#include "supervised/data/splitter.hpp"

namespace knurl::supervised {

/// It looks for no file until that is needed, so a run can be scored where only its test files are.
class Corpus {
 public:
  /// The recipe must outlive it.
  Corpus(const Recipe& recipe, LoadCallbacks callbacks) : recipe_(recipe), callbacks_(std::move(callbacks)) {}

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] const LoadCallbacks& callbacks() const { return callbacks_; }
  /// The same, but for notes, which only the first pass gives.
  [[nodiscard]] LoadCallbacks quiet_callbacks() const { return {.should_stop = callbacks_.should_stop}; }

  /// Otherwise it is a fraction of training's shards, or is not there.
  [[nodiscard]] bool has_shards(DataSplit split) const;
  [[nodiscard]] const std::vector<Shard>& shards(DataSplit split);
  /// What the config asks for, with no count of rows yet.
  [[nodiscard]] SplitRecord planned_split() const;

  /// Reads training's shards, calling `on_row` for each row. It fills in the record, or checks one that is full.
  [[nodiscard]] Splitter count(Encoding& encoding, const std::function<void(Cursor&)>& on_row = {});
  /// Of text, in that pass.
  [[nodiscard]] std::size_t text_bytes() const { return text_bytes_; }

  /// Whether a file that two splits name is left out of the earlier one. Only a run of format 2 was made without that.
  bool separates_files = true;

 private:
  [[nodiscard]] const DataSets* own_sets() const;
  [[nodiscard]] std::vector<Shard> find(DataSplit split) const;
  /// Throws OptionError if none is left.
  void leave_out(DataSplit from, DataSplit owner);
  void use_table_of_boxes(Shard& shard) const;

  const Recipe& recipe_;
  LoadCallbacks callbacks_;
  std::array<std::vector<Shard>, 3> shards_;
  std::size_t text_bytes_ = 0;
};

/// The split of the cursor's row. Throws InputError if the data has changed since it was counted.
[[nodiscard]] DataSplit assign_split(Splitter& splitter, const Cursor& cursor, TaskType task, const Encoding& encoding);

}  // namespace knurl::supervised
