// The vector kernels, compiled once for each instruction set. None allocates.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "knurl/nets/options.hpp"
#include "nets/matrix.hpp"

namespace knurl::fused {

/// A convolution sums the gradient of its weights in up to this many parts.
inline constexpr std::size_t most_gradient_parts = 16;

using Indices = std::span<const std::uint32_t>;

inline constexpr std::size_t word_bits = 64;
[[nodiscard]] constexpr std::size_t words_for(std::size_t columns) { return (columns + word_bits - 1) / word_bits; }

/// A bit for each element of a matrix, set where it is not 0.
struct Nonzeros {
  std::uint64_t* data;
  std::size_t rows;

  /// Every row's word with this index.
  [[nodiscard]] std::uint64_t* words(std::size_t index) const { return data + index * rows; }
  [[nodiscard]] Nonzeros from_row(std::size_t first) const { return {data + first, rows}; }
};

/// out = left * right + bias. `left` is read an element at a time, so its steps can also express a transpose.
struct Product {
  const float* left;
  std::size_t left_row_step;
  std::size_t left_depth_step;
  Matrix right;
  Matrix out;
  /// Those of `left`. Leaving out its zeros changes no sum, and after a ReLU there are many.
  Nonzeros nonzeros;
  const float* bias = nullptr;
  bool relu = false;
  /// To what `out` holds, in place of a bias.
  bool adds = false;
};

/// Where a convolution's window lies in a picture at each of some places. It is runs of neighbouring numbers.
struct Windows {
  Indices corners;
  /// From the corner.
  Indices runs;
  std::size_t run_size;
};

/// One output of a pooling layer: its window's first place and its size, without the padding.
struct Pool {
  std::uint32_t corner;
  std::uint32_t height;
  std::uint32_t width;
};

struct Pools {
  std::span<const Pool> each;
  std::size_t channels;
  /// The numbers in a line of the picture.
  std::size_t line;
  bool averages;
};

/// A number for each channel: gain * (x - mean) + shift, and going back, plus slope * the gradient.
struct ChannelScales {
  std::size_t channels;
  const float* mean;
  const float* gain;
  const float* shift;
  const float* slope = nullptr;
  bool relu = false;
};

struct Normalization {
  const float* gain;
  /// Written going forward and read going back; both may be empty when only predicting.
  Matrix normalized;
  float* inverse_deviations;
};

/// One step of a GRU or an LSTM, with its gates in PyTorch's order. Each gate, and each half of an LSTM's state, takes
/// `width` columns.
struct Cell {
  bool is_lstm;
  std::size_t width;
  /// The sums for each gate. Going forward, the first then has the gates; and going back, both have their gradients.
  Matrix from_inputs;
  Matrix from_state;
  Matrix before;
  Matrix after;
};

/// One optimizer step, with every scalar worked out.
struct Update {
  enum class Rule : std::uint8_t { adam, sgd, nesterov, rmsprop };

  Rule rule;
  float step_size;
  /// gradient = gradient * gradient_scale + weight * coupled_decay, and then weight *= shrink.
  float gradient_scale = 1;
  float coupled_decay = 0;
  float shrink = 1;
  float first_decay = 0;
  float first_gain = 1;
  float second_decay = 1;
  float second_gain = 1;
  /// The divisor is sqrt(second moment) * root_scale + epsilon.
  float root_scale = 1;
  float epsilon = 0;
};

/// Spans are whole lines of floats, except where it says otherwise.
struct Kernels {
  std::string_view target;

  void (*multiply)(const Product& product);
  /// Rounds both sides into these, two numbers to a float, unless skipping zeros is faster. Null if the CPU cannot.
  void (*multiply_bf16)(const Product& product, Matrix left_room, Matrix right_room);
  /// For few outputs, which would leave most of a vector idle. `weights` has a row for each.
  void (*multiply_narrow)(Matrix in, Matrix weights, const float* bias, bool relu, Matrix out);
  void (*find_nonzeros)(Matrix matrix, Nonzeros found);
  /// From those of `matrix`, to those of its transpose.
  void (*transpose_nonzeros)(Matrix matrix, Nonzeros from, Nonzeros to);
  /// Puts some columns side by side. Each row of `to` needs a line to spare.
  void (*pack)(Matrix from, Indices columns, Matrix to);
  /// Puts them back, with zeros between them.
  void (*unpack)(Matrix from, Indices columns, Matrix to);
  void (*transpose)(Matrix from, Matrix to);
  void (*sum_columns)(Matrix matrix, float* sums);

  // In these, rows need not be aligned, or whole lines.
  void (*copy_rows)(Matrix from, Matrix to);
  void (*widen_rows)(const std::uint8_t* from, float scale, Matrix to);
  /// Copies each window to a row. The picture and each row need a line to spare.
  void (*unfold)(const float* picture, const Windows& windows, Matrix rows);
  /// Adds each row to its window.
  void (*fold)(Matrix rows, const Windows& windows, float* picture);
  void (*pool)(const Pools& pools, const float* in, float* out);
  /// Adds to `in_gradient`.
  void (*pool_back)(const Pools& pools, const float* in, const float* out, const float* gradient, float* in_gradient);
  /// For each channel, the sum of y and of y * (x - mean). y is the gradient, or where that is null, x - mean.
  void (*sum_channels)(std::span<const float> x, const float* gradient, std::span<const float> mean, float* sums,
                       float* products);
  void (*scale_channels)(std::span<const float> x, const float* gradient, const ChannelScales& scales, float* out);
  /// A softmax in place. Returns the mean of `support` under it.
  float (*to_chances)(std::span<float> logits, const float* support);

  /// In place. Also writes each derivative, unless `slopes` is null.
  void (*activate)(Activation activation, std::span<float> values, float* slopes);
  void (*scale_by)(std::span<float> gradients, const float* slopes);
  void (*zero_where_inactive)(std::span<float> gradients, const float* relu_outputs);

  void (*normalize)(Matrix in, const Normalization& norm, const float* bias, float epsilon, Matrix out);
  /// `in_gradient` may be empty.
  void (*normalize_back)(Matrix out_gradient, const Normalization& norm, float* gain_gradient, Matrix in_gradient);

  void (*run_cell)(const Cell& cell);
  /// Turns the gradient of `after` into that of `before`, but for what passes through `from_state`.
  void (*run_cell_back)(const Cell& cell, Matrix gradient);

  /// Adds the penalty's gradient and returns the penalty.
  float (*penalize)(std::span<const float> weights, float l1, float l2, float* gradients);
  void (*clamp)(std::span<float> values, float limit);
  float (*sum_of_squares)(std::span<const float> values);
  void (*update)(const Update& update, std::span<float> weights, const float* gradients, float* first, float* second);
  void (*blend)(std::span<float> values, const float* toward, float share);
};

/// For the best instruction set that this CPU has.
[[nodiscard]] const Kernels& best_kernels();

/// For every one that it has, best first. Not while another thread is making an estimator.
[[nodiscard]] std::vector<const Kernels*> all_kernels();

}  // namespace knurl::fused
