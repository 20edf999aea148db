#include "knurl/nets/describe.hpp"

#include <fmt/format.h>

#include "knurl/core/error.hpp"

namespace knurl {
namespace {

constexpr std::size_t most_layers = 1000;

// Back ends compute in float32, where a smaller epsilon is 0 and a larger rate is infinite.
constexpr Range epsilons = at_least(1e-30).up_to(1);
constexpr Range rates = at_least(0).up_to(1e30);
constexpr Range sizes = above(0).up_to(1e30);
constexpr Range fractions = at_least(0).below(1);

Choice backends(Backend& backend) { return choice_of(backend, {"auto", "fused", "torch"}); }

Options common_fields(auto& layer) {
  return {{"activation",
           choice_of(layer.activation,
                     {"linear", "relu", "leaky_relu", "elu", "gelu", "silu", "softplus", "sigmoid", "tanh"}),
           "Applied to the layer's outputs"},
          {"name", &layer.name, "Begins the names of its weights; by default, its kind and place, as in dense_0"}};
}

Options fields(Dense& layer) {
  return Options{{.name = "units",
                  .value = &layer.units,
                  .help = "The number of outputs",
                  .range = at_least(1).up_to(1 << 24),
                  .required = true},
                 {"l1", &layer.l1, "Adds this times the sum of the absolute weights to the loss", rates},
                 {"l2", &layer.l2, "Adds this times the sum of the squared weights to the loss", rates}} +
         common_fields(layer);
}

Options fields(LayerNorm& layer) {
  return Options{{"epsilon", &layer.epsilon, "Added to the variance", epsilons}} + common_fields(layer);
}

Options fields(Huber& loss) {
  return {{"delta", &loss.delta, "The error at which it turns from square to line", sizes}};
}
Options fields(MeanSquaredError& /*loss*/) { return {}; }
Options fields(MeanAbsoluteError& /*loss*/) { return {}; }

Option weight_decay(auto& rule) {
  return {"weight_decay", &rule.weight_decay, "Pulls weights and biases toward 0, as in PyTorch", rates};
}
Option epsilon(auto& rule) { return {"epsilon", &rule.epsilon, "Added to the divisor", epsilons}; }
Option momentum(auto& rule) {
  return {"momentum", &rule.momentum, "The share of the last step that is kept", fractions};
}

Options adam_fields(auto& rule) {
  return {{"beta1", &rule.beta1, "The decay of the mean gradient", fractions},
          {"beta2", &rule.beta2, "The decay of the mean squared gradient", fractions},
          epsilon(rule),
          weight_decay(rule)};
}

Options fields(Adam& rule) { return adam_fields(rule); }
Options fields(AdamW& rule) { return adam_fields(rule); }
Options fields(Adagrad& rule) { return {epsilon(rule), weight_decay(rule)}; }

Options fields(Sgd& rule) {
  return {momentum(rule), {"nesterov", &rule.nesterov, "Looks ahead along the momentum"}, weight_decay(rule)};
}

Options fields(RmsProp& rule) {
  return {{"alpha", &rule.alpha, "The decay of the mean squared gradient", fractions},
          momentum(rule),
          epsilon(rule),
          weight_decay(rule)};
}

Options fields_of_kind(auto& variant) {
  return std::visit([](auto& kind) { return fields(kind); }, variant);
}

}  // namespace

Section describe(Layer& layer) {
  return {.fields = [&layer] { return fields_of_kind(layer); },
          .kind = choice_of(layer, {"dense", "layer_norm"}),
          .kind_key = ""};
}

Section describe(NetOptions& options) {
  const auto fields = [&options] {
    return Options{{"layers", list_of(options.layers), "The hidden layers; by default, two of 64 ReLU units"},
                   {"head", choice_of(options.head, {"auto", "none"}), "Whether the task appends its output layer"}};
  };
  const auto check = [&options] {
    if (options.layers.size() <= most_layers) return;
    throw OptionError("layers",
                      fmt::format("found {} layers; expected at most {}", options.layers.size(), most_layers));
  };
  return {.fields = fields, .check = check};
}

Section describe(LossOptions& options) {
  return {.fields = [&options] { return fields_of_kind(options); },
          .kind = choice_of(options, {"huber", "mean_squared_error", "mean_absolute_error"})};
}

Section describe(OptimizerOptions& options) {
  const auto fields = [&options] {
    return Options{{"learning_rate", &options.learning_rate, "The size of a step", rates},
                   {"clip_value", &options.clip_value, "Limits each element of the gradient to this size", sizes},
                   {"clip_norm", &options.clip_norm, "Then scales the whole gradient down to this length", sizes}} +
           fields_of_kind(options.type);
  };
  const auto check = [&options] {
    const auto* sgd = std::get_if<Sgd>(&options.type);
    if (sgd != nullptr && sgd->nesterov && sgd->momentum == 0) {
      throw OptionError("nesterov", "found true, with no momentum; expected a momentum above 0 beside it");
    }
  };
  return {.fields = fields,
          .kind = choice_of(options.type, {"adam", "adamw", "sgd", "rmsprop", "adagrad"}),
          .check = check};
}

Section describe(RunOptions& options) {
  return {.fields = [&options] {
    return Options{{"backend", backends(options.backend), "What computes the net"},
                   {"device", choice_of(options.device, {"auto", "cpu"}), "Where the net is computed"},
                   {"threads", &options.threads, "Threads for `torch`; `fused` uses one", at_least(1).up_to(1024)}};
  }};
}

std::string_view name_of(Layer layer) { return describe(layer).kind.value().names.at(layer.index()); }

std::string_view name_of(Backend backend) { return backends(backend).names.at(static_cast<std::size_t>(backend)); }

}  // namespace knurl
