// Random play that can be repeated exactly, for comparing one copy or process with another.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/random.hpp"
#include "envs/env.hpp"

namespace knurl {

class RandomPlayer {
 public:
  /// Sees each copy's row after every reset and step. After a reset, only `next` is new.
  using Inspector = std::function<void(const EnvSpec& spec, const StepResult& result, std::size_t copy, bool is_reset)>;
  /// For each step, a digest of all that one copy was given since the step before.
  using Trace = std::vector<std::uint64_t>;

  /// Opens `env`.
  RandomPlayer(std::unique_ptr<Env> env, std::size_t copies, Inspector inspect);

  /// Resets every copy and forgets the traces. All of a copy's seeds and actions come from its stream.
  void begin(std::vector<Random> streams);
  void play(std::size_t steps);
  /// From here on, as in training, the environment is told the next seeds and may reset early.
  void set_next_seeds() { gives_next_seeds_ = true; }
  void close() { env_->close(); }
  /// Goes on from where `other` is, with its copies' saved states.
  void take_over_from(RandomPlayer& other);

  [[nodiscard]] const Trace& trace(std::size_t copy) const { return progress_.traces[copy]; }

 private:
  struct Progress {
    StepResult result;
    std::vector<Random> streams;
    std::vector<std::uint64_t> next_seeds;
    std::vector<std::int64_t> steps_left;
    std::vector<Trace> traces;
  };

  void reset(const std::vector<std::uint32_t>& copies);
  void choose_action(std::size_t copy, std::uint8_t* row);
  void record(std::size_t copy, bool is_reset);

  std::unique_ptr<Env> env_;
  std::size_t copies_;
  Inspector inspect_;
  bool gives_next_seeds_ = false;
  Progress progress_;
};

/// One of `count` actions. If `mask` has a legal one, it is one of those.
[[nodiscard]] std::size_t random_legal(Random& random, std::size_t count, std::span<const std::uint8_t> mask);

/// Writes one of the environment's own actions, which `mask` allows unless it is empty.
void random_action(Random& random, const Layout& action, std::span<const std::uint8_t> mask, std::uint8_t* row);

}  // namespace knurl
