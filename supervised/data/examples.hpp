// Packed examples, in the order of their shards.
#pragma once

#include "supervised/data/corpus.hpp"
#include "supervised/data/windows.hpp"

namespace knurl::supervised {

/// One pass over a split.
class Pass {
 public:
  virtual ~Pass() = default;
  /// Writes a packed example, or returns false after the last.
  virtual bool next(std::span<float> example) = 0;
};

class ExampleReader final : public Pass {
 public:
  /// `splitters` has one for the first shard, or one for each. With no `wanted`, it gives every split's examples.
  ExampleReader(const Recipe& recipe, const Encoding& encoding, std::vector<Shard> shards,
                std::vector<Splitter> splitters, std::optional<DataSplit> wanted, LoadCallbacks callbacks);

  bool next(std::span<float> example) override;

  /// Of the last example.
  [[nodiscard]] DataSplit split() const { return split_; }
  /// The splitter as it was at each shard so far, or nothing where that would take much memory.
  [[nodiscard]] std::vector<Splitter> take_starts();
  /// Says what was dropped, imputed or unknown.
  void report(const LoadCallbacks& callbacks) const;

  /// If it is set, it sees each row.
  std::function<void(const Cursor&, DataSplit)> on_row;

 private:
  void begin_shard();

  const Recipe& recipe_;
  const Encoding& encoding_;
  std::size_t inputs_;
  std::size_t shards_;
  Cursor cursor_;
  Packer packer_;
  std::vector<Splitter> starts_;
  bool has_starts_;
  bool keeps_starts_;
  Splitter splitter_;
  std::optional<DataSplit> wanted_;
  DataSplit split_ = DataSplit::train;
  Windows windows_;
};

}  // namespace knurl::supervised
