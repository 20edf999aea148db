#include "nets/describe.hpp"

namespace knurl {
namespace {

using namespace float_ranges;

Option required(Option option) {
  option.required = true;
  return option;
}

Option units(auto& layer) {
  return required({"units", &layer.units, "The number of outputs", at_least(1).up_to(1 << 24)});
}

Option variance_epsilon(auto& layer) { return {"epsilon", &layer.epsilon, "Added to the variance", epsilons}; }

Option extents(std::string_view name, std::vector<std::int64_t>& values, std::string_view help) {
  return {name, one_or_list_of(values), help, at_least(1).up_to(1024)};
}

Options own_fields(auto& /*layer*/) { return {}; }
Options own_fields(Dense& layer) { return {units(layer)}; }
Options own_fields(LayerNorm& layer) { return {variance_epsilon(layer)}; }

template <int Axes, bool Transposed>
Options own_fields(Convolution<Axes, Transposed>& layer) {
  return {required({"filters", &layer.filters, "The number of output channels", at_least(1).up_to(1 << 14)}),
          extents("kernel_size", layer.kernel_size, "For every axis, or for each; by default 3"),
          extents("strides", layer.strides, "By default 1"),
          {"padding", choice_of(layer.padding, {"valid", "same"}), "`same` keeps the size, but for the strides"}};
}

template <int Axes, bool Averages>
Options own_fields(Pooling<Axes, Averages>& layer) {
  return {extents("pool_size", layer.pool_size, "For every axis, or for each; by default 2"),
          extents("strides", layer.strides, "By default, `pool_size`"),
          {"padding", choice_of(layer.padding, {"valid", "same"}),
           "As a convolution's. What it adds is in no maximum or mean"}};
}

Options own_fields(Reshape& layer) {
  return {required({"shape", one_or_list_of(layer.shape), "Of one row", at_least(1).up_to(1 << 28)})};
}

Options own_fields(Dropout& layer) { return {{"rate", &layer.rate, "The share that training sets to 0", fractions}}; }

Options own_fields(BatchNorm& layer) {
  return {{"momentum", &layer.momentum, "Each batch's share in the statistics, as in PyTorch", above(0).up_to(1)},
          variance_epsilon(layer)};
}

Options own_fields(Embedding& layer) {
  return {
      units(layer),
      {"count", &layer.count, "Ids are below it; by default, what the training rows need", at_least(1).up_to(1 << 24)}};
}

template <int Gates>
Options own_fields(Recurrent<Gates>& layer) {
  return {units(layer),
          {"layers", &layer.layers, "How many are stacked", at_least(1).up_to(64)},
          {"return_sequences", &layer.return_sequences,
           "Gives every step's outputs, as it always does to another recurrent layer"}};
}

Options own_fields(Residual& layer) {
  return {required({"layers", list_of(layer.layers), "The block's input is added to their outputs"}),
          {"shortcut", list_of(layer.shortcut),
           "Layers that the input passes first; by default, a projection if its shape needs one"}};
}

Options own_fields(CustomLayer& layer) {
  return {required({"use", &layer.use, "Its name among a program's own layers"})};
}

Options fields(auto& layer) {
  Options all = own_fields(layer);
  if constexpr (requires { layer.l1; }) {
    all.push_back({"l1", &layer.l1, "Adds this times the sum of the absolute weights to the loss", rates});
    all.push_back({"l2", &layer.l2, "Adds this times the sum of the squared weights to the loss", rates});
  }
  if constexpr (requires { layer.activation; }) {
    all.push_back({"activation",
                   choice_of(layer.activation,
                             {"linear", "relu", "leaky_relu", "elu", "gelu", "silu", "softplus", "sigmoid", "tanh"}),
                   "Applied to the layer's outputs"});
  }
  all.push_back(
      {"name", &layer.name, "Begins the names of its weights; by default, its kind and place, as in dense_0"});
  all.push_back(
      {"input", one_or_list_of(layer.input), "Features or earlier layers to join; by default, the layer before"});
  return all;
}

}  // namespace

Section describe(Layer& layer) {
  return {.fields = [&layer] { return std::visit([](auto& kind) { return fields(kind); }, layer); },
          .kind = choice_of(layer, {"dense",
                                    "layer_norm",
                                    "conv1d",
                                    "conv2d",
                                    "conv2d_transpose",
                                    "max_pooling1d",
                                    "max_pooling2d",
                                    "average_pooling1d",
                                    "average_pooling2d",
                                    "global_max_pooling",
                                    "global_average_pooling",
                                    "flatten",
                                    "reshape",
                                    "channels_last",
                                    "dropout",
                                    "batch_norm",
                                    "embedding",
                                    "lstm",
                                    "gru",
                                    "residual",
                                    "custom"}),
          .kind_key = ""};
}

std::string_view name_of(Layer layer) { return describe(layer).kind.value().names.at(layer.index()); }

}  // namespace knurl
