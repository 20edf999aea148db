// Between an agent's actions and the environment's own.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "envs/space.hpp"
#include "knurl/core/spaces.hpp"
#include "knurl/envs/options.hpp"

namespace knurl {

enum class ActionForm : std::uint8_t {
  /// One choice among every combination of the elements' values, with the last element varying fastest.
  list,
  /// A number for each element.
  elements
};

class ActionMap {
 public:
  struct Element : ActionElement {
    bool is_box;
  };

  ActionMap() = default;
  /// Throws InputError if a box has no bounds, or the list is too long. A list needs a box to be discretized.
  ActionMap(const Layout& action, const std::vector<Wrapper>& wrappers, ActionForm form);

  [[nodiscard]] ActionForm form() const { return form_; }
  [[nodiscard]] const std::vector<Element>& elements() const { return elements_; }
  /// Numbers in one of the agent's actions.
  [[nodiscard]] std::size_t width() const { return form_ == ActionForm::list ? 1 : elements_.size(); }
  /// Of the list, or of all the discrete elements together. The agent's masks have a byte for each.
  [[nodiscard]] std::size_t choices() const { return choices_; }

  /// Writes the environment's own row for each of the agent's, which are int32 or float32.
  void translate(ArrayView actions, std::span<std::uint8_t> rows) const;
  /// From the environment's own mask to the agent's.
  void mask(std::span<const std::uint8_t> own, std::span<std::uint8_t> seen) const;
  /// Uniform legal actions. `masks` are the agent's, or empty.
  void draw(Random& random, std::span<const std::uint8_t> masks, std::span<float> actions) const;
  /// The environment's own numbers for one action.
  [[nodiscard]] std::vector<double> numbers_of(std::span<const float> action) const;
  [[nodiscard]] std::vector<double> numbers_of(std::size_t choice) const;
  /// The other way round, to the nearest that the agent has.
  void nearest(std::span<const float> numbers, std::span<float> action) const;
  /// The environment's own number for one element.
  [[nodiscard]] double number_of(std::size_t element, double value) const;

 private:
  void make_list();
  void write(const float* action, std::uint8_t* row) const;

  Layout layout_;
  ActionForm form_ = ActionForm::list;
  std::vector<Element> elements_;
  /// For each element, its least and greatest number.
  std::vector<std::array<double, 2>> bounds_;
  std::size_t choices_ = 1;
  std::vector<std::uint8_t> list_;
};

}  // namespace knurl
