#include "agents/games/controllers.hpp"

#include <fmt/format.h>

#include "envs/random_player.hpp"

namespace knurl {

std::string team_prefix(std::size_t team) { return team == 0 ? "" : fmt::format("teams/{}/", team); }

NamedArrays weights_of_team(const NamedArrays& all, std::size_t team) {
  NamedArrays own;
  const std::string prefix = team_prefix(team);
  for (const auto& [name, array] : all) {
    if (team == 0 ? !name.starts_with("teams/") : name.starts_with(prefix)) own[name.substr(prefix.size())] = array;
  }
  return own;
}

PolicyController::PolicyController(std::unique_ptr<Policy> given, std::size_t seats) : policy(std::move(given)) {
  policy->wrappers.open(seats);
  policy->open(seats);
}

void PolicyController::act(const Turns& turns, std::span<std::uint8_t> actions) {
  const EnvSpec& env = policy->env;
  const ArraySpec& frame = policy->wrappers.observation();
  const ActionMap& map = policy->wrappers.actions();
  const std::size_t rows = turns.seats.size();
  const std::size_t mask_bytes = turns.seen.masks.size() / rows;
  shown.observations.resize(rows * frame.bytes());
  shown.masks.resize(mask_bytes > 0 ? rows * map.choices() : 0);
  chosen.resize(rows * map.width());
  for (std::size_t row = 0; row < rows; ++row) {
    if (turns.is_first[row] != 0) policy->begin_episode(turns.seats[row]);
    policy->wrappers.observe({turns.seats[row], turns.is_first[row] != 0, false},
                             &turns.seen.observations[row * env.observation.bytes()],
                             row_of(shown.observations, row, frame.bytes()));
    if (mask_bytes > 0) map.mask(row_of(turns.seen.masks, row, mask_bytes), row_of(shown.masks, row, map.choices()));
  }
  policy->act({shown.observations.data(), rows * frame.elements, frame.type}, shown.masks, chosen, turns.seats);
  map.translate(chosen, actions);
}

void PolicyController::persist(const Archive& archive) {
  policy->wrappers.persist_history(archive.part("wrappers"));
  policy->state.persist(archive.part("state"));
}

Controller random_controller(const EnvSpec& team, Random& random) {
  return {[team, &random](const Turns& turns, std::span<std::uint8_t> actions) {
    for (std::size_t row = 0; row < turns.seats.size(); ++row) {
      random_action(random, team.action, row_of(turns.seen.masks, row, team.mask_bytes()),
                    &actions[row * team.action.bytes()]);
    }
  }};
}

}  // namespace knurl
