#include "supervised/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace knurl::supervised {
namespace {

using Type = MetricOptions::Type;
using Average = MetricOptions::Average;
using Kind = Head::Kind;
using Values = std::span<const double>;

constexpr std::size_t most_listed_targets = 32;

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

double overlap_of(Values first, Values second) {
  const auto area = [](Values box) { return (box[2] - box[0]) * (box[3] - box[1]); };
  const auto shared = [&](std::size_t axis) {
    return std::max(0.0, std::min(first[axis + 2], second[axis + 2]) - std::max(first[axis], second[axis]));
  };
  const double both = shared(0) * shared(1);
  return ratio(both, area(first) + area(second) - both);
}

/// The chance that a positive row scores above a negative one, with a tie as half. NaN if either kind is absent.
double area_under_curve(std::vector<std::pair<double, bool>>& rows) {
  std::ranges::sort(rows);
  double negatives = 0;
  double positives = 0;
  double wins = 0;
  for (auto begin = rows.begin(); begin != rows.end();) {
    const auto end = std::find_if(begin, rows.end(), [&](const auto& row) { return row.first != begin->first; });
    const auto ones = static_cast<double>(std::count_if(begin, end, [](const auto& row) { return row.second; }));
    const double zeros = static_cast<double>(end - begin) - ones;
    wins += ones * (negatives + zeros / 2);
    negatives += zeros;
    positives += ones;
    begin = end;
  }
  return positives > 0 && negatives > 0 ? wins / (positives * negatives) : NAN;
}

/// The mean, over the positive rows, of the precision at each one's score. NaN if there are none.
double average_precision(std::vector<std::pair<double, bool>>& rows) {
  std::ranges::sort(rows, std::greater());
  double hits = 0;
  double tied = 0;
  double sum = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    tied += rows[i].second ? 1 : 0;
    if (i + 1 < rows.size() && rows[i + 1].first == rows[i].first) continue;
    hits += tied;
    sum += std::exchange(tied, 0) * hits / static_cast<double>(i + 1);
  }
  return hits > 0 ? sum / hits : NAN;
}

}  // namespace

Scorer::Scorer(const std::vector<Metric>& metrics, const Head& head) : metrics_(metrics), head_(head) {
  const std::size_t width = head.names.size();
  const bool has_classes = head.has_classes();
  ranks_.resize(has_classes ? width : 0);
  counts_.resize(ranks_.size());
  errors_.resize(has_classes ? 0 : width);
  for (const Metric& metric : metrics) {
    keeps_rows_ |= metric.options.type == Type::auc || metric.options.type == Type::average_precision ||
                   metric.options.type == Type::custom;
    if (metric.options.type != Type::confusion_matrix) continue;
    confusion_.assign(width, std::vector<std::int64_t>(head.kind == Kind::flags ? 4 : width));
  }
}

void Scorer::add(Values answer, Values truth) {
  ++rows_;
  if (keeps_rows_) {
    answers_.insert(answers_.end(), answer.begin(), answer.end());
    truths_.insert(truths_.end(), truth.begin(), truth.end());
  }
  const std::size_t width = head_.names.size();
  if (head_.has_box) overlap_ += overlap_of(answer.subspan(width), truth.subspan(width));
  const auto add_own = head_.kind == Kind::classes ? &Scorer::add_class
                       : head_.kind == Kind::flags ? &Scorer::add_flags
                                                   : &Scorer::add_values;
  (this->*add_own)(answer.first(width), truth.first(width));
}

void Scorer::add_class(Values answer, Values truth) {
  const std::size_t chosen = largest_of(answer);
  const std::size_t actual = largest_of(truth);
  std::size_t rank = 0;
  for (std::size_t i = 0; i < answer.size(); ++i) {
    rank += answer[i] > answer[actual] || (answer[i] == answer[actual] && i < actual) ? 1 : 0;
  }
  ++ranks_[rank];
  ++counts_[chosen].chosen;
  ++counts_[actual].actual;
  if (chosen == actual) ++counts_[actual].hits;
  if (!confusion_.empty()) ++confusion_[actual][chosen];
}

void Scorer::add_flags(Values answer, Values truth) {
  bool is_right = true;
  for (std::size_t i = 0; i < answer.size(); ++i) {
    const int chosen = answer[i] > 0.5 ? 1 : 0;
    const int actual = truth[i] > 0.5 ? 1 : 0;
    is_right = is_right && chosen == actual;
    counts_[i].chosen += chosen;
    counts_[i].actual += actual;
    counts_[i].hits += chosen * actual;
    if (!confusion_.empty()) ++confusion_[i][2 * actual + chosen];
  }
  if (is_right) ++ranks_.front();
}

void Scorer::add_values(Values answer, Values truth) {
  for (std::size_t i = 0; i < answer.size(); ++i) {
    Errors& errors = errors_[i];
    errors.squares += (answer[i] - truth[i]) * (answer[i] - truth[i]);
    errors.sizes += std::abs(answer[i] - truth[i]);
    const double change = truth[i] - errors.mean;
    errors.mean += change / rows_;
    errors.spread += change * (truth[i] - errors.mean);
  }
}

double Scorer::of_counts(const Metric& whole) const {
  const MetricOptions& metric = whole.options;
  const auto score = [&](const Counts& one) {
    return metric.type == Type::f1 ? ratio(2 * one.hits, one.chosen + one.actual)
                                   : ratio(one.hits, metric.type == Type::precision ? one.chosen : one.actual);
  };
  if (metric.average == Average::automatic && head_.kind == Kind::classes && counts_.size() == 2) {
    return score(counts_[whole.positive]);
  }
  Counts all;
  double sum = 0;
  double weights = 0;
  for (const Counts& one : counts_) {
    all = {all.hits + one.hits, all.chosen + one.chosen, all.actual + one.actual};
    // A class that is neither there nor chosen has no score.
    const double weight = metric.average == Average::weighted                        ? one.actual
                          : head_.kind == Kind::flags || one.chosen + one.actual > 0 ? 1
                                                                                     : 0;
    sum += weight * score(one);
    weights += weight;
  }
  return metric.average == Average::micro ? score(all) : ratio(sum, weights);
}

double Scorer::of_errors(Type type, const Errors& errors) const {
  if (type == Type::r2) return errors.spread > 0 ? 1 - errors.squares / errors.spread : errors.squares == 0 ? 1 : 0;
  if (type == Type::mae) return errors.sizes / rows_;
  return type == Type::mse ? errors.squares / rows_ : std::sqrt(errors.squares / rows_);
}

double Scorer::of_ranking(const Metric& metric) const {
  std::vector<std::pair<double, bool>> rows(static_cast<std::size_t>(rows_));
  const std::size_t width = answers_.size() / rows.size();
  double sum = 0;
  double defined = 0;
  for (std::size_t column = 0; column < counts_.size(); ++column) {
    if (head_.kind == Kind::classes && counts_.size() == 2 && column != metric.positive) continue;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      rows[row] = {answers_[row * width + column], truths_[row * width + column] > 0.5};
    }
    const double area = metric.options.type == Type::auc ? area_under_curve(rows) : average_precision(rows);
    if (std::isnan(area)) continue;
    sum += area;
    ++defined;
  }
  return defined > 0 ? sum / defined : NAN;
}

double Scorer::value_of(const Metric& metric) const {
  switch (metric.options.type) {
    case Type::accuracy: return ranks_.front() / rows_;
    case Type::top_k:
      return std::accumulate(ranks_.begin(),
                             ranks_.begin() + std::min<std::int64_t>(metric.options.k, std::ssize(ranks_)), 0.0) /
             rows_;
    case Type::precision:
    case Type::recall:
    case Type::f1: return of_counts(metric);
    case Type::auc:
    case Type::average_precision: return of_ranking(metric);
    case Type::iou: return overlap_ / rows_;
    case Type::custom: return metric.code.compute({static_cast<std::size_t>(rows_), answers_, truths_});
    default: break;
  }
  double sum = 0;
  for (const Errors& errors : errors_) sum += of_errors(metric.options.type, errors);
  return sum / static_cast<double>(errors_.size());
}

Scores Scorer::finish() const {
  Scores scores{{{"rows", rows_}}, confusion_};
  const bool lists_targets = head_.kind == Kind::values && errors_.size() > 1 && errors_.size() <= most_listed_targets;
  for (const Metric& metric : metrics_) {
    const Type type = metric.options.type;
    if (type != Type::confusion_matrix) scores.numbers[metric.name] = value_of(metric);
    for (std::size_t i = 0; lists_targets && type != Type::custom && i < errors_.size(); ++i) {
      scores.numbers[metric.name + "/" + head_.names[i]] = of_errors(type, errors_[i]);
    }
  }
  return scores;
}

}  // namespace knurl::supervised
