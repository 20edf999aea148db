#include "supervised/learner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/epochs.hpp"
#include "supervised/data/inherit.hpp"
#include "supervised/data/survey.hpp"
#include "supervised/defaults.hpp"
#include "supervised/describe.hpp"

namespace knurl::supervised {
namespace {

/// Id 0 stands for every unknown category. No training row has it, so it must not start at random.
void clear_unknown_ids(const NetPlan& net, NamedArrays& weights) {
  for (const LayerPlan& layer : net.layers) {
    if (!std::holds_alternative<Embedding>(layer.options)) continue;
    Array& table = weights.at(layer.name + ".weight");
    const std::span<const float> drawn = table.view().as<float>();
    std::vector<float> values(drawn.begin(), drawn.end());
    std::fill_n(values.begin(), table.shape().back(), 0.0F);
    table = Array(values, table.shape());
  }
}

}  // namespace

Learner::Learner(Recipe recipe, LoadCallbacks callbacks, const std::optional<Pretrained>& pretrained)
    : recipe_(std::move(recipe)), corpus_(recipe_, std::move(callbacks)) {
  Splitter splitter = find_kinds(corpus_, encoding_);
  choose_transforms(recipe_, encoding_);
  encoding_.bind(recipe_.data.transforms);
  if (pretrained) splitter = inherit_split(splitter, corpus_, encoding_, pretrained->encoding);
  fit_statistics(corpus_, splitter, encoding_);
  if (pretrained) inherit_fields(encoding_, pretrained->encoding, pretrained->gives_head, corpus_.callbacks());
  choose_training(recipe_, encoding_);
  plan();
  std::vector<std::string> features;
  for (const Field& field : encoding_.features()) features.push_back(field.name);
  encoding_.seen.emplace_back(features, encoding_.split.rows);
  prepare_training(splitter);
}

Learner::Learner(Recipe recipe, LoadCallbacks callbacks, Encoding saved, bool trains)
    : recipe_(std::move(recipe)), corpus_(recipe_, std::move(callbacks)), encoding_(std::move(saved)) {
  encoding_.bind(recipe_.data.transforms);
  plan();
  corpus_.separates_files = encoding_.format >= 3;
  if (trains) {
    prepare_training(corpus_.count(encoding_));
  } else {
    design_.spec.optimizer.reset();
    feed_.emplace(corpus_, encoding_);
  }
}

void Learner::prepare_training(const Splitter& splitter) {
  batch_.emplace(encoding_, design_.goals, recipe_.data.augment);
  feed_.emplace(corpus_, encoding_, splitter).load();
  check_sigmoid_targets();

  const auto count_steps = [&](std::optional<OptimizerOptions>& optimizer) {
    if (optimizer) optimizer->learning_rate = in_steps(optimizer->learning_rate, epoch_steps());
  };
  count_steps(design_.spec.optimizer);
  for (Term& term : design_.spec.terms) count_steps(term.optimizer);
}

void Learner::plan() {
  design_ = supervised::design(recipe_, encoding_);
  metrics_ = choose_metrics(recipe_, design_.head, encoding_);
  example_.resize(encoding_.packed_example());
  sums_.resize(2 + design_.goals.size());
  std::ignore = choose_backend(recipe_.run, design_.spec);
}

/// Outside 0 to 1, the loss has no least value. The first rows show a missing transform.
void Learner::check_sigmoid_targets() {
  std::vector<Goal> goals;
  for (std::size_t i = 0; i < design_.goals.size(); ++i) {
    const bool is_sigmoid = std::holds_alternative<SigmoidCrossEntropy>(design_.spec.terms[i].loss.options);
    if (is_sigmoid && design_.goals[i].is_input) goals.push_back(design_.goals[i]);
  }
  if (goals.empty()) return;
  Batch batch(encoding_, goals);
  for (const auto pass = feed_->in_order(DataSplit::train);
       batch.rows() < design_.spec.batch_size && pass->next(example_);) {
    batch.add(example_);
  }
  const auto [least, most] = std::ranges::minmax(batch.targets());
  if (least >= -1e-3 && most <= 1 + 1e-3) return;
  throw OptionError(
      "loss",
      fmt::format("sigmoid_cross_entropy needs inputs from 0 to 1, and found {} to {}; scale them", least, most));
}

void Learner::start(const Team& team) {
  design_.spec.team = &team;
  estimator_ = make_estimator(choose_backend(recipe_.run, design_.spec).backend, design_.spec);
  NamedArrays weights = initial_weights(design_.spec.net, Random(recipe_.seed, "weights"));
  clear_unknown_ids(design_.spec.net, weights);
  estimator_->set_weights(weights);
}

std::int64_t Learner::epoch_steps() const {
  return (static_cast<std::int64_t>(feed_->count(DataSplit::train)) + recipe_.batch_size - 1) / recipe_.batch_size;
}

void Learner::read_example() {
  if (!epoch_->next(example_)) throw Error("the training data has fewer rows than when it was first read");
}

void Learner::advance() {
  const std::int64_t step = estimator_->updates();
  const std::size_t used = static_cast<std::size_t>(step % epoch_steps() * recipe_.batch_size);
  if (used == 0 || !epoch_) {
    epoch_.reset();  // First, so that two shuffle buffers are never held at once.
    epoch_ = feed_->shuffled(Random(recipe_.seed, "epochs").branch(static_cast<std::uint64_t>(step / epoch_steps())));
    for (std::size_t row = 0; row < used; ++row) read_example();
  }
  const Team& team = *design_.spec.team;
  Random random = team.own(Random(recipe_.seed, "augmentation")).branch(static_cast<std::uint64_t>(step));
  const std::size_t rows = std::min(design_.spec.batch_size, feed_->count(DataSplit::train) - used);
  const auto [first, count] = team.share_of(rows);
  batch_->clear();
  for (std::size_t row = 0; row < rows; ++row) {
    read_example();
    // A rank that has no row of a short batch takes one that counts for nothing.
    if (count == 0 ? row == 0 : row >= first && row < first + count) batch_->add(example_, &random);
  }

  const Targets targets{.values = batch_->targets(), .share = static_cast<float>(count) / static_cast<float>(rows)};
  estimator_->fit(batch_->inputs(), targets, value_at(estimator_->spec().optimizer->learning_rate, step));
  const double loss = estimator_->loss();
  if (!std::isfinite(loss)) {
    throw Error(fmt::format("the loss is {}; try a lower learning rate, or standardize in data.transforms", loss));
  }
  const auto weight = static_cast<double>(rows);
  sums_[0] += weight;
  sums_[1] += weight * loss;
  for (std::size_t term = 0; term < design_.goals.size(); ++term) {
    sums_[2 + term] += weight * estimator_->term_loss(term);
  }
}

std::map<std::string, double> Learner::take_metrics() {
  const std::int64_t last = std::max<std::int64_t>(estimator_->updates() - 1, 0);
  std::map<std::string, double> metrics{
      {"epoch", static_cast<double>(estimator_->updates()) / static_cast<double>(epoch_steps())},
      {"learning_rate", value_at(estimator_->spec().optimizer->learning_rate, last)}};
  if (sums_[0] > 0) metrics["loss"] = sums_[1] / sums_[0];
  for (std::size_t i = 0; sums_[0] > 0 && design_.names_terms && i < design_.goals.size(); ++i) {
    const Term& term = estimator_->spec().terms[i];
    metrics["loss/" + term.name] = sums_[2 + i] / sums_[0];
    if (term.optimizer) metrics["learning_rate/" + term.name] = value_at(term.optimizer->learning_rate, last);
  }
  std::ranges::fill(sums_, 0.0);
  return metrics;
}

void Learner::persist(const Archive& archive) {
  estimator_->persist(archive.part("estimator"));
  archive.array("sums", sums_);
  if (archive.restoring()) epoch_.reset();
}

}  // namespace knurl::supervised
