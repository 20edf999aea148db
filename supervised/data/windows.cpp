#include "supervised/data/windows.hpp"

#include <algorithm>

namespace knurl::supervised {

Windows::Windows(const Encoding& encoding, const Cursor& cursor, std::size_t horizon)
    : encoding_(encoding),
      cursor_(cursor),
      features_(packed_size(encoding.features())),
      nearest_(encoding.steps() - 1),
      farthest_(nearest_) {
  if (cursor.predicts()) return;
  for (const Field& field : encoding.truths()) {
    places_.push_back(nearest_ + (field.horizon > 0 ? field.horizon : horizon));
  }
  if (places_.empty()) return;
  nearest_ = std::ranges::min(places_);
  farthest_ = std::ranges::max(places_);
}

void Windows::check_time(Series& series) {
  const std::optional<double> before = std::exchange(series.time, cursor_.time());
  ++rows_;
  if (!before || series.time > before) return;
  if (series.time < before) {
    throw cursor_.source().error("it is earlier than the row before; sort a file this large oldest first");
  }
  // A few repeat when the clocks go back.
  if (!encoding_.series.empty() || ++repeats_ <= 2 + rows_ / 50) return;
  throw cursor_.source().error(
      "other rows have the same time. If they are of several series, name the column that tells them apart in "
      "data.series; if not, set data.time to none");
}

bool Windows::lacks_a_target() const {
  for (std::size_t field = encoding_.features().size(); field < cursor_.fields().size(); ++field) {
    if (cursor_.is_missing(field)) return cursor_.options().missing == DataOptions::Missing::impute;
  }
  return false;
}

bool Windows::add(Packer& packer, DataSplit split, std::span<float> example) {
  if (cursor_.begins_shard()) series_.clear();
  for (const std::string& name : cursor_.interrupted()) series_.erase(name);
  Series& series = series_[cursor_.series()];
  check_time(series);
  std::deque<Row>& rows = series.rows;
  Row row{std::vector<float>(features_ + example.size() - encoding_.steps() * features_), split,
          rows.size() >= nearest_ && !lacks_a_target()};
  const bool carries = !rows.empty() && encoding_.window > 0 && encoding_.format >= 3;
  packer.pack_features(row.values.data(), carries ? rows.back().values.data() : nullptr);
  if (row.has_truths) packer.pack_truths(row.values.data() + features_);
  rows.push_back(std::move(row));
  if (rows.size() > farthest_ + 1) rows.pop_front();
  if (rows.size() <= farthest_ || rows[nearest_].split != split) return false;

  float* next = example.data();
  for (std::size_t step = 0; step < encoding_.steps(); ++step) {
    next = std::copy_n(rows[step].values.data(), features_, next);
  }
  std::size_t offset = features_;
  for (std::size_t i = 0; i < places_.size(); ++i) {
    const Row& own = rows[places_[i]];
    if (!own.has_truths) return false;
    const std::size_t size = encoding_.truths()[i].packed_size();
    next = std::copy_n(&own.values[std::exchange(offset, offset + size)], size, next);
  }
  return true;
}

}  // namespace knurl::supervised
