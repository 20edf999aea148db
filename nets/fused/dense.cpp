// The dense layer, plain, noisy or dueling.
#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <vector>

#include "nets/fused/layer.hpp"

namespace knurl::fused {
namespace {

/// Moving a line takes about as long as this many multiply-adds of one.
constexpr std::size_t packing_cost = 8;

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
    if (!context.trains) return;
    by_input_.resize(inputs_ * words_for(context.most_rows));
    of_gradient_.resize(context.most_rows * words_for(plan.outputs()));
    live_.reserve(plan.outputs());
    packed_gradient_ = Buffer(context.most_rows, plan.outputs());
    packed_weights_ = Buffer(inputs_, plan.outputs());
    transposed_weights_ = Buffer(plan.outputs(), inputs_);
  }

  void exchange(Slot slot, const Archive& archive) const override {
    for (std::size_t index = 0; index < plan.arrays.size(); index += 2) {
      // Saved weights have a row for each output, as in PyTorch.
      const Matrix ours = (index == 0 ? parameters(slot) : sigmas(slot)).top(inputs_);
      std::vector<float> saved(ours.rows * ours.columns);
      const auto for_each_weight = [&](const auto& assign) {
        for (std::size_t row = 0; row < ours.rows; ++row) {
          for (std::size_t column = 0; column < ours.columns; ++column) {
            assign(ours.row(row)[column], saved[column * ours.rows + row]);
          }
        }
      };
      if (!archive.restoring()) for_each_weight([](float live, float& stored) { stored = live; });
      archive.array(plan.arrays[index].name, std::span(saved), plan.arrays[index].shape);
      if (archive.restoring()) for_each_weight([](float& live, float stored) { live = stored; });
      archive.array(plan.arrays[index + 1].name, std::span(ours.row(ours.rows), ours.columns));
    }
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
    const Nonzeros nonzeros{of_inputs_.data(), in.rows};
    kernels.find_nonzeros(in, nonzeros);
    const Matrix used = weights_in_use();
    const bool relu = options_.activation == Activation::relu;
    kernels.multiply({in.data, in.stride, 1, used, out, nonzeros, used.row(used.rows), relu});
    if (plan.state_outputs > 0) duel(out, plan.state_outputs, false);
  }

  float run_backward(Matrix in, Matrix gradient, Matrix in_gradient, Wanted wanted) override {
    if (plan.state_outputs > 0) duel(gradient, plan.state_outputs, true);
    multiply_back(in, gradient, in_gradient, wanted);
    if (wanted == Wanted::inputs) return 0;
    const Matrix weight_gradient = weights(Slot::gradients);
    kernels.sum_columns(gradient, weight_gradient.row(inputs_));
    if (plan.is_noisy && noise_.empty()) std::ranges::fill(sigmas(Slot::gradients).with_padding(), 0.0F);
    for_each_noisy_row([&](std::size_t row, float factor, std::span<const float> across) {
      const float* of_mean = weight_gradient.row(row);
      float* of_sigma = sigmas(Slot::gradients).row(row);
      for (std::size_t i = 0; i < across.size(); ++i) of_sigma[i] = of_mean[i] * (factor * across[i]);
    });
    if (options_.l1 == 0 && options_.l2 == 0) return 0;
    return kernels.penalize(weights(Slot::weights).with_padding(), static_cast<float>(options_.l1),
                            static_cast<float>(options_.l2), weight_gradient.data);
  }

  /// A trained ReLU layer has many units that no row of a batch activates, so the others are first packed side by side.
  void multiply_back(Matrix in, Matrix whole, Matrix in_gradient, Wanted wanted) {
    const Nonzeros of_gradient{of_gradient_.data(), in.rows};
    const bool may_pack = wanted == Wanted::weights && inputs_ > 2 * packing_cost;
    if (may_pack || in_gradient.data != nullptr) kernels.find_nonzeros(whole, of_gradient);
    const Indices outputs = may_pack ? live_columns(of_gradient, whole.columns, live_) : Indices();
    const std::size_t lines = lines_for(whole.columns);
    const bool packs = may_pack && (lines - lines_for(outputs.size())) * inputs_ * in.rows >
                                       packing_cost * lines * (in.rows + 2 * inputs_);
    const Matrix packed = narrowed(packed_weights_.matrix(), outputs.size());
    const Matrix gradient = packs ? narrowed(packed_gradient_.top(in.rows), outputs.size()) : whole;
    if (packs) kernels.pack(whole, outputs, gradient);
    if (wanted == Wanted::weights) {
      const Nonzeros by_input{by_input_.data(), inputs_};
      kernels.transpose_nonzeros(in, {of_inputs_.data(), in.rows}, by_input);
      kernels.multiply({in.data, 1, in.stride, gradient, packs ? packed : weights(Slot::gradients), by_input});
      if (packs) kernels.unpack(packed, outputs, weights(Slot::gradients));
    }
    if (in_gradient.data == nullptr) return;
    if (packs) {
      kernels.pack(weights_in_use(), outputs, packed);
      kernels.find_nonzeros(gradient, of_gradient);
    }
    const Matrix transposed = transposed_weights_.top(gradient.columns);
    kernels.transpose(packs ? packed : weights_in_use(), transposed);
    kernels.multiply({gradient.data, gradient.stride, 1, transposed, in_gradient, of_gradient});
  }

  [[nodiscard]] Matrix weights(Slot slot) const { return parameters(slot).top(inputs_); }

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

  const Dense& options_ = std::get<Dense>(plan.options);
  std::size_t inputs_;
  Buffer packed_gradient_;
  Buffer packed_weights_;
  Buffer transposed_weights_;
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
