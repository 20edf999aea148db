// A learner's scores on a split.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "supervised/describe.hpp"
#include "supervised/learner.hpp"

namespace knurl::supervised {

void check_outputs(std::span<const float> outputs) {
  const auto bad = std::ranges::find_if_not(outputs, [](float output) { return std::isfinite(output); });
  if (bad != outputs.end()) {
    throw Error(fmt::format("an output is {}: the net has diverged, or an input is far too large", *bad));
  }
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

void Learner::score_batch(const Batch& batch, Scorer& scorer, Scorer* baseline, std::vector<double>& losses) {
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
    design_.head.read(outputs, batch, row, encoding_, answer);
    design_.head.read_truth(batch, row, encoding_, truth);
    scorer.add(answer, truth);
    if (baseline == nullptr) continue;
    design_.head.read_baseline(batch, row, encoding_, answer);
    baseline->add(answer, truth);
  }
}

std::optional<Scores> Learner::score(DataSplit split, const Portion& portion,
                                     const std::function<bool()>& should_stop) try {
  const std::unique_ptr<Pass> pass = feed_->in_order(split);
  Batch batch(encoding_, design_.goals);
  Scorer scorer(metrics_, design_.head);
  std::optional<Scorer> baseline;
  if (portion.has_baseline && !design_.head.baseline_name(encoding_).empty()) baseline.emplace(metrics_, design_.head);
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
    score_batch(batch, scorer, baseline ? &*baseline : nullptr, losses);
  }
  if (rows == 0) throw OptionError(fmt::format("data.{}", name_of(split)), "it has no rows to score");
  if (const auto* reader = dynamic_cast<const ExampleReader*>(pass.get()); reader != nullptr && !batch_) {
    reader->report(corpus_.callbacks());
  }

  Scores scores = scorer.finish();
  if (baseline) scores.baseline = baseline->finish().numbers;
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

}  // namespace knurl::supervised
