#include "envs/game.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/option.hpp"

namespace knurl {
namespace {

void check_rows(const EnvSpec& spec) {
  const std::size_t count = spec.players.size();
  const Space& seen = spec.observation.space();
  const Space& actions = spec.action.space();
  const auto is_tuple = [](const Space& space, std::size_t parts) {
    return space.kind == Space::Kind::tuple && space.parts.size() == parts;
  };
  if (is_tuple(actions, count) && is_tuple(seen, count + 2) && seen.parts[count].kind == Space::Kind::box &&
      seen.parts[count].type == DType::float32 && seen.parts[count].shape == Shape{count} &&
      seen.parts.back().counts == std::vector<std::int32_t>(count, 4) &&
      seen.parts.back().starts == std::vector<std::int32_t>(count, 0)) {
    return;
  }
  throw OptionError("env", fmt::format("{} has {} players; expected its action to be a tuple of theirs, and its "
                                       "observation a tuple of theirs, of their rewards and of their statuses",
                                       spec.id, count));
}

EnvSpec spec_of_player(const EnvSpec& game, std::size_t player) {
  EnvSpec own = game;
  own.players.clear();
  own.judges_goals = false;
  own.observation = Layout(game.observation.space().parts[player]);
  own.action = Layout(game.action.space().parts[player]);
  own.has_masks = game.has_masks && own.action.mask_bytes() > 0;
  return own;
}

}  // namespace

Game::Game(const EnvSpec& spec) : row_bytes_(spec.observation.bytes()), mask_bytes_(spec.mask_bytes()) {
  check_rows(spec);
  const Leaf* next_seen = spec.observation.leaves().data();
  const Leaf* next_action = spec.action.leaves().data();
  const auto pieces_of = [](const Layout& own, const Leaf*& next) {
    std::vector<Piece> pieces;
    for (const Leaf& leaf : own.leaves()) {
      pieces.push_back({next++->offset, leaf.offset, leaf.elements * size_of(leaf.space.type)});
    }
    return pieces;
  };
  std::size_t mask_offset = 0;
  for (const auto& [name, team_name] : spec.players) {
    const EnvSpec own = spec_of_player(spec, players());
    const auto index = static_cast<std::size_t>(std::ranges::find(teams_, team_name, &Team::name) - teams_.begin());
    if (index == teams_.size()) teams_.push_back({team_name, own});
    Team& team = teams_[index];
    if (team.spec.signature() != own.signature()) {
      throw OptionError("env.teams",
                        fmt::format("{0} has {1}, and {2} has {3}. They are one team, {4}, and so would share "
                                    "a policy; give one its own, as in env.teams: {{\"{2}\": other}}",
                                    spec.players[team.players.front()].name, team.spec.signature(), name,
                                    own.signature(), quote(team_name)));
    }
    team.players.push_back(players());
    parts_.push_back({index, team.players.size() - 1, pieces_of(team.spec.observation, next_seen),
                      pieces_of(team.spec.action, next_action), mask_offset});
    mask_offset += own.mask_bytes();
  }
  rewards_ = next_seen[0];
  statuses_ = next_seen[1];
}

std::size_t Game::find_team(const std::string& name, const std::string& key) const {
  std::vector<std::string> known;
  for (const Team& team : teams_) {
    if (team.name == name) return known.size();
    known.push_back(team.name);
  }
  throw OptionError(key, fmt::format("found {}, which is no team; {}", quote(name), suggest_among(name, known)));
}

void Game::append_view(const Observations& all, std::size_t copy, std::size_t player, Observations& own) const {
  const Part& part = parts_[player];
  const EnvSpec& spec = teams_[part.team].spec;
  const std::size_t start = own.observations.size();
  own.observations.resize(start + spec.observation.bytes());
  for (const Piece& piece : part.observation) {
    std::copy_n(&all.observations[copy * row_bytes_ + piece.in_game], piece.bytes,
                &own.observations[start + piece.in_own]);
  }
  const std::uint8_t* mask = all.masks.data() + copy * mask_bytes_ + part.mask_offset;
  own.masks.insert(own.masks.end(), mask, mask + spec.mask_bytes());
}

void Game::set_action(const std::uint8_t* own, std::size_t player, std::uint8_t* row) const {
  for (const Piece& piece : parts_[player].action) std::copy_n(own + piece.in_own, piece.bytes, row + piece.in_game);
}

void assign_teams(const Settings& teams, EnvSpec& spec) {
  std::vector<std::string> known(spec.players.size());
  std::ranges::transform(spec.players, known.begin(), &Player::name);
  for (const auto& [name, team] : teams) {
    if (!spec.is_game()) throw OptionError("env.teams", fmt::format("{} has no players; remove it", spec.id));
    const auto found = std::ranges::find(spec.players, name, &Player::name);
    if (found == spec.players.end()) {
      throw OptionError(join_key("env.teams", name),
                        fmt::format("{} has no such player; {}", spec.id, suggest_among(name, known)));
    }
    found->team = std::visit([](const auto& held) { return fmt::format("{}", held); }, team);
  }
  if (spec.is_game()) std::ignore = Game(spec);
}

std::vector<Game::Team> teams_of(const EnvSpec& spec) {
  if (!spec.is_game()) return {{"", spec, {0}}};
  const Game game(spec);
  return game.teams();
}

std::string spaces_in_words(const EnvSpec& spec) {
  if (!spec.is_game()) return spec.signature();
  std::string words;
  for (const Game::Team& team : teams_of(spec)) {
    words += fmt::format("{}team {} has {} player{}, with {}", words.empty() ? "" : "; ", quote(team.name),
                         team.players.size(), team.players.size() == 1 ? "" : "s", team.spec.signature());
  }
  return words;
}

}  // namespace knurl
