// What a net's outputs say of each action: its value, or the distribution of its return.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "knurl/agents/agent.hpp"
#include "memories/returns.hpp"

namespace knurl {

/// A row of outputs has a column for each action, and then any dueling head's own.
class ValueHead {
 public:
  ValueHead(const AgentOptions& options, std::size_t actions);

  [[nodiscard]] std::size_t actions() const { return actions_; }
  /// The outputs in a column.
  [[nodiscard]] std::size_t width() const { return support_.size(); }
  [[nodiscard]] std::size_t outputs() const { return outputs_; }
  /// Whether a column is the logits of C51's chances.
  [[nodiscard]] bool has_chances() const { return to_chances_ != nullptr; }
  /// An action's value is the sum of its column, as chances if it has those, times these.
  [[nodiscard]] std::span<const float> support() const { return support_; }

  /// For any number of rows. It turns logits into chances, in place.
  void read(std::span<float> outputs, std::span<float> values) const;

  /// Adds to a target, which begins as zeros, `share` of the return `reward + discount * next`. `next` is a column that
  /// has been read.
  void add_return(std::span<float> target, float share, float reward, float discount,
                  std::span<const float> next) const {
    if (has_chances()) return project(target, share, reward, discount, next);
    for (std::size_t i = 0; i < target.size(); ++i) {
      target[i] += share * Return{reward, discount}.with(next[i]);
    }
  }

 private:
  void project(std::span<float> target, float share, float reward, float discount, std::span<const float> next) const;

  std::size_t actions_;
  std::vector<float> support_{1};
  std::size_t outputs_;
  float (*to_chances_)(std::span<float> logits, const float* support) = nullptr;
};

}  // namespace knurl
