// A GRU or an LSTM that takes one step for each row, with backpropagation through time.
#include <algorithm>
#include <functional>
#include <vector>

#include "nets/fused/layer.hpp"

namespace knurl::fused {
namespace {

std::size_t width_of(const LayerPlan& plan) { return lines_for(plan.outputs()) * line_floats; }
std::size_t gate_columns(const LayerPlan& plan) { return (is_one_of<Lstm>(plan.options) ? 4 : 3) * width_of(plan); }

/// Its parameters are a row of weights for each input and a row of biases, and then the same for its last outputs.
class RecurrentLayer final : public FusedLayer {
 public:
  explicit RecurrentLayer(const LayerContext& context)
      : FusedLayer(context, Buffer(context.plan.inputs() + context.plan.outputs() + 2, gate_columns(context.plan))),
        from_inputs_(context.most_rows, gate_columns(plan)),
        from_state_(from_inputs_),
        before_(context.most_rows, plan.state_size / units_ * width_),
        after_(before_) {
    const std::size_t widest = std::max(inputs_, gate_columns(plan));
    nonzeros_.resize(context.most_rows * words_for(widest));
    if (!context.trains) return;
    transposed_nonzeros_.resize(widest * words_for(context.most_rows));
    transposed_inputs_ = Buffer(gate_columns(plan), inputs_);
    transposed_state_ = Buffer(gate_columns(plan), units_);
    carried_ = before_;
    through_weights_ = Buffer(context.most_rows, units_);
  }

  void exchange(Slot slot, const Archive& archive) const override {
    const Matrix of_inputs = input_weights(slot);
    const Matrix of_state = state_weights(slot);
    const std::array parts{of_inputs, of_state, of_inputs.slice(inputs_, 1), of_state.slice(units_, 1)};
    for (std::size_t index = 0; index < parts.size(); ++index) {
      // Saved weights have a row for each unit of each gate, as in PyTorch.
      const Matrix ours = parts.at(index);
      std::vector<float> saved(elements_in(plan.arrays[index].shape));
      const auto live = [&](std::size_t i) -> float& {
        return ours.row(i % ours.rows)[i / ours.rows / units_ * width_ + i / ours.rows % units_];
      };
      for (std::size_t i = 0; i < saved.size(); ++i) saved[i] = live(i);
      archive.array(plan.arrays[index].name, std::span(saved), plan.arrays[index].shape);
      for (std::size_t i = 0; archive.restoring() && i < saved.size(); ++i) live(i) = saved[i];
    }
  }

 private:
  void run_forward(Matrix in, const Pass& pass, Matrix out) override {
    sequences_ = pass.sequences;
    const std::size_t count = in.rows / sequences_.steps;
    const Matrix of_inputs = input_weights(Slot::weights);
    const Matrix of_state = state_weights(Slot::weights);
    multiply(in, of_inputs, from_inputs_.top(in.rows), of_inputs.row(inputs_));
    for (std::size_t first = 0; first < in.rows; first += count) {
      for (std::size_t row = first; row < first + count; ++row) {
        if (first == 0 || sequences_.starts[row] != 0) {
          for_each_half(row, in.rows, before_, [&](float* given, float* own) { std::copy_n(given, units_, own); });
        } else {
          std::copy_n(after_.matrix().row(row - count), after_.matrix().columns, before_.matrix().row(row));
        }
      }
      const Cell cell = cell_at(first, count);
      multiply(outputs_in(cell.before), of_state, cell.from_state, of_state.row(units_));
      kernels.run_cell(cell);
    }
    for (std::size_t row = 0; row < in.rows; ++row) {
      std::copy_n(after_.matrix().row(row), units_, out.row(row));
      if (pass.is_training) continue;
      for_each_half(row, in.rows, after_, [&](float* given, float* own) { std::copy_n(own, units_, given); });
    }
  }

  void run_backward(Matrix in, Matrix gradient, Matrix in_gradient, Wanted wanted) override {
    const std::size_t count = in.rows / sequences_.steps;
    const Matrix carried = carried_.top(count);
    const auto add = [&](const float* more, float* sums) {
      std::transform(sums, sums + units_, more, sums, std::plus());
    };
    std::ranges::fill(carried.with_padding(), 0.0F);
    kernels.transpose(state_weights(Slot::weights), transposed_state_.matrix());
    for (std::size_t first = in.rows - count;; first -= count) {
      for (std::size_t i = 0; i < count; ++i) add(gradient.row(first + i), carried.row(i));
      const Cell cell = cell_at(first, count);
      kernels.run_cell_back(cell, carried);
      if (first == 0) break;
      multiply(cell.from_state, transposed_state_.matrix(), through_weights_.top(count));
      for (std::size_t i = 0; i < count; ++i) {
        add(through_weights_.matrix().row(i), carried.row(i));
        if (sequences_.starts[first + i] != 0) std::fill_n(carried.row(i), carried.columns, 0.0F);
      }
    }
    if (wanted == Wanted::weights) {
      find_gradients(in, from_inputs_.top(in.rows), input_weights(Slot::gradients));
      find_gradients(outputs_in(before_.top(in.rows)), from_state_.top(in.rows), state_weights(Slot::gradients));
    }
    if (in_gradient.data == nullptr) return;
    kernels.transpose(input_weights(Slot::weights), transposed_inputs_.matrix());
    multiply(from_inputs_.top(in.rows), transposed_inputs_.matrix(), in_gradient);
  }

  void multiply(Matrix left, Matrix right, Matrix out, const float* bias = nullptr) {
    const Nonzeros nonzeros{nonzeros_.data(), left.rows};
    kernels.find_nonzeros(left, nonzeros);
    kernels.multiply({left.data, left.stride, 1, right, out, nonzeros, bias});
  }

  /// Of some weights, and of the biases after them.
  void find_gradients(Matrix in, Matrix of_sums, Matrix found) {
    const Nonzeros by_row{nonzeros_.data(), in.rows};
    const Nonzeros by_input{transposed_nonzeros_.data(), in.columns};
    kernels.find_nonzeros(in, by_row);
    kernels.transpose_nonzeros(in, by_row, by_input);
    kernels.multiply({in.data, 1, in.stride, of_sums, found, by_input});
    kernels.sum_columns(of_sums, found.row(found.rows));
  }

  /// Calls `use` with each half of a row's state, as the caller has it and as `own` has it.
  void for_each_half(std::size_t row, std::size_t rows, const Buffer& own, const auto& use) const {
    float* given = &sequences_.states[row * (sequences_.states.size() / rows) + plan.state_offset];
    for (std::size_t half = 0; half * units_ < plan.state_size; ++half) {
      use(given + half * units_, own.matrix().row(row) + half * width_);
    }
  }

  [[nodiscard]] Cell cell_at(std::size_t first, std::size_t count) const {
    const auto rows = [&](const Buffer& buffer) { return buffer.matrix().slice(first, count); };
    return {is_one_of<Lstm>(plan.options), width_, rows(from_inputs_), rows(from_state_), rows(before_), rows(after_)};
  }

  [[nodiscard]] Matrix outputs_in(Matrix state) const { return {state.data, state.rows, units_, state.stride}; }
  [[nodiscard]] Matrix input_weights(Slot slot) const { return parameters(slot).top(inputs_); }
  [[nodiscard]] Matrix state_weights(Slot slot) const { return parameters(slot).slice(inputs_ + 1, units_); }

  std::size_t inputs_ = plan.inputs();
  std::size_t units_ = plan.outputs();
  std::size_t width_ = width_of(plan);
  // Of the last pass.
  Sequences sequences_;
  Buffer from_inputs_;
  Buffer from_state_;
  Buffer before_;
  Buffer after_;
  // For going back.
  Buffer transposed_inputs_;
  Buffer transposed_state_;
  Buffer carried_;
  Buffer through_weights_;
  std::vector<std::uint64_t> nonzeros_;
  std::vector<std::uint64_t> transposed_nonzeros_;
};

}  // namespace

std::unique_ptr<FusedLayer> make_recurrent(const LayerContext& context) {
  return std::make_unique<RecurrentLayer>(context);
}

}  // namespace knurl::fused
