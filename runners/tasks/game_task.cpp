// A game with an agent for each team, as a Task. A step is one step of one copy, whoever moves in it.
#include <fmt/format.h>

#include <deque>

#include "agents/games/learner.hpp"
#include "agents/games/self_play.hpp"
#include "core/cadence.hpp"
#include "runners/config/defaults.hpp"
#include "runners/tasks/agent_plan.hpp"
#include "runners/tasks/episode_metrics.hpp"
#include "runners/tasks/game_evaluator.hpp"

namespace knurl {
namespace {

class GameTask final : public Task {
 public:
  GameTask(const Experiment& experiment, const TaskSetting& setting, AgentTaskPlan planned)
      : callbacks_(setting.callbacks),
        plan_(std::move(planned.plan)),
        options_(driver_options(experiment, planned.env->spec())),
        env_(std::move(planned.env), options_),
        episodes_(env_.spec(), experiment.env.log_info) {
    for (const Game::Team& team : match_.game.teams()) add_learner(experiment, team);
    if (planned.copies.evaluation > 0) {
      evaluator_.emplace(experiment, make_eval_env(experiment, callbacks_.should_stop), planned.copies.evaluation,
                         callbacks_);
    }
    if (experiment.self_play) {
      const auto make_policy = [list = options_.wrappers, recipe = agent_recipe(experiment)](const EnvSpec& team) {
        return std::make_unique<Policy>(team, list, recipe);
      };
      self_play_.emplace(*experiment.self_play, match_, env_.copies(), make_policy,
                         Random(experiment.seed, "self-play"));
      snapshot_every_ = experiment.self_play->snapshot_every_steps.value_or(plan_.steps / 20 + 1);
      match_.choose_lineup = [this](std::size_t, Match::Lineup lineup) { self_play_->choose_lineup(lineup); };
    }
    match_.on_end = [this](const Episode& episode, Match::Lineup lineup, std::span<const double> returns) {
      record(episode, lineup, returns);
    };
    match_.begin();
    env_.start(Random(experiment.seed, "episodes"));
  }

  [[nodiscard]] const TaskPlan& plan() const override { return plan_; }
  [[nodiscard]] std::int64_t steps() const override { return learners_.front().agent->steps(); }
  [[nodiscard]] std::int64_t updates() const override { return learners_.front().agent->updates(); }

  void pretrain() override {
    if (self_play_) self_play_->add_snapshot(weights());
  }

  void advance() override {
    match_.step();
    episodes_.add_step(env_);
    for (const TeamLearner& learner : learners_) {
      learner.agent->count_steps(plan_.stride);
      learner.agent->learn();
    }
    if (times_due(snapshot_every_, steps() - plan_.stride, steps()) > 0) self_play_->add_snapshot(weights());
  }

  /// The first team's have plain names, as its weights do.
  [[nodiscard]] Metrics take_metrics() override {
    Metrics metrics;
    for (std::size_t team = 0; team < learners_.size(); ++team) {
      const std::string ending = "/" + match_.game.teams()[team].name;
      for (const auto& [name, value] : learners_[team].agent->take_metrics()) {
        metrics[team == 0 ? name : name + ending] = value;
      }
      if (learners_.size() > 1) returns_[team].move_to(metrics, "return" + ending);
    }
    episodes_.move_to(metrics, Team::alone());
    if (steps() >= plan_.steps) episodes_.warn_of_unseen(callbacks_);
    if (self_play_) self_play_->report(metrics);
    return metrics;
  }

  [[nodiscard]] std::optional<Metrics> evaluate(const Random& random,
                                                const std::function<bool()>& should_stop) override {
    evaluator_.value().set_weights(weights());
    return checked_for(plan_.best_by, evaluator_->score(random, should_stop));
  }

  [[nodiscard]] NamedArrays weights() override {
    return of_all_teams([](TeamLearner& own) { return own.weights(); });
  }
  [[nodiscard]] NamedArrays gradients() override {
    return of_all_teams([](TeamLearner& own) { return own.agent->gradients(); });
  }

  void set_weights(const NamedArrays& weights) override {
    for (std::size_t team = 0; team < learners_.size(); ++team) {
      learners_[team].set_weights(weights_of_team(weights, team));
    }
  }

  /// A knob is one agent's, and a setting is every team's.
  [[nodiscard]] std::vector<Knob> knobs() override {
    return learners_.size() == 1 ? learners_.front().agent->knobs() : std::vector<Knob>();
  }
  [[nodiscard]] std::map<std::string, ImageGrid> pictures() override { return {}; }

  void persist(const Archive& archive) override {
    for (std::size_t team = 0; team < learners_.size(); ++team) {
      const Archive own = archive.part("teams").part(std::to_string(team));
      learners_[team].persist(own);
      returns_[team].persist(own.part("return"));
    }
    if (self_play_) self_play_->persist(archive.part("self_play"), archive.restoring() ? weights() : NamedArrays());
    episodes_.persist(archive);
    match_.persist(archive.part("match"));
    if (persist_episodes(env_, archive.part("env"), plan_, callbacks_)) return;
    for (TeamLearner& learner : learners_) learner.cut_episodes();
    match_.begin();
  }

 private:
  void add_learner(const Experiment& experiment, const Game::Team& team) {
    DriverOptions options = options_;
    options.copies *= team.players.size();
    const Spaces spaces = spaces_of(team.spec, Wrappers(team.spec, options.wrappers, options.form), options.copies);
    AgentRecipe recipe = agent_recipe(experiment);
    if (!learners_.empty()) {
      recipe.seed = static_cast<std::int64_t>(Random(recipe.seed, "teams").branch(learners_.size()).next() >> 1);
    }
    // A seat may wait for any time, in which frames that it shared would be written over.
    std::visit(Overloaded{[](HindsightMemory&) {}, [](auto& kind) { kind.share_frames = false; }}, recipe.memory.get());
    TeamLearner& learner = learners_.emplace_back(team.spec, options, make_agent({spaces, recipe, Team::alone()}));
    match_.controllers[learners_.size() - 1] = {learner.controller()};
    returns_.emplace_back();
  }

  void record(Episode episode, Match::Lineup lineup, std::span<const double> returns) {
    Side learning;
    for (std::size_t player = 0; player < lineup.size(); ++player) {
      if (lineup[player] != 0) continue;
      learning.push_back(player);
      returns_[match_.game.team_of(player)].add(returns[player]);
    }
    episode.total_reward = mean_of(learning, returns);
    episodes_.add_ending(episode, env_);
    if (self_play_) self_play_->record(lineup, returns);
  }

  NamedArrays of_all_teams(const auto& arrays_of) {
    NamedArrays all;
    for (std::size_t team = 0; team < learners_.size(); ++team) {
      for (auto& [name, array] : arrays_of(learners_[team])) all[team_prefix(team) + name] = std::move(array);
    }
    return all;
  }

  LoadCallbacks callbacks_;
  TaskPlan plan_;
  DriverOptions options_;
  EnvDriver env_;
  Match match_{env_};
  EpisodeMetrics episodes_;
  std::deque<TeamLearner> learners_;
  std::vector<RunningMean> returns_;
  std::optional<GameEvaluator> evaluator_;
  std::optional<SelfPlay> self_play_;
  std::int64_t snapshot_every_ = 0;
};

}  // namespace

std::unique_ptr<Task> make_game_task(const Experiment& experiment, const TaskSetting& setting, AgentTaskPlan planned) {
  return std::make_unique<GameTask>(experiment, setting, std::move(planned));
}

}  // namespace knurl
