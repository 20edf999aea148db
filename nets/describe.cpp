#include "nets/describe.hpp"

#include <fmt/format.h>

#include "core/object_store.hpp"
#include "knurl/core/error.hpp"

namespace knurl {
namespace {

using namespace float_ranges;

Choice backends(Backend& backend) { return choice_of(backend, {"auto", "fused", "torch"}); }

Options fields(Huber& loss) {
  return {{"delta", &loss.delta, "The error at which it turns from square to line", sizes}};
}
Options fields(MeanSquaredError& /*loss*/) { return {}; }
Options fields(MeanAbsoluteError& /*loss*/) { return {}; }
Options fields(SigmoidCrossEntropy& /*loss*/) { return {}; }
Options fields(AutomaticLoss& /*loss*/) { return {}; }
Options fields(SoftmaxCrossEntropy& loss) {
  return {{"label_smoothing", &loss.label_smoothing, "The share of each label that all classes get", fractions}};
}
Options fields(CustomLoss& loss) {
  return {{.name = "use", .value = &loss.use, .help = "Its name among a program's own losses", .required = true}};
}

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

Section describe(NetOptions& options) {
  const auto fields = [&options] {
    return Options{
        defaulted(options.layers, {"layers", list_of(options.layers),
                                   "The hidden layers; by default, what suits the task and its inputs"}),
        defaulted("ensemble", options.ensemble, "Trains this many supervised nets, and averages their outputs",
                  at_least(1).up_to(64)),
        {"head", choice_of(options.head, {"auto", "none"}), "Whether the task appends its output layer"},
        defaulted("input_scale", options.input_scale, "Multiplies every input, such as the bytes of a picture", sizes),
        {"init_from", &options.init_from, "A run folder or safetensors file whose weights it starts from"},
        {"exclude", one_or_list_of(options.exclude), "Layers that `init_from` leaves as new; `*` matches any text"},
        {"rename", OpenMap{&options.rename, nullptr}, "From a layer's name in `init_from` to its name here"},
        {"trainable", one_or_list_of(options.trainable), "The only layers that training changes; by default, all"}};
  };
  const auto check = [&options] {
    if (options.layers.size() > most_layers) {
      throw OptionError("layers",
                        fmt::format("found {} layers; expected at most {}", options.layers.size(), most_layers));
    }
    if ((!options.exclude.empty() || !options.rename.empty()) && options.init_from.empty()) {
      throw OptionError(options.exclude.empty() ? "rename" : "exclude",
                        "chooses among the layers of init_from, and there is none; remove it");
    }
  };
  return {.fields = fields, .check = check};
}

Section describe(LossOptions& options) {
  return {.fields = [&options] { return fields_of_kind(options); },
          .kind = choice_of(options, {"huber", "mean_squared_error", "mean_absolute_error", "softmax_cross_entropy",
                                      "sigmoid_cross_entropy", "auto", "custom"})};
}

Section describe(OptimizerOptions& options) {
  const auto fields = [&options] {
    return Options{
               defaulted(options.learning_rate, {.name = "learning_rate",
                                                 .value = &options.learning_rate.get(),
                                                 .help = "The size of a step",
                                                 .range = rates,
                                                 .takes_epochs = true}),
               {"clip_value", &options.clip_value, "Limits each element of the gradient to this size", sizes},
               defaulted("clip_norm", options.clip_norm, "Then scales the whole gradient down to this length", sizes)} +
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
  return {.fields =
              [&options] {
                Choice device = choice_of(options.device, {"auto", "cpu", "cuda"});
                device.number = &options.device_index;
                return Options{
                    {"backend", backends(options.backend), "What computes the net"},
                    {"device", device, "Where the net is computed: `cuda` or `cuda:N` for a GPU. `auto` is the CPU"},
                    {"precision", choice_of(options.precision, {"float32", "tf32", "bf16"}),
                     "Of the products in dense layers and convolutions. A CPU may have `bf16`"},
                    defaulted("threads", options.threads,
                              "The most that nets use. 0 is one on each core, and the default for supervised tasks and "
                              "for nets that Knurl chooses",
                              at_least(0).up_to(1024)),
                    {"overlap", &options.overlap,
                     "An agent with a replay learns on another core while its environment steps, and so a step later"},
                    {"mirror", &options.mirror,
                     "Where the run is kept while it trains: `s3://BUCKET/PATH`, `hdfs://HOST:PORT/PATH` or rclone's "
                     "`REMOTE:PATH`"}};
              },
          .check =
              [&options] {
                try {
                  if (!options.mirror.empty()) std::ignore = ObjectStore(options.mirror);
                } catch (const InputError& error) {
                  throw OptionError("mirror", error.what());
                }
              }};
}

std::string_view name_of(LossOptions loss) { return describe(loss).kind.value().names.at(loss.index()); }

std::string_view name_of(Backend backend) { return backends(backend).names.at(static_cast<std::size_t>(backend)); }

}  // namespace knurl
