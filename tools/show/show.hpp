// A checkpoint at work, for people to look at.
#pragma once

#include <istream>
#include <memory>

#include "envs/env.hpp"
#include "knurl/runners/run.hpp"
#include "runners/formats/json.hpp"

namespace knurl::show {

struct Episode {
  Checkpoint checkpoint = Checkpoint::best;
  /// At which that was saved.
  std::int64_t step = 0;
  /// Empty, or why there are no pictures.
  std::string render_error{};
  /// What each of a move's values is of, such as Q(2).
  std::vector<std::string> labels{};

  struct Move {
    /// NaN where an action is masked.
    std::vector<float> values;
    /// The places among those of what it chose.
    std::vector<std::size_t> chosen;
    /// The number of the picture that it was chosen at.
    std::size_t picture;
  };
  std::vector<Move> moves{};
  /// The environment's own, after each of its steps.
  std::vector<float> rewards{};
  bool has_ended = false;
};

struct PlayRequest {
  EvalRequest eval{};
  std::int64_t most_steps = 1000;
  /// Otherwise an environment that cannot render is played all the same.
  bool needs_pictures = true;
  /// The first, and then one after each of the environment's steps.
  std::function<void(const Picture&)> on_picture{};
};

/// One greedy episode. Throws InputError, or Error if the environment fails.
[[nodiscard]] Episode play(const std::filesystem::path& run, const PlayRequest& request);

/// One game, in which a person has one seat and the run's policies have the others. It reads moves from `in`, and
/// returns that person's return. Throws InputError.
[[nodiscard]] double play_human(const std::filesystem::path& run, const EvalRequest& request, std::int64_t seat,
                                std::istream& in, const std::function<void(const std::string&)>& print);

/// An episode, with its pictures as data URLs.
[[nodiscard]] Json episode_json(const std::filesystem::path& run, PlayRequest request);
/// A few of a split's rows with the model's answers, and any confusion matrix.
[[nodiscard]] Json batch_json(const std::filesystem::path& run, const EvalRequest& request);

[[nodiscard]] std::string data_url(std::span<const std::uint8_t> pixels, std::size_t width);

/// An animation that loops, written as its pictures come.
class Gif {
 public:
  virtual ~Gif() = default;
  /// Throws Error if its size is not the first one's.
  virtual void add(const Picture& picture) = 0;
  [[nodiscard]] virtual std::string finish() = 0;
};

[[nodiscard]] std::unique_ptr<Gif> make_gif();

}  // namespace knurl::show
