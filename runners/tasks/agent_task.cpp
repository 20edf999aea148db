// An agent in its environment, as a Task.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "agents/play.hpp"
#include "agents/recipe.hpp"
#include "envs/describe.hpp"
#include "runners/config/defaults.hpp"
#include "runners/formats/json.hpp"
#include "runners/tasks/agent_plan.hpp"
#include "runners/tasks/episode_metrics.hpp"
#include "runners/tasks/evaluator.hpp"

namespace knurl {
namespace {

/// Steps of each copy between those at which the ranks pool their normalizers.
constexpr std::int64_t pooling_period = 64;

class AgentTask final : public Task {
 public:
  AgentTask(const Experiment& experiment, const TaskSetting& setting, AgentTaskPlan planned)
      : callbacks_(setting.callbacks), team_(*setting.team), episodes_(planned.env->spec(), experiment.env.log_info) {
    auto& [env, copies, spaces, plan, batch_rows, demonstrations] = planned;
    spaces.judge_goals = [this](const GoalPairs& pairs) { env_->judge(pairs); };
    env_options_ = experiment.env;
    agent_options_ = experiment.agent;
    stage_ = env_options_.curriculum.size();
    plan_ = std::move(plan);
    // LibTorch and MPI stay on the thread that began with them.
    const bool may_overlap = plan_.backend.backend == Backend::fused && team_.size() == 1;
    if (experiment.run.overlap) learning_ = may_overlap ? Learning::during_step : Learning::before_step;
    agent_ = make_agent({spaces, agent_recipe(experiment), team_});
    if (copies.evaluation > 0 && team_.leads()) open_evaluator(experiment, copies.evaluation);
    const DriverOptions options = driver_options(experiment, env->spec());
    env_ = std::make_unique<EnvDriver>(std::move(env), options);
    agent_->after_sampling_replay = [this](Columns& batch) {
      env_->scale_batch(batch.observation_bytes(), batch.next_observation_bytes(), batch.rewards());
    };
    if (!demonstrations.rewards.empty()) {
      cloning_.emplace(demonstrations, env_->spec(), env_->wrappers(), spaces, batch_rows,
                       team_.own(Random(experiment.seed, "cloning")));
      agent_->after_update = [this] { cloning_->update(*agent_, value_at(agent_options_.cloning_weight, steps())); };
    }
    enter_stage(0);
    env_->start(team_.own(Random(experiment.seed, "episodes")));
    spaces.action.empty() ? choices_.resize(copies.training) : actions_.resize(copies.training * spaces.action_size());
    if (const auto* c51 = std::get_if<C51>(&experiment.agent.distribution)) range_ = *c51;
  }

  [[nodiscard]] const TaskPlan& plan() const override { return plan_; }
  [[nodiscard]] std::int64_t steps() const override { return agent_->steps(); }
  [[nodiscard]] std::int64_t updates() const override { return agent_->updates(); }

  void pretrain() override {
    if (!cloning_) return;
    for (std::int64_t left = agent_options_.cloning_updates; left > 0; --left) cloning_->update(*agent_, 1);
    agent_->set_weights(agent_->weights());  // For any target nets.
  }

  void advance() override {
    follow_curriculum();
    train_one_step(*agent_, *env_, actions_.empty() ? WritableView(choices_) : WritableView(actions_), learning_);
    for (const Episode& episode : env_->ended()) episodes_.add_ending(episode, *env_);
    episodes_.add_step(*env_);
    if (team_.size() > 1 && steps() % (plan_.stride * pooling_period) == 0) env_->pool_statistics(team_);
  }

  [[nodiscard]] Metrics take_metrics() override {
    Metrics metrics = agent_->take_metrics();
    episodes_.move_to(metrics, team_);
    if (cloning_) cloning_->loss.move_to(metrics, "cloning_loss", team_);
    if (!env_options_.curriculum.empty()) metrics["stage"] = static_cast<double>(stage_);
    warn_of_range(metrics);
    if (steps() >= plan_.steps) episodes_.warn_of_unseen(callbacks_);
    return metrics;
  }

  [[nodiscard]] std::optional<Metrics> evaluate(const Random& random,
                                                const std::function<bool()>& should_stop) override {
    if (evaluator_) evaluator_->policy.set_weights(weights());
    std::optional<Metrics> own =
        evaluator_ ? checked_for(plan_.best_by, evaluator_->score(random, should_stop)) : std::nullopt;
    if (team_.size() == 1) return own;
    const Json leaders = Json::parse(team_.gather(dump(own ? Json(*own) : Json())).front());
    return leaders.is_null() ? std::nullopt : std::optional(leaders.get<Metrics>());
  }

  [[nodiscard]] NamedArrays weights() override {
    NamedArrays arrays = agent_->weights();
    arrays.merge(statistics_of(env_->wrappers()));
    return arrays;
  }

  void set_weights(const NamedArrays& weights) override {
    agent_->set_weights(take_statistics(weights, env_->wrappers()));
  }

  [[nodiscard]] NamedArrays gradients() override { return agent_->gradients(); }
  [[nodiscard]] std::vector<Knob> knobs() override { return agent_->knobs(); }

  /// The first copies' newest frames.
  [[nodiscard]] std::map<std::string, ImageGrid> pictures() override {
    const ArraySpec& seen = env_->wrappers().observation();
    const Shape shape(seen.shape.begin() + (env_->wrappers().stacks_frames() ? 1 : 0), seen.shape.end());
    if (!ImageGrid::is_picture(shape)) return {};
    std::vector<double> values;
    seen.visit(env_->current().observations.data(), [&](const auto* rows) {
      for (std::size_t copy = 1; copy <= std::min(env_->copies(), ImageGrid::most_pictures); ++copy) {
        values.insert(values.end(), rows + copy * seen.elements - elements_in(shape), rows + copy * seen.elements);
      }
    });
    return {{"inputs", ImageGrid(shape, values, range_of(values))}};
  }

  void persist(const Archive& archive) override {
    agent_->persist(archive.part("agent"));
    if (cloning_) cloning_->persist(archive.part("cloning"));
    persist_environment(archive.part("env"));
    episodes_.persist(archive);
  }

 private:
  /// Training's instance is already there, which some simulators do not allow.
  void open_evaluator(const Experiment& experiment, std::size_t copies) try {
    evaluator_.emplace(experiment, make_eval_env(experiment, callbacks_.should_stop), copies, callbacks_);
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw Error(
        fmt::format("{}\nThat was a second instance, for evaluation. If there can be only one, set eval.every_steps: 0",
                    error.what()));
  }

  void enter_stage(std::size_t stage) {
    if (std::exchange(stage_, stage) == stage) return;
    env_->replace([&] { return make_env(in_stage(env_options_, stage), callbacks_.should_stop); },
                  env_options_.max_episode_steps);
  }

  void follow_curriculum() {
    const std::vector<CurriculumStage>& stages = env_options_.curriculum;
    if (stage_ == stages.size() || steps() < stages[stage_].until_step) return;
    agent_->cut_episodes();
    enter_stage(
        static_cast<std::size_t>(std::ranges::count_if(stages, [&](auto& one) { return one.until_step <= steps(); })));
    env_->restart();
  }

  /// C51 cannot tell apart returns that are past its range, and nothing else would show that.
  void warn_of_range(const Metrics& metrics) {
    if (!range_ || !metrics.contains("q_value")) return;
    const double share = (metrics.at("q_value") - range_->v_min) / (range_->v_max - range_->v_min);
    // A return of 0 at the end of the range is usual.
    if ((share > 0.02 || range_->v_min == 0) && (share < 0.98 || range_->v_max == 0)) return;
    callbacks_.warn(fmt::format("Q values have reached agent.distribution.{}; widen the range, or scale the rewards",
                                share < 0.5 ? "v_min" : "v_max"));
    range_.reset();
  }

  void persist_environment(const Archive& archive) {
    auto stage = static_cast<std::int64_t>(stage_);
    if (!env_options_.curriculum.empty()) archive.number("stage", stage);
    enter_stage(std::min(static_cast<std::size_t>(stage), env_options_.curriculum.size()));
    if (!persist_episodes(*env_, archive, plan_, callbacks_)) agent_->cut_episodes();
  }

  LoadCallbacks callbacks_;
  const Team& team_;
  EpisodeMetrics episodes_;
  TaskPlan plan_;
  std::unique_ptr<ManagedAgent> agent_;
  std::unique_ptr<EnvDriver> env_;
  std::optional<Evaluator> evaluator_;
  std::optional<Cloning> cloning_;
  EnvOptions env_options_;
  AgentOptions agent_options_;
  /// Of the curriculum. The last is `env.options` as they are.
  std::size_t stage_ = 0;
  Learning learning_ = Learning::after_step;
  // One of these is empty.
  std::vector<std::int32_t> choices_;
  std::vector<float> actions_;

  /// Until it has been warned of.
  std::optional<C51> range_;
};

}  // namespace

std::unique_ptr<Task> make_agent_task(Experiment& experiment, const TaskSetting& setting) {
  AgentTaskPlan planned = plan_agent_task(experiment, setting);
  if (planned.env->spec().is_game()) return make_game_task(experiment, setting, std::move(planned));
  return std::make_unique<AgentTask>(experiment, setting, std::move(planned));
}

}  // namespace knurl
