#include "knurl/nets/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "knurl/nets/describe.hpp"

namespace knurl {
namespace {

bool is_plain_name(const std::string& name) {
  return name.size() <= 100 && std::ranges::all_of(name, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
         });
}

}  // namespace

Shape LayerPlan::weight_shape() const {
  return std::holds_alternative<Dense>(options) ? Shape{outputs, inputs} : Shape{outputs};
}

std::size_t LayerPlan::parameters() const {
  return outputs * (std::holds_alternative<Dense>(options) ? inputs + 1 : 2);
}

Activation LayerPlan::activation() const {
  return std::visit([](const auto& layer) { return layer.activation; }, options);
}

std::size_t NetPlan::parameters() const {
  std::size_t count = 0;
  for (const LayerPlan& layer : layers) count += layer.parameters();
  return count;
}

NetPlan plan_net(const NetOptions& options, std::size_t inputs, std::size_t outputs) {
  const bool adds_head = options.head == Head::automatic;
  std::set<std::string> taken;
  if (adds_head) taken.insert("head");

  NetPlan plan;
  std::size_t width = inputs;
  for (const Layer& layer : options.layers) {
    const std::size_t place = plan.layers.size();
    std::string name = std::visit([](const auto& kind) { return kind.name; }, layer);
    if (name.empty()) name = fmt::format("{}_{}", name_of(layer), place);
    if (!is_plain_name(name) || !taken.insert(name).second) {
      throw OptionError(fmt::format("net.layers.{}.{}.name", place, name_of(layer)),
                        fmt::format("found {}; expected a name that no other layer or the head has, of at most 100 "
                                    "letters, digits, _ and -",
                                    quote(name)));
    }
    const auto* dense = std::get_if<Dense>(&layer);
    plan.layers.push_back({name, layer, width, dense != nullptr ? static_cast<std::size_t>(dense->units) : width});
    width = plan.layers.back().outputs;
  }

  if (adds_head) {
    plan.layers.push_back({"head", Dense{.units = static_cast<std::int64_t>(outputs)}, width, outputs});
  } else if (plan.layers.empty() || width != outputs) {
    throw OptionError("net.head", fmt::format("found none, so the layers must end in one with {} outputs; found {}",
                                              outputs, plan.layers.empty() ? "no layer" : std::to_string(width)));
  }
  return plan;
}

NamedArrays initial_weights(const NetPlan& plan, const Random& random) {
  NamedArrays arrays;
  for (const LayerPlan& layer : plan.layers) {
    std::vector<float> weight(layer.parameters() - layer.outputs, 1);
    std::vector<float> bias(layer.outputs, 0);
    if (std::holds_alternative<Dense>(layer.options)) {
      Random stream = random.branch(stable_hash(layer.name));
      const double bound = 1 / std::sqrt(static_cast<double>(layer.inputs));
      const auto draw = [&] { return static_cast<float>((2 * stream.uniform() - 1) * bound); };
      std::ranges::generate(weight, draw);
      std::ranges::generate(bias, draw);
    }
    arrays[layer.name + ".weight"] = Array(weight, layer.weight_shape());
    arrays[layer.name + ".bias"] = Array(bias, {layer.outputs});
  }
  return arrays;
}

}  // namespace knurl
