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
  estimator_ = make_estimator(recipe_.run, design_.spec);
  NamedArrays weights = initial_weights(design_.spec.net, Random(recipe_.seed, "weights"));
  clear_unknown_ids(design_.spec.net, weights);
  estimator_->set_weights(weights);
  if (batch_ && estimator_->spec().gpu != nullptr) hold_data();
}

/// Augmented rows differ in each epoch, so they cannot be held.
void Learner::hold_data() {
  constexpr double most_bytes = 4e9;  // They pass through the host's memory as one batch.
  const std::size_t rows = feed_->count(DataSplit::train);
  std::size_t width = design_.spec.net.inputs();
  for (const Goal& goal : design_.goals) width += goal.width;
  const auto bytes = static_cast<double>(rows * width * sizeof(float) * design_.spec.net.members);
  const double room = std::min(static_cast<double>(estimator_->spec().gpu->free_bytes()) / 2, most_bytes);
  is_held_ = recipe_.data.augment.empty() && !feed_->streams() && !feed_->has_spilled() && bytes <= room;
  if (!is_held_) return;
  Batch all(encoding_, design_.goals);
  for (const auto pass = feed_->in_order(DataSplit::train); pass->next(example_);) all.add(example_);
  estimator_->hold(all.inputs(), all.targets(), rows);
}

std::int64_t Learner::epoch_steps() const {
  return (static_cast<std::int64_t>(feed_->count(DataSplit::train)) + recipe_.batch_size - 1) / recipe_.batch_size;
}

void Learner::read_example() {
  if (!epoch_->next(example_)) throw Error("the training data has fewer rows than when it was first read");
}

Targets Learner::read_batch(std::size_t used, std::size_t rows, Random order) {
  if (used == 0 || !epoch_) {
    epoch_.reset();  // First, so that two shuffle buffers are never held at once.
    epoch_ = feed_->shuffled(order);
    for (std::size_t row = 0; row < used; ++row) read_example();
  }
  const Team& team = *design_.spec.team;
  Random random =
      team.own(Random(recipe_.seed, "augmentation")).branch(static_cast<std::uint64_t>(estimator_->updates()));
  const auto [first, count] = team.share_of(rows);
  batch_->clear();
  for (std::size_t row = 0; row < rows; ++row) {
    read_example();
    // A rank that has no row of a short batch takes one that counts for nothing.
    if (count == 0 ? row == 0 : row >= first && row < first + count) batch_->add(example_, &random);
  }
  return {.values = batch_->targets()};
}

Targets Learner::choose_held(std::size_t used, std::size_t rows, Random order) {
  if (used == 0 || order_.empty()) {
    const std::vector<std::size_t> places = feed_->order_by(order);
    order_.assign(places.begin(), places.end());
  }
  const auto [first, count] = design_.spec.team->share_of(rows);
  return {.values = {},
          .held = std::span(order_).subspan(used + (count == 0 ? 0 : first), std::max<std::size_t>(count, 1))};
}

void Learner::advance() {
  // Reading a loss makes the host wait for a GPU.
  constexpr std::size_t most_uncollected = 100;
  const std::int64_t step = estimator_->updates();
  const auto used = static_cast<std::size_t>(step % epoch_steps() * recipe_.batch_size);
  const std::size_t rows = std::min(design_.spec.batch_size, feed_->count(DataSplit::train) - used);
  const Random order = Random(recipe_.seed, "epochs").branch(static_cast<std::uint64_t>(step / epoch_steps()));
  Targets targets = is_held_ ? choose_held(used, rows, order) : read_batch(used, rows, order);
  targets.share = static_cast<float>(design_.spec.team->share_of(rows).count) / static_cast<float>(rows);
  estimator_->fit(batch_->inputs(), targets, value_at(estimator_->spec().optimizer->learning_rate, step));
  estimator_->note_losses();
  uncollected_.push_back(static_cast<double>(rows));
  if (estimator_->spec().gpu == nullptr || uncollected_.size() == most_uncollected) collect_losses();
}

void Learner::collect_losses() {
  if (uncollected_.empty()) return;
  estimator_->take_losses(losses_);
  const double* loss = losses_.data();
  for (const double weight : std::exchange(uncollected_, {})) {
    if (!std::isfinite(*loss)) {
      throw Error(fmt::format("the loss is {}; try a lower learning rate, or standardize in data.transforms", *loss));
    }
    sums_[0] += weight;
    for (double& sum : std::span(sums_).subspan(1)) sum += weight * *loss++;
  }
}

std::map<std::string, double> Learner::take_metrics() {
  collect_losses();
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
  collect_losses();
  estimator_->persist(archive.part("estimator"));
  archive.array("sums", sums_);
  if (!archive.restoring()) return;
  epoch_.reset();
  order_.clear();
}

}  // namespace knurl::supervised
