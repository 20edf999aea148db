// From packed examples to what a net is given.
#pragma once

#include "core/random.hpp"
#include "supervised/data/encoding.hpp"

namespace knurl::supervised {

/// A box's corners, from 0 to 1, are given to the net centred, and spread about as a standardized number is.
inline constexpr float box_spread = 4;

/// Where an objective's targets are: among a row's expanded truths, or its inputs before any noise.
struct Goal {
  bool is_input;
  std::size_t offset;
  std::size_t width;
};

class Batch {
 public:
  /// The encoding must outlive it. Throws OptionError for an augmentation that suits no feature.
  Batch(const Encoding& encoding, std::vector<Goal> goals, std::vector<Augmentation> augment = {});

  void clear();
  /// With `random`, it augments the example, in place. An example to predict has no truths.
  void add(std::span<float> example, Random* random = nullptr);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::span<const float> inputs() const { return inputs_; }
  [[nodiscard]] std::span<const float> targets() const { return targets_; }
  /// Before `relative`.
  [[nodiscard]] std::span<const float> inputs_of(std::size_t row) const {
    return std::span(relative_.empty() ? inputs_ : levels_).subspan(row * input_width_, input_width_);
  }
  [[nodiscard]] std::span<const float> truths_of(std::size_t row) const {
    return std::span(truths_).subspan(row * truth_width_, truth_width_);
  }

  /// Gives each target that the window has a last value of that value.
  void repeat_last(std::size_t row, std::span<double> targets) const;
  /// From the changes that the net gives under `relative`, to values.
  void add_last(std::size_t row, std::span<double> outputs) const;

 private:
  struct Picture {
    std::size_t offset;
    std::ptrdiff_t height;
    std::ptrdiff_t width;
    std::ptrdiff_t channels;
  };

  void move_pictures(const Augmentation& change, std::span<float> example, Random& random);
  /// `from(y, x)` is where each pixel comes from. One from outside is 0.
  void remap(const Picture& picture, std::span<float> example, const auto& from);
  [[nodiscard]] double last_of(std::size_t row, const Anchor& anchor) const;
  /// What the window's changes from its last value are divided by.
  [[nodiscard]] float scale_of(std::size_t row, const RelativeInput& input) const;
  [[nodiscard]] double unit_of(std::size_t row, const Anchor& anchor) const;
  void make_relative(std::span<float> inputs, std::span<float> truths);
  void add_noise(std::span<float> inputs, double deviation, Random& random) const;

  const Encoding& encoding_;
  std::vector<Goal> goals_;
  std::vector<Augmentation> augment_;
  std::vector<Anchor> anchors_;
  std::vector<RelativeInput> relative_;
  std::vector<Picture> pictures_;
  /// Among the truths, packed and expanded.
  std::optional<std::array<std::size_t, 2>> box_;
  std::size_t packed_inputs_;
  std::size_t input_width_;
  std::size_t truth_width_;
  std::size_t rows_ = 0;
  std::vector<float> inputs_;
  std::vector<float> levels_;
  std::vector<float> truths_;
  std::vector<float> wanted_;
  std::vector<float> targets_;
  std::vector<float> scratch_;
};

}  // namespace knurl::supervised
