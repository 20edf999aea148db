// A net, its loss and its optimizer: the only place where back ends differ.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "core/archive.hpp"
#include "core/knob.hpp"
#include "core/team.hpp"
#include "nets/batch_loss.hpp"
#include "nets/plan.hpp"

namespace knurl {

/// The slope of `leaky_relu` below 0, as in PyTorch.
inline constexpr double leaky_slope = 0.01;
/// Added to the gradient's length before `clip_norm` divides by it, as in PyTorch.
inline constexpr double clip_epsilon = 1e-6;

/// A factor for each element, from Knurl's own stream, so that back ends agree.
inline void draw_dropout(double rate, Random& random, std::span<float> factors) {
  const auto gain = static_cast<float>(1 / (1 - rate));
  const auto least = static_cast<std::uint64_t>(rate * 0x1p63);
  for (float& factor : factors) factor = gain * static_cast<float>(random.next() / 2 >= least);
}

class Gpu;

struct EstimatorSpec {
  NetPlan net;
  /// Without one, the estimator cannot `fit`, and holds nothing but weights.
  std::optional<OptimizerOptions> optimizer{};
  /// The most rows that `fit` takes. `predict` takes any number.
  std::size_t batch_size = 1;
  /// 0 for one on each core.
  std::size_t threads = 1;
  /// What `fit` minimises.
  std::vector<Term> terms{};
  /// For dropout.
  std::int64_t seed = 0;
  /// The outputs in each of the columns that `Targets` can choose among.
  std::size_t column_width = 1;
  /// Each `fit` takes one step on the rows of all of its ranks.
  const Team* team = &Team::alone();
  /// Null for the CPU.
  const Gpu* gpu = nullptr;
  Precision precision = Precision::float32;
};

/// A training pass. Both last until the next pass of any kind, and `gradient` begins as zeros, for a loss to fill in.
struct Forward {
  Matrix outputs;
  Matrix gradient;
};

/// For a net that carries state. The rows are the first step of every sequence, then the second, and so on.
struct Sequences {
  std::size_t steps = 1;
  /// Not 0 for each row that begins afresh from its own row of `states`, as those of the first step always do.
  std::span<const std::uint8_t> starts{};
  std::span<float> states{};
};

enum class Wanted : std::uint8_t { weights, inputs };

/// Inputs are rows of float32 or uint8, one after another.
class Estimator {
 public:
  /// The arrays that hold a number for each weight.
  enum class Slot : std::uint8_t { weights, gradients, first_moment, second_moment };

  virtual ~Estimator() = default;

  [[nodiscard]] const EstimatorSpec& spec() const { return spec_; }
  [[nodiscard]] std::int64_t updates() const { return updates_; }

  /// Whether it may, and should, work on another thread while a net like it works on this one.
  [[nodiscard]] virtual bool gains_beside_another() const { return false; }

  /// Its learning rates, penalties and objectives' weights, in `spec`.
  [[nodiscard]] std::vector<Knob> knobs();

  /// Dropout drops nothing, unless it is given a stream to draw from. A net that carries state needs a row of
  /// `states` for each row of inputs, and moves each on by a step.
  void predict(ArrayView inputs, std::span<float> outputs, Random* dropout = nullptr, std::span<float> states = {});

  /// Draws new noise for the noisy layers, which `predict` and `fit` use until `disable_noise`.
  void resample_noise(Random random);
  void disable_noise() { has_noise_ = false; }

  /// One step of the optimizer on the mean loss of these rows.
  void fit(ArrayView inputs, const Targets& targets, double learning_rate);

  /// Keeps these rows on its GPU, for `Targets::held`. Only an estimator that has one can.
  virtual void hold(ArrayView /*inputs*/, ArrayView /*targets*/, std::size_t /*rows*/) { throw Error("it has no GPU"); }

  // The parts of `fit`, for a loss that is not a comparison with targets.
  Forward forward(ArrayView inputs, const Sequences& sequences = {});
  /// Finds one kind of gradient. It returns that of the inputs, if that is wanted.
  virtual Matrix backward(Wanted wanted = Wanted::weights) = 0;
  /// Averages the gradients over the ranks, by each one's `share` of the rows, clips them, and counts the update.
  void step(double learning_rate, float share = 1);

  /// The last fit's loss before its step, with penalties.
  [[nodiscard]] virtual double loss() const = 0;
  /// Likewise, each term's mean before its weight.
  [[nodiscard]] virtual double term_loss(std::size_t term) const = 0;
  /// Notes both of those, without waiting for a GPU.
  virtual void note_losses();
  /// Those that were noted since the last call, oldest first: each fit's loss, and then its terms'.
  virtual void take_losses(std::vector<double>& losses);
  /// For the last fit, each of its rows' mean absolute error in the first term; or for a wide column, its loss.
  virtual void errors(std::span<float> rows) const = 0;

  /// Moves the weights and buffers `share` of the way to those of the same net on the same back end. A share of 1
  /// copies them.
  virtual void blend_from(const Estimator& source, double share) = 0;

  [[nodiscard]] NamedArrays read(Slot slot);
  /// Throws Error if any is not finite.
  [[nodiscard]] NamedArrays checked_weights();
  /// Throws InputError and changes nothing unless `weights` are exactly this net's.
  void set_weights(const NamedArrays& weights);
  /// Every back end uses the same names and shapes.
  void persist(const Archive& archive);

 protected:
  explicit Estimator(EstimatorSpec spec);

  /// Replaces each number with its mean over the ranks, weighted by their shares.
  void average(const std::vector<std::span<float>>& parts, float share);

  /// Empty, or a factor for each of a layer's inputs and then for each of its outputs.
  [[nodiscard]] std::span<const float> noise_of(const LayerPlan& layer) const {
    return has_noise_ ? noise_[static_cast<std::size_t>(&layer - spec_.net.layers.data())] : std::span<const float>();
  }

 private:
  friend class Ensemble;

  // Sizes are checked before these are called.
  virtual void run_predict(ArrayView inputs, std::size_t rows, std::span<float> outputs, Random* dropout,
                           std::span<float> states) = 0;
  virtual Forward run_forward(ArrayView inputs, std::size_t rows, Random& dropout, const Sequences& sequences) = 0;
  /// All of `fit` but the step.
  virtual void run_fit(ArrayView inputs, std::size_t rows, const Targets& targets, Random& dropout) = 0;
  virtual void run_step(double learning_rate, float share) = 0;
  virtual void exchange(Slot slot, const Archive& archive) = 0;

  [[nodiscard]] std::size_t count_rows(ArrayView inputs) const;
  [[nodiscard]] std::size_t count_training_rows(ArrayView inputs) const;
  void check_states(std::span<const float> states, std::size_t rows) const;
  [[nodiscard]] Random dropout_stream() const { return dropout_.branch(static_cast<std::uint64_t>(updates_ + 1)); }

  EstimatorSpec spec_;
  Random dropout_;
  std::size_t input_width_;
  std::size_t output_width_;
  std::size_t state_width_;
  std::size_t target_width_ = 0;
  std::int64_t updates_ = 0;
  std::vector<std::vector<float>> noise_;
  bool has_noise_ = false;
  std::vector<float> averaged_;
  std::vector<double> noted_;
};

}  // namespace knurl
