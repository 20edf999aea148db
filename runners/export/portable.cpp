#include "runners/export/portable.hpp"

#include <cmath>

#include "supervised/data/batch.hpp"

namespace knurl::portable {

Affine& Affine::add(double exact_center, double exact_gain, double exact_shift) {
  center.push_back(static_cast<float>(exact_center));
  gain.push_back(static_cast<float>(exact_gain));
  shift.push_back(static_cast<float>(exact_shift + (center.back() - exact_center) * exact_gain));
  return *this;
}

OneHot& OneHot::add(std::size_t element, std::int64_t start, std::int64_t count) {
  for (std::int64_t value = start; value < start + count; ++value) {
    sources.push_back(static_cast<std::int64_t>(element));
    values.push_back(value);
  }
  return *this;
}

Steps box_steps() { return {{Affine().add(0, 1 / supervised::box_spread, 0.5), {4}}, {Clip{0, 1}, {4}}}; }

Step Model::step_of(const BatchNorm& norm, const LayerPlan& layer) const {
  Affine affine;
  for (std::size_t channel = 0; channel < layer.shape.back(); ++channel) {
    const auto at = [&](std::size_t index) -> double { return array(layer, index).view().as<float>()[channel]; };
    affine.add(at(2), at(0) / std::sqrt(at(3) + norm.epsilon), at(1));
  }
  return {affine, layer.shape};
}

void Model::take_weights(const SavedModel& saved, const std::string& signature) {
  if (saved.provenance) sources = saved.provenance->sources;
  saved.give_weights(signature, [&](const NamedArrays& arrays) {
    for (const LayerPlan& layer : net.layers) {
      for (const ParameterPlan& one : layer.arrays) {
        std::vector<float> values(elements_in(one.shape));
        Archive::restoring_from(arrays).part(layer.name).array(one.name, std::span(values), one.shape);
        weights[layer.name + "." + one.name] = {values, one.shape};
      }
    }
  });
}

}  // namespace knurl::portable
