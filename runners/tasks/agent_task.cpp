// An agent in its environment, as a Task.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "agents/play.hpp"
#include "agents/recipe.hpp"
#include "core/running_mean.hpp"
#include "envs/info_log.hpp"
#include "runners/formats/json.hpp"
#include "runners/tasks/agent_plan.hpp"

namespace knurl {
namespace {

/// Steps of each copy between those at which the ranks pool their normalizers.
constexpr std::int64_t pooling_period = 64;

class AgentTask final : public Task {
 public:
  AgentTask(const Experiment& experiment, Purpose purpose, const TaskSetting& setting)
      : note_(setting.callbacks.note),
        team_(*setting.team),
        seed_(experiment.seed),
        episodes_(static_cast<std::size_t>(experiment.eval.episodes)) {
    const std::function<bool()>& should_stop = setting.callbacks.should_stop;
    auto [env, copies, spaces, plan] = prepare(experiment, purpose, setting);
    plan_ = std::move(plan);
    agent_ = make_agent(spaces, agent_recipe(experiment, purpose), team_);
    if (purpose == Purpose::evaluation) {
      eval_env_ = open_eval_env(experiment, std::move(env), copies.evaluation, spaces.has_masks);
      return;
    }
    if (copies.evaluation > 0 && team_.leads()) {
      eval_env_ =
          open_eval_env(experiment, make_eval_env(experiment, should_stop), copies.evaluation, spaces.has_masks);
    }
    const DriverOptions options{copies.training,
                                experiment.env.max_episode_steps.value_or(env->spec().max_episode_steps),
                                experiment.env.wrappers, true, spaces.has_masks};
    env_ = std::make_unique<EnvDriver>(std::move(env), options);
    env_->start(team_.own(Random(experiment.seed, "episodes")));
    actions_.resize(copies.training);
    if (const auto* c51 = std::get_if<C51>(&experiment.agent.distribution)) range_ = *c51;
    info_.emplace(env_->spec(), experiment.env.log_info);
  }

  [[nodiscard]] const TaskPlan& plan() const override { return plan_; }
  [[nodiscard]] std::int64_t steps() const override { return agent_->steps(); }
  [[nodiscard]] std::int64_t updates() const override { return agent_->updates(); }

  void advance() override {
    train_one_step(*agent_, *env_, actions_);
    for (const Episode& episode : env_->ended()) {
      ++episodes_ended_;
      return_.add(episode.total_reward);
      length_.add(static_cast<double>(episode.steps));
    }
    info_->add(env_->result().info);
    if (team_.size() > 1 && steps() % (plan_.stride * pooling_period) == 0) env_->pool_statistics(team_);
  }

  [[nodiscard]] Metrics take_metrics() override {
    Metrics metrics = agent_->take_metrics();
    team_.sum(std::span(&(metrics["episodes"] = static_cast<double>(episodes_ended_)), 1));
    return_.move_to(metrics, "return", team_);
    length_.move_to(metrics, "episode_steps", team_);
    info_->move_means_to(metrics);
    warn_of_range(metrics);
    return metrics;
  }

  [[nodiscard]] std::optional<Metrics> evaluate(const Random& random,
                                                const std::function<bool()>& should_stop) override {
    std::optional<Metrics> own = team_.leads() ? play(random, should_stop) : std::nullopt;
    if (team_.size() == 1) return own;
    const Json leaders = Json::parse(team_.gather(dump(own ? Json(*own) : Json())).front());
    return leaders.is_null() ? std::nullopt : std::optional(leaders.get<Metrics>());
  }

  [[nodiscard]] std::optional<Evaluation> final_evaluation(const std::function<bool()>& should_stop) override {
    const std::optional<Metrics> metrics = evaluate(Random(seed_, "final evaluation"), should_stop);
    return metrics ? std::optional(Evaluation{.metrics = *metrics}) : std::nullopt;
  }

  [[nodiscard]] NamedArrays weights() override {
    NamedArrays arrays = agent_->weights();
    arrays.merge(statistics_of(keeper_of_statistics()));
    return arrays;
  }

  void set_weights(const NamedArrays& weights) override {
    knurl::set_weights(*agent_, keeper_of_statistics(), weights);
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
    persist_environment(archive.part("env"));
    archive.number("episodes_ended", episodes_ended_);
    return_.persist(archive.part("return"));
    length_.persist(archive.part("length"));
    info_->persist(archive.part("info"));
  }

 private:
  EnvDriver& keeper_of_statistics() { return env_ ? *env_ : *eval_env_; }

  std::optional<Metrics> play(const Random& random, const std::function<bool()>& should_stop) try {
    if (env_) eval_env_->persist_statistics(Archive::restoring_from(statistics_of(*env_)));
    return score(*agent_, *eval_env_, episodes_, random, should_stop);
  } catch (const EnvFailure& error) {
    throw EnvFailure(fmt::format("in an evaluation: {}", error.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("in an evaluation: {}", error.what()));
  }

  /// C51 cannot tell apart returns that are past its range, and nothing else would show that.
  void warn_of_range(const Metrics& metrics) {
    if (!range_ || !metrics.contains("q_value")) return;
    const double share = (metrics.at("q_value") - range_->v_min) / (range_->v_max - range_->v_min);
    // A return of 0 at the end of the range is usual.
    if ((share > 0.02 || range_->v_min == 0) && (share < 0.98 || range_->v_max == 0)) return;
    note_(fmt::format("warning: Q values have reached agent.distribution.{}; widen the range, or scale the rewards",
                      share < 0.5 ? "v_min" : "v_max"));
    range_.reset();
  }

  /// Another build of a plugin may lay out its state otherwise.
  void persist_environment(const Archive& archive) {
    const auto code = static_cast<std::int64_t>(plan_.hashes.empty() ? 0 : stable_hash(plan_.hashes.begin()->second));
    std::int64_t saved_code = code;
    archive.number("code", saved_code);
    if (env_->persist(archive, saved_code == code) || !archive.restoring()) return;
    agent_->cut_episodes();
    const char* cause = !env_->spec().plain_state ? "has no snapshot"
                        : saved_code != code      ? "has changed"
                                                  : "had failed when the run was saved";
    note_(fmt::format("{} {}, so it starts new episodes; all else is kept", env_->spec().id, cause));
  }

  std::function<void(std::string_view)> note_;
  const Team& team_;
  TaskPlan plan_;
  std::unique_ptr<Agent> agent_;
  std::unique_ptr<EnvDriver> env_;
  std::unique_ptr<EnvDriver> eval_env_;
  std::int64_t seed_;
  std::size_t episodes_;
  std::vector<std::int32_t> actions_;

  std::int64_t episodes_ended_ = 0;
  RunningMean return_;
  RunningMean length_;
  std::optional<InfoLog> info_;
  /// Until it has been warned of.
  std::optional<C51> range_;
};

}  // namespace

std::unique_ptr<Task> make_agent_task(const Experiment& experiment, Purpose purpose, const TaskSetting& setting) {
  return std::make_unique<AgentTask>(experiment, purpose, setting);
}

}  // namespace knurl
