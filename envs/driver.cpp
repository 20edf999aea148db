#include "envs/driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/parallel.hpp"
#include "knurl/core/error.hpp"

namespace knurl {

EnvDriver::EnvDriver(std::unique_ptr<Env> env, const DriverOptions& options)
    : env_(std::move(env)),
      own_spec_(std::make_unique<EnvSpec>(env_->spec())),
      spec_(*own_spec_),
      wrappers_(spec_, options.wrappers, options.form),
      rewards_(options.wrappers, options.copies, options.gamma, options.has_replay),
      max_episode_steps_(options.max_episode_steps),
      training_(options.training),
      defers_(options.has_replay && wrappers_.scales_on_replay()),
      seen_bytes_(wrappers_.observation().bytes()),
      mask_bytes_(spec_.has_masks && !spec_.is_game() ? wrappers_.actions().choices() : spec_.mask_bytes()),
      raw_(spec_, options.copies),
      result_(raw_),
      own_actions_(options.copies * spec_.action.bytes()),
      lengths_(options.copies),
      returns_(options.copies),
      episodes_started_(options.copies),
      next_seeds_(options.copies) {
  env_->open(copies());
  wrappers_.open(copies());
  result_.next.masks = std::vector<std::uint8_t>(copies() * mask_bytes_);
  result_.next.observations = std::vector<std::uint8_t>(copies() * seen_bytes_);
  previous_ = current_ = result_.next;
  if (defers_) scaled_ = current_.observations;
  if (training_ && !spec_.plain_state) log_.emplace(spec_, copies());
  ended_.reserve(copies());
  pending_copies_.reserve(copies());
  pending_seeds_.reserve(copies());
}

void EnvDriver::replace(const std::function<std::unique_ptr<Env>()>& make,
                        std::optional<std::int64_t> max_episode_steps) try {
  env_.reset();  // A simulator may allow only one instance.
  env_ = make();
  spec_ = env_->spec();
  max_episode_steps_ = max_episode_steps.value_or(spec_.max_episode_steps);
  env_->open(copies());
} catch (const Error& error) {
  failure_ = error.what();
  throw EnvFailure(error.what());
}

void EnvDriver::restart() try { reset_all(); } catch (const Error& error) {
  failure_ = error.what();
  throw EnvFailure(error.what());
}

ArrayView EnvDriver::inputs() {
  const ArrayView rows = observations(current());
  if (!defers_) return rows;
  scaled_ = current().observations;
  wrappers_.scale(scaled_);
  return {scaled_.data(), rows.size(), rows.type()};
}

void EnvDriver::scale_batch(std::span<std::uint8_t> observations, std::span<std::uint8_t> next_observations,
                            std::span<float> rewards) {
  rewards_.scale(rewards);
  if (!defers_) return;
  wrappers_.scale(observations);
  wrappers_.scale(next_observations);
}

void EnvDriver::start(const Random& seeds) try {
  seeds_ = seeds;
  std::ranges::fill(episodes_started_, 0);
  for (std::size_t copy = 0; copy < copies(); ++copy) draw_next_seed(copy);
  reset_all();
} catch (const Error& error) {
  throw EnvFailure(error.what());
}

void EnvDriver::step(ArrayView actions, const std::function<void()>& meanwhile) try {
  if (failure_) throw Error(*failure_);
  if (spec_.is_game()) {
    std::ranges::copy(actions.as<std::uint8_t>(), own_actions_.begin());
  } else {
    wrappers_.actions().translate(actions, own_actions_);
  }
  result_.clear();
  std::swap(previous_, std::exchange(has_reset_, false) ? current_ : result_.next);
  ended_.clear();
  if (wrappers_.repeats() == 1) env_->set_next_seeds(next_seeds_);
  for (std::int64_t left = wrappers_.repeats() - 1;; --left) {
    take_turn(left == 0, meanwhile && left + 1 == wrappers_.repeats() ? &meanwhile : nullptr);
    if (left == 0 || ended_.size() == copies()) break;
    prepare_repeat();
  }
  rewards_.shape(result_);

  if (ended_.empty()) return;
  pending_copies_.clear();
  for (const Episode& episode : ended_) pending_copies_.push_back(static_cast<std::uint32_t>(episode.copy));
  std::ranges::sort(pending_copies_);
  reset_pending();
} catch (const Error& error) {
  failure_ = error.what();
  throw EnvFailure(error.what());
}

void EnvDriver::judge(const GoalPairs& pairs) try {
  const Space& goal = std::ranges::find(spec_.observation.leaves(), "desired_goal", &Leaf::name)->space;
  const auto own_numbers = [&](std::span<const float> seen) {
    if (goal.counts.empty()) return std::vector(seen.begin(), seen.end());
    // The agent sees each discrete element one-hot.
    std::vector<float> numbers;
    for (std::size_t i = 0; !seen.empty(); i = (i + 1) % goal.counts.size()) {
      const std::span choices = seen.first(static_cast<std::size_t>(goal.counts[i]));
      numbers.push_back(static_cast<float>(std::ranges::max_element(choices) - choices.begin() + goal.starts[i]));
      seen = seen.subspan(choices.size());
    }
    return numbers;
  };
  env_->judge({own_numbers(pairs.achieved), own_numbers(pairs.desired), pairs.rewards, pairs.terminated});
  for (const float reward : pairs.rewards) {
    if (!std::isfinite(reward)) {
      throw Error(fmt::format("{} gave a reward of {} for a pair of goals", spec_.id, reward));
    }
  }
  rewards_.shape_imagined(pairs.rewards);
} catch (const Error& error) {
  throw Error(error.what());  // Not an EnvFailure, as the agent has had part of this step.
}

/// One of the environment's own steps.
void EnvDriver::take_turn(bool is_last, const std::function<void()>* meanwhile) {
  raw_.clear();
  in_parallel(meanwhile != nullptr ? 2 : 1,
              [&](std::size_t task) { task == 0 ? env_->step(own_actions_, raw_) : (*meanwhile)(); });
  // For a small environment, whole batches cost far less than rows.
  const bool is_checked = !spec_.has_masks && spec_.observation.is_finite_box(raw_.next.observations);
  const bool is_shown = is_last && ended_.empty() && !wrappers_.changes_observations() &&
                        (!spec_.has_masks || spec_.is_game() || spec_.action.space().kind == Space::Kind::discrete);

  for (std::size_t copy = 0, count = copies(); copy < count; ++copy) {
    if (result_.has_ended(copy)) continue;
    const float reward = raw_.rewards[copy];
    if (!std::isfinite(reward)) throw Error(fmt::format("{} gave a reward of {} in copy {}", spec_.id, reward, copy));
    if (!is_checked) check_observation(copy, raw_.terminated[copy] == 0);
    if (log_) log_->add(copy, own_actions_, raw_);
    returns_[copy] += reward;
    result_.rewards[copy] += reward;
    const bool is_cut = ++lengths_[copy] == max_episode_steps_ || raw_.truncated[copy] != 0;
    const bool ends = is_cut || raw_.terminated[copy] != 0;
    if (ends) {
      result_.terminated[copy] = raw_.terminated[copy];
      result_.truncated[copy] = is_cut ? 1 : 0;
      ended_.push_back(
          {copy, returns_[copy], lengths_[copy], !raw_.has_ended(copy), seed_of(copy, episodes_started_[copy] - 1)});
    }
    if (is_shown || !(is_last || ends)) continue;
    show(copy, false, result_.next);
    const std::size_t infos = spec_.info_names.size();
    std::ranges::copy(row_of(raw_.info, copy, infos), row_of(result_.info, copy, infos).begin());
  }
  if (!is_shown) return;
  std::swap(result_.next, raw_.next);
  std::swap(result_.info, raw_.info);
}

/// An Env steps all its copies, and none past its end. So a copy that ends early plays an episode that nobody sees.
void EnvDriver::prepare_repeat() {
  pending_copies_.clear();
  pending_seeds_.clear();
  for (std::uint32_t copy = 0; copy < copies(); ++copy) {
    if (!result_.has_ended(copy)) continue;
    pending_copies_.push_back(copy);
    pending_seeds_.push_back(~next_seeds_[copy]);
  }
  if (!pending_copies_.empty()) env_->reset(pending_copies_, pending_seeds_, raw_.next);

  for (std::size_t copy = 0; spec_.has_masks && copy < copies(); ++copy) {
    if (result_.has_ended(copy)) check_observation(copy, true);
    const auto mask = row_of(raw_.next.masks, copy, spec_.mask_bytes());
    if (spec_.action.make_legal(mask, &own_actions_[copy * spec_.action.bytes()]) && !result_.has_ended(copy)) {
      throw Error(fmt::format("{} masks an action that is being repeated; remove repeat_actions", spec_.id));
    }
  }
}

bool EnvDriver::persist(const Archive& archive, bool same_code) {
  seeds_.persist(archive.part("seeds"));
  archive.array("episodes_started", episodes_started_);
  for (std::size_t copy = 0; copy < copies(); ++copy) draw_next_seed(copy);
  persist_statistics(archive);
  rewards_.persist(archive.part("rewards"));

  if (!same_code || failure_ || !persist_states(archive)) {
    if (archive.restoring()) reset_all();
    return false;
  }
  wrappers_.persist_history(archive.part("wrappers"));
  separate_current();
  archive.array("observations", current_.observations);
  archive.masks("masks", current_.masks);
  archive.array("lengths", lengths_);
  archive.array("returns", returns_);
  return true;
}

bool EnvDriver::persist_states(const Archive& archive) {
  if (!spec_.plain_state) {
    return log_ && log_->persist(archive.part("log")) && (!archive.restoring() || log_->replay(*env_, raw_));
  }
  std::vector<std::uint8_t> states(copies() * spec_.state_bytes);
  if (!(archive.restoring() ? archive.has("states") : take_snapshot(states))) return false;
  archive.array("states", states);
  if (archive.restoring()) env_->restore(states);
  return true;
}

/// A worker may have died since the last step. All else is still worth saving, so the next step reports that.
bool EnvDriver::take_snapshot(std::span<std::uint8_t> states) try {
  env_->save(states);
  return true;
} catch (const Error& error) {
  failure_ = error.what();
  return false;
}

void EnvDriver::separate_current() {
  if (!std::exchange(has_reset_, true)) current_ = result_.next;
}

void EnvDriver::reset_all() {
  rewards_.cut_episodes();
  pending_copies_.resize(copies());
  std::iota(pending_copies_.begin(), pending_copies_.end(), 0);
  reset_pending();
}

void EnvDriver::reset_pending() {
  separate_current();
  pending_seeds_.clear();
  for (const std::uint32_t copy : pending_copies_) {
    pending_seeds_.push_back(next_seeds_[copy]);
    ++episodes_started_[copy];
    draw_next_seed(copy);
    lengths_[copy] = 0;
    returns_[copy] = 0;
  }
  env_->reset(pending_copies_, pending_seeds_, raw_.next);
  for (const std::uint32_t copy : pending_copies_) {
    check_observation(copy, true);
    if (log_) log_->begin(copy, seed_of(copy, episodes_started_[copy] - 1), raw_);
    show(copy, true, current_);
  }
}

std::uint64_t EnvDriver::seed_of(std::size_t copy, std::int64_t episode) const {
  return episode_seed(seeds_, copy, episode);
}

void EnvDriver::draw_next_seed(std::size_t copy) { next_seeds_[copy] = seed_of(copy, episodes_started_[copy]); }

void EnvDriver::check_observation(std::size_t copy, bool live) const {
  if (const auto bad = spec_.observation.find_invalid(&raw_.next.observations[copy * spec_.observation.bytes()])) {
    throw Error(fmt::format("{} gave an observation of {} in copy {}", spec_.id, *bad, copy));
  }
  if (!spec_.has_masks || !live) return;
  if (!spec_.action.has_legal(row_of(raw_.next.masks, copy, spec_.mask_bytes()))) {
    throw Error(
        fmt::format("{} gave a mask with no legal action in copy {}, which has not terminated", spec_.id, copy));
  }
}

void EnvDriver::show(std::size_t copy, bool begins_episode, Observations& observed) {
  wrappers_.observe({copy, begins_episode, training_, defers_},
                    &raw_.next.observations[copy * spec_.observation.bytes()],
                    row_of(observed.observations, copy, seen_bytes_));
  if (!spec_.has_masks) return;
  const std::span own = row_of(raw_.next.masks, copy, spec_.mask_bytes());
  const std::span seen = row_of(observed.masks, copy, mask_bytes_);
  spec_.is_game() ? void(std::ranges::copy(own, seen.begin())) : wrappers_.actions().mask(own, seen);
}

}  // namespace knurl
