#include "envs/remote/handshake.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/option.hpp"

namespace knurl::remote {
namespace {

using Kind = Space::Kind;

/// In the order of Space::Kind.
constexpr std::array<std::string_view, 6> kind_names{"box",          "discrete", "multi_discrete",
                                                     "multi_binary", "tuple",    "dict"};
constexpr std::int64_t any_count = std::numeric_limits<std::int64_t>::max();

Writer write_space(const Space& space) {
  Writer out;
  out.text("kind", kind_names.at(static_cast<std::size_t>(space.kind))).text("key", space.key);
  if (space.has_parts()) {
    std::vector<Writer> parts;
    std::ranges::transform(space.parts, std::back_inserter(parts), write_space);
    return out.maps("parts", parts);
  }
  if (space.kind == Kind::discrete) return out.whole("count", space.counts[0]).whole("start", space.starts[0]);
  out.wholes("shape", space.shape);
  if (space.kind == Kind::multi_discrete) out.array("counts", space.counts).array("starts", space.starts);
  if (space.kind == Kind::box) out.text("type", name_of(space.type)).array("low", space.low).array("high", space.high);
  return out;
}

std::size_t place_among(std::span<const std::string_view> names, const Value& map, std::string_view key) {
  const std::string_view name = map[key].text();
  const auto found = std::ranges::find(names, name);
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  throw ProtocolError(fmt::format("'{}' is {}; {}", key, quote(name), suggest(name, names)));
}

template <class Element>
std::vector<Element> array_at(const Value& map, std::string_view key) {
  const Value* found = map.find(key);
  return found != nullptr ? found->array<Element>() : std::vector<Element>();
}

std::int32_t int32_of(const Value& value) {
  using Limits = std::numeric_limits<std::int32_t>;
  return static_cast<std::int32_t>(value.whole(Limits::min(), Limits::max()));
}

Space read_space(const Value& map, NestingLimit& limit, std::size_t depth) {
  limit.enter(depth);
  Space space{.kind = static_cast<Kind>(place_among(kind_names, map, "kind"))};
  if (space.has_parts()) {
    for (const Value& part : map["parts"].list()) {
      space.parts.push_back(read_space(part, limit, depth + 1));
      if (space.kind == Kind::dict) space.parts.back().key = part["key"].text();
    }
    return space;
  }
  if (space.kind == Kind::discrete) {
    const Value* start = map.find("start");
    return Space::discrete(int32_of(map["count"]), start != nullptr ? int32_of(*start) : 0);
  }

  space.shape.clear();
  for (const Value& extent : map["shape"].list()) space.shape.push_back(extent.whole(0, any_count));
  if (space.kind == Kind::multi_binary) space.type = DType::uint8;
  if (space.kind == Kind::multi_discrete) {
    space.type = DType::int32;
    space.counts = map["counts"].array<std::int32_t>();
    space.starts = array_at<std::int32_t>(map, "starts");
    if (space.starts.empty()) space.starts.resize(space.counts.size());
  }
  if (space.kind == Kind::box) {
    constexpr std::array<std::string_view, 2> types{"float32", "uint8"};
    space.type = place_among(types, map, "type") == 0 ? DType::float32 : DType::uint8;
    space.low = array_at<float>(map, "low");
    space.high = array_at<float>(map, "high");
  }
  return space;
}

}  // namespace

void write_spec(Writer& reply, const EnvSpec& spec) {
  reply.text("id", spec.id)
      .map("observation_space", write_space(spec.observation.space()))
      .map("action_space", write_space(spec.action.space()))
      .flag("masks", spec.has_masks)
      .flag("renders", spec.renders)
      .flag("plain_state", spec.plain_state)
      .whole("state_bytes", static_cast<std::int64_t>(spec.state_bytes))
      .whole("max_episode_steps", spec.max_episode_steps)
      .whole("max_copies", static_cast<std::int64_t>(spec.max_copies))
      .texts("info_names", spec.info_names)
      .flag("goals", spec.judges_goals);
  std::vector<Writer> players;
  for (const auto& [name, team] : spec.players) players.emplace_back().text("name", name).text("team", team);
  if (spec.is_game()) reply.maps("players", players);
}

EnvSpec read_spec(const Value& reply) {
  EnvSpec spec{.id = printable(reply["id"].text()),
               .has_masks = reply.flag_at("masks"),
               .plain_state = reply.flag_at("plain_state"),
               .state_bytes = static_cast<std::size_t>(reply.count_at("state_bytes", std::int64_t{1} << 40)),
               .max_episode_steps = reply.count_at("max_episode_steps", any_count),
               .max_copies = static_cast<std::size_t>(reply.count_at("max_copies", any_count)),
               .in_other_processes = true};
  if (const Value* names = reply.find("info_names")) {
    for (const Value& name : names->list()) spec.info_names.push_back(printable(name.text()));
  }
  spec.set_spaces([&](NestingLimit& limit) { return read_space(reply["observation_space"], limit, 0); },
                  [&](NestingLimit& limit) { return read_space(reply["action_space"], limit, 0); });
  spec.renders = reply.flag_at("renders");
  spec.judges_goals = reply.flag_at("goals");
  if (const Value* players = reply.find("players")) {
    for (const Value& one : players->list()) {
      spec.players.push_back({printable(one["name"].text()), printable(one["team"].text())});
    }
  }
  if (const Value* objection = reply.find("objection")) spec.objection = printable(objection->text());
  return spec;
}

}  // namespace knurl::remote
