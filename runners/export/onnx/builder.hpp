// Adding to an ONNX graph. Each function returns the name of its result.
#pragma once

#include <span>

#include "runners/export/onnx/graph.hpp"
#include "runners/export/portable.hpp"

namespace knurl::onnx {

/// Begins every name inside a graph.
inline constexpr std::string_view inner_prefix = "knurl/";

class Builder {
 public:
  Name add(std::string operation, std::vector<Name> inputs, Attributes attributes = {});

  Name constant(Type type, Wholes extents, std::span<const std::byte> bytes, std::vector<std::string> texts = {});
  Name constant(const Array& array);
  Name reals(const std::vector<float>& values) { return constant({values, {values.size()}}); }
  Name wholes(const Wholes& values) { return constant({values, {values.size()}}); }
  Name real(float value) { return constant({std::array{value}, {}}); }
  Name whole(std::int64_t value) { return constant({std::array{value}, {}}); }

  /// Any number of rows, each of that shape.
  Name rows(const Name& x, const Shape& shape);
  Name flat_rows(const Name& x, const Shape& shape) { return rows(x, {elements_in(shape)}); }
  Name cast(const Name& x, Type type) { return add("Cast", {x}, {{"to", static_cast<std::int64_t>(type)}}); }
  Name gather(const Name& x, const Name& places, std::int64_t axis) {
    return add("Gather", {x, places}, {{"axis", axis}});
  }
  Name slice(const Name& x, std::int64_t axis, std::size_t begin, std::size_t count);
  Name transpose(const Name& x, Wholes order) { return add("Transpose", {x}, {{"perm", std::move(order)}}); }
  Name move_axis(const Name& x, std::size_t axes, std::size_t from, std::size_t to);
  /// The axis stays, with a size of 1. Texts must have been read by now, as they settle the operator set.
  Name reduce(const char* operation, const Name& x, std::int64_t axis);
  /// Along the last axis.
  Name join(const std::vector<Name>& pieces);

  Graph graph;

 private:
  [[nodiscard]] Name next_name() const;
};

/// From flat rows to flat rows.
[[nodiscard]] Name add_step(Builder& builder, const portable::Step& step, const Name& x);
/// From [rows, height, width, channels], of any height and width, to flat rows of `shape`.
[[nodiscard]] Name add_rescaling(Builder& builder, const Name& pictures, const Shape& shape);
/// From texts to a column of whole numbers, or to rows of calendar features.
[[nodiscard]] Name add_category(Builder& builder, const portable::Input& input, const Name& texts);
[[nodiscard]] Name add_calendar(Builder& builder, const portable::Input& input, const Name& texts);

/// From flat rows of inputs to flat rows of the last layer's outputs. Recurrent layers add their next `state`.
[[nodiscard]] Name add_net(Builder& builder, const portable::Model& model, const Name& rows, std::vector<Name>& state);

}  // namespace knurl::onnx
