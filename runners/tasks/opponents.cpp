#include "runners/tasks/opponents.hpp"

#include <fmt/format.h>

#include <charconv>

#include "envs/remote/python_helpers.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/store/saved_config.hpp"
#include "runners/tasks/evaluator.hpp"

namespace knurl {
namespace {

constexpr std::size_t most_search_depth = 12;

std::size_t search_depth(std::string_view text, const EnvSpec& spec) {
  std::size_t depth = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data() + search_prefix.size(), end, depth).ptr != end || depth < 1 ||
      depth > most_search_depth) {
    throw InputError(
        fmt::format("found {}; expected a depth from 1 to {}, as in search:2", quote(text), most_search_depth));
  }
  if (!spec.plain_state) {
    throw InputError(fmt::format("a search needs a plugin with plain state, and {} has none", spec.id));
  }
  return depth;
}

Controller rule_controller(Rule rule, const Layout& action) {
  return {[rule = std::move(rule), action](const Turns& turns, std::span<std::uint8_t> actions) {
    const std::vector<float> numbers = rule(turns.seen);
    for (std::size_t row = 0; row < turns.seats.size(); ++row) {
      std::ignore = action.set_numbers(row_of(numbers, row, action.elements()), &actions[row * action.bytes()]);
    }
  }};
}

Controller run_controller(const std::filesystem::path& run, const Experiment& experiment, const EnvSpec& spec,
                          std::size_t team, std::size_t seats, Random& random) {
  std::shared_ptr<PolicyController> own;
  use_saved_config(run, {}, experiment.extensions, [&](const Experiment& other) {
    if (other.task != TaskType::agent) throw InputError(run.string() + " is no agent");
    const SavedModel saved = model_of_team(SavedModel(run, std::nullopt), other, team);
    own = std::make_shared<PolicyController>(std::make_unique<Policy>(spec, other.env.wrappers, agent_recipe(other)),
                                             seats);
    saved.give_weights(spec.signature(), [&](const NamedArrays& weights) { own->policy->set_weights(weights); });
  });
  return {[own, &random, samples = experiment.eval.sample && own->policy->can_sample()](
              const Turns& turns, std::span<std::uint8_t> actions) {
    if (samples) own->policy->sample_from(random.branch(random.next()), "");
    own->act(turns, actions);
  }};
}

}  // namespace

Controller make_opponent(const std::string& name, const Experiment& experiment, EnvDriver& env, std::size_t team,
                         Random& random, const LoadCallbacks& callbacks) {
  const Game::Team own = Game(env.spec()).teams()[team];
  if (name == "random") return random_controller(own.spec, random);
  if (name.starts_with(search_prefix)) {
    const std::size_t depth = search_depth(name, env.spec());
    return search_controller(env, make_eval_env(experiment, callbacks.should_stop), team, depth, random);
  }
  if (name.find(".py:") != std::string::npos) {
    return rule_controller(start_rule(name, experiment.env, own.spec, callbacks.should_stop), own.spec.action);
  }
  if (!std::filesystem::is_directory(name)) {
    throw InputError(
        fmt::format("found {}; expected random, search:DEPTH, a run's folder or file.py:function", quote(name)));
  }
  return run_controller(name, experiment, own.spec, team, env.copies() * own.players.size(), random);
}

}  // namespace knurl
