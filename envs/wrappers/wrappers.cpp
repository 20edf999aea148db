#include "envs/wrappers/wrappers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include <numeric>
#include "core/option.hpp"

namespace knurl {
namespace {

template <class Kind>
bool is(const Wrapper& wrapper) {
  return std::holds_alternative<Kind>(wrapper);
}

/// Where the flattener puts each.
std::vector<ObservationPart> parts_of(const Layout& layout) {
  std::vector<ObservationPart> parts;
  std::size_t offset = 0;
  for (const Leaf& leaf : layout.leaves()) {
    const std::vector<std::int32_t>& counts = leaf.space.counts;
    const std::size_t size =
        counts.empty() ? leaf.elements : std::accumulate(counts.begin(), counts.end(), std::size_t{0});
    parts.push_back({leaf.name, std::exchange(offset, offset + size), counts.empty() ? leaf.space.shape : Shape{size}});
  }
  return parts;
}

void check_rewards(const std::vector<Wrapper>& list) {
  bool is_deferred = false;
  for (const Wrapper& wrapper : list) {
    if (is_deferred && (is<ScaleRewards>(wrapper) || is<ClipRewards>(wrapper))) {
      throw OptionError("env.wrappers", "a wrapper changes rewards after one that has on_replay; put that one last");
    }
    if (const auto* normalize = std::get_if<NormalizeRewards>(&wrapper)) is_deferred = normalize->on_replay;
  }
}

}  // namespace

Wrappers::Wrappers(const EnvSpec& spec, const std::vector<Wrapper>& list, ActionForm form)
    : stacks_frames_(std::ranges::any_of(list, is<StackFrames>)) {
  if (spec.is_game()) {
    observation_ = {DType::uint8, {spec.observation.bytes()}};
    return;
  }
  const bool has_box =
      std::ranges::any_of(spec.action.leaves(), [](const Leaf& leaf) { return leaf.space.kind == Space::Kind::box; });
  if (form == ActionForm::list && has_box && std::ranges::none_of(list, is<DiscretizeActions>)) {
    throw OptionError("env", fmt::format("{} has Box actions, and DQN needs a fixed list of actions; set agent to ppo, "
                                         "sac or td3, or add discretize_actions to env.wrappers",
                                         spec.id));
  }
  for (auto* const is_kind : {is<RepeatActions>, is<DiscretizeActions>, is<NormalizeRewards>}) {
    if (std::ranges::count_if(list, is_kind) < 2) continue;
    throw OptionError("env.wrappers",
                      "has repeat_actions, discretize_actions or normalize_rewards twice; expected each at most once");
  }

  check_rewards(list);

  std::string key = "env";
  try {
    actions_ = ActionMap(spec.action, list, form);
    if (const Space& seen = spec.observation.space(); seen.kind == Space::Kind::box) {
      observation_ = ArraySpec(seen.type, seen.shape);
    } else {
      add(make_flattener(spec.observation), "flatten");
      if (seen.has_parts()) parts_ = parts_of(spec.observation);
    }
    for (std::size_t i = 0; i < list.size(); ++i) {
      key = fmt::format("env.wrappers.{}", i);
      add(list[i], std::to_string(i));
    }
    if (std::ranges::count_if(list, is<StackFrames>) > 1 || std::ranges::any_of(list, is<Grayscale>)) parts_.clear();
  } catch (const InputError& error) {
    throw OptionError(key, fmt::format("on {}, found {}", spec.id, error.what()));
  }
}

void Wrappers::add(const Wrapper& wrapper, const std::string& name) {
  if (const auto* repeat = std::get_if<RepeatActions>(&wrapper)) repeats_ = repeat->times;
  std::visit(
      [&](const auto& options) {
        if constexpr (requires { make_filter(options, observation_); }) add(make_filter(options, observation_), name);
      },
      wrapper);
  if (const auto* normalize = std::get_if<NormalizeObservations>(&wrapper)) scales_on_replay_ = normalize->on_replay;
}

void Wrappers::add(std::unique_ptr<Filter> filter, const std::string& name) {
  if (scales_on_replay_) {
    throw InputError("a wrapper that changes observations after one that has on_replay; put that one last");
  }
  observation_ = filter->output();
  stages_.push_back({std::move(filter), name});
}

std::size_t Wrappers::history_bytes() const {
  std::size_t bytes = 0;
  for (const Stage& stage : stages_) bytes += stage.filter->history_bytes();
  return bytes;
}

void Wrappers::open(std::size_t copies) {
  for (Stage& stage : stages_) {
    stage.filter->open(copies);
    stage.output.resize(stage.filter->output().bytes());
  }
}

void Wrappers::observe(const FilterContext& context, const std::uint8_t* in, std::span<std::uint8_t> out) {
  if (stages_.empty()) std::copy_n(in, out.size(), out.data());
  for (Stage& stage : stages_) {
    std::uint8_t* to = &stage == &stages_.back() ? out.data() : stage.output.data();
    stage.filter->apply({context.copy, context.begins_episode, context.training, context.defers && to == out.data()},
                        std::exchange(in, to), to);
  }
}

void Wrappers::scale(std::span<std::uint8_t> rows) {
  if (stages_.empty() || observation_.type != DType::float32) return;
  stages_.back().filter->scale({reinterpret_cast<float*>(rows.data()), rows.size() / sizeof(float)});
}

void Wrappers::persist_statistics(const Archive& archive) {
  for (const Stage& stage : stages_) stage.filter->persist_statistics(archive.part(stage.name));
}

void Wrappers::pool_statistics(const Team& team) {
  for (const Stage& stage : stages_) stage.filter->pool_statistics(team);
}

void Wrappers::persist_history(const Archive& archive) {
  for (const Stage& stage : stages_) stage.filter->persist_history(archive.part(stage.name));
}

}  // namespace knurl
