#include "nets/estimator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "nets/describe.hpp"

namespace knurl {

Estimator::Estimator(EstimatorSpec spec)
    : spec_(std::move(spec)),
      dropout_(spec_.team->own(Random(spec_.seed, "dropout"))),
      input_width_(spec_.net.inputs()),
      output_width_(spec_.net.outputs()),
      state_width_(spec_.net.state_size()) {
  for (const Term& term : spec_.terms) target_width_ += term.width;
  for (const LayerPlan& layer : spec_.net.layers) {
    noise_.emplace_back(layer.is_noisy ? layer.inputs() + layer.outputs() : 0);
  }
}

std::vector<Knob> Estimator::knobs() {
  constexpr Range range = float_ranges::rates;
  std::vector<Knob> knobs{{"optimizer.learning_rate", &spec_.optimizer.value().learning_rate, range}};
  for (Term& term : spec_.terms) {
    const std::string key = "objectives." + term.name;
    if (spec_.terms.size() > 1) knobs.push_back({key + ".weight", &term.weight, range});
    if (term.optimizer) knobs.push_back({key + ".optimizer.learning_rate", &term.optimizer->learning_rate, range});
  }
  for (LayerPlan& layer : spec_.net.layers) {
    const auto add_penalties = [&](auto& kind) {
      if constexpr (requires { kind.l1; }) {
        knobs.push_back({"net.layers." + layer.name + ".l1", &kind.l1, range});
        knobs.push_back({"net.layers." + layer.name + ".l2", &kind.l2, range});
      }
    };
    if (layer.trains) std::visit(add_penalties, layer.options);
  }
  return knobs;
}

void Estimator::resample_noise(Random random) {
  has_noise_ = true;
  for (std::vector<float>& factors : noise_) {
    for (float& factor : factors) {
      const auto normal = static_cast<float>(random.normal());
      factor = std::copysign(std::sqrt(std::abs(normal)), normal);
    }
  }
}

std::size_t Estimator::count_rows(ArrayView inputs) const {
  const std::size_t width = input_width_;
  if (inputs.size() % width != 0 || (inputs.type() != DType::float32 && inputs.type() != DType::uint8)) {
    throw InputError(fmt::format("expected rows of {} float32 or uint8 inputs, got {} of {}", width, inputs.size(),
                                 name_of(inputs.type())));
  }
  return inputs.size() / width;
}

void Estimator::check_states(std::span<const float> states, std::size_t rows) const {
  if (states.size() == rows * state_width_) return;
  throw InputError(fmt::format("the net carries a state of {} numbers for each row; expected {}, got {}", state_width_,
                               rows * state_width_, states.size()));
}

void Estimator::predict(ArrayView inputs, std::span<float> outputs, Random* dropout, std::span<float> states) {
  const std::size_t rows = count_rows(inputs);
  if (outputs.size() != rows * output_width_) {
    throw InputError(fmt::format("expected room for {} outputs, got {}", rows * output_width_, outputs.size()));
  }
  check_states(states, rows);
  run_predict(inputs, rows, outputs, dropout, states);
}

std::size_t Estimator::count_training_rows(ArrayView inputs) const {
  if (!spec_.optimizer) throw InputError("an estimator with no optimizer cannot fit");
  const std::size_t rows = count_rows(inputs);
  if (rows < 1 || rows > spec_.batch_size) {
    throw InputError(fmt::format("expected 1 to {} rows, got {}", spec_.batch_size, rows));
  }
  return rows;
}

Forward Estimator::forward(ArrayView inputs, const Sequences& sequences) {
  const std::size_t rows = count_training_rows(inputs);
  check_states(sequences.states, rows);
  if (rows % sequences.steps != 0 || (sequences.steps > 1 && sequences.starts.size() != rows)) {
    throw InputError(fmt::format("expected whole sequences of {} steps, got {} rows", sequences.steps, rows));
  }
  Random dropout = dropout_stream();
  return run_forward(inputs, rows, dropout, sequences);
}

void Estimator::step(double learning_rate, float share) {
  ++updates_;
  run_step(learning_rate, share);
}

void Estimator::fit(ArrayView inputs, const Targets& targets, double learning_rate) {
  const std::size_t rows = targets.held.empty() ? count_training_rows(inputs) : targets.held.size();
  check_states({}, rows);
  const bool by_column = targets.columns.size() > 0;
  const std::size_t values = (rows - targets.held.size()) * (by_column ? spec_.column_width : target_width_);
  if (targets.values.size() != values || (by_column && targets.columns.size() != rows)) {
    throw InputError(fmt::format("expected {} target values for {} rows, got {} with {} columns", values, rows,
                                 targets.values.size(), targets.columns.size()));
  }
  if (!targets.weights.empty() && targets.weights.size() != targets.columns.size()) {
    throw InputError("expected a weight for each column");
  }
  Random dropout = dropout_stream();
  run_fit(inputs, rows, targets, dropout);
  step(learning_rate, targets.share);
}

void Estimator::note_losses() {
  noted_.push_back(loss());
  for (std::size_t term = 0; term < spec_.terms.size(); ++term) noted_.push_back(term_loss(term));
}

void Estimator::take_losses(std::vector<double>& losses) {
  losses = noted_;
  noted_.clear();
}

void Estimator::average(const std::vector<std::span<float>>& parts, float share) {
  averaged_.clear();
  for (const std::span<float> part : parts) averaged_.insert(averaged_.end(), part.begin(), part.end());
  for (float& number : averaged_) number *= share;
  spec_.team->sum(averaged_);
  const float* next = averaged_.data();
  for (const std::span<float> part : parts) next = std::ranges::copy_n(next, std::ssize(part), part.begin()).in;
}

NamedArrays Estimator::read(Slot slot) {
  NamedArrays arrays;
  exchange(slot, Archive::saving_to(arrays));
  return arrays;
}

NamedArrays Estimator::checked_weights() {
  NamedArrays weights = read(Slot::weights);
  for (const auto& [name, array] : weights) {
    for (const float number : array.view().as<float>()) {
      if (!std::isfinite(number)) throw Error(fmt::format("the net has diverged: part of {} is {}", name, number));
    }
  }
  return weights;
}

void Estimator::set_weights(const NamedArrays& weights) {
  const NamedArrays before = read(Slot::weights);
  for (const auto& [name, array] : weights) {
    if (!before.contains(name)) throw InputError(fmt::format("the net has no array named {}", quote(name)));
  }
  try {
    exchange(Slot::weights, Archive::restoring_from(weights));
  } catch (const InputError&) {
    exchange(Slot::weights, Archive::restoring_from(before));
    throw;
  }
}

void Estimator::persist(const Archive& archive) {
  exchange(Slot::weights, archive.part("weights"));
  if (!spec_.optimizer) return;
  archive.number("updates", updates_);
  exchange(Slot::first_moment, archive.part("first_moment"));
  exchange(Slot::second_moment, archive.part("second_moment"));
}

}  // namespace knurl
