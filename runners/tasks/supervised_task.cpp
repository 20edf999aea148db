// A supervised model with its data, as a Task.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>

#include "core/epochs.hpp"
#include "runners/config/describe.hpp"
#include "runners/formats/json.hpp"
#include "runners/tasks/supervised_pictures.hpp"
#include "runners/tasks/tasks.hpp"
#include "supervised/describe.hpp"
#include "supervised/learner.hpp"

namespace knurl {
namespace {

using supervised::Learner;

constexpr std::size_t training_sample = 5000;
constexpr std::size_t periodic_sample = 1000;

void take_defaults(const Learner& learner, Experiment& experiment) {
  const supervised::Recipe& recipe = learner.recipe();
  experiment.data.transforms = recipe.data.transforms;
  experiment.net = recipe.net;
  experiment.optimizer = recipe.optimizer;
  experiment.train.batch_size = recipe.batch_size;
  if (!recipe.epochs) return;
  experiment.train.epochs.default_to(recipe.epochs);
  if (experiment.eval.every_steps.is_given() || experiment.eval.every_epochs.is_given() ||
      !learner.feed().has(DataSplit::validation)) {
    return;
  }
  const double every = std::ceil(*recipe.epochs / 60);
  experiment.eval.every_epochs.default_to(every);
  // Patient enough for the learning rate to fall.
  experiment.train.patience.default_to(std::llround(*recipe.epochs / every / 2));
}

std::unique_ptr<Learner> make_learner(Experiment& experiment, const TaskSetting& setting, const InitialModel& initial) {
  if (setting.encoding) {
    return std::make_unique<Learner>(supervised_recipe(experiment), setting.callbacks, *setting.encoding,
                                     setting.resumes);
  }
  std::optional<supervised::Pretrained> pretrained;
  if (initial.encoding) {
    const auto hides_head = [&](const std::string& pattern) {
      return experiment.net.head == Head::none || fnmatch(pattern.c_str(), "head", 0) == 0;
    };
    pretrained = {*initial.encoding, std::ranges::none_of(experiment.net.exclude, hides_head)};
  }
  auto learner = std::make_unique<Learner>(supervised_recipe(experiment), setting.callbacks, pretrained);
  take_defaults(*learner, experiment);
  return learner;
}

constexpr std::size_t most_listed = 20;

std::string list_of_first(std::vector<std::string> items) {
  if (items.size() > most_listed) items[most_listed] = fmt::format("and {} more", items.size() - most_listed);
  items.resize(std::min(items.size(), most_listed + 1));
  return fmt::to_string(fmt::join(items, ", "));
}

std::vector<std::string> notes_on(const Learner& learner) {
  std::vector<std::string> counts;
  for (const DataSplit split : all_splits) {
    if (learner.feed().has(split)) counts.push_back(fmt::format("{} {}", learner.feed().count(split), name_of(split)));
  }
  std::vector<std::string> features;
  for (const supervised::Field& field : learner.encoding().features()) {
    const std::size_t values = field.vocabulary.size();
    features.push_back(quote(field.name) + (field.kind == supervised::Field::Kind::date ? " (a date)"
                                            : field.is_array() ? fmt::format(" {}", field.shape)
                                            : values > 0       ? fmt::format(" ({} categories)", values)
                                                               : ""));
  }
  std::vector<std::string> notes{
      fmt::format("Rows: {}; {}", fmt::join(counts, ", "),
                  learner.feed().streams() || learner.feed().has_spilled() ? "streamed" : "in memory"),
      "Features: " + list_of_first(features)};
  if (const supervised::Head& head = learner.design().head; head.has_classes()) {
    std::vector<std::string> classes(head.names.size());
    std::ranges::transform(head.names, classes.begin(), quote);
    notes.push_back("Classes: " + list_of_first(classes));
    if (classes.size() == 2 && learner.recipe().metrics.empty() && learner.metrics().size() == 3) {
      notes.push_back(fmt::format("Recall and average precision are of the rare class, {}",
                                  classes.at(learner.metrics().back().positive)));
    }
  }
  if (!learner.encoding().time.empty()) {
    notes.push_back(fmt::format("Rows are ordered and split by {}", quote(learner.encoding().time)));
  }
  return notes;
}

void choose_score(const Experiment& experiment, const Learner& learner, TaskPlan& plan) {
  std::vector<std::string> known{"loss"};
  for (const Term& term : learner.design().spec.terms) {
    if (learner.design().names_terms) known.push_back("loss/" + term.name);
  }
  for (const supervised::Metric& metric : learner.metrics()) {
    if (metric.options.type != MetricOptions::Type::confusion_matrix) known.push_back(metric.name);
  }
  plan.best_by = choose_best_by(experiment.eval, known);
  const auto metric = std::ranges::find(learner.metrics(), plan.best_by, &supervised::Metric::name);
  plan.lower_is_better = metric == learner.metrics().end() || metric->lower_is_better;
}

TaskPlan plan_of(const Experiment& experiment, const Learner& learner, bool trains) {
  const EstimatorSpec& spec = learner.design().spec;
  TaskPlan plan{
      .title = fmt::format("{} {}", experiment.task == TaskType::autoencoder ? "an" : "a", name_of(experiment.task)),
      .net = spec.net,
      .signature = supervised_signature(experiment.task, spec.net),
      .backend = choose_backend(experiment.run, spec)};
  if (!trains) return plan;
  const TrainOptions& train = experiment.train;
  const EvalOptions& eval = experiment.eval;
  plan.steps = train.epochs ? steps_in(*train.epochs, learner.epoch_steps()) : train.steps.get();
  if (learner.feed().has(DataSplit::validation)) {
    plan.evaluate_every =
        eval.every_epochs ? steps_in(*eval.every_epochs, learner.epoch_steps()) : eval.every_steps.get();
  } else {
    require_no_goal(train, "there is no data.validation");
  }
  choose_score(experiment, learner, plan);
  plan.encoding = to_text(learner.encoding());
  for (const DataSplit split : all_splits) {
    if (learner.feed().has(split)) plan.hashes[fmt::format("data.{}", name_of(split))] = learner.feed().hash(split);
  }
  plan.sources = learner.feed().sources();
  std::tie(plan.rows.encoding, plan.rows.arrays) = to_arrays(learner.encoding().seen);
  plan.notes = notes_on(learner);
  return plan;
}

class SupervisedTask final : public Task {
 public:
  SupervisedTask(Experiment& experiment, const TaskSetting& setting, const InitialModel& initial)
      : learner_(make_learner(experiment, setting, initial)),
        trains_(!setting.encoding || setting.resumes),
        plan_(plan_of(experiment, *learner_, trains_)),
        max_batches_(experiment.eval.max_batches),
        callbacks_(setting.callbacks) {
    for (const DataSplit split : all_splits) {
      if (learner_->feed().has(split)) headline_ = split;
    }
    headline_ = setting.split.value_or(headline_);
    if (!learner_->feed().has(headline_)) {
      throw InputError(fmt::format("the run has no {0} split; give its rows as data.{0}=FILE", name_of(headline_)));
    }
    learner_->start(*setting.team);
  }

  [[nodiscard]] const TaskPlan& plan() const override { return plan_; }
  [[nodiscard]] std::int64_t steps() const override { return updates(); }
  [[nodiscard]] std::int64_t updates() const override { return learner_->estimator().updates(); }

  void advance() override { learner_->advance(); }
  [[nodiscard]] Metrics take_metrics() override { return learner_->take_metrics(); }

  [[nodiscard]] std::optional<Metrics> evaluate(const Random& /*random*/,
                                                const std::function<bool()>& should_stop) override {
    const auto scores = learner_->score(DataSplit::validation, {.batches = max_batches_}, should_stop);
    return scores ? std::optional(scores->numbers) : std::nullopt;
  }

  /// No more rows than an evaluation has. A stream gives its first, as a sample would read all of it.
  [[nodiscard]] std::optional<Metrics> sample_training(const std::function<bool()>& should_stop) override {
    const std::size_t batch = learner_->design().spec.batch_size;
    std::size_t rows = std::min(periodic_sample, learner_->feed().count(DataSplit::validation));
    if (max_batches_) rows = std::min(rows, std::min(static_cast<std::size_t>(*max_batches_), rows) * batch);
    const supervised::Portion first{.batches = static_cast<std::int64_t>((rows + batch - 1) / batch)};
    auto scores = learner_->score(
        DataSplit::train, learner_->feed().streams() ? first : supervised::Portion{.sample = rows}, should_stop);
    if (scores) scores->numbers.erase("rows");
    return scores ? std::optional(scores->numbers) : std::nullopt;
  }

  [[nodiscard]] std::optional<Evaluation> final_evaluation(const std::function<bool()>& should_stop) override {
    const supervised::Head& head = learner_->design().head;
    SupervisedScores all{headline_};
    all.baseline = head.baseline_name(learner_->encoding());
    if (head.has_classes()) all.labels = head.names;
    for (const DataSplit split : all_splits) {
      if (trains_ ? !learner_->feed().has(split) : split != headline_) continue;
      const bool samples = trains_ && split == DataSplit::train;
      const auto scores = learner_->score(
          split,
          {.sample = samples ? std::optional(training_sample) : std::nullopt, .has_baseline = split == headline_},
          should_stop);
      if (!scores) return std::nullopt;
      if (split == headline_) all.baseline_metrics = scores->baseline;
      all.splits[split] = {scores->numbers, scores->confusion};
    }
    const char* caveat = headline_ == DataSplit::test    ? "which chose nothing"
                         : headline_ == DataSplit::train ? "which it was trained on"
                                                         : "which chose the best checkpoint";
    const std::string scored_on = fmt::format("the {} rows, {}", name_of(headline_), caveat);
    if (trains_ && headline_ == DataSplit::validation && plan_.evaluate_every > 0) {
      callbacks_.warn("with no data.test, the score is from " + scored_on + ", and so is too good");
    }
    return Evaluation{.metrics = all.splits.at(headline_).metrics, .supervised = all, .scored_on = scored_on};
  }

  [[nodiscard]] NamedArrays weights() override { return learner_->estimator().checked_weights(); }
  void set_weights(const NamedArrays& weights) override { learner_->estimator().set_weights(weights); }
  [[nodiscard]] NamedArrays gradients() override { return learner_->estimator().read(Estimator::Slot::gradients); }
  [[nodiscard]] std::map<std::string, ImageGrid> pictures() override { return pictures_of(*learner_); }
  [[nodiscard]] std::vector<Knob> knobs() override { return learner_->estimator().knobs(); }
  void persist(const Archive& archive) override { learner_->persist(archive); }

 private:
  std::unique_ptr<Learner> learner_;
  bool trains_;
  TaskPlan plan_;
  std::optional<std::int64_t> max_batches_;
  LoadCallbacks callbacks_;
  DataSplit headline_ = DataSplit::train;
};

}  // namespace

supervised::Recipe supervised_recipe(const Experiment& experiment) {
  return {experiment.task,
          experiment.seed,
          experiment.data,
          experiment.net,
          experiment.loss,
          experiment.metrics,
          experiment.objectives,
          experiment.optimizer,
          experiment.train.batch_size,
          experiment.run,
          experiment.extensions,
          !experiment.train.steps.is_given() && !experiment.train.epochs.is_given()};
}

std::string supervised_signature(TaskType task, const NetPlan& net) {
  return fmt::format("{}, with inputs {} and {} outputs", name_of(task), net.input.shape, net.layers.back().outputs());
}

TaskPlan plan_supervised_task(Experiment& experiment, const TaskSetting& setting, const InitialModel& initial) {
  const auto learner = make_learner(experiment, setting, initial);
  return plan_of(experiment, *learner, true);
}

std::unique_ptr<Task> make_supervised_task(Experiment& experiment, const TaskSetting& setting,
                                           const InitialModel& initial) {
  return std::make_unique<SupervisedTask>(experiment, setting, initial);
}

}  // namespace knurl
