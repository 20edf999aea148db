#include "envs/wrappers/wrappers.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/option.hpp"

namespace knurl {
namespace {

template <class Kind>
bool is(const Wrapper& wrapper) {
  return std::holds_alternative<Kind>(wrapper);
}

}  // namespace

Wrappers::Wrappers(const EnvSpec& spec, const std::vector<Wrapper>& list)
    : stacks_frames_(std::ranges::any_of(list, is<StackFrames>)) {
  const bool has_box =
      std::ranges::any_of(spec.action.leaves(), [](const Leaf& leaf) { return leaf.space.kind == Space::Kind::box; });
  if (has_box && std::ranges::none_of(list, is<DiscretizeActions>)) {
    throw OptionError("env", fmt::format("{} has Box actions, and DQN needs a fixed list of actions; add "
                                         "discretize_actions to env.wrappers",
                                         spec.id));
  }
  if (std::ranges::count_if(list, is<RepeatActions>) > 1 || std::ranges::count_if(list, is<DiscretizeActions>) > 1) {
    throw OptionError("env.wrappers", "has repeat_actions or discretize_actions twice; expected each at most once");
  }

  std::string key = "env";
  try {
    if (std::ranges::none_of(list, is<DiscretizeActions>)) actions_ = ActionList(spec.action, 0);
    if (const Space& seen = spec.observation.space(); seen.kind == Space::Kind::box) {
      observation_ = ArraySpec(seen.type, seen.shape);
    } else {
      add(make_flattener(spec.observation), "flatten");
    }
    for (std::size_t i = 0; i < list.size(); ++i) {
      key = fmt::format("env.wrappers.{}", i);
      add(list[i], spec, std::to_string(i));
    }
  } catch (const InputError& error) {
    throw OptionError(key, fmt::format("on {}, found {}", spec.id, error.what()));
  }
}

void Wrappers::add(const Wrapper& wrapper, const EnvSpec& spec, const std::string& name) {
  std::visit(Overloaded{
                 [&](const ScaleRewards& scale) { rewards_.emplace_back(scale); },
                 [&](const ClipRewards& clip) { rewards_.emplace_back(clip); },
                 [&](const RepeatActions& repeat) { repeats_ = repeat.times; },
                 [&](const DiscretizeActions& grid) {
                   actions_ = ActionList(spec.action, static_cast<std::size_t>(grid.bins));
                 },
                 [&](const auto& options) { add(make_filter(options, observation_), name); },
             },
             wrapper);
}

void Wrappers::add(std::unique_ptr<Filter> filter, const std::string& name) {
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
  for (Stage& stage : stages_) {
    stage.filter->apply(context, in, stage.output.data());
    in = stage.output.data();
  }
  std::copy_n(in, out.size(), out.data());
}

void Wrappers::shape(std::span<float> rewards) const {
  for (const auto& wrapper : rewards_) {
    for (float& reward : rewards) {
      const Overloaded shaped{[&](const ScaleRewards& scale) { return reward * scale.factor; },
                              [&](const ClipRewards& clip) { return std::clamp<double>(reward, clip.low, clip.high); }};
      reward = static_cast<float>(std::visit(shaped, wrapper));
    }
  }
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
