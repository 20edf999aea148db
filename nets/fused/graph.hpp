// The fused back end's layers, and the copies between those that do not simply follow each other.
#pragma once

#include <deque>
#include <vector>

#include "nets/fused/layer.hpp"

namespace knurl::fused {

class Graph {
 public:
  /// The numbers of one example are `group` rows of a matrix.
  struct Values {
    Matrix matrix;
    std::size_t group = 1;

    [[nodiscard]] std::size_t offset(std::size_t element) const {
      return element / matrix.columns * matrix.stride + element % matrix.columns;
    }
    [[nodiscard]] float* example(std::size_t index) const { return matrix.row(index * group); }
  };

  struct Run {
    std::size_t from;
    std::size_t to;
    std::size_t size;
    /// Between the places that it goes to.
    std::size_t step = 1;
  };

  /// A source is 0 for the net's input, or one more than a node's index.
  struct Route {
    std::size_t source;
    std::vector<Run> runs;
    /// To what the routes before it have brought.
    bool adds = false;
  };

  struct Node {
    /// Null for one that only puts the outputs in a row.
    const LayerPlan* plan;
    std::unique_ptr<FusedLayer> layer;
    std::size_t group;
    /// Empty if it reads the node before it in place.
    std::vector<Route> routes{};
    Buffer in{};
    Buffer in_gradient{};
  };

  /// Both must outlive it.
  Graph(const EstimatorSpec& spec, const Engine& engine);

  /// Whether only its first node reads the input, and can do so from `Pass::bytes`.
  [[nodiscard]] bool takes_bytes() const { return takes_bytes_; }

  [[nodiscard]] Matrix input(std::size_t rows) const { return in_.top(rows); }
  /// A node's inputs, once those before it have run.
  [[nodiscard]] Matrix gather(std::size_t node, std::size_t rows) const;
  /// After a training pass. It returns the input's gradient if that is wanted.
  Matrix backward(std::size_t rows, Wanted wanted) const;
  /// Of the plan's layer with this index, after a pass.
  [[nodiscard]] Values outputs_of(std::size_t layer, std::size_t rows) const { return values(sources_[layer], rows); }

  /// The last one's outputs are the net's.
  std::vector<Node> nodes;

 private:
  void add(const LayerPlan& plan, const EstimatorSpec& spec, std::size_t planes = 1);
  void scatter(const Node& node, const Route& route, std::size_t rows) const;
  [[nodiscard]] std::size_t source_of(const Link& link) const {
    return link.from == Link::From::layer ? sources_[link.index] : 0;
  }
  [[nodiscard]] Values values(std::size_t source, std::size_t rows) const;
  [[nodiscard]] Values gradients(std::size_t source, std::size_t rows) const;
  void read_in_place();

  const Engine& engine_;
  bool takes_bytes_ = false;
  /// For each source, whether it or anything before it has weights to train.
  std::vector<bool> learns_{false};
  Buffer in_;
  Buffer in_gradient_;
  /// For each layer of the plan.
  std::vector<std::size_t> sources_;
  /// Those that the net has not, such as the dense layers that stand for pointwise convolutions.
  std::deque<LayerPlan> own_plans_;
};

}  // namespace knurl::fused
