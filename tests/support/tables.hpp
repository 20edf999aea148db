// Agents whose every number a test can work out.
#pragma once

#include "agents/recipe.hpp"

namespace knurl::test {

using Bytes = std::vector<std::uint8_t>;

/// On an observation of 0, a net with no hidden layer is a table: its biases. One update sets an entry to its target.
inline AgentRecipe table_recipe(AgentOptions options) {
  options.warmup_steps = 0;
  return {.agent = options, .net = {.layers = {}}, .loss = MeanSquaredError{}, .optimizer = {Sgd{}, 0.5}};
}

inline void set_table(Agent& agent, const std::vector<float>& values) {
  const Array zeros(std::vector<float>(values.size()), {values.size(), 1});
  agent.set_weights({{"head.weight", zeros}, {"head.bias", {values, {values.size()}}}});
}

inline ManagedAgent& managed(Agent& agent) { return dynamic_cast<ManagedAgent&>(agent); }

NamedArrays state_of(auto& part) {
  NamedArrays state;
  part.persist(Archive::saving_to(state));
  return state;
}

/// Sets only the online net.
inline void set_online_table(Agent& agent, const std::vector<float>& values) {
  NamedArrays state = state_of(managed(agent));
  state.at("online.weights.head.bias") = {values, {values.size()}};
  managed(agent).persist(Archive::restoring_from(state));
}

}  // namespace knurl::test
