// An ONNX graph. Protobuf is slow to load, so encoding one is a library of its own.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace knurl::onnx {

using Name = std::string;
using Wholes = std::vector<std::int64_t>;

/// With ONNX's numbers.
enum class Type : std::uint8_t { float32 = 1, int64 = 7, text = 8, flag = 9 };

struct Constant {
  Name name;
  Type type;
  Wholes extents;
  std::string bytes{};
  std::vector<std::string> texts{};
};

using Attribute = std::variant<std::int64_t, float, Wholes, std::vector<std::string>, std::string>;
using Attributes = std::map<std::string, Attribute>;

struct Node {
  /// One that is not of the default domain has its own first, as in ai.onnx.ml.LabelEncoder.
  std::string operation;
  std::vector<Name> inputs;
  Name output;
  Attributes attributes;
};

struct Port {
  Name name;
  Type type;
  /// Each is a size, or a symbol for any.
  std::vector<std::variant<std::int64_t, std::string>> extents;
};

struct Graph {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Constant> constants;
  std::vector<Node> nodes;
  std::map<std::string, std::string> properties;
  /// 17 is the first with layer norm, and 20 with regular expressions.
  int operator_set = 17;
};

/// Returns false if it is past protobuf's limit of 2 GB.
extern "C" bool knurl_encode_graph(const Graph& graph, std::string& bytes);

}  // namespace knurl::onnx
