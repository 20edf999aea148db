// A supervised model, with its data.
#pragma once

#include "nets/backends.hpp"
#include "supervised/data/feed.hpp"
#include "supervised/metrics.hpp"

namespace knurl::supervised {

/// The encoding of the model that `net.init_from` names.
struct Pretrained {
  Encoding encoding;
  bool gives_head;
};

/// Which of a split's examples are scored.
struct Portion {
  /// The first so many batches.
  std::optional<std::int64_t> batches{};
  /// A seeded sample of so many.
  std::optional<std::size_t> sample{};
  bool has_baseline = false;
};

class Learner {
 public:
  /// For training. It reads and checks all of the data, and makes no net until `start`. Throws InputError.
  Learner(Recipe recipe, LoadCallbacks callbacks, const std::optional<Pretrained>& pretrained);
  /// For a saved model: to score it, or to go on training as the first constructor's did.
  Learner(Recipe recipe, LoadCallbacks callbacks, Encoding saved, bool trains);
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;

  /// Makes the net, with its initial weights. The team shares out each batch, in training and in scoring.
  void start(const Team& team);

  [[nodiscard]] const Encoding& encoding() const { return encoding_; }
  [[nodiscard]] const Design& design() const { return design_; }
  [[nodiscard]] const std::vector<Metric>& metrics() const { return metrics_; }
  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] const Feed& feed() const { return *feed_; }
  [[nodiscard]] std::unique_ptr<Pass> in_order(DataSplit split) { return feed_->in_order(split); }
  [[nodiscard]] std::int64_t epoch_steps() const;
  [[nodiscard]] Estimator& estimator() const { return *estimator_; }

  void add_metric(Metric metric) { metrics_.push_back(std::move(metric)); }

  /// One update. Each epoch has its own order, and its last batch has the rows that are left.
  void advance();
  /// About training since the last call.
  [[nodiscard]] std::map<std::string, double> take_metrics();
  /// Has no effect on training. Returns nothing if `should_stop` says so first.
  [[nodiscard]] std::optional<Scores> score(DataSplit split, const Portion& portion,
                                            const std::function<bool()>& should_stop);

  /// The place in the data follows from the number of updates.
  void persist(const Archive& archive);

 private:
  void plan();
  void prepare_training(const Splitter& splitter);
  void check_sigmoid_targets();
  void hold_data();
  void read_example();
  /// Both take the step's rows that are this rank's, after so many of its epoch.
  [[nodiscard]] Targets read_batch(std::size_t used, std::size_t rows, Random order);
  [[nodiscard]] Targets choose_held(std::size_t used, std::size_t rows, Random order);
  void collect_losses();
  void predict(const Batch& batch);
  void score_batch(const Batch& batch, Scorer& scorer, Scorer* baseline, std::vector<double>& losses);

  Recipe recipe_;
  Corpus corpus_;
  Encoding encoding_;
  std::optional<Feed> feed_;
  Design design_{{Head::Kind::values}};
  std::vector<Metric> metrics_;
  std::unique_ptr<Estimator> estimator_;
  std::optional<Batch> batch_;
  std::unique_ptr<Pass> epoch_;
  std::vector<float> example_;
  std::vector<float> outputs_;
  /// Since the last summary: the rows, their whole loss, and each term's.
  std::vector<double> sums_;
  /// The rows of each update whose losses are not yet among those.
  std::vector<double> uncollected_;
  std::vector<double> losses_;
  /// The GPU holds all training rows, and this is their order in the epoch.
  bool is_held_ = false;
  std::vector<std::int64_t> order_;
};

/// Throws Error unless every one is finite.
void check_outputs(std::span<const float> outputs);

}  // namespace knurl::supervised
