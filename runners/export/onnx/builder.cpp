#include "runners/export/onnx/builder.hpp"

#include <numeric>

namespace knurl::onnx {

Name Builder::add(std::string operation, std::vector<Name> inputs, Attributes attributes) {
  graph.nodes.push_back({std::move(operation), std::move(inputs), next_name(), std::move(attributes)});
  return graph.nodes.back().output;
}

Name Builder::constant(Type type, Wholes extents, std::span<const std::byte> bytes, std::vector<std::string> texts) {
  graph.constants.push_back({next_name(),
                             type,
                             std::move(extents),
                             {reinterpret_cast<const char*>(bytes.data()), bytes.size()},
                             std::move(texts)});
  return graph.constants.back().name;
}

Name Builder::constant(const Array& array) {
  return constant(array.view().type() == DType::int64 ? Type::int64 : Type::float32,
                  Wholes(array.shape().begin(), array.shape().end()), array.view().bytes());
}

Name Builder::rows(const Name& x, const Shape& shape) {
  Wholes extents{-1};
  extents.insert(extents.end(), shape.begin(), shape.end());
  return add("Reshape", {x, wholes(extents)});
}

Name Builder::slice(const Name& x, std::int64_t axis, std::size_t begin, std::size_t count) {
  const auto first = static_cast<std::int64_t>(begin);
  return add("Slice", {x, wholes({first}), wholes({first + static_cast<std::int64_t>(count)}), wholes({axis})});
}

Name Builder::move_axis(const Name& x, std::size_t axes, std::size_t from, std::size_t to) {
  Wholes order(axes);
  std::iota(order.begin(), order.end(), 0);
  std::erase(order, static_cast<std::int64_t>(from));
  order.insert(order.begin() + static_cast<std::ptrdiff_t>(to), static_cast<std::int64_t>(from));
  return transpose(x, order);
}

Name Builder::reduce(const char* operation, const Name& x, std::int64_t axis) {
  return graph.operator_set < 18 ? add(operation, {x}, {{"axes", Wholes{axis}}}) : add(operation, {x, wholes({axis})});
}

Name Builder::join(const std::vector<Name>& pieces) {
  return pieces.size() == 1 ? pieces.front() : add("Concat", pieces, {{"axis", std::int64_t{-1}}});
}

Name Builder::next_name() const {
  return std::string(inner_prefix) + std::to_string(graph.nodes.size() + graph.constants.size());
}

}  // namespace knurl::onnx
