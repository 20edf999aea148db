#include "supervised/data/splitter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "supervised/describe.hpp"

namespace knurl::supervised {

Splitter::Splitter(const Strata& strata, const SplitRecord& record, bool in_time_order)
    : in_time_order_(in_time_order), random_(record.seed, "split") {
  Strata places;
  std::vector<std::size_t> sizes;
  for (const auto& [name, rows] : strata) {
    places[name] = sizes.size();
    sizes.push_back(rows);
    left_.push_back({rows, 0, 0});
  }
  places_ = std::make_shared<const Strata>(std::move(places));
  for (const DataSplit split : {DataSplit::test, DataSplit::validation}) share_out(split, record, sizes);
}

Splitter::Splitter(std::vector<double> times, const SplitRecord& record) {
  std::ranges::sort(times);
  times.push_back(INFINITY);
  const auto rows_of = [&](double fraction) -> std::size_t {
    return fraction == 0 ? 0 : std::max<std::size_t>(std::llround(fraction * static_cast<double>(record.rows)), 1);
  };
  const std::size_t test = record.rows - std::min(rows_of(record.fractions[2]), record.rows);
  cuts_ = {times[test - std::min(rows_of(record.fractions[1]), test)], times[test]};
}

DataSplit Splitter::at(double time, Exposure exposure) const {
  if (time < cuts_.value()[0] || exposure == Exposure::trained) return DataSplit::train;
  return time < (*cuts_)[1] || exposure == Exposure::validated ? DataSplit::validation : DataSplit::test;
}

/// By the largest remainders, so that the total is exact.
void Splitter::share_out(DataSplit split, const SplitRecord& record, std::vector<std::size_t> sizes) {
  const auto index = static_cast<std::size_t>(split);
  const double fraction = record.fractions.at(index);
  if (fraction == 0) return;
  const std::size_t total = std::max<std::size_t>(std::llround(fraction * static_cast<double>(record.rows)), 1);
  // A row that chose an earlier model's checkpoint may do so again, but is no test.
  const Exposure most = split == DataSplit::test ? Exposure::unseen : Exposure::validated;
  for (const auto& [stratum, place] : *places_) sizes[place] = stratum.second > most ? 0 : sizes[place];
  const auto eligible = static_cast<double>(std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}));
  const double scale = std::min(fraction * (static_cast<double>(record.rows) / std::max(eligible, 1.0)), 1.0);
  const auto share = [&](std::size_t stratum) { return scale * static_cast<double>(sizes[stratum]); };
  std::size_t given = 0;
  const auto give = [&](std::size_t stratum, std::size_t rows) {
    rows = std::min({rows, sizes[stratum] == 0 ? 0 : left_[stratum][0] - (record.avoided > 0 ? 0 : 1), total - given});
    left_[stratum][0] -= rows;
    left_[stratum][index] += rows;
    given += rows;
  };

  std::vector<std::size_t> order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  for (const std::size_t stratum : order) give(stratum, static_cast<std::size_t>(share(stratum)));
  random_.shuffle(order);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t stratum) { return std::fmod(share(stratum), 1); });
  for (std::size_t before = total; given < total && std::exchange(before, given) != given;) {
    for (const std::size_t stratum : order) give(stratum, 1);
  }
  if (given > 0) return;
  if (record.avoided > 0) {
    throw OptionError(
        fmt::format("data.{}", name_of(split)),
        "net.init_from has already seen every row that could be held out; give a file of new rows, or set it to 0");
  }
  throw OptionError(
      fmt::format("data.{}", name_of(split)),
      fmt::format(
          "found {}, but none of {} rows can be spared{}", fraction, record.rows,
          sizes.size() > 1
              ? fmt::format(
                    ", as training needs one of each of {} classes; is the target a regressor's? If not, set it to 0",
                    sizes.size())
              : "; set it to 0"));
}

std::optional<DataSplit> Splitter::next(const Stratum& stratum) {
  if (!places_) return only_;
  const auto place = places_->find(stratum);
  if (place == places_->end()) return std::nullopt;
  std::array<std::size_t, 3>& left = left_[place->second];
  std::size_t ticket = in_time_order_ ? 0 : random_.below(left[0] + left[1] + left[2]);
  for (std::size_t split = 0; split < left.size(); ticket -= left[split++]) {
    if (ticket >= left[split]) continue;
    --left[split];
    return static_cast<DataSplit>(split);
  }
  return std::nullopt;
}

}  // namespace knurl::supervised
