#include "envs/plugin_spec.hpp"

#include <fmt/format.h>

#include "core/host.hpp"

namespace knurl {
namespace {

using Kind = Space::Kind;

constexpr std::uint32_t known_flags = KNURL_PLAIN_STATE | KNURL_ACTION_MASKS | KNURL_PLAYERS;

template <class Number>
std::vector<Number> numbers_at(const Number* first, std::size_t count) {
  return first == nullptr ? std::vector<Number>() : std::vector<Number>(first, first + count);
}

Space read_array(const KnurlSpace& given) {
  if (given.rank > most_dimensions || given.shape == nullptr) {
    throw InputError(fmt::format("rank {}; expected a shape of rank 1 to {}", given.rank, most_dimensions));
  }
  const Shape shape(given.shape, given.shape + given.rank);
  const std::size_t elements = count_elements(shape);
  if (given.kind == KNURL_MULTI_BINARY) return {.kind = Kind::multi_binary, .type = DType::uint8, .shape = shape};
  if (given.kind == KNURL_MULTI_DISCRETE) {
    Space space{.kind = Kind::multi_discrete, .type = DType::int32, .shape = shape};
    space.counts = numbers_at(given.counts, elements);
    space.starts = numbers_at(given.starts, elements);
    space.starts.resize(elements);
    return space;
  }
  if (given.type != KNURL_FLOAT32 && given.type != KNURL_UINT8) {
    throw InputError(fmt::format("a box of type {}; expected float32 or uint8", given.type));
  }
  return {.type = given.type == KNURL_UINT8 ? DType::uint8 : DType::float32,
          .shape = shape,
          .low = numbers_at(given.low, elements),
          .high = numbers_at(given.high, elements)};
}

Space read_space(const KnurlSpace* theirs, NestingLimit& limit, std::size_t depth) {
  limit.enter(depth);
  const KnurlSpace given = theirs != nullptr ? known_fields(*theirs) : KnurlSpace{};
  switch (given.kind) {
    case KNURL_DISCRETE: return Space::discrete(given.count, given.start);
    case KNURL_BOX:
    case KNURL_MULTI_DISCRETE:
    case KNURL_MULTI_BINARY: return read_array(given);
    case KNURL_TUPLE:
    case KNURL_DICT: break;
    default: throw InputError(fmt::format("the kind {}; expected a KnurlSpace with its size and kind", given.kind));
  }
  Space space{.kind = given.kind == KNURL_DICT ? Kind::dict : Kind::tuple};
  for (std::size_t i = 0; given.parts != nullptr && given.parts[i] != nullptr; ++i) {
    space.parts.push_back(read_space(given.parts[i], limit, depth + 1));
    if (space.kind == Kind::tuple) continue;
    if (given.keys == nullptr || given.keys[i] == nullptr) throw InputError("a dict with fewer keys than parts");
    space.parts.back().key = given.keys[i];
  }
  return space;
}

}  // namespace

std::vector<std::string_view> until_null(const char* const* names) {
  std::vector<std::string_view> list;
  for (; names != nullptr && *names != nullptr; ++names) list.emplace_back(*names);
  return list;
}

EnvSpec read_spec(const std::string& id, const KnurlSpec* theirs) {
  const auto refuse = [&](std::string_view why) { return OptionError("env", fmt::format("{} {}", id, why)); };
  const KnurlSpec given = theirs != nullptr ? known_fields(*theirs) : KnurlSpec{};
  if (given.observation == nullptr || given.action == nullptr) {
    throw refuse("must give a KnurlSpec with its size, an observation space and an action space");
  }
  if (const std::uint32_t unknown = given.flags & ~known_flags; unknown != 0) {
    throw refuse(fmt::format("sets the flags {:#x}, which this Knurl does not know; use a newer Knurl", unknown));
  }
  require_memory("env", "one copy's state", static_cast<double>(given.state_bytes));

  const std::vector<std::string_view> info_names = until_null(given.info_names);
  EnvSpec spec{.id = id,
               .has_masks = (given.flags & KNURL_ACTION_MASKS) != 0,
               .plain_state = (given.flags & KNURL_PLAIN_STATE) != 0,
               .state_bytes = round_up(given.state_bytes, sizeof(StateLine)),
               .max_episode_steps = given.max_episode_steps,
               .max_copies = given.max_copies,
               .info_names = {info_names.begin(), info_names.end()}};
  spec.set_spaces([&](NestingLimit& limit) { return read_space(given.observation, limit, 0); },
                  [&](NestingLimit& limit) { return read_space(given.action, limit, 0); });
  if ((given.flags & KNURL_PLAYERS) == 0) return spec;
  for (const std::string_view name : until_null(given.player_names)) {
    const char* team = given.player_teams != nullptr ? given.player_teams[spec.players.size()] : nullptr;
    spec.players.push_back({std::string(name), team != nullptr ? team : "players"});
  }
  if (!spec.is_game()) throw refuse("sets KNURL_PLAYERS, and has no player_names");
  return spec;
}

}  // namespace knurl
