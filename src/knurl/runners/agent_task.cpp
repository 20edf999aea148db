// An agent in its environment, as a Task.
#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "knurl/agents/play.hpp"
#include "knurl/agents/recipe.hpp"
#include "knurl/core/cadence.hpp"
#include "knurl/core/files.hpp"
#include "knurl/core/running_mean.hpp"
#include "knurl/envs/info_log.hpp"
#include "knurl/runners/copies.hpp"
#include "knurl/runners/describe.hpp"
#include "knurl/runners/json.hpp"
#include "knurl/runners/tasks.hpp"
#include "knurl/supervised/readers/checksums.hpp"

namespace knurl {
namespace {

/// An evaluation must end even where episodes need not.
constexpr std::int64_t endless_episode_cut = 10'000;
constexpr std::int64_t few_copies = 8;
/// Steps of each copy between those at which the ranks pool their normalizers.
constexpr std::int64_t pooling_period = 64;

/// Errors name `eval.env` where that is what was written.
std::unique_ptr<Env> make_trial_env(const Experiment& experiment, const std::function<bool()>& should_stop) try {
  return make_env(evaluation_env(experiment), should_stop);
} catch (const OptionError& error) {
  if (experiment.eval.env == EnvOptions()) throw;
  throw OptionError("eval." + error.key(), error.problem());
}

std::vector<std::string> warnings_for(const Experiment& experiment, std::size_t ranks) {
  const AgentOptions& agent = experiment.agent;
  const std::int64_t budget = experiment.train.steps;
  std::vector<std::string> notes;
  const auto ends_early = [&](const std::string& cause) {
    notes.push_back(fmt::format("warning: train.steps ({}) ends before the first update, with {}", budget, cause));
  };
  if (agent.type == AgentType::pqn) {
    const std::int64_t copies = experiment.env.copies * static_cast<std::int64_t>(ranks);
    if (budget <= copies * (agent.rollout_steps - 1)) {
      ends_early(fmt::format("agent.rollout_steps {} and {} copies", agent.rollout_steps, copies));
    }
    if (copies < few_copies) {
      notes.push_back(fmt::format("warning: PQN needs many copies, and env.copies is {}", copies));
    }
    if (std::get<UniformMemory>(experiment.memory).capacity != UniformMemory().capacity) {
      notes.emplace_back("memory is not used, as PQN has no replay");
    }
  } else if (times_due(agent.learn_every_steps, agent.warmup_steps, budget) == 0) {
    ends_early(
        fmt::format("agent.warmup_steps {} and learn_every_steps {}", agent.warmup_steps, agent.learn_every_steps));
  }
  const auto* huber = std::get_if<Huber>(&experiment.loss);
  if (!std::holds_alternative<NoDistribution>(agent.distribution) &&
      (huber == nullptr || huber->delta != Huber().delta)) {
    notes.emplace_back("loss is not used, as agent.distribution has its own");
  }
  return notes;
}

/// Of a user's own plugin or Python file.
std::map<std::string, std::string> hashes_of(const EnvOptions& env) {
  const std::size_t ending = env.gym.rfind(".py:");
  const std::filesystem::path file = ending == std::string::npos ? env.plugin.string() : env.gym.substr(0, ending + 3);
  if (!is_regular_file(file)) return {};
  const std::string hash = supervised::Checksum().add(read_file(file, std::numeric_limits<std::size_t>::max())).text();
  return {{ending == std::string::npos ? "env.plugin" : "env.gym", hash}};
}

/// All that is decided before anything large is made.
struct Preparation {
  /// Not yet open. It is training's, unless the task only evaluates.
  std::unique_ptr<Env> env;
  Copies copies;
  Spaces spaces;
  TaskPlan plan;
};

Preparation prepare(const Experiment& experiment, Purpose purpose, const TaskSetting& setting) {
  const std::function<bool()>& should_stop = setting.watcher.should_stop;
  const bool trains = purpose == Purpose::training;
  std::optional<EnvSpec> other;
  if (trains && experiment.eval.env != EnvOptions()) other = make_trial_env(experiment, should_stop)->spec();
  std::unique_ptr<Env> env = trains ? make_env(experiment.env, should_stop) : make_trial_env(experiment, should_stop);
  const EnvSpec& spec = env->spec();
  const EnvSpec& trial = other ? *other : spec;
  if (trial.signature() != spec.signature()) {
    throw OptionError("eval.env", fmt::format("it has {}; training's has {}", trial.signature(), spec.signature()));
  }

  const Wrappers wrappers(spec, experiment.env.wrappers);
  const Copies copies = count_copies(experiment, spec, trial, wrappers, purpose);
  if (trains) {
    // The final evaluation is a task of its own, and must not be refused once training is done.
    std::ignore = count_copies(experiment, spec, trial, wrappers, Purpose::evaluation);
    std::ignore = InfoLog(spec, experiment.env.log_info);
  }
  Spaces spaces = spaces_of(spec, wrappers, std::max<std::size_t>(copies.training, 1));
  spaces.has_masks = spec.has_masks || trial.has_masks;
  const EstimatorSpec net = plan_agent(spaces, agent_recipe(experiment, purpose), copies.bytes, *setting.team);
  TaskPlan plan{.title = fmt::format("{} on {}", title_of(experiment.agent.type), spec.id),
                .net = net.net,
                .signature = spec.signature(),
                .backend = choose_backend(experiment.run, net),
                .steps = experiment.train.steps,
                .stride = experiment.env.copies * static_cast<std::int64_t>(setting.team->size()),
                .evaluate_every = experiment.eval.every_steps,
                .best_by = choose_best_by(experiment.eval, {"mean_return", "min_return", "max_return"}),
                .hashes = hashes_of(experiment.env),
                .notes = warnings_for(experiment, setting.team->size()),
                .has_state_by_rank = true};
  return {std::move(env), copies, spaces, std::move(plan)};
}

std::unique_ptr<EnvDriver> open_trial(const Experiment& experiment, std::unique_ptr<Env> env, std::size_t copies,
                                      bool needs_masks) {
  const std::int64_t limit = evaluation_env(experiment).max_episode_steps.value_or(env->spec().max_episode_steps);
  const std::int64_t steps = experiment.eval.max_episode_steps.value_or(limit > 0 ? limit : endless_episode_cut);
  return std::make_unique<EnvDriver>(std::move(env),
                                     DriverOptions{copies, steps, experiment.env.wrappers, false, needs_masks});
}

class AgentTask final : public Task {
 public:
  AgentTask(const Experiment& experiment, Purpose purpose, const TaskSetting& setting)
      : note_(setting.watcher.note),
        team_(*setting.team),
        seed_(experiment.seed),
        episodes_(static_cast<std::size_t>(experiment.eval.episodes)) {
    const std::function<bool()>& should_stop = setting.watcher.should_stop;
    auto [env, copies, spaces, plan] = prepare(experiment, purpose, setting);
    plan_ = std::move(plan);
    agent_ = make_agent(spaces, agent_recipe(experiment, purpose), team_);
    if (purpose == Purpose::evaluation) {
      trial_ = open_trial(experiment, std::move(env), copies.evaluation, spaces.has_masks);
      return;
    }
    if (copies.evaluation > 0 && team_.leads()) {
      trial_ = open_trial(experiment, make_trial_env(experiment, should_stop), copies.evaluation, spaces.has_masks);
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

  [[nodiscard]] std::optional<Evaluation> conclude(const std::function<bool()>& should_stop) override {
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
  [[nodiscard]] std::map<std::string, Sheet> pictures() override {
    const Frame& seen = env_->wrappers().observation();
    const Shape shape(seen.shape.begin() + (env_->wrappers().stacks_frames() ? 1 : 0), seen.shape.end());
    if (!Sheet::is_picture(shape)) return {};
    std::vector<double> values;
    seen.visit(env_->current().observations.data(), [&](const auto* rows) {
      for (std::size_t copy = 1; copy <= std::min(env_->copies(), Sheet::most_pictures); ++copy) {
        values.insert(values.end(), rows + copy * seen.elements - elements_in(shape), rows + copy * seen.elements);
      }
    });
    return {{"inputs", Sheet(shape, values, range_of(values))}};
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
  EnvDriver& keeper_of_statistics() { return env_ ? *env_ : *trial_; }

  std::optional<Metrics> play(const Random& random, const std::function<bool()>& should_stop) try {
    if (env_) trial_->persist_statistics(Archive::restoring_from(statistics_of(*env_)));
    return score(*agent_, *trial_, episodes_, random, should_stop);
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
  std::unique_ptr<EnvDriver> trial_;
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

AgentRecipe agent_recipe(const Experiment& experiment, Purpose purpose) {
  AgentRecipe recipe{.seed = experiment.seed,
                     .agent = experiment.agent,
                     // A run can be scored on a machine that could not hold its replay.
                     .memory = purpose == Purpose::training ? experiment.memory : UniformMemory{.capacity = 1},
                     .exploration = experiment.exploration,
                     .net = experiment.net,
                     .loss = experiment.loss,
                     .optimizer = experiment.optimizer,
                     .batch_size = experiment.train.batch_size,
                     .run = experiment.run,
                     .custom_layers = experiment.extensions.layers};
  // The runner loads these.
  recipe.net.init_from.clear();
  recipe.net.exclude.clear();
  recipe.net.rename.clear();
  return recipe;
}

Player make_player(const Experiment& experiment,
                   const std::function<std::unique_ptr<Env>(std::unique_ptr<Env>)>& wrap) {
  auto [env, copies, spaces, plan] = prepare(experiment, Purpose::evaluation, {});
  return {make_agent(spaces, agent_recipe(experiment, Purpose::evaluation)),
          open_trial(experiment, wrap(std::move(env)), 1, spaces.has_masks)};
}

TaskPlan plan_agent_task(const Experiment& experiment, const TaskSetting& setting) {
  return prepare(experiment, Purpose::training, setting).plan;
}

std::unique_ptr<Task> make_agent_task(const Experiment& experiment, Purpose purpose, const TaskSetting& setting) {
  return std::make_unique<AgentTask>(experiment, purpose, setting);
}

}  // namespace knurl
