#include "memories/hindsight.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "core/option.hpp"

namespace knurl {
namespace {

const ObservationPart& goal_part(const Spaces& spaces, std::string_view name) {
  const auto found = std::ranges::find(spaces.observation_parts, name, &ObservationPart::name);
  if (found != spaces.observation_parts.end() && spaces.observation_type == DType::float32) return *found;
  throw OptionError("memory.type", "hindsight needs observations that are a Dict with achieved_goal and desired_goal");
}

std::size_t numbers_in(const ObservationPart& part) {
  return std::reduce(part.shape.begin(), part.shape.end(), std::size_t{1}, std::multiplies());
}

template <class T>
void append_row(std::vector<T>& list, const void* rows, std::size_t row, std::size_t width) {
  const T* first = static_cast<const T*>(rows) + row * width;
  list.insert(list.end(), first, first + width);
}

}  // namespace

void Hindsight::check(const Spaces& spaces) {
  if (numbers_in(goal_part(spaces, "achieved_goal")) != numbers_in(goal_part(spaces, "desired_goal"))) {
    throw OptionError("memory.type", "hindsight needs achieved_goal and desired_goal to have the same size");
  }
  if (spaces.stacks_frames) throw OptionError("memory.type", "hindsight cannot be combined with stack_frames");
}

Hindsight::Hindsight(const HindsightMemory& options, const Spaces& spaces, Horizon horizon, Random random,
                     NStepWindows::Sink sink)
    : options_(options),
      spaces_(spaces),
      horizon_(horizon),
      random_(random),
      sink_(std::move(sink)),
      achieved_(goal_part(spaces, "achieved_goal").offset),
      desired_(goal_part(spaces, "desired_goal").offset),
      goal_size_(numbers_in(goal_part(spaces, "desired_goal"))),
      episodes_(spaces.copies) {
  if (!spaces.judge_goals) throw OptionError("memory.type", "hindsight needs Spaces::judge_goals");
  if (options_.strategy == HindsightMemory::Strategy::final) options_.goals = 1;
}

void Hindsight::add(const Transitions& step) {
  for (std::size_t copy = 0; copy < episodes_.size(); ++copy) {
    OpenEpisode& episode = episodes_[copy];
    if (episode.rewards.empty()) {
      append_row(episode.observations, step.observations.data(), copy, spaces_.observation_size);
      append_row(episode.masks, (step.masks.empty() ? step.next_masks : step.masks).data(), copy, spaces_.mask_size());
    }
    append_row(episode.observations, step.next_observations.data(), copy, spaces_.observation_size);
    append_row(episode.masks, step.next_masks.data(), copy, spaces_.mask_size());
    append_row(episode.actions, step.actions.data(), copy, action_bytes(spaces_));
    episode.rewards.push_back(step.rewards[copy]);
    if (step.terminated[copy] != 0 || step.truncated[copy] != 0 || episode.rewards.size() == most_steps) {
      relabel(episode, step.terminated[copy] != 0);
    }
  }
}

void Hindsight::cut_episodes() {
  for (OpenEpisode& episode : episodes_) {
    if (!episode.rewards.empty()) relabel(episode, false);
  }
}

/// The row of the observation that achieved it.
std::size_t Hindsight::draw_goal(std::size_t step, std::size_t steps) {
  if (options_.strategy == HindsightMemory::Strategy::final) return steps;
  const std::size_t first = options_.strategy == HindsightMemory::Strategy::future ? step + 1 : 1;
  return first + random_.below(steps + 1 - first);
}

std::span<const float> Hindsight::part_at(const OpenEpisode& episode, std::size_t row, std::size_t offset) const {
  return std::span(episode.observations).subspan(row * spaces_.observation_size + offset, goal_size_);
}

const std::uint8_t* Hindsight::with_goal(const OpenEpisode& episode, std::size_t row, std::size_t goal,
                                         std::vector<float>& room) const {
  room.clear();
  append_row(room, episode.observations.data(), row, spaces_.observation_size);
  std::ranges::copy(part_at(episode, goal, achieved_), &room[desired_]);
  return reinterpret_cast<const std::uint8_t*>(room.data());
}

/// The environment judges each step with its real goal too. So what a reward or an end owes to anything else is kept.
void Hindsight::relabel(OpenEpisode& episode, bool has_terminated) {
  const std::size_t steps = episode.rewards.size();
  const auto goals = static_cast<std::size_t>(options_.goals);
  const auto ask = [&](std::size_t step, std::span<const float> goal) {
    append_row(achieved_rows_, part_at(episode, step + 1, achieved_).data(), 0, goal_size_);
    append_row(desired_rows_, goal.data(), 0, goal_size_);
  };
  const auto end_of = [&](std::size_t first) { return std::min(first + horizon_.n_step, steps); };
  achieved_rows_.clear();
  desired_rows_.clear();
  goals_.resize(steps * goals);
  for (std::size_t step = 0; step < steps; ++step) ask(step, part_at(episode, step, desired_));
  for (std::size_t i = 0; i < goals_.size(); ++i) {
    goals_[i] = draw_goal(i / goals, steps);
    for (std::size_t step = i / goals; step < end_of(i / goals); ++step) {
      ask(step, part_at(episode, goals_[i], achieved_));
    }
  }
  rewards_.resize(achieved_rows_.size() / goal_size_);
  ends_.resize(rewards_.size());
  spaces_.judge_goals({achieved_rows_, desired_rows_, rewards_, ends_});

  const bool has_failed = has_terminated && ends_[steps - 1] == 0;
  for (std::size_t i = 0, pairs = steps; i < goals_.size(); pairs += end_of(i / goals) - i / goals, ++i) {
    const std::size_t first = i / goals;
    double reward = 0;
    double discount = 1;
    std::size_t step = first;
    for (bool ends = false; step < end_of(first) && !ends; ++step) {
      reward += discount * (episode.rewards[step] - rewards_[step] + rewards_[pairs + step - first]);
      ends = ends_[pairs + step - first] != 0 || (has_failed && step + 1 == steps);
      discount *= ends ? 0 : horizon_.gamma;
    }
    sink_({.observation = with_goal(episode, first, goals_[i], before_),
           .action = &episode.actions[first * action_bytes(spaces_)],
           .reward = static_cast<float>(reward),
           .discount = static_cast<float>(discount),
           .next_observation = with_goal(episode, step, goals_[i], after_),
           .next_mask = episode.masks.data() + step * spaces_.mask_size(),
           .mask = episode.masks.data() + first * spaces_.mask_size()});
  }
  episode.observations.clear();
  episode.masks.clear();
  episode.actions.clear();
  episode.rewards.clear();
}

void Hindsight::persist(const Archive& archive) {
  random_.persist(archive.part("random"));
  for (std::size_t copy = 0; copy < episodes_.size(); ++copy) {
    const Archive own = archive.part(std::to_string(copy));
    OpenEpisode& episode = episodes_[copy];
    auto saved = static_cast<std::int64_t>(episode.rewards.size());
    own.number("steps", saved);
    const std::size_t steps = std::min(static_cast<std::size_t>(saved), most_steps);
    const std::size_t rows = steps > 0 ? steps + 1 : 0;
    const auto exchange = [&](std::string_view name, auto& list, std::size_t size) {
      list.resize(size);
      if (size > 0) own.array(name, list);
    };
    exchange("observations", episode.observations, rows * spaces_.observation_size);
    exchange("masks", episode.masks, rows * spaces_.mask_size());
    exchange("actions", episode.actions, steps * action_bytes(spaces_));
    exchange("rewards", episode.rewards, steps);
  }
}

}  // namespace knurl
