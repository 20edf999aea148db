// The defaults that follow from other settings.
#pragma once

#include <string>
#include <vector>

#include "agents/recipe.hpp"
#include "knurl/runners/experiment.hpp"

namespace knurl {

/// Fills in those that follow from the task, the algorithm and the budget. A task adds those that follow from its data.
[[nodiscard]] Experiment with_defaults(Experiment experiment);

/// The sections that make an agent, less the weights to start from, which the runner loads.
[[nodiscard]] AgentRecipe agent_recipe(const Experiment& experiment);

/// The keys whose values are left to Knurl.
[[nodiscard]] std::vector<std::string> defaulted_keys(Experiment experiment);

/// Where `keys` are left to Knurl, they take their values from `earlier`, and keep them.
[[nodiscard]] Experiment with_earlier_defaults(Experiment experiment, Experiment earlier,
                                               const std::vector<std::string>& keys);

/// For a run's own settings, of which none is left to choose.
[[nodiscard]] Experiment with_all_given(Experiment experiment);

/// Whether it sets `memory`, `exploration` or any option that only its algorithm has.
[[nodiscard]] bool sets_agents_options(const Experiment& experiment);
/// Whether Knurl is to choose the algorithm.
[[nodiscard]] bool leaves_agent_open(const Experiment& experiment);

}  // namespace knurl
