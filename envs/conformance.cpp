#include "envs/conformance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include "envs/game.hpp"
#include "envs/guard.hpp"
#include "envs/random_player.hpp"
#include "envs/remote/remote_env.hpp"

namespace knurl {
namespace {

using Status = Check::Status;

enum Which : std::uint8_t { spaces, runs, buffers, finite, bounds, masks, seeds, copies, snapshots };

/// In the order of Which.
std::vector<Check> all_checks() {
  return {
      {"spaces", "The spaces are well formed",
       "Describe each space as docs/plugins.md or docs/gym.md says, with each low at most its high."},
      {"runs", "It opens, resets, steps and closes without an error, crash or hang",
       "Mend that call. To follow a plugin in a debugger, run `knurl train`, which loads it into its own process. For "
       "a server, see docs/protocol.md."},
      {"buffers", "It writes all of each row that it is given, and nothing else",
       "Make the declared shape, type and state size those that the code uses. Write every element each time, as "
       "buffers keep nothing between calls, and in reset only the rows in `copies`."},
      {"finite", "Observations and rewards are finite",
       "Look for a division by zero, an overflow or a variable that reset does not set. Clamp what can diverge."},
      {"bounds", "Observations lie in their space",
       "Clamp the value or widen the space. An episode's last observation counts too."},
      {"masks", "Each live state has a legal action",
       "Set terminated when no move is left, or offer an action that passes. Write 1 for legal and 0 for not."},
      {"seeds", "The same seed and actions give the same episode",
       "Let reset set all of the state, and draw all chance from a generator that it seeds: not from rand(), the "
       "clock or np.random, but from one in the copy's state, such as Gymnasium's self.np_random."},
      {"copies", "Copies share no state",
       "Move what changes out of globals, statics, class attributes and the instance, into each copy. A C++ class is "
       "copied for each, so hold state by value, not through a pointer. A plugin that cannot should set max_copies to "
       "1, and be run with env.isolate."},
      {"snapshots", "A saved state goes on alike in another process",
       "Keep all that changes in the state's own bytes, with no pointer or handle, or do not promise a plain state."},
  };
}

/// Unless the user says how many, a slow environment gets fewer steps.
constexpr std::size_t default_steps = 1000;
constexpr std::chrono::seconds first_trial_time{3};

class ConformanceTest {
 public:
  ConformanceTest(EnvOptions options, std::int64_t seed) : options_(std::move(options)), random_(seed, "check") {
    options_.workers = 1;  // Copies in different processes could share nothing.
  }

  Conformance run(std::optional<std::size_t> steps) {
    std::unique_ptr<Env> env = examine_spaces();
    if (!env) return report_;
    const bool is_plugin = !python_source(options_) && options_.connect.empty();
    const bool plain_state = env->spec().plain_state;
    for (const Which which : {runs, buffers, finite, bounds, masks}) report_.checks[which].status = Status::passed;
    if (!is_plugin) skip(buffers, "only a plugin is given buffers");
    if (!env->spec().has_masks) skip(masks, "it has none");

    // Each later trial compares with the first, and would fail for the same cause as any before it.
    const bool alike = attempt(runs, [&] { examine_seeds(std::move(env), steps); }) && passed(seeds) &&
                       attempt(copies, [&] { examine_copies(); }) && passed(copies);
    if (alike && plain_state) attempt(snapshots, [&] { examine_snapshots(); });
    if (passed(masks) && !has_masked_) skip(masks, "it masked no action");
    if (!plain_state) skip(snapshots, "it does not promise a plain state");
    return report_;
  }

 private:
  std::unique_ptr<Env> examine_spaces() {
    std::unique_ptr<Env> env;
    try {
      env = make_remote_env(options_, true);
    } catch (const OptionError& error) {
      if (error.key() != "env") throw;
      fail(spaces, error.problem());
      return nullptr;
    } catch (const Error& error) {
      fail(runs, error.what());
      return nullptr;
    }
    report_.id = env->spec().id;
    report_.signature = spaces_in_words(env->spec());
    report_.checks[spaces].status = Status::passed;
    examine_bounds("observation", env->spec().observation);
    examine_bounds("action", env->spec().action);
    return passed(spaces) ? std::move(env) : nullptr;
  }

  void examine_bounds(std::string_view whose, const Layout& layout) {
    for (const Leaf& leaf : layout.leaves()) {
      for (std::size_t i = 0; i < leaf.elements; ++i) {
        const auto [low, high] = leaf.bounds(i);
        if (low <= high) continue;
        return fail(spaces,
                    fmt::format("the {} space has the bounds {:g} to {:g} {}", whose, low, high, leaf.place(i)));
      }
    }
  }

  void examine_seeds(std::unique_ptr<Env> env, std::optional<std::size_t> steps) {
    {
      RandomPlayer player = player_on(std::move(env), {0});
      const auto until = std::chrono::steady_clock::now() + first_trial_time;
      for (; report_.steps < steps.value_or(default_steps); ++report_.steps) {
        if (!steps && std::chrono::steady_clock::now() > until) break;
        player.play(1);
      }
      first_ = player.trace(0);
      player.begin({random_.branch(0)});
      player.play(report_.steps);
      compare(seeds, first_, player.trace(0), "played again in the same copy");
      player.close();
    }
    RandomPlayer fresh = player_on(make_remote_env(options_, true), {0});
    fresh.set_next_seeds();
    fresh.play(report_.steps);
    compare(seeds, first_, fresh.trace(0), "played in another process");
  }

  void examine_copies() {
    RandomPlayer player = player_on(make_remote_env(options_, true), {1, 0, 2, 0});
    player.play(report_.steps);
    for (const std::size_t copy : {1, 3}) compare(copies, first_, player.trace(copy), "played beside other copies");
    player.close();
  }

  void examine_snapshots() {
    RandomPlayer original = player_on(make_remote_env(options_, true), {1, 2});
    RandomPlayer heir = player_on(make_remote_env(options_, true), {3, 4});
    // Often, as a state that is lost shows only until its episode ends.
    for (std::size_t step = 0; step < report_.steps && report_.checks[snapshots].status != Status::failed; step += 10) {
      original.play(3);
      heir.take_over_from(original);
      for (RandomPlayer* player : {&original, &heir}) player->play(7);
      for (const std::size_t copy : {0, 1}) {
        compare(snapshots, original.trace(copy), heir.trace(copy), "restored in another process");
      }
    }
  }

  RandomPlayer player_on(std::unique_ptr<Env> env, std::initializer_list<std::uint64_t> stories) {
    RandomPlayer player(std::move(env), stories.size(), std::bind_front(&ConformanceTest::inspect, this));
    std::vector<Random> streams;
    for (const std::uint64_t story : stories) streams.push_back(random_.branch(story));
    player.begin(streams);
    return player;
  }

  void inspect(const EnvSpec& spec, const StepResult& result, std::size_t copy, bool is_reset) {
    const std::string_view call = is_reset ? "reset" : "step";
    if (!is_reset && !std::isfinite(result.rewards[copy])) {
      fail(finite, fmt::format("step gave a reward of {}", result.rewards[copy]));
    }
    const std::uint8_t* row = &result.next.observations[copy * spec.observation.bytes()];
    for (const Leaf& leaf : spec.observation.leaves()) {
      for (std::size_t i = 0; i < leaf.elements; ++i) {
        const double number = leaf.number(row, i);
        const auto [low, high] = leaf.bounds(i);
        const Which which = std::isfinite(number) ? bounds : finite;
        if ((which == bounds && number >= low && number <= high) || !passed(which)) continue;
        fail(which, fmt::format("{} gave an observation of {:.9g} {}, where its space has {:.9g} to {:.9g}", call,
                                number, leaf.place(i), low, high));
      }
    }
    if (!spec.has_masks) return;
    const auto mask = row_of(result.next.masks, copy, spec.mask_bytes());
    const auto [least, most] = std::ranges::minmax(mask);
    has_masked_ |= least == 0;
    if (most > 1) fail(masks, fmt::format("{} gave a mask that holds {}", call, most));
    if (!spec.action.has_legal(mask) && (is_reset || result.terminated[copy] == 0)) {
      fail(masks, fmt::format("{} gave a mask with no legal action, and the episode had not terminated", call));
    }
  }

  void compare(Which which, const RandomPlayer::Trace& expected, const RandomPlayer::Trace& found,
               std::string_view how) {
    const auto step = std::ranges::mismatch(expected, found).in1 - expected.begin();
    if (step < std::ssize(expected)) {
      fail(which, fmt::format("{}, with the same seeds and actions, it differed {}", how,
                              step == 0 ? "from the first reset" : fmt::format("at step {}", step)));
    } else if (report_.checks[which].status == Status::skipped) {
      report_.checks[which].status = Status::passed;
    }
  }

  /// Returns whether `trial` ran to its end. If not, that is a finding of `which`.
  bool attempt(Which which, const auto& trial) {
    try {
      trial();
      return true;
    } catch (const OptionError& error) {
      fail(error.key() == misused_buffer ? buffers : which, error.problem());
    } catch (const Error& error) {
      fail(which, error.what());
    }
    // What was cut short has not been shown to hold.
    for (const Which other : {runs, buffers, finite, bounds, masks, seeds}) {
      if (which == runs && passed(other)) skip(other, "another check cut the trial short");
    }
    return false;
  }

  [[nodiscard]] bool passed(Which which) const { return report_.checks[which].status == Status::passed; }

  /// The first finding stays.
  void fail(Which which, const std::string& found) {
    Check& check = report_.checks[which];
    if (std::exchange(check.status, Status::failed) != Status::failed) check.detail = found;
  }

  void skip(Which which, const std::string& why) {
    report_.checks[which].status = Status::skipped;
    report_.checks[which].detail = why;
  }

  EnvOptions options_;
  Random random_;
  Conformance report_{.id = "", .signature = "", .checks = all_checks()};
  RandomPlayer::Trace first_;
  bool has_masked_ = false;
};

}  // namespace

Conformance check_env(const EnvOptions& options, std::int64_t seed, std::optional<std::size_t> steps) {
  return ConformanceTest(options, seed).run(steps);
}

}  // namespace knurl
