#include "supervised/data/feed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/host.hpp"
#include "supervised/data/stream.hpp"
#include "supervised/describe.hpp"

namespace knurl::supervised {
namespace {

using Stream = DataOptions::Stream;

// Fixed, so that the order of training does not depend on the machine.
constexpr double most_table_bytes = 64 << 20;
constexpr double most_picture_bytes = 1 << 30;
constexpr std::size_t buffer_bytes = 64 << 20;

class StoredPass final : public Pass {
 public:
  /// With no `order`, the rows come as they were stored.
  explicit StoredPass(const Store& store, std::vector<std::size_t> order = {})
      : store_(store), order_(std::move(order)) {}

  bool next(std::span<float> example) override {
    if (given_ == store_.rows()) return false;
    store_.get(order_.empty() ? given_ : order_[given_], example);
    ++given_;
    return true;
  }

 private:
  const Store& store_;
  std::vector<std::size_t> order_;
  std::size_t given_ = 0;
};

}  // namespace

bool Feed::has(DataSplit split) const {
  return corpus_.has_shards(split) || encoding_.split.fractions.at(static_cast<std::size_t>(split)) > 0;
}

double Feed::most_bytes() const {
  const Stream rule = corpus_.recipe().data.stream;
  if (rule != Stream::automatic) return rule == Stream::never ? INFINITY : 0;
  if (static_cast<double>(corpus_.text_bytes()) > most_table_bytes) return 0;
  const auto is_picture = [](const Field& field) { return field.shape.size() >= 2; };
  return std::ranges::any_of(encoding_.features(), is_picture) ? most_picture_bytes : most_table_bytes;
}

Splitter Feed::splitter_for(DataSplit home) {
  if (home != DataSplit::train) return Splitter(home);
  if (!splitter_) splitter_ = corpus_.count(encoding_);
  return *splitter_;
}

/// A buffer mixes only rows that are near each other. That will do for a folder of pictures, which is read in a random
/// order, and whose pixels would fill a disk.
void Feed::leave_memory() {
  const auto is_folder = [](const Shard& shard) { return is_directory(shard.path); };
  streams_ = corpus_.recipe().data.shuffle_buffer || encoding_.format < 3 ||
             std::ranges::all_of(corpus_.shards(DataSplit::train), is_folder);
  has_spilled_ = !streams_;
  for (Store& store : stores_) {
    if (has_spilled_) store.spill();
  }
}

void Feed::load_files(DataSplit home, double most_held_bytes) {
  ExampleReader reader(corpus_.recipe(), encoding_, corpus_.shards(home), {splitter_for(home)}, std::nullopt,
                       corpus_.callbacks());
  std::uint64_t source = 0;
  std::size_t rows = 0;
  std::size_t trained_on = 0;
  reader.on_row = [&](const Cursor& cursor, DataSplit split) {
    ++rows;
    for (std::size_t field = encoding_.features().size(); field < encoding_.fields.size(); ++field) {
      source = source * 0x100000001b3 + cursor.hash_of(field);
    }
    if (encoding_.seen.empty()) return;
    const auto has_it = [&](const SeenRows& seen) {
      return seen.find(cursor.hash_of(seen.columns).value_or(0)) == Exposure::trained;
    };
    if (home != DataSplit::train && std::ranges::any_of(encoding_.seen, has_it)) ++trained_on;
    const std::uint64_t hash = cursor.hash_of(encoding_.seen.back().columns).value_or(0);
    source = source * 0x100000001b3 + hash;
    if (split != DataSplit::test) {
      encoding_.seen.back().add(hash, split == DataSplit::train ? Exposure::trained : Exposure::validated);
    }
  };
  std::vector<float> example(encoding_.packed_example());
  while (reader.next(example)) {
    const auto split = static_cast<std::size_t>(reader.split());
    ++counts_.at(split);
    hashes_.at(split).add(std::as_bytes(std::span(example)));
    if (streams_) continue;
    stores_.at(split).add(example, encoding_.packed_inputs());
    if (static_cast<double>(stores_[0].bytes() + stores_[1].bytes() + stores_[2].bytes()) > most_held_bytes) {
      leave_memory();
    }
  }
  reader.report(corpus_.callbacks());
  if (home == DataSplit::train) starts_ = reader.take_starts();
  const std::string key = fmt::format("data.{}", name_of(home));
  if (!encoding_.seen.empty()) sources_[key] = fmt::format("{:016x}", source);
  // Rows may repeat by chance, and a full filter claims some that it was never given.
  if (trained_on > rows * 9 / 10 && encoding_.split.rows < 10'000'000) {
    corpus_.callbacks().warn(
        fmt::format("{} of the {} rows of {} have the inputs of a training row, so its score says nothing of new ones",
                    trained_on, rows, key));
  }
}

void Feed::load() {
  const double limit = most_bytes();
  double least = 0;
  for (const Field& field : encoding_.features()) {
    least += static_cast<double>(field.packed_size() * (field.is_bytes ? 1 : sizeof(float)));
  }
  least *= static_cast<double>(encoding_.steps() * encoding_.split.rows);
  streams_ = false;
  least > limit ? leave_memory() : require_memory("data.stream", "the data, unless it streams,", least);

  for (const DataSplit home : all_splits) {
    if (corpus_.has_shards(home)) load_files(home, limit);
  }
  if (streams_) stores_ = {};
  is_loaded_ = true;

  for (const DataSplit split : all_splits) {
    if (!has(split) || count(split) > 0) continue;
    throw OptionError(
        fmt::format("data.{}", name_of(split)),
        encoding_.window > 0 ? "it has too few rows for one data.window and its target" : "it has no rows");
  }
}

std::unique_ptr<Pass> Feed::stream(std::vector<Shard> shards, std::vector<Splitter> splitters, DataSplit split) const {
  const auto make = [&](LoadCallbacks callbacks) {
    return std::make_unique<ExampleReader>(corpus_.recipe(), encoding_, std::move(shards), std::move(splitters), split,
                                           std::move(callbacks));
  };
  return read_ahead(make, encoding_.packed_example());
}

std::unique_ptr<Pass> Feed::in_order(DataSplit split) {
  if (!streams_) return std::make_unique<StoredPass>(stores_.at(static_cast<std::size_t>(split)));
  const DataSplit home = home_of(split);
  // On this thread, so that its notes arrive.
  return std::make_unique<ExampleReader>(corpus_.recipe(), encoding_, corpus_.shards(home),
                                         std::vector{splitter_for(home)}, split,
                                         is_loaded_ ? corpus_.quiet_callbacks() : corpus_.callbacks());
}

std::vector<std::size_t> Feed::order_by(Random& random) const {
  std::vector<std::size_t> order(streams_ ? starts_.size() : count(DataSplit::train));
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  return order;
}

std::unique_ptr<Pass> Feed::shuffled(Random random) {
  const std::size_t rows = count(DataSplit::train);
  std::vector<std::size_t> order = order_by(random);
  if (!streams_) return std::make_unique<StoredPass>(stores_[0], std::move(order));

  std::vector<Shard> shards = corpus_.shards(DataSplit::train);
  std::vector<Splitter> splitters = starts_.empty() ? std::vector{splitter_for(DataSplit::train)} : starts_;
  for (std::size_t i = 0; i < order.size(); ++i) {
    shards[i] = corpus_.shards(DataSplit::train)[order[i]];
    splitters[i] = starts_[order[i]];
  }
  const std::size_t row_bytes = encoding_.packed_example() * sizeof(float);
  const std::size_t held =
      std::min<std::size_t>(corpus_.recipe().data.shuffle_buffer.value_or(buffer_bytes / row_bytes + 1), rows);
  require_memory("data.shuffle_buffer", "the buffer", static_cast<double>(held) * static_cast<double>(row_bytes));
  return shuffle_buffer(stream(std::move(shards), std::move(splitters), DataSplit::train), held, random);
}

}  // namespace knurl::supervised
