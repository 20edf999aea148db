// Metrics over a whole split, as scikit-learn defines them.
#pragma once

#include <map>

#include "supervised/head.hpp"

namespace knurl::supervised {

struct Scores {
  std::map<std::string, double> numbers{};
  /// A row for each true class; or for each flag: true negatives, false positives, false negatives, true positives.
  std::vector<std::vector<std::int64_t>> confusion{};
  /// The same metrics, of the head's baseline.
  std::map<std::string, double> baseline{};
};

struct Metric {
  MetricOptions options;
  std::string name;
  bool lower_is_better;
  MetricCode code{};
  /// Of two classes, the one that it scores.
  std::size_t positive = 1;
};

[[nodiscard]] bool is_error(MetricOptions::Type type);

/// The config's, or the task's usual ones. Throws OptionError for one that does not suit the head.
[[nodiscard]] std::vector<Metric> choose_metrics(const Recipe& recipe, const Head& head, const Encoding& encoding);

/// It holds every row only for AUC, average precision and a program's own metrics.
class Scorer {
 public:
  /// Both must outlive it.
  Scorer(const std::vector<Metric>& metrics, const Head& head);

  /// Both are as Head reads them.
  void add(std::span<const double> answer, std::span<const double> truth);
  [[nodiscard]] Scores finish() const;

 private:
  struct Counts {
    double hits = 0;
    double chosen = 0;
    double actual = 0;
  };
  /// The truth's mean and spread are by Welford's method.
  struct Errors {
    double squares = 0;
    double sizes = 0;
    double mean = 0;
    double spread = 0;
  };

  void add_class(std::span<const double> answer, std::span<const double> truth);
  void add_flags(std::span<const double> answer, std::span<const double> truth);
  void add_values(std::span<const double> answer, std::span<const double> truth);
  [[nodiscard]] double of_counts(const Metric& whole) const;
  [[nodiscard]] double of_errors(MetricOptions::Type type, const Errors& errors) const;
  [[nodiscard]] double of_ranking(const Metric& metric) const;
  [[nodiscard]] double value_of(const Metric& metric) const;

  const std::vector<Metric>& metrics_;
  const Head& head_;
  bool keeps_rows_ = false;
  double rows_ = 0;
  /// By how many classes were likelier than the true one. For flags, a row is first only if all are right.
  std::vector<double> ranks_;
  std::vector<Counts> counts_;
  std::vector<std::vector<std::int64_t>> confusion_;
  std::vector<Errors> errors_;
  double overlap_ = 0;
  std::vector<double> answers_;
  std::vector<double> truths_;
};

}  // namespace knurl::supervised
