#include "nets/plan.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include <cmath>
#include <numbers>
#include "core/option.hpp"

namespace knurl {
namespace {

Array drawn(const ParameterPlan& array, Random& random) {
  std::vector<float> values(elements_in(array.shape), static_cast<float>(array.size));
  if (array.start == ParameterPlan::Start::uniform) {
    std::ranges::generate(values, [&] { return static_cast<float>((2 * random.uniform() - 1) * array.size); });
  } else if (array.start == ParameterPlan::Start::normal) {
    std::ranges::generate(values, [&] { return static_cast<float>(random.normal()); });
  }
  return {values, array.shape};
}

/// By Gram-Schmidt, on the rows or the columns, whichever are fewer.
Array orthogonal(const Shape& shape, double gain, Random random) {
  const std::size_t rows = shape.front();
  const std::size_t columns = elements_in(shape) / rows;
  const auto [count, length] = std::minmax(rows, columns);
  std::vector<double> basis(count * length);
  std::ranges::generate(basis, [&] { return random.normal(); });
  std::vector<float> values(basis.size());
  for (std::size_t index = 0; index < count; ++index) {
    double* own = &basis[index * length];
    for (const double* other = basis.data(); other < own; other += length) {
      const double overlap = std::inner_product(own, own + length, other, 0.0);
      for (std::size_t i = 0; i < length; ++i) own[i] -= overlap * other[i];
    }
    const double norm = std::sqrt(std::inner_product(own, own + length, own, 0.0));
    for (std::size_t i = 0; i < length; ++i) {
      values[rows <= columns ? index * columns + i : i * columns + index] = static_cast<float>(gain * (own[i] /= norm));
    }
  }
  return {values, shape};
}

}  // namespace

std::size_t elements_in(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

std::size_t LayerPlan::parameters() const {
  std::size_t count = 0;
  for (const ParameterPlan& array : arrays) count += array.is_buffer ? 0 : elements_in(array.shape);
  return count;
}

Activation LayerPlan::activation() const {
  return std::visit(
      [](const auto& layer) {
        if constexpr (requires { layer.activation; }) return layer.activation;
        return Activation::linear;
      },
      options);
}

std::size_t NetPlan::outputs() const {
  std::size_t count = 0;
  for (const std::size_t index : output_layers) count += layers[index].outputs();
  return count;
}

std::size_t NetPlan::parameters() const {
  std::size_t count = 0;
  for (const LayerPlan& layer : layers) count += layer.parameters();
  return count * members;
}

std::size_t NetPlan::state_size() const {
  std::size_t count = 0;
  for (const LayerPlan& layer : layers) count += layer.state_size;
  return count;
}

const LayerPlan* NetPlan::only_reader_of(std::size_t index) const {
  if (index + 1 == layers.size() || std::ranges::count(output_layers, index) > 0) return nullptr;
  const LayerPlan& next = layers[index + 1];
  const auto reads_it = [&](const Link& link) { return link.from == Link::From::layer && link.index == index; };
  const auto fits = [&](const LayerPlan& layer) {
    return std::ranges::any_of(layer.links, reads_it) == (&layer == &next);
  };
  return next.links.size() == 1 && std::ranges::all_of(layers, fits) ? &next : nullptr;
}

std::vector<std::string> NetPlan::names() const {
  std::vector<std::string> all(layers.size());
  std::ranges::transform(layers, all.begin(), &LayerPlan::name);
  return all;
}

const LayerPlan& NetPlan::named(const std::string& name, const std::string& key) const {
  const auto found = std::ranges::find(layers, name, &LayerPlan::name);
  if (found != layers.end()) return *found;
  throw OptionError(key, fmt::format("found {}, which is no layer; {}", quote(name), suggest_among(name, names())));
}

std::size_t NetPlan::add_output(const std::string& name, const std::string& key) {
  const auto wanted = static_cast<std::size_t>(&named(name, key) - layers.data());
  std::size_t offset = 0;
  for (const std::size_t index : output_layers) {
    if (index == wanted) return offset;
    offset += layers[index].outputs();
  }
  output_layers.push_back(wanted);
  return offset;
}

std::vector<bool> NetPlan::matching(const std::vector<std::string>& patterns, const std::string& key) const {
  std::vector<bool> chosen(layers.size());
  for (const std::string& pattern : patterns) {
    bool is_used = false;
    for (std::size_t i = 0; i < layers.size(); ++i) {
      const auto fits = [&](const std::string& text) { return fnmatch(text.c_str(), layers[i].name.c_str(), 0) == 0; };
      if (fits(pattern) || fits(pattern + ".*")) chosen[i] = is_used = true;
    }
    if (!is_used) std::ignore = named(pattern, key);
  }
  return chosen;
}

NamedArrays initial_weights(const NetPlan& plan, const Random& random) {
  NamedArrays weights;
  for (std::size_t member = 0; member < plan.members; ++member) {
    for (const LayerPlan& layer : plan.layers) {
      const std::string name = member_prefix(member) + layer.name;
      Random stream = random.branch(stable_hash(name));
      const NamedArrays own = layer.code ? layer.code->parameters(layer.input_shape) : NamedArrays();
      for (const ParameterPlan& array : layer.arrays) {
        weights[name + "." + array.name] = layer.code ? own.at(array.name) : drawn(array, stream);
      }
    }
  }
  return weights;
}

NamedArrays orthogonal_weights(const NetPlan& plan, const Random& random, double last_gain) {
  NamedArrays weights = initial_weights(plan, random);
  for (const LayerPlan& layer : plan.layers) {
    if (!is_one_of<Dense, Conv1d, Conv2d>(layer.options)) continue;
    const double gain = &layer == &plan.layers.back() ? last_gain : std::numbers::sqrt2;
    for (const ParameterPlan& array : layer.arrays) {
      weights[layer.name + "." + array.name] =
          array.name == "weight" ? orthogonal(array.shape, gain, random.branch(stable_hash(layer.name)))
                                 : Array(std::vector<float>(elements_in(array.shape)), array.shape);
    }
  }
  return weights;
}

}  // namespace knurl
