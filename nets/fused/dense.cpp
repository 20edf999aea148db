// The dense layer, plain, noisy or dueling.
#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <vector>

#include "nets/fused/layer.hpp"

namespace knurl::fused {
namespace {

/// Threads share inputs or outputs in bands of this many, whose weights stay in cache.
constexpr std::size_t band = 128;

std::size_t bands_for(std::size_t count) { return (count + band - 1) / band; }

/// In the room of a matrix that is at least a line wider.
Matrix narrowed(Matrix room, std::size_t columns) {
  return {room.data, room.rows, columns, stride_for(columns + line_floats)};
}

/// Lists the columns that are not all 0.
Indices live_columns(Nonzeros nonzeros, std::size_t columns, std::vector<std::uint32_t>& room) {
  room.clear();
  for (std::size_t word = 0; word < words_for(columns); ++word) {
    std::uint64_t live = std::reduce(nonzeros.words(word), nonzeros.words(word + 1), std::uint64_t{0}, std::bit_or());
    for (; live != 0; live &= live - 1) {
      room.push_back(static_cast<std::uint32_t>(word * word_bits) + std::countr_zero(live));
    }
  }
  return room;
}

/// Adds `share` of each action's part of a row to the state's.
void gather_into_state(float* row, std::size_t columns, std::size_t width, float share) {
  float* state = row + columns - width;
  for (const float* action = row; action < state; action += width) {
    for (std::size_t i = 0; i < width; ++i) state[i] += share * action[i];
  }
}

/// The other way round.
void spread_from_state(float* row, std::size_t columns, std::size_t width, float share) {
  const float* state = row + columns - width;
  for (float* action = row; action < state; action += width) {
    for (std::size_t i = 0; i < width; ++i) action[i] += share * state[i];
  }
}

/// A dueling head's outputs, or going back, their gradients.
void duel(Matrix matrix, std::size_t width, bool goes_back) {
  const float mean = -static_cast<float>(width) / static_cast<float>(matrix.columns - width);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    gather_into_state(matrix.row(row), matrix.columns, width, goes_back ? 1 : mean);
    spread_from_state(matrix.row(row), matrix.columns, width, goes_back ? mean : 1);
  }
}

/// Its parameters are a row of weights for each input, and then the row of biases. A noisy layer then has their
/// sigmas, in the same form.
class DenseLayer final : public FusedLayer {
 public:
  explicit DenseLayer(const LayerContext& context)
      : FusedLayer(context, Buffer(context.plan.parameters() / context.plan.outputs(), context.plan.outputs()), true),
        inputs_(plan.inputs()),
        of_inputs_(context.most_rows * words_for(inputs_)) {
    if (plan.is_noisy) noisy_ = Buffer(inputs_ + 1, plan.outputs());
    // So that no step has to make this room.
    const std::size_t banded = is_narrow_ ? inputs_ : std::min(inputs_, band);
    if (is_narrow_ || context.trains) std::ignore = scratch(Scratch::transposed, plan.outputs(), banded);
    if (!context.trains) return;
    std::ignore = scratch(Scratch::packed, banded, plan.outputs());
    by_input_.resize(inputs_ * words_for(context.most_rows));
    of_gradient_.resize(context.most_rows * words_for(plan.outputs()));
    live_.reserve(plan.outputs());
    packed_gradient_ = Buffer(context.most_rows, plan.outputs());
  }

  void exchange(Slot slot, const Archive& archive) const override {
    exchange_weights(weights(slot), 0, archive);
    if (plan.is_noisy) exchange_weights(sigmas(slot).top(inputs_), 2, archive);
  }

 private:
  void run_forward(Matrix in, const Pass& pass, Matrix out) override {
    noise_ = pass.noise;
    for_each_noisy_row([&](std::size_t row, float factor, std::span<const float> across) {
      const float* mean = parameters(Slot::weights).row(row);
      const float* sigma = sigmas(Slot::weights).row(row);
      float* noisy = noisy_.matrix().row(row);
      for (std::size_t i = 0; i < across.size(); ++i) noisy[i] = mean[i] + sigma[i] * (factor * across[i]);
    });
    const Matrix used = weights_in_use();
    if (is_narrow_) {
      kernels.multiply_narrow(in, transposed(used), used.row(inputs_), applies_relu, out);
    } else {
      multiply_forward(in, used, out);
    }
    if (plan.state_outputs > 0) duel(out, plan.state_outputs, false);
  }

  /// Threads share whichever is larger, the batch or the weights.
  void multiply_forward(Matrix in, Matrix used, Matrix out) {
    const Nonzeros nonzeros{of_inputs_.data(), in.rows};
    const float* bias = used.row(inputs_);
    // A bf16 product chooses its precision from all its rows, so those are not shared out.
    if (in.rows >= out.columns && !engine.is_bf16) {
      return engine.share(in.rows, inputs_ * lines_for(out.columns), [&](std::size_t first, std::size_t count) {
        kernels.find_nonzeros(in.slice(first, count), nonzeros.from_row(first));
        kernels.multiply(
            {in.row(first), in.stride, 1, used, out.slice(first, count), nonzeros.from_row(first), bias, applies_relu});
      });
    }
    kernels.find_nonzeros(in, nonzeros);
    for_each_band(out.columns, in.rows * inputs_, [&](std::size_t first, std::size_t count) {
      engine.multiply({in.data, in.stride, 1, used.panel(first, count), out.panel(first, count), nonzeros, bias + first,
                       applies_relu});
    });
  }

  void run_backward(Matrix in, Matrix gradient, Matrix in_gradient, Wanted wanted) override {
    if (plan.state_outputs > 0) duel(gradient, plan.state_outputs, true);
    is_narrow_ ? multiply_back_narrow(in, gradient, in_gradient, wanted)
               : multiply_back(in, gradient, in_gradient, wanted);
    if (wanted == Wanted::inputs) return;
    const Matrix weight_gradient = weights(Slot::gradients);
    kernels.sum_columns(gradient, weight_gradient.row(inputs_));
    if (plan.is_noisy && noise_.empty()) std::ranges::fill(sigmas(Slot::gradients).with_padding(), 0.0F);
    for_each_noisy_row([&](std::size_t row, float factor, std::span<const float> across) {
      const float* of_mean = weight_gradient.row(row);
      float* of_sigma = sigmas(Slot::gradients).row(row);
      for (std::size_t i = 0; i < across.size(); ++i) of_sigma[i] = of_mean[i] * (factor * across[i]);
    });
  }

  /// A trained ReLU layer has many units that no row of a batch activates, so the others are first packed side by side.
  void multiply_back(Matrix in, Matrix whole, Matrix in_gradient, Wanted wanted) {
    const Nonzeros of_gradient{of_gradient_.data(), in.rows};
    const Nonzeros by_input{by_input_.data(), inputs_};
    const bool may_pack = wanted == Wanted::weights && inputs_ > 2 * moving_cost;
    if (may_pack || in_gradient.data != nullptr) kernels.find_nonzeros(whole, of_gradient);
    const Indices outputs = may_pack ? live_columns(of_gradient, whole.columns, live_) : Indices();
    const std::size_t lines = lines_for(whole.columns);
    const bool packs = may_pack && (lines - lines_for(outputs.size())) * inputs_ * in.rows >
                                       moving_cost * lines * (in.rows + 2 * inputs_);
    const Matrix gradient = packs ? narrowed(packed_gradient_.top(in.rows), outputs.size()) : whole;
    if (packs) kernels.pack(whole, outputs, gradient);
    if (packs && in_gradient.data != nullptr) kernels.find_nonzeros(gradient, of_gradient);
    if (wanted == Wanted::weights) kernels.transpose_nonzeros(in, {of_inputs_.data(), in.rows}, by_input);

    for_each_band(inputs_, 2 * in.rows * gradient.columns, [&](std::size_t first, std::size_t count) {
      const Matrix packed = narrowed(scratch(Scratch::packed, count, whole.columns), outputs.size());
      if (wanted == Wanted::weights) {
        const Matrix found = weights(Slot::gradients).slice(first, count);
        engine.multiply({in.data + first, 1, in.stride, gradient, packs ? packed : found, by_input.from_row(first)});
        if (packs) kernels.unpack(packed, outputs, found);
      }
      if (in_gradient.data == nullptr) return;
      const Matrix used = weights_in_use().slice(first, count);
      const Matrix by_output = scratch(Scratch::transposed, whole.columns, count).top(gradient.columns);
      if (packs) kernels.pack(used, outputs, packed);
      kernels.transpose(packs ? packed : used, by_output);
      engine.multiply({gradient.data, gradient.stride, 1, by_output, in_gradient.panel(first, count), of_gradient});
    });
  }

  /// The vectors run along the inputs in both products.
  void multiply_back_narrow(Matrix in, Matrix gradient, Matrix in_gradient, Wanted wanted) {
    const Nonzeros of_gradient{of_gradient_.data(), in.rows};
    kernels.find_nonzeros(gradient, of_gradient);
    if (wanted == Wanted::weights) {
      const Nonzeros by_output{by_input_.data(), gradient.columns};
      const Matrix found = scratch(Scratch::transposed, gradient.columns, inputs_);
      kernels.transpose_nonzeros(gradient, of_gradient, by_output);
      kernels.multiply({gradient.data, 1, gradient.stride, in, found, by_output});
      kernels.transpose(found, weights(Slot::gradients));
    }
    if (in_gradient.data == nullptr) return;
    kernels.multiply({gradient.data, gradient.stride, 1, transposed(weights_in_use()), in_gradient, of_gradient});
  }

  /// `products` is the multiply-adds for each of the `size` inputs or outputs.
  void for_each_band(std::size_t size, std::size_t products, const auto& use) const {
    engine.share(bands_for(size), products * band / line_floats, [&](std::size_t first, std::size_t count) {
      for (std::size_t at = first * band; at < (first + count) * band; at += band) use(at, std::min(band, size - at));
    });
  }

  [[nodiscard]] Matrix transposed(Matrix used) const {
    const Matrix room = scratch(Scratch::transposed, used.columns, used.rows);
    kernels.transpose(used, room);
    return room;
  }

  [[nodiscard]] Matrix sigmas(Slot slot) const {
    Matrix block = parameters(slot).top(inputs_ + 1);
    block.data = block.row(block.rows);
    return block;
  }

  /// The weights of the last pass, noise included, with the row of biases after them.
  [[nodiscard]] Matrix weights_in_use() const { return noise_.empty() ? weights(Slot::weights) : noisy_.top(inputs_); }

  /// Calls `use` with each row's number, its factor, a bias's being 1, and the columns' factors.
  template <class Use>
  void for_each_noisy_row(const Use& use) const {
    for (std::size_t row = 0; row <= inputs_ && !noise_.empty(); ++row) {
      use(row, row < inputs_ ? noise_[row] : 1.0F, noise_.subspan(inputs_));
    }
  }

  std::size_t inputs_;
  /// Adding up the lanes of a vector costs about as much as moving one.
  bool is_narrow_ = 4 * plan.outputs() * (lines_for(inputs_) + moving_cost) <= 3 * inputs_;
  Buffer packed_gradient_;
  Buffer noisy_;
  std::span<const float> noise_;
  /// The nonzeros of the last pass's inputs.
  std::vector<std::uint64_t> of_inputs_;
  std::vector<std::uint64_t> by_input_;
  std::vector<std::uint64_t> of_gradient_;
  std::vector<std::uint32_t> live_;
};

}  // namespace

std::unique_ptr<FusedLayer> make_dense(const LayerContext& context) { return std::make_unique<DenseLayer>(context); }

}  // namespace knurl::fused
