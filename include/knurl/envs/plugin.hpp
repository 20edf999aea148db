// Turns an ordinary class, one copy of a game, into a batched plugin. It needs no library, only headers.
// See docs/plugins.md.
#pragma once

#if __cplusplus < 202002L
#error "Knurl needs C++20: compile with -std=c++20"
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "knurl/core/device.hpp"
#include "knurl/envs/plugin.h"
#include "knurl/envs/spaces.hpp"

#ifdef KNURL_CUDA
#include "knurl/envs/cuda.hpp"
#endif

namespace knurl::plugin {

/// In canvas.hpp, for a game that draws.
class Canvas;

/// What one step gave.
struct Outcome {
  float reward = 0;
  bool terminated = false;
  bool truncated = false;
};

/// The user's `env.options`, valid while the game's constructor runs.
class Options {
 public:
  /// With `declared`, reading any other name throws.
  explicit Options(std::span<const KnurlOption> given, std::optional<std::span<const char* const>> declared = {})
      : given_(given), declared_(declared) {}

  /// True counts as 1 and false as 0.
  [[nodiscard]] double number(std::string_view name, double otherwise) const {
    const KnurlOption* option = find(name);
    if (option == nullptr) return otherwise;
    if (!std::isfinite(option->number)) {
      throw std::invalid_argument(std::string(name) + " is '" + option->text + "'; expected a number");
    }
    return option->number;
  }

  /// Refuses a number, whose spelling is lost: level 1.10 would become level 1.1.
  [[nodiscard]] std::string text(std::string_view name, std::string_view otherwise) const {
    const KnurlOption* option = find(name);
    if (option == nullptr) return std::string(otherwise);
    if (!std::isnan(option->number)) {
      throw std::invalid_argument(std::string(name) + " reads as " + option->text + "; expected text, so quote it");
    }
    return option->text;
  }

 private:
  [[nodiscard]] const KnurlOption* find(std::string_view name) const {
    if (declared_ && std::ranges::find(*declared_, name) == declared_->end()) {
      throw std::logic_error("it reads the option '" + std::string(name) + "', which is not in its option_names");
    }
    for (const KnurlOption& option : given_) {
      if (name == option.name) return &option;
    }
    return nullptr;
  }

  std::span<const KnurlOption> given_;
  std::optional<std::span<const char* const>> declared_;
};

/// A random generator of eight plain bytes (SplitMix64), to keep in a game's state.
class Random {
 public:
  constexpr explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  constexpr std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  constexpr double uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(next() >> 11) * 0x1p-53;
  }

 private:
  std::uint64_t state_;
};

// GCC shares a visible template's statics across the process, so two plugins with a class of the same name would both
// run the first one's code.
#pragma GCC visibility push(hidden)

/// Internal: nothing in this namespace is promised to stay.
namespace detail {

template <class Call>
std::int32_t guarded(KnurlMessage* message, const Call& call) noexcept {
  try {
    call();
    return KNURL_OK;
  } catch (const std::exception& error) {
    std::snprintf(message->text, message->capacity, "%s", error.what());
    return dynamic_cast<const std::invalid_argument*>(&error) != nullptr ? KNURL_BAD_OPTION : KNURL_FAILED;
  } catch (...) {
    std::snprintf(message->text, message->capacity, "an exception that is no std::exception");
    return KNURL_FAILED;
  }
}

inline Space bounded_box(std::span<const std::pair<float, float>> bounds) {
  Space space = Space::box({bounds.size()});
  for (const auto& element : bounds) {
    space.low.push_back(element.first);
    space.high.push_back(element.second);
  }
  return space;
}

template <class Game>
Space observation_space_of(Game& game) {
  if constexpr (!requires { Game::observation_size; }) {
    static_assert(requires { game.observation_space(); }, "a game needs observation_size, or observation_space()");
    return game.observation_space();
  } else if constexpr (requires { bounded_box(game.observation_bounds()); }) {
    Space space = bounded_box(game.observation_bounds());
    if (space.elements() != Game::observation_size) {
      throw std::logic_error("observation_bounds must have observation_size elements");
    }
    return space;
  } else {
    return Space::box({static_cast<std::size_t>(Game::observation_size)});
  }
}

template <class Game>
Space action_space_of(Game& game) {
  if constexpr (requires { Game::action_count; }) {
    return Space::discrete(static_cast<std::size_t>(Game::action_count));
  } else if constexpr (requires { game.action_bounds(); }) {
    return bounded_box(game.action_bounds());
  } else {
    static_assert(requires { game.action_space(); }, "a game needs action_count, action_bounds() or action_space()");
    return game.action_space();
  }
}

template <class Game>
class Batched {
  static_assert(alignof(Game) <= 64, "the host aligns states to 64 bytes");

 public:
  static std::int32_t create(const KnurlOption* options, std::uint32_t count, void** instance, const KnurlSpec** spec,
                             KnurlMessage* message) {
    return guarded(message, [&] {
      auto* self = new Batched({options, count});
      *spec = &self->spec_;
      *instance = self;
    });
  }

  static void destroy(void* instance) { delete static_cast<Batched*>(instance); }

  static std::int32_t init_copy(void* instance, void* state, KnurlMessage* message) {
    return guarded(message, [&] { new (state) Game(static_cast<Batched*>(instance)->prototype_); });
  }

  static void free_copy(void* /*instance*/, void* state) { std::destroy_at(static_cast<Game*>(state)); }

  static std::int32_t reset(void* instance, const KnurlBatch* batch, const std::uint32_t* copies,
                            const std::uint64_t* seeds, std::uint32_t count, KnurlMessage* message) {
    return guarded(message, [&] {
      for (std::uint32_t i = 0; i < count; ++i) {
        game(*batch, copies[i]).reset(seeds[i]);
        static_cast<Batched*>(instance)->show(*batch, copies[i]);
      }
    });
  }

  static std::int32_t step(void* instance, const KnurlBatch* batch, KnurlMessage* message) {
    return guarded(message, [&] {
      for (std::uint32_t copy = 0; copy < batch->copies; ++copy) {
        const Outcome outcome = game(*batch, copy).step(static_cast<Batched*>(instance)->action_of(*batch, copy));
        batch->rewards[copy] = outcome.reward;
        batch->terminated[copy] = outcome.terminated;
        batch->truncated[copy] = outcome.truncated;
        static_cast<Batched*>(instance)->show(*batch, copy);
        if constexpr (has_info) {
          constexpr std::size_t count = std::size(Game::info_names);
          game(*batch, copy).write_info(std::span(batch->info + copy * count, count));
        }
      }
    });
  }

  static std::int32_t judge(void* instance, const float* achieved, const float* desired, std::uint32_t width,
                            std::uint32_t count, float* rewards, std::uint8_t* terminated, KnurlMessage* message) {
    return guarded(message, [&] {
      const Game& judging = static_cast<Batched*>(instance)->prototype_;
      for (std::size_t i = 0; i < count; ++i) {
        const Outcome outcome =
            judging.judge(std::span(achieved + i * width, width), std::span(desired + i * width, width));
        rewards[i] = outcome.reward;
        terminated[i] = outcome.terminated;
      }
    });
  }

  static const char* const* option_names() {
    if constexpr (requires { Game::option_names; }) {
      static constexpr auto names = [] {
        std::array<const char*, std::size(Game::option_names) + 1> ended{};
        for (std::size_t i = 0; i + 1 < ended.size(); ++i) ended[i] = Game::option_names[i];
        return ended;
      }();
      return names.data();
    }
    return nullptr;
  }

 private:
  static constexpr bool has_masks = requires(Game& game) { game.is_legal(0); };
  static_assert(!has_masks || requires(const Game& game) { game.is_legal(0); }, "is_legal must be const");
  static constexpr bool has_info = requires(Game& game, std::span<float> info) {
    Game::info_names;
    game.write_info(info);
  };

  explicit Batched(std::span<const KnurlOption> options)
      : prototype_(make(options)),
        observation_(observation_space_of(prototype_)),
        action_(action_space_of(prototype_)) {
    spec_.size = sizeof(KnurlSpec);
    spec_.observation = observation_.root;
    spec_.action = action_.root;
    spec_.state_bytes = sizeof(Game);
    if constexpr (has_info) {
      info_names_.assign(std::begin(Game::info_names), std::end(Game::info_names));
      info_names_.push_back(nullptr);
      spec_.info_names = info_names_.data();
    }
    if constexpr (requires { prototype_.describe_players(spec_); }) prototype_.describe_players(spec_);
    if constexpr (has_masks) spec_.flags |= KNURL_ACTION_MASKS;
    if constexpr (requires { Game::max_episode_steps; }) spec_.max_episode_steps = Game::max_episode_steps;
    // Only the author knows that a trivially copyable class holds no pointer or handle.
    if constexpr (requires { requires Game::plain_state; }) {
      static_assert(std::is_trivially_copyable_v<Game>, "a plain state must be trivially copyable");
      spec_.flags |= KNURL_PLAIN_STATE;
    }
  }

  static Game make([[maybe_unused]] std::span<const KnurlOption> options) {
    if constexpr (requires { Game::option_names; }) {
      return Game(Options(options, std::span(option_names(), std::size(Game::option_names))));
    } else {
      return Game();
    }
  }

  [[nodiscard]] auto action_of(const KnurlBatch& batch, std::size_t copy) const {
    [[maybe_unused]] const auto* row = static_cast<const std::uint8_t*>(batch.actions) + copy * action_.bytes;
    if constexpr (requires { Game::action_count; }) {
      return static_cast<const std::int32_t*>(batch.actions)[copy];
    } else if constexpr (requires(Game& game) { game.action_bounds(); }) {
      return std::span(reinterpret_cast<const float*>(row), action_.bytes / sizeof(float));
    } else if constexpr (requires(Game& game) { game.step(0); }) {
      if (action_.root->kind != KNURL_DISCRETE) {
        throw std::logic_error("its action is not one choice, so step must take an Action");
      }
      return *reinterpret_cast<const std::int32_t*>(row);
    } else {
      return Action(action_, row);
    }
  }

  static Game& game(const KnurlBatch& batch, std::size_t copy) {
    return *std::launder(reinterpret_cast<Game*>(static_cast<std::byte*>(batch.states) + copy * batch.state_stride));
  }

  void show(const KnurlBatch& batch, std::size_t copy) const {
    const Game& shown = game(batch, copy);
    if constexpr (requires { Game::observation_size; }) {
      constexpr std::size_t size = Game::observation_size;
      shown.observe(std::span(static_cast<float*>(batch.observations) + copy * size, size));
    } else {
      std::uint8_t* row = static_cast<std::uint8_t*>(batch.observations) + copy * observation_.bytes;
      std::fill_n(row, observation_.bytes, std::uint8_t{0});
      shown.observe(Observation(observation_, row));
    }
    if constexpr (has_masks) {
      std::uint8_t* mask = batch.masks + copy * action_.mask_bytes;
      for (int choice = 0; choice < static_cast<int>(action_.mask_bytes); ++choice) {
        mask[choice] = shown.is_legal(choice);
      }
    }
  }

  Game prototype_;
  Layout observation_;
  Layout action_;
  std::vector<const char*> info_names_;
  KnurlSpec spec_{};
};

/// `Surface` is a parameter so that only a game that draws needs canvas.hpp.
template <class Game, class Surface = Canvas>
struct Drawn {
  static void view(void* /*instance*/, KnurlView* view) {
    view->width = Game::picture_size[0];
    view->height = Game::picture_size[1];
    if constexpr (requires { Game::steps_per_second; }) view->steps_per_second = Game::steps_per_second;
  }

  static std::int32_t draw(void* /*instance*/, const void* state, std::uint8_t* pixels, KnurlMessage* message) {
    return guarded(message, [&] {
      Surface canvas(pixels, Game::picture_size[0], Game::picture_size[1]);
      std::launder(static_cast<const Game*>(state))->draw(canvas);
    });
  }
};

template <class Game>
const void* extension([[maybe_unused]] const char* name) {
  if constexpr (requires(Game& game, Canvas& canvas) {
                  Game::picture_size;
                  game.draw(canvas);
                }) {
    static constexpr KnurlRender table{sizeof(KnurlRender), Drawn<Game>::view, Drawn<Game>::draw};
    if (std::string_view(name) == KNURL_RENDER_V1) return &table;
  }
  if constexpr (requires(const Game& game, std::span<const float> goal) { Outcome{game.judge(goal, goal)}.reward; }) {
    static constexpr KnurlGoals table{sizeof(KnurlGoals), Batched<Game>::judge};
    if (std::string_view(name) == KNURL_GOALS_V1) return &table;
  }
#ifdef KNURL_CUDA
  if constexpr (SuitsCuda<Game>) {
    static constexpr KnurlCuda table{sizeof(KnurlCuda), OnCuda<Game>::reset, OnCuda<Game>::step};
    if (std::string_view(name) == KNURL_CUDA_V1) return &table;
  }
#endif
  return nullptr;
}

template <class Game>
KnurlEnv descriptor() {
  KnurlEnv env{};
  env.size = sizeof(KnurlEnv);
  env.id = Game::id;
  if constexpr (requires { Game::description; }) env.description = Game::description;
  env.option_names = Batched<Game>::option_names();
  env.create = Batched<Game>::create;
  env.destroy = Batched<Game>::destroy;
  env.reset = Batched<Game>::reset;
  env.step = Batched<Game>::step;
  env.init_copy = Batched<Game>::init_copy;
  env.free_copy = Batched<Game>::free_copy;
  env.extension = extension<Game>;
  return env;
}

}  // namespace detail

/// The body of a plugin's `knurl_env_v1`.
template <class... Games>
const KnurlEnv* env_at(std::uint32_t index) {
  static const std::array<KnurlEnv, sizeof...(Games)> envs{detail::descriptor<Games>()...};
  return index < envs.size() ? &envs[index] : nullptr;
}

#pragma GCC visibility pop

}  // namespace knurl::plugin
