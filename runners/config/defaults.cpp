#include "runners/config/defaults.hpp"

#include <algorithm>

#include "agents/algorithm.hpp"
#include "core/words.hpp"
#include "envs/env.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/parse.hpp"
#include "runners/config/read.hpp"
#include "runners/config/write.hpp"

namespace knurl {
namespace {

constexpr std::string_view type_key = "agent.type";

using OptionUser = std::function<void(const Option&, const std::string& key)>;

/// Calls `use` for each option that is left to Knurl, before any inside it. A rival that is given leaves it no part.
void for_each_defaulted(const Section& section, const std::string& key, const OptionUser& use) {
  const Options fields = section.fields();
  const auto is_rival = [&](const Option& field) { return std::ranges::count(section.rivals, field.name) > 0; };
  const bool has_winner = std::ranges::any_of(
      fields, [&](const Option& field) { return is_rival(field) && field.is_given && field.is_given(); });
  for (const Option& field : fields) {
    if (!field.refusal.empty() || (has_winner && is_rival(field))) continue;
    if (field.is_given && !field.is_given()) use(field, join_key(key, field.name));
    if (const auto* inner = std::get_if<Section>(&field.value)) {
      for_each_defaulted(*inner, join_key(key, field.name), use);
    }
  }
}

void fill_agent_defaults(Experiment& experiment) {
  experiment.env.copies.default_to(algorithm_of(experiment.agent.type).copies);
  const AgentRecipe recipe = with_defaults(agent_recipe(experiment), {experiment.env.copies, experiment.train.steps});
  experiment.agent = recipe.agent;
  experiment.memory = recipe.memory;
  experiment.exploration = recipe.exploration;
  experiment.net.layers = recipe.net.layers;
  experiment.loss = recipe.loss;
  experiment.optimizer = recipe.optimizer;
  experiment.train.batch_size = recipe.batch_size;
}

/// A plugin gives all its numbers unless some are listed, and a server only those that are.
void log_deciding_info(std::string_view best_by, EnvOptions& env) {
  constexpr std::string_view prefix = "info/";
  if (!best_by.starts_with(prefix) || (env.log_info.empty() && !python_source(env) && env.connect.empty())) return;
  const std::string name(best_by.substr(prefix.size()));
  if (std::ranges::count(env.log_info, name) == 0) env.log_info.push_back(name);
}

void fill_supervised_defaults(Experiment& experiment) {
  // The data may have chosen these already.
  if (!experiment.train.steps.is_given() && !experiment.train.epochs) experiment.train.epochs.default_to(10);
  if (!experiment.eval.every_steps.is_given() && !experiment.eval.every_epochs) {
    experiment.eval.every_epochs.default_to(1);
  }
  experiment.train.summary_every_steps.default_to(100);
  experiment.run.threads.default_to(0);
}

}  // namespace

bool sets_agents_options(const Experiment& experiment) {
  const auto own_values = [](AgentOptions options) {
    return config::to_json(Option{"", Section{[&] { return algorithm_of(options.type).fields(options); }}});
  };
  return experiment.memory.is_given() || experiment.exploration.is_given() ||
         own_values(experiment.agent) !=
             own_values(with_defaults(AgentRecipe{.agent = {.type = experiment.agent.type}}).agent);
}

bool leaves_agent_open(const Experiment& experiment) {
  const auto discretizes = [](const Wrapper& one) { return std::holds_alternative<DiscretizeActions>(one); };
  return experiment.task == TaskType::agent && !experiment.agent.type.is_given() && !sets_agents_options(experiment) &&
         std::ranges::none_of(experiment.env.wrappers, discretizes);
}

Experiment with_defaults(Experiment experiment) {
  if (experiment.task != TaskType::agent) {
    fill_supervised_defaults(experiment);
    return experiment;
  }
  fill_agent_defaults(experiment);
  log_deciding_info(experiment.eval.best_by, experiment.env);
  if (auto* memory = std::get_if<PrioritizedMemory>(&experiment.memory)) {
    const bool is_given = experiment.memory.is_given();
    memory->beta.default_to(LinearDecay{.start = 0.4, .end = 1, .steps = experiment.train.steps});
    if (!is_given) experiment.memory = Defaulted<MemoryOptions>::to(experiment.memory.get());
  }
  return experiment;
}

AgentRecipe agent_recipe(const Experiment& experiment) {
  AgentRecipe recipe{.seed = experiment.seed,
                     .agent = experiment.agent,
                     .memory = experiment.memory,
                     .exploration = experiment.exploration,
                     .net = experiment.net,
                     .loss = experiment.loss,
                     .optimizer = experiment.optimizer,
                     .batch_size = experiment.train.batch_size,
                     .run = experiment.run,
                     .custom_layers = experiment.extensions.layers};
  recipe.net.init_from.clear();
  recipe.net.exclude.clear();
  recipe.net.rename.clear();
  return recipe;
}

std::vector<std::string> defaulted_keys(Experiment experiment) {
  std::vector<std::string> keys;
  if (leaves_agent_open(experiment)) keys.emplace_back(type_key);
  for_each_defaulted(describe(experiment), "", [&](const Option&, const std::string& key) { keys.push_back(key); });
  return keys;
}

Experiment with_earlier_defaults(Experiment experiment, Experiment earlier, const std::vector<std::string>& keys) {
  if (experiment.task != earlier.task) return experiment;
  if (leaves_agent_open(experiment) && std::ranges::count(keys, type_key) > 0) {
    experiment.agent.type = earlier.agent.type.get();
    experiment = with_defaults(std::move(experiment));
  }
  const Json values = config::to_json(std::move(earlier));
  for_each_defaulted(describe(experiment), "", [&](const Option& option, const std::string& key) {
    const Json::json_pointer place("/" + replaced(key, ".", "/"));
    if (std::ranges::count(keys, key) == 0 || !values.contains(place)) return;
    config::read(config::parse(dump(values[place]), {.name = key, .folder = {}}), option, key);
    option.set_given();
  });
  return experiment;
}

Experiment with_all_given(Experiment experiment) {
  experiment.agent.type.set_given();
  for_each_defaulted(describe(experiment), "", [](const Option& option, const std::string&) { option.set_given(); });
  return experiment;
}

}  // namespace knurl
