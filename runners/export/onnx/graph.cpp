#include "runners/export/onnx/graph.hpp"

#include <climits>

#include "core/option.hpp"
#include "graph.pb.h"

namespace knurl::onnx {
namespace {

constexpr int classical_operator_set = 3;

void fill(graphs::Port& message, const Port& port) {
  message.set_name(port.name);
  graphs::TensorType& tensor = *message.mutable_type()->mutable_tensor();
  tensor.set_element(static_cast<int>(port.type));
  for (const auto& extent : port.extents) {
    graphs::Extent& added = *tensor.mutable_shape()->add_extents();
    std::visit(Overloaded{[&](std::int64_t size) { added.set_size(size); },
                          [&](const std::string& symbol) { added.set_symbol(symbol); }},
               extent);
  }
}

void fill(graphs::Constant& message, const Constant& constant) {
  message.set_name(constant.name);
  message.set_type(static_cast<int>(constant.type));
  for (const std::int64_t extent : constant.extents) message.add_extents(extent);
  for (const std::string& text : constant.texts) message.add_texts(text);
  if (constant.type != Type::text) message.set_data(constant.bytes);
}

void fill(graphs::Attribute& message, const Attribute& attribute) {
  constexpr int type_numbers[] = {2, 1, 7, 8, 3};
  message.set_type(type_numbers[attribute.index()]);
  std::visit(
      Overloaded{[&](std::int64_t whole) { message.set_whole(whole); }, [&](float real) { message.set_real(real); },
                 [&](const std::string& text) { message.set_text(text); },
                 [&](const Wholes& wholes) { message.mutable_wholes()->Add(wholes.begin(), wholes.end()); },
                 [&](const std::vector<std::string>& texts) {
                   for (const std::string& text : texts) message.add_texts(text);
                 }},
      attribute);
}

void fill(graphs::Node& message, const Node& node) {
  const std::size_t dot = node.operation.rfind('.');
  message.set_operation(node.operation.substr(dot + 1));
  if (dot != std::string::npos) message.set_domain(node.operation.substr(0, dot));
  for (const Name& input : node.inputs) message.add_inputs(input);
  message.add_outputs(node.output);
  for (const auto& [name, attribute] : node.attributes) {
    graphs::Attribute& added = *message.add_attributes();
    added.set_name(name);
    fill(added, attribute);
  }
}

}  // namespace

bool knurl_encode_graph(const Graph& graph, std::string& bytes) {
  graphs::Model model;
  model.set_format_version(graph.operator_set < 20 ? 8 : 9);
  model.set_producer("knurl");
  graphs::Graph& message = *model.mutable_graph();
  message.set_name("model");
  for (const Port& port : graph.inputs) fill(*message.add_inputs(), port);
  for (const Port& port : graph.outputs) fill(*message.add_outputs(), port);
  for (const Constant& constant : graph.constants) fill(*message.add_constants(), constant);
  for (const Node& node : graph.nodes) fill(*message.add_nodes(), node);

  std::map<std::string, int> versions{{"", graph.operator_set}};
  for (const graphs::Node& node : message.nodes()) versions.emplace(node.domain(), classical_operator_set);
  for (const auto& [domain, version] : versions) {
    graphs::OperatorSet& set = *model.add_operator_sets();
    set.set_domain(domain);
    set.set_version(version);
  }
  for (const auto& [key, value] : graph.properties) {
    graphs::Property& property = *model.add_properties();
    property.set_key(key);
    property.set_value(value);
  }
  return model.ByteSizeLong() <= INT_MAX && model.SerializeToString(&bytes);
}

}  // namespace knurl::onnx
