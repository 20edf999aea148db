#include "runners/export/portable.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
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

Step Model::step_of(const BatchNorm& norm, const LayerPlan& layer, std::size_t member) const {
  Affine affine;
  for (std::size_t channel = 0; channel < layer.shape.back(); ++channel) {
    const auto at = [&](std::size_t index) -> double {
      return array(layer, index, member).view().as<float>()[channel];
    };
    affine.add(at(2), at(0) / std::sqrt(at(3) + norm.epsilon), at(1));
  }
  return {affine, layer.shape};
}

void Model::take_weights(const SavedModel& saved, const std::string& signature) {
  if (saved.provenance) sources = saved.provenance->sources;
  saved.give_weights(signature, [&](const NamedArrays& arrays) {
    for (const auto& [name, drawn] : initial_weights(net, Random(0, ""))) {
      std::vector<float> values(drawn.view().size());
      Archive::restoring_from(arrays).array(name, std::span(values), drawn.shape());
      weights[name] = {values, drawn.shape()};
    }
  });
}

std::map<std::u32string, std::u32string> letters_by_key(const Spelling& spelling) {
  constexpr char32_t last_changed = 0x2fa1d;  // No later letter has a case or a decomposition.
  static const auto changed = [] {
    std::array<std::vector<std::pair<char32_t, std::u32string>>, 2> all;
    for (char32_t letter = 1; letter <= last_changed; ++letter) {
      for (const bool ignores_case : {false, true}) {
        const std::u32string key = letter_key(letter, ignores_case);
        if (key != std::u32string{letter} && !key.empty()) all.at(ignores_case).emplace_back(letter, key);
      }
    }
    return all;
  }();
  std::map<std::u32string, std::u32string> letters;
  for (const auto& [key, place] : spelling.keys) {
    for (const char32_t letter : letters_of(key)) letters[{letter}] = {letter};
  }
  for (const auto& [letter, key] : changed.at(spelling.ignores_case)) {
    if (std::ranges::all_of(key, [&](char32_t part) { return letters.contains({part}); })) letters[key] += letter;
  }
  return letters;
}

}  // namespace knurl::portable
