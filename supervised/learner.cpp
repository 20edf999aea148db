#include "supervised/learner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/epochs.hpp"
#include "supervised/data/inherit.hpp"
#include "supervised/data/survey.hpp"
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

void check_outputs(std::span<const float> outputs) {
  const auto bad = std::ranges::find_if_not(outputs, [](float output) { return std::isfinite(output); });
  if (bad != outputs.end()) {
    throw Error(fmt::format("an output is {}: the net has diverged, or an input is far too large", *bad));
  }
}

Learner::Learner(Recipe recipe, LoadCallbacks callbacks, const std::optional<Pretrained>& pretrained)
    : recipe_(std::move(recipe)), corpus_(recipe_, std::move(callbacks)) {
  Splitter splitter = find_kinds(corpus_, encoding_);
  if (pretrained) splitter = inherit_split(splitter, corpus_, encoding_, pretrained->encoding);
  fit_statistics(corpus_, splitter, encoding_);
  if (pretrained) inherit_fields(encoding_, pretrained->encoding, pretrained->gives_head, corpus_.callbacks());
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
  metrics_ = choose_metrics(recipe_, design_.head);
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

/// Each rank computes some rows and is given the rest, so that every metric is what one rank would find.
void Learner::predict(const Batch& batch) {
  const NetPlan& net = design_.spec.net;
  const auto [first, count] = design_.spec.team->share_of(batch.rows());
  outputs_.assign(batch.rows() * net.outputs(), 0);
  estimator_->predict(batch.inputs().subspan(first * net.inputs(), count * net.inputs()),
                      std::span(outputs_).subspan(first * net.outputs(), count * net.outputs()));
  design_.spec.team->sum(outputs_);
  check_outputs(outputs_);
}

void Learner::score_batch(const Batch& batch, Scorer& scorer, std::vector<double>& losses) {
  predict(batch);
  const std::size_t width = design_.spec.net.outputs();
  std::vector<float> unused_gradient(width);
  std::vector<double> answer;
  std::vector<double> truth;
  std::span<const float> targets = batch.targets();
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    const std::span<const float> outputs = std::span(outputs_).subspan(row * width, width);
    for (std::size_t i = 0; i < losses.size(); ++i) {
      const Term& term = design_.spec.terms[i];
      losses[i] += term.loss(outputs.subspan(term.offset, term.width), targets.first(term.width),
                             std::span(unused_gradient).first(term.width));
      targets = targets.subspan(term.width);
    }
    design_.head.read(outputs, encoding_, answer);
    design_.head.read_truth(batch, row, encoding_, truth);
    scorer.add(answer, truth);
  }
}

std::optional<Scores> Learner::score(DataSplit split, const Portion& portion,
                                     const std::function<bool()>& should_stop) try {
  const std::unique_ptr<Pass> pass = feed_->in_order(split);
  Batch batch(encoding_, design_.goals);
  Scorer scorer(metrics_, design_.head);
  std::vector<double> losses(design_.goals.size());
  std::vector<float> example(example_.size());

  // Each row is taken with the chance that leaves exactly the sample.
  Random random(recipe_.seed, "sample");
  std::size_t left = feed_->count(split);
  std::size_t wanted = portion.sample.value_or(0);
  std::size_t rows = 0;
  for (std::int64_t batches = 0; batches != portion.batches; ++batches) {
    for (batch.clear(); batch.rows() < design_.spec.batch_size && pass->next(example);) {
      if (portion.sample && random.below(left--) >= wanted) continue;
      --wanted;
      batch.add(example);
    }
    if (design_.spec.team->any(should_stop())) return std::nullopt;
    if (batch.rows() == 0) break;
    rows += batch.rows();
    score_batch(batch, scorer, losses);
  }
  if (rows == 0) throw OptionError(fmt::format("data.{}", name_of(split)), "it has no rows to score");
  if (const auto* reader = dynamic_cast<const ExampleReader*>(pass.get()); reader != nullptr && !batch_) {
    reader->report(corpus_.callbacks());
  }

  Scores scores = scorer.finish();
  for (std::size_t i = 0; i < losses.size(); ++i) {
    const Term& term = design_.spec.terms[i];
    scores.numbers["loss"] += term.weight * losses[i] / static_cast<double>(rows);
    if (design_.names_terms) scores.numbers["loss/" + term.name] = losses[i] / static_cast<double>(rows);
  }
  return scores;
} catch (const Error&) {
  if (!should_stop() || design_.spec.team->size() > 1) throw;
  return std::nullopt;  // Stopping cut the reading off.
}

Batch Learner::first_examples(DataSplit split, std::size_t rows, Random* random) {
  Batch batch(encoding_, design_.goals, recipe_.data.augment);
  for (const auto pass = feed_->in_order(split); batch.rows() < rows && pass->next(example_);) {
    batch.add(example_, random);
  }
  return batch;
}

Batch Learner::spread_examples(DataSplit split, std::size_t rows, std::size_t among) {
  std::size_t count = 0;
  for (const auto pass = feed_->in_order(split); count < among && pass->next(example_);) ++count;
  Batch batch(encoding_, design_.goals);
  const auto pass = feed_->in_order(split);
  for (std::size_t row = 0; row < count && pass->next(example_); ++row) {
    if (row * rows >= batch.rows() * count && batch.rows() < rows) batch.add(example_);
  }
  return batch;
}

void Learner::persist(const Archive& archive) {
  estimator_->persist(archive.part("estimator"));
  archive.array("sums", sums_);
  if (archive.restoring()) epoch_.reset();
}

}  // namespace knurl::supervised
