// An agent in its environment, as a Task.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "knurl/agents/play.hpp"
#include "knurl/agents/recipe.hpp"
#include "knurl/runners/copies.hpp"
#include "knurl/runners/describe.hpp"
#include "knurl/runners/task.hpp"

namespace knurl {
namespace {

/// An evaluation must end even where episodes need not.
constexpr std::int64_t endless_episode_cut = 10'000;

AgentRecipe recipe_of(const Experiment& experiment, Purpose purpose) {
  return {.seed = experiment.seed,
          .agent = experiment.agent,
          // A run can be scored on a machine that could not hold its replay.
          .memory = purpose == Purpose::training ? experiment.memory : UniformMemory{.capacity = 1},
          .exploration = experiment.exploration,
          .net = experiment.net,
          .loss = experiment.loss,
          .optimizer = experiment.optimizer,
          .batch_size = experiment.train.batch_size,
          .run = experiment.run};
}

TaskPlan plan_for(const Experiment& experiment, const EnvSpec& spec, Purpose purpose, const Copies& copies) {
  // The final evaluation is a task of its own, and must not be refused once training is done.
  if (purpose == Purpose::training) std::ignore = count_copies(experiment, spec, Purpose::evaluation);
  const Spaces spaces = spaces_of(spec, std::max<std::size_t>(copies.training, 1));
  return {.title = fmt::format("{} on {}", experiment.agent.type == AgentType::ddqn ? "Double DQN" : "DQN", spec.id),
          .net = plan_agent(spaces, recipe_of(experiment, purpose), copies.bytes),
          .signature = fmt::format("{} {} observations, {} actions from {}", name_of(spec.observation_type),
                                   spec.observation_shape, spec.action_count, spec.action_start)};
}

class AgentTask final : public Task {
 public:
  AgentTask(const Experiment& experiment, Purpose purpose)
      : episodes_(static_cast<std::size_t>(experiment.eval.episodes)) {
    std::unique_ptr<Env> env = make_env(experiment.env);
    const EnvSpec spec = env->spec();
    const Copies copies = count_copies(experiment, spec, purpose);
    plan_ = plan_for(experiment, spec, purpose, copies);
    agent_ = make_agent(spaces_of(spec, std::max<std::size_t>(copies.training, 1)), recipe_of(experiment, purpose));

    const std::int64_t limit = experiment.env.max_episode_steps.value_or(spec.max_episode_steps);
    const auto open = [&](std::size_t count, std::int64_t steps) {
      return std::make_unique<EnvDriver>(env ? std::move(env) : make_env(experiment.env), count, steps);
    };
    if (copies.evaluation > 0) {
      trial_ =
          open(copies.evaluation, experiment.eval.max_episode_steps.value_or(limit > 0 ? limit : endless_episode_cut));
    }
    if (purpose == Purpose::evaluation) return;
    env_ = open(copies.training, limit);
    env_->start(Random(experiment.seed, "episodes"));
    actions_.resize(copies.training);
    info_sums_.resize(spec.info_names.size());
  }

  [[nodiscard]] const TaskPlan& plan() const override { return plan_; }
  [[nodiscard]] std::int64_t steps() const override { return agent_->steps(); }
  [[nodiscard]] std::int64_t updates() const override { return agent_->updates(); }

  void advance() override {
    train_one_step(*agent_, *env_, actions_);
    for (const Episode& episode : env_->ended()) {
      ++episodes_ended_;
      return_sum_ += episode.total_reward;
      length_sum_ += episode.steps;
    }
    const std::vector<float>& info = env_->result().info;
    for (std::size_t i = 0; i < info.size(); ++i) info_sums_[i % info_sums_.size()] += info[i];
  }

  [[nodiscard]] Metrics take_metrics() override {
    Metrics metrics = agent_->take_metrics();
    metrics["episodes"] = static_cast<double>(episodes_ended_);
    const auto episodes = static_cast<double>(episodes_ended_ - std::exchange(episodes_reported_, episodes_ended_));
    if (episodes > 0) {
      metrics["return"] = std::exchange(return_sum_, 0) / episodes;
      metrics["episode_steps"] = static_cast<double>(std::exchange(length_sum_, 0)) / episodes;
    }
    const auto new_steps = static_cast<double>(steps() - std::exchange(steps_reported_, steps()));
    for (std::size_t i = 0; new_steps > 0 && i < info_sums_.size(); ++i) {
      metrics["info/" + env_->spec().info_names[i]] = std::exchange(info_sums_[i], 0) / new_steps;
    }
    return metrics;
  }

  [[nodiscard]] std::optional<Metrics> evaluate(const Random& random,
                                                const std::function<bool()>& should_stop) override {
    try {
      return knurl::score(*agent_, *trial_, episodes_, random, should_stop);
    } catch (const Error& error) {
      throw Error(fmt::format("in an evaluation: {}", error.what()));
    }
  }

  [[nodiscard]] double score(const Metrics& evaluation) const override { return evaluation.at("mean_return"); }

  [[nodiscard]] NamedArrays weights() override { return agent_->weights(); }
  void set_weights(const NamedArrays& weights) override { agent_->set_weights(weights); }

  void persist(const Archive& archive) override {
    agent_->persist(archive.part("agent"));
    env_->persist(archive.part("env"));
    archive.number("episodes_ended", episodes_ended_);
    archive.number("episodes_reported", episodes_reported_);
    archive.number("steps_reported", steps_reported_);
    archive.number("return_sum", return_sum_);
    archive.number("length_sum", length_sum_);
    archive.array("info_sums", info_sums_);
  }

 private:
  TaskPlan plan_;
  std::unique_ptr<Agent> agent_;
  std::unique_ptr<EnvDriver> env_;
  std::unique_ptr<EnvDriver> trial_;
  std::size_t episodes_;
  std::vector<std::int32_t> actions_;

  std::int64_t episodes_ended_ = 0;
  std::int64_t episodes_reported_ = 0;
  std::int64_t steps_reported_ = 0;
  double return_sum_ = 0;
  std::int64_t length_sum_ = 0;
  std::vector<double> info_sums_;
};

}  // namespace

TaskPlan plan_task(const Experiment& experiment) {
  validate(experiment);
  const EnvSpec spec = make_env(experiment.env)->spec();
  return plan_for(experiment, spec, Purpose::training, count_copies(experiment, spec, Purpose::training));
}

std::unique_ptr<Task> make_task(const Experiment& experiment, Purpose purpose) {
  validate(experiment);
  return std::make_unique<AgentTask>(experiment, purpose);
}

}  // namespace knurl
