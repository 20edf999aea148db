// A trained model from raw inputs to its answer, as plain steps that any format can write down.
#pragma once

#include <optional>
#include <variant>

#include "knurl/runners/experiment.hpp"
#include "nets/plan.hpp"
#include "runners/store/checkpoints/saved_model.hpp"
#include "supervised/data/encoding.hpp"

namespace knurl::portable {

// A list of numbers in a step repeats along the row, as there is one for each channel.

/// (x - center) * gain + shift.
struct Affine {
  std::vector<float> center{};
  std::vector<float> gain{};
  std::vector<float> shift{};

  /// Adds a channel. What float32 loses of a large center goes into the shift.
  Affine& add(double exact_center, double exact_gain, double exact_shift = 0);
};

struct Clip {
  float low;
  float high;
};

enum class Round : std::uint8_t { toward_zero, half_up, half_even };

/// In place of NaN.
struct Fill {
  std::vector<float> values;
};

struct Gray {};

/// Each pixel is the mean of the area that it covers.
struct Rescale {};

/// Output `i` is 1 where element `sources[i]` equals `values[i]`.
struct OneHot {
  std::vector<std::int64_t> sources{};
  std::vector<std::int64_t> values{};

  OneHot& add(std::size_t element, std::int64_t start, std::int64_t count);
};

/// Each run of as many numbers as there are `support` becomes its sum, times those.
struct Expectation {
  std::vector<float> support;
  bool takes_softmax;
};

struct Ramps {
  std::vector<supervised::Ramp> each;
};

struct Step {
  std::variant<Affine, Clip, Round, Fill, Gray, Rescale, OneHot, Expectation, Ramps> change;
  Shape from;
  Shape to = from;
};
using Steps = std::vector<Step>;

enum class Type : std::uint8_t { real, whole, text };

/// How a table's reader takes a text. Spaces around it make no difference.
struct Spelling {
  /// By `text_key`, the number that each stands for. Any other is -1.
  std::map<std::string, std::int64_t> keys{};
  bool ignores_case = false;
};

struct Input {
  std::string name;
  Type type = Type::real;
  /// Of one frame. Empty for one value.
  Shape shape{};
  Steps steps{};
  /// For a category: those that are spelt as in training; and then each spelling in turn, of which the last to match
  /// wins.
  std::map<std::string, std::int64_t> places{};
  std::vector<Spelling> spellings{};
  /// For a date: how many of the last calendar features it gives. They are NaN for any other text.
  std::size_t calendar = 0;
  bool is_day_first = false;
  /// NaN is the frame before's value, if there is one.
  bool carries_forward = false;
  /// After its steps, it has one more number: 1 if it was NaN.
  bool marks_missing = false;
  /// A picture of any height and width, which its first step resizes.
  bool has_any_size = false;

  [[nodiscard]] std::size_t width() const {
    return elements_in(steps.empty() ? shape : steps.back().to) + (marks_missing ? 1 : 0);
  }
};

/// The actions or labels, of which the one with the highest output is the prediction.
struct Choices {
  Type type = Type::text;
  /// Of numbers in each.
  std::size_t width = 1;
  std::vector<double> numbers{};
  std::vector<std::string> texts{};
};

/// One element of an actor's action.
struct ActorElement {
  /// The environment's own number for each choice. Without any, it is a number from `low` to `high`.
  std::vector<double> choices{};
  float low = -1;
  float high = 1;
  /// It has bytes in the environment's mask.
  bool is_masked = false;
};

struct Actor {
  std::vector<ActorElement> elements;
  /// Numbers pass through tanh, and otherwise they are clipped.
  bool squashes;
  Type type;
  std::size_t mask_size;
};

struct Box {
  /// The input whose pixels it is measured in.
  std::size_t picture;
  DataOptions::BoxFormat format;
};

/// From the net's four outputs to sides from 0 to 1, not yet in order.
[[nodiscard]] Steps box_steps();

struct Answer {
  /// `shares` are sigmoids that are then made to sum to 1.
  enum class Squash : std::uint8_t { none, softmax, shares, sigmoid };

  /// The net's first so many outputs. With one fewer than there are values, that one is the second class's logit.
  std::size_t outputs = 0;
  std::size_t values = 0;
  Squash squash = Squash::none;
  /// Back to the data's own units.
  Steps steps{};
  std::optional<Choices> choices{};
  bool has_masks = false;
  std::optional<Box> box{};
  /// Of a supervised model's values.
  std::vector<std::string> names{};
  /// In place of `choices`.
  std::optional<Actor> actor{};
};

struct Model {
  bool is_agent = false;
  /// The hashes of what it was trained on.
  Sources sources{};
  std::vector<Input> inputs{};
  /// For one frame's inputs, joined.
  Steps each_frame{};
  /// Of a stack or a window, the oldest first; 0 if there is none.
  std::size_t frames = 0;
  /// These come before `all_frames`, and the anchors' part after `after_net`.
  std::vector<supervised::RelativeInput> relative{};
  std::vector<supervised::Anchor> anchors{};
  Steps all_frames{};
  NetPlan net{};
  NamedArrays weights{};
  Steps after_net{};
  Answer answer{};

  [[nodiscard]] const Array& array(const LayerPlan& layer, std::size_t index, std::size_t member = 0) const {
    return weights.at(member_prefix(member) + layer.name + "." + layer.arrays.at(index).name);
  }
  /// A batch norm, as it is outside training.
  [[nodiscard]] Step step_of(const BatchNorm& norm, const LayerPlan& layer, std::size_t member) const;
  /// Throws InputError unless the checkpoint has this signature, and every array of the net.
  void take_weights(const SavedModel& saved, const std::string& signature);
};

/// For each `letter_key` that is made of the letters in these keys, every letter that has it.
[[nodiscard]] std::map<std::u32string, std::u32string> letters_by_key(const Spelling& spelling);

[[nodiscard]] Model agent_model(const Experiment& experiment, const SavedModel& saved);
[[nodiscard]] Model supervised_model(const Experiment& experiment, const SavedModel& saved);

}  // namespace knurl::portable
