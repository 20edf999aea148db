#include "envs/episode_log.hpp"

#include <algorithm>
#include <bit>

#include "envs/random_player.hpp"

namespace knurl {

std::int64_t EpisodeLog::digest(std::size_t copy, const StepResult& result, bool is_reset) const {
  const std::uint64_t seen = spec_.observation.digest(&result.next.observations[copy * spec_.observation.bytes()]);
  return static_cast<std::int64_t>(is_reset ? seen : seen ^ std::bit_cast<std::uint32_t>(result.rewards[copy]));
}

void EpisodeLog::begin(std::size_t copy, std::uint64_t seed, const StepResult& result) {
  episodes_[copy].numbers = {static_cast<std::int64_t>(seed), digest(copy, result, true)};
  episodes_[copy].actions.clear();
}

void EpisodeLog::add(std::size_t copy, std::span<const std::uint8_t> actions, const StepResult& result) {
  Open& episode = episodes_[copy];
  if (episode.numbers.empty()) return;
  const auto action = row_of(actions, copy, spec_.action.bytes());
  episode.actions.insert(episode.actions.end(), action.begin(), action.end());
  episode.numbers.push_back(digest(copy, result, false));
  if (episode.steps() > most_steps || episode.actions.size() > most_bytes) episode = {};
}

bool EpisodeLog::persist(const Archive& archive) {
  const auto is_lost = [](const Open& episode) { return episode.numbers.empty(); };
  if (archive.restoring() ? !archive.has("steps") : std::ranges::any_of(episodes_, is_lost)) return false;
  std::vector<std::int64_t> steps;
  Open all;
  for (const Open& episode : episodes_) {
    steps.push_back(static_cast<std::int64_t>(episode.steps()));
    all.numbers.insert(all.numbers.end(), episode.numbers.begin(), episode.numbers.end());
    all.actions.insert(all.actions.end(), episode.actions.begin(), episode.actions.end());
  }
  archive.array("steps", steps);
  std::size_t total = 0;
  for (const std::int64_t count : steps) {
    if (static_cast<std::size_t>(count) > most_steps) return false;
    total += static_cast<std::size_t>(count);
  }
  all.numbers.resize(total + 2 * steps.size());
  all.actions.resize(total * spec_.action.bytes());
  archive.array("numbers", all.numbers);
  archive.array("actions", all.actions);

  auto numbers = all.numbers.begin();
  auto actions = all.actions.begin();
  for (std::size_t copy = 0; copy < steps.size(); ++copy) {
    const std::int64_t bytes = steps[copy] * static_cast<std::int64_t>(spec_.action.bytes());
    episodes_[copy] = {{numbers, numbers + steps[copy] + 2}, {actions, actions + bytes}};
    numbers += steps[copy] + 2;
    actions += bytes;
  }
  return true;
}

/// An Env steps all its copies together. So shorter episodes begin later, and until then their copies play at random.
bool EpisodeLog::replay(Env& env, StepResult& result) const {
  const std::size_t longest = std::ranges::max_element(episodes_, {}, &Open::steps)->steps();
  std::vector<std::uint8_t> actions(episodes_.size() * spec_.action.bytes());
  Random random(0, "waiting");
  for (std::size_t left = longest;; --left) {
    std::vector<std::uint32_t> copies;
    std::vector<std::uint64_t> seeds;
    for (std::uint32_t copy = 0; copy < episodes_.size(); ++copy) {
      const Open& episode = episodes_[copy];
      if (episode.steps() > left) {
        if (result.has_ended(copy) || digest(copy, result, false) != episode.numbers[episode.steps() - left + 1]) {
          return false;
        }
      } else if (episode.steps() == left || left == longest || result.has_ended(copy)) {
        copies.push_back(copy);
        seeds.push_back(episode.steps() == left ? static_cast<std::uint64_t>(episode.numbers[0]) : random.next());
      }
    }
    if (!copies.empty()) env.reset(copies, seeds, result.next);

    for (std::size_t copy = 0; copy < episodes_.size(); ++copy) {
      const Open& episode = episodes_[copy];
      if (episode.steps() == left && digest(copy, result, true) != episode.numbers[1]) return false;
      const auto mask = row_of(result.next.masks, copy, spec_.mask_bytes());
      const auto action = row_of(actions, copy, spec_.action.bytes());
      if (episode.steps() < left) {
        random_action(random, spec_.action, mask, action.data());
      } else if (left > 0) {
        std::ranges::copy(row_of(episode.actions, episode.steps() - left, action.size()), action.begin());
        if (spec_.has_masks && spec_.action.make_legal(mask, action.data())) return false;
      }
    }
    if (left == 0) return true;
    result.clear();
    env.step(actions, result);
  }
}

}  // namespace knurl
