#include "supervised/data/examples.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace knurl::supervised {

ExampleReader::ExampleReader(const Recipe& recipe, const Encoding& encoding, std::vector<Shard> shards,
                             std::vector<Splitter> splitters, std::optional<DataSplit> wanted, LoadCallbacks callbacks)
    : recipe_(recipe),
      encoding_(encoding),
      inputs_(encoding.packed_inputs()),
      shards_(shards.size()),
      cursor_(std::move(shards), encoding.fields, encoding.request(recipe.data), std::move(callbacks)),
      packer_(cursor_),
      starts_(std::move(splitters)),
      has_starts_(starts_.size() == shards_),
      keeps_starts_(!wanted && shards_ * starts_.front().strata() <= 1'000'000),
      splitter_(starts_.front()),
      wanted_(wanted),
      windows_(encoding, cursor_, static_cast<std::size_t>(recipe.data.horizon)) {}

void ExampleReader::begin_shard() {
  if (has_starts_) {
    splitter_ = starts_[cursor_.shard()];
  } else if (keeps_starts_) {
    starts_.resize(cursor_.shard() + 1, splitter_);
  }
}

bool ExampleReader::next(std::span<float> example) {
  while (cursor_.next()) {
    if (cursor_.begins_shard()) begin_shard();
    split_ = assign_split(splitter_, cursor_, recipe_.task, encoding_);
    if (on_row) on_row(cursor_, split_);
    const bool is_wanted = split_ == wanted_.value_or(split_);
    if (encoding_.window > 0 && windows_.add(packer_, split_, example) && is_wanted) return true;
    if (encoding_.window > 0 || !is_wanted) continue;
    packer_.pack_features(example.data());
    packer_.pack_truths(example.data() + inputs_);
    return true;
  }
  return false;
}

std::vector<Splitter> ExampleReader::take_starts() {
  if (!keeps_starts_) return {};
  starts_.resize(shards_, splitter_);
  return std::move(starts_);
}

void ExampleReader::report(const LoadCallbacks& callbacks) const {
  if (cursor_.dropped() > 0) callbacks.note(fmt::format("Rows dropped for a missing value: {}", cursor_.dropped()));
  packer_.report(callbacks);
}

}  // namespace knurl::supervised
