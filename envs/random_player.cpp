#include "envs/random_player.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace knurl {
namespace {

/// So that resets are tried where episodes are long.
constexpr std::int64_t longest_episode = 500;

std::uint64_t digest(std::span<const std::uint8_t> bytes) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace

RandomPlayer::RandomPlayer(std::unique_ptr<Env> env, std::size_t copies, Inspector inspect)
    : env_(std::move(env)), copies_(copies), inspect_(std::move(inspect)) {
  env_->open(copies);
}

void RandomPlayer::begin(std::vector<Random> streams) {
  progress_ = {StepResult(env_->spec(), copies_),
               std::move(streams),
               {},
               std::vector<std::int64_t>(copies_),
               std::vector<Trace>(copies_, Trace(1))};
  for (Random& stream : progress_.streams) progress_.next_seeds.push_back(stream.next());
  std::vector<std::uint32_t> all(copies_);
  std::iota(all.begin(), all.end(), 0);
  reset(all);
}

void RandomPlayer::play(std::size_t steps) {
  const EnvSpec& spec = env_->spec();
  std::vector<std::uint8_t> actions(copies_ * spec.action.bytes());
  for (; steps > 0; --steps) {
    for (std::size_t copy = 0; copy < copies_; ++copy) choose_action(copy, &actions[copy * spec.action.bytes()]);
    progress_.result.clear();
    if (gives_next_seeds_) env_->set_next_seeds(progress_.next_seeds);
    env_->step(actions, progress_.result);
    std::vector<std::uint32_t> ended;
    for (std::uint32_t copy = 0; copy < copies_; ++copy) {
      progress_.traces[copy].push_back(0);
      record(copy, false);
      if (--progress_.steps_left[copy] == 0 || progress_.result.has_ended(copy)) ended.push_back(copy);
    }
    if (!ended.empty()) reset(ended);
  }
}

void RandomPlayer::take_over_from(RandomPlayer& other) {
  std::vector<std::uint8_t> states(copies_ * env_->spec().state_bytes);
  other.env_->save(states);
  env_->restore(states);
  progress_ = other.progress_;
}

void RandomPlayer::reset(const std::vector<std::uint32_t>& copies) {
  const std::int64_t own_limit = env_->spec().max_episode_steps;
  const std::int64_t limit = own_limit > 0 ? std::min(own_limit, longest_episode) : longest_episode;
  std::vector<std::uint64_t> seeds;
  for (const std::uint32_t copy : copies) {
    Random& random = progress_.streams[copy];
    seeds.push_back(std::exchange(progress_.next_seeds[copy], random.next()));
    // Some are cut short, so that copies are reset apart even where all episodes are equally long.
    const bool is_cut = random.below(4) == 0;
    progress_.steps_left[copy] = is_cut ? 1 + static_cast<std::int64_t>(random.below(limit)) : limit;
  }
  env_->reset(copies, seeds, progress_.result.next);
  for (const std::uint32_t copy : copies) record(copy, true);
}

void RandomPlayer::choose_action(std::size_t copy, std::uint8_t* row) {
  const EnvSpec& spec = env_->spec();
  random_action(progress_.streams[copy], spec.action, row_of(progress_.result.next.masks, copy, spec.mask_bytes()),
                row);
}

void RandomPlayer::record(std::size_t copy, bool is_reset) {
  const EnvSpec& spec = env_->spec();
  const StepResult& result = progress_.result;
  inspect_(spec, result, copy, is_reset);

  std::uint64_t& sum = progress_.traces[copy].back();
  const auto add = [&sum](std::uint64_t value) { sum = sum * 0x100000001b3 + value; };
  add(spec.observation.digest(&result.next.observations[copy * spec.observation.bytes()]));
  add(digest(row_of(result.next.masks, copy, spec.mask_bytes())));
  if (is_reset) return;
  add(std::bit_cast<std::uint32_t>(result.rewards[copy]));
  add(result.terminated[copy]);
  add(result.truncated[copy]);
}

std::size_t random_legal(Random& random, std::size_t count, std::span<const std::uint8_t> mask) {
  const auto legal = mask.size() - static_cast<std::size_t>(std::ranges::count(mask, 0));
  if (legal == 0) return random.below(count);
  std::size_t action = 0;
  for (std::size_t skip = random.below(legal); mask[action] == 0 || skip-- > 0;) ++action;
  return action;
}

void random_action(Random& random, const Layout& action, std::span<const std::uint8_t> mask, std::uint8_t* row) {
  for (const Leaf& leaf : action.leaves()) {
    for (std::size_t i = 0; i < leaf.elements; ++i) {
      auto [low, high] = leaf.bounds(i);
      if (leaf.space.kind == Space::Kind::box) {
        if (!std::isfinite(low)) low = std::isfinite(high) ? high - 2 : -1;
        if (!std::isfinite(high)) high = low + 2;
        leaf.set(row, i, std::lerp(low, high, random.uniform()));
        continue;
      }
      const std::size_t count = static_cast<std::size_t>(high - low) + 1;
      const std::span own = mask.first(std::min(count, mask.size()));
      leaf.set(row, i, low + static_cast<double>(random_legal(random, count, own)));
      mask = mask.subspan(own.size());
    }
  }
}

}  // namespace knurl
