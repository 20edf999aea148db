// Each split's examples, from memory if they fit, and otherwise from a temporary file or their own.
#pragma once

#include <map>

#include "core/checksum.hpp"
#include "supervised/data/examples.hpp"
#include "supervised/data/store.hpp"

namespace knurl::supervised {

class Feed {
 public:
  /// Both must outlive it. With no `splitter`, it counts the rows again if a split needs that.
  Feed(Corpus& corpus, Encoding& encoding, std::optional<Splitter> splitter = {})
      : corpus_(corpus), encoding_(encoding), splitter_(std::move(splitter)) {}

  /// Reads and so checks every row, counts the examples, and keeps them if they fit.
  void load();

  [[nodiscard]] bool has(DataSplit split) const;
  // These need `load`.
  [[nodiscard]] std::size_t count(DataSplit split) const { return counts_.at(static_cast<std::size_t>(split)); }
  /// Each pass reads the data's own files again.
  [[nodiscard]] bool streams() const { return streams_; }
  [[nodiscard]] bool has_spilled() const { return has_spilled_; }
  /// Of the examples as they are packed, so the form of their files does not matter.
  [[nodiscard]] std::string hash(DataSplit split) const { return hashes_.at(static_cast<std::size_t>(split)).text(); }
  /// Of the rows in each split's own files, by key, whatever the seed.
  [[nodiscard]] const std::map<std::string, std::string>& sources() const { return sources_; }
  /// Unless it streams: the places among training's examples of those that `shuffled` gives.
  [[nodiscard]] std::vector<std::size_t> order_by(Random& random) const;
  /// Training's examples.
  [[nodiscard]] std::unique_ptr<Pass> shuffled(Random random);

  [[nodiscard]] std::unique_ptr<Pass> in_order(DataSplit split);

 private:
  [[nodiscard]] double most_bytes() const;
  void leave_memory();
  void load_files(DataSplit home, double most_held_bytes);
  [[nodiscard]] DataSplit home_of(DataSplit split) const {
    return corpus_.has_shards(split) ? split : DataSplit::train;
  }
  [[nodiscard]] Splitter splitter_for(DataSplit home);
  [[nodiscard]] std::unique_ptr<Pass> stream(std::vector<Shard> shards, std::vector<Splitter> splitters,
                                             DataSplit split) const;

  Corpus& corpus_;
  Encoding& encoding_;
  std::optional<Splitter> splitter_;
  /// One for each of training's shards, or none.
  std::vector<Splitter> starts_;
  bool is_loaded_ = false;
  bool streams_ = true;
  bool has_spilled_ = false;
  std::array<std::size_t, 3> counts_{};
  std::array<Checksum, 3> hashes_;
  std::map<std::string, std::string> sources_;
  std::array<Store, 3> stores_;
};

}  // namespace knurl::supervised
