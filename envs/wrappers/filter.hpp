// One stage between an environment's observations and the agent's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include "core/archive.hpp"
#include "core/team.hpp"
#include "envs/space.hpp"
#include "envs/wrappers/moments.hpp"
#include "knurl/envs/options.hpp"

namespace knurl {

/// Of red, green and blue in gray, as in Gymnasium.
inline constexpr std::array gray_shares{0.2125F, 0.7154F, 0.0721F};

/// An array of float32 or uint8.
struct ArraySpec {
  /// Throws InputError past the limit on elements.
  ArraySpec(DType of, Shape extents) : type(of), shape(std::move(extents)), elements(count_elements(shape)) {}

  [[nodiscard]] std::size_t bytes() const { return elements * size_of(type); }

  /// Calls `use` with a pointer of the elements' type.
  void visit(const std::uint8_t* row, const auto& use) const {
    type == DType::uint8 ? use(row) : use(reinterpret_cast<const float*>(row));
  }

  DType type;
  Shape shape;
  std::size_t elements;
};

/// Where an observation comes from.
struct FilterContext {
  std::size_t copy;
  bool begins_episode;
  /// False in an evaluation, which must not change any statistics.
  bool training;
  /// A normalizer that comes last only measures it, and leaves the rest to `scale`.
  bool defers = false;
};

class Filter {
 public:
  explicit Filter(ArraySpec output) : output_(std::move(output)) {}
  virtual ~Filter() = default;

  [[nodiscard]] const ArraySpec& output() const { return output_; }
  /// What it holds for each copy.
  [[nodiscard]] virtual std::size_t history_bytes() const { return 0; }
  virtual void open(std::size_t /*copies*/) {}
  virtual void apply(const FilterContext& context, const std::uint8_t* in, std::uint8_t* out) = 0;
  /// Finishes any number of rows that were deferred.
  virtual void scale(std::span<float> /*rows*/) {}

  /// What it has learned, which belongs with the weights.
  virtual void persist_statistics(const Archive& /*archive*/) {}
  /// Makes that the same on every rank.
  virtual void pool_statistics(const Team& /*team*/) {}
  virtual void persist_history(const Archive& /*archive*/) {}

 private:
  ArraySpec output_;
};

// Each throws InputError for input that it cannot take.

/// To one float32 vector, with each discrete element one-hot.
[[nodiscard]] std::unique_ptr<Filter> make_flattener(const Layout& input);
[[nodiscard]] std::unique_ptr<Filter> make_filter(const NormalizeObservations& options, const ArraySpec& input);
[[nodiscard]] std::unique_ptr<Filter> make_filter(const StackFrames& options, const ArraySpec& input);
[[nodiscard]] std::unique_ptr<Filter> make_filter(const Grayscale& options, const ArraySpec& input);
[[nodiscard]] std::unique_ptr<Filter> make_filter(const Resize& options, const ArraySpec& input);

}  // namespace knurl
