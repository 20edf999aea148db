#include "supervised/data/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace knurl::supervised {
namespace {

using Offset = std::ptrdiff_t;

const float* expand_all(std::span<const Field> fields, const float* packed, float* expanded) {
  for (const Field& field : fields) {
    expanded = field.expand(packed, expanded);
    packed += field.packed_size();
  }
  return packed;
}

std::span<float> grow(std::vector<float>& values, std::size_t count) {
  values.resize(values.size() + count);
  return std::span(values).last(count);
}

/// Up to `most` pixels either way, and never so far that a box would leave the picture.
Offset draw_shift(Offset most, Offset size, const float* box, Random& random) {
  const auto room = [&](float share) {
    return std::clamp<Offset>(static_cast<Offset>(share * static_cast<float>(size) + 1e-3F), 0, most);
  };
  const Offset back = box != nullptr ? room(box[0]) : most;
  const Offset forth = box != nullptr ? room(1 - box[2]) : most;
  return static_cast<Offset>(random.below(static_cast<std::size_t>(back + forth + 1))) - back;
}

}  // namespace

Batch::Batch(const Encoding& encoding, std::vector<Goal> goals, std::vector<Augmentation> augment)
    : encoding_(encoding),
      goals_(std::move(goals)),
      augment_(std::move(augment)),
      anchors_(encoding.anchors()),
      relative_(encoding.relative_inputs()),
      packed_inputs_(encoding.packed_inputs()),
      input_width_(encoding.steps() * expanded_size(encoding.features())),
      truth_width_(expanded_size(encoding.truths())) {
  std::size_t offset = 0;
  for (std::size_t step = 0; step < encoding.steps(); ++step) {
    for (const Field& field : encoding.features()) {
      if (field.shape.size() >= 2) {
        const auto height = static_cast<Offset>(field.shape[0]);
        const auto width = static_cast<Offset>(field.shape[1]);
        pictures_.push_back({offset, height, width, static_cast<Offset>(field.packed_size()) / (height * width)});
      }
      offset += field.packed_size();
    }
  }
  const std::span<const Field> targets = encoding.with(Field::Role::target);
  if (!encoding.with(Field::Role::box).empty()) box_ = {packed_size(targets), expanded_size(targets)};
  for (std::size_t i = 0; i < augment_.size(); ++i) {
    if (!pictures_.empty() || std::holds_alternative<GaussianNoise>(augment_[i])) continue;
    throw OptionError(fmt::format("data.augment.{}", i), "no feature is a picture; give a flat one its data.shape");
  }
}

void Batch::clear() {
  rows_ = 0;
  for (std::vector<float>* values : {&inputs_, &levels_, &truths_, &targets_}) values->clear();
}

void Batch::add(std::span<float> example, Random* random) {
  for (const Augmentation& change : augment_) {
    if (random != nullptr) move_pictures(change, example, *random);
  }
  ++rows_;
  const std::span<float> inputs = grow(inputs_, input_width_);
  const float* packed = example.data();
  for (std::size_t at = 0; at < input_width_; at += input_width_ / encoding_.steps()) {
    packed = expand_all(encoding_.features(), packed, &inputs[at]);
  }
  const std::span<float> truths = grow(truths_, truth_width_);
  if (example.size() > packed_inputs_) expand_all(encoding_.truths(), packed, truths.data());
  if (box_) {
    for (float& side : truths.subspan((*box_)[1], 4)) side = (side - 0.5F) * box_spread;
  }
  wanted_.assign(truths.begin(), truths.end());
  if (!relative_.empty()) make_relative(inputs, wanted_);
  for (const Goal& goal : goals_) {
    const std::span<const float> values =
        (goal.is_input ? inputs : std::span(wanted_)).subspan(goal.offset, goal.width);
    targets_.insert(targets_.end(), values.begin(), values.end());
  }
  for (const Augmentation& change : augment_) {
    const auto* noise = std::get_if<GaussianNoise>(&change);
    if (noise != nullptr && random != nullptr) add_noise(inputs, noise->deviation, *random);
  }
}

double Batch::last_of(std::size_t row, const Anchor& anchor) const {
  return inputs_of(row).last(input_width_ / encoding_.steps())[anchor.input] * anchor.gain + anchor.shift;
}

float Batch::scale_of(std::size_t row, const RelativeInput& input) const {
  const std::span<const float> levels = inputs_of(row);
  const std::size_t width = input_width_ / encoding_.steps();
  const float last = levels.last(width)[input.input];
  float squares = 0;
  for (std::size_t at = input.input; at < levels.size(); at += width) {
    squares += (levels[at] - last) * (levels[at] - last);
  }
  return std::sqrt(squares / static_cast<float>(encoding_.steps()) + input.least_scale * input.least_scale);
}

double Batch::unit_of(std::size_t row, const Anchor& anchor) const {
  return anchor.gain * scale_of(row, *std::ranges::find(relative_, anchor.input, &RelativeInput::input));
}

void Batch::make_relative(std::span<float> inputs, std::span<float> truths) {
  levels_.insert(levels_.end(), inputs.begin(), inputs.end());
  const std::size_t row = rows_ - 1;
  const std::size_t width = input_width_ / encoding_.steps();
  for (const RelativeInput& input : relative_) {
    const float scale = scale_of(row, input);
    float& slot = inputs.last(width)[input.input];
    const float last = slot;
    for (std::size_t at = input.input; at < inputs.size(); at += width) inputs[at] = (inputs[at] - last) / scale;
    if (input.keeps_level) slot = std::clamp(last, -most_level, most_level);
  }
  for (const Anchor& anchor : anchors_) {
    float& truth = truths[anchor.output];
    if (anchor.is_relative) truth = static_cast<float>((truth - last_of(row, anchor)) / unit_of(row, anchor));
  }
}

void Batch::repeat_last(std::size_t row, std::span<double> targets) const {
  for (const Anchor& anchor : anchors_) targets[anchor.output] = last_of(row, anchor);
}

void Batch::add_last(std::size_t row, std::span<double> outputs) const {
  for (const Anchor& anchor : anchors_) {
    if (anchor.is_relative) {
      outputs[anchor.output] = outputs[anchor.output] * unit_of(row, anchor) + last_of(row, anchor);
    }
  }
}

void Batch::remap(const Picture& picture, std::span<float> example, const auto& from) {
  const auto [offset, height, width, channels] = picture;
  float* to = &example[offset];
  scratch_.assign(to, to + height * width * channels);
  for (Offset y = 0; y < height; ++y) {
    for (Offset x = 0; x < width; ++x) {
      const auto [row, column] = from(y, x);
      const bool is_inside = row >= 0 && row < height && column >= 0 && column < width;
      for (Offset channel = 0; channel < channels; ++channel) {
        *to++ = is_inside ? scratch_[static_cast<std::size_t>((row * width + column) * channels + channel)] : 0;
      }
    }
  }
}

void Batch::move_pictures(const Augmentation& change, std::span<float> example, Random& random) {
  if (std::holds_alternative<GaussianNoise>(change)) return;
  float* box = box_ ? &example[packed_inputs_ + (*box_)[0]] : nullptr;
  if (const auto* crop = std::get_if<RandomCrop>(&change)) {
    const Picture& first = pictures_.front();
    const Offset right = draw_shift(crop->padding, first.width, box, random);
    const Offset down = draw_shift(crop->padding, first.height, box != nullptr ? box + 1 : nullptr, random);
    for (const Picture& picture : pictures_) {
      remap(picture, example, [&](Offset y, Offset x) { return std::pair(y - down, x - right); });
    }
    for (std::size_t side = 0; box != nullptr && side < 4; ++side) {
      box[side] += side % 2 == 0 ? static_cast<float>(right) / static_cast<float>(first.width)
                                 : static_cast<float>(down) / static_cast<float>(first.height);
    }
  } else if (random.below(2) == 1) {
    const bool is_upright = std::holds_alternative<FlipLeftRight>(change);
    for (const Picture& picture : pictures_) {
      remap(picture, example, [&](Offset y, Offset x) {
        return is_upright ? std::pair(y, picture.width - 1 - x) : std::pair(picture.height - 1 - y, x);
      });
    }
    const std::size_t axis = is_upright ? 0 : 1;
    if (box != nullptr) box[axis] = 1 - std::exchange(box[axis + 2], 1 - box[axis]);
  }
}

void Batch::add_noise(std::span<float> inputs, double deviation, Random& random) const {
  while (!inputs.empty()) {
    for (const Field& field : encoding_.features()) {
      if (field.kind != Field::Kind::category && !field.ids) {
        for (float& value : inputs.first(field.expanded_size())) {
          value += static_cast<float>(deviation * random.normal());
        }
      }
      inputs = inputs.subspan(field.expanded_size());
    }
  }
}

}  // namespace knurl::supervised
