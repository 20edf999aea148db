// `fused` against LibTorch's autograd and optimizers, on every vector target that this CPU can run.
#include <algorithm>
#include <cmath>

#include "nets/backends.hpp"
#include "nets/fused/fused_estimator.hpp"
#include "support/backends.hpp"
#include "support/catch.hpp"

using namespace knurl;
using knurl::test::noise;
using Slot = Estimator::Slot;

namespace {

struct Case {
  std::vector<Layer> layers{Dense{33, Activation::tanh}, Dense{31, Activation::tanh}};
  std::size_t inputs = 5;
  std::size_t outputs = 3;
  std::size_t rows = 33;
  LossOptions loss = MeanSquaredError{};
  OptimizerOptions optimizer{Sgd{}};
  bool by_column = false;
  double input_scale = 2;
  /// Added to the biases of every third unit, before each step in turn.
  std::vector<float> bias_shifts{0, 0, 0};
  /// Together as wide as the outputs. Their targets are one-hot.
  std::vector<Term> terms{};
  std::vector<std::string> trainable{};
  NetChanges changes{};
  std::size_t column_width = 1;
  bool weighs = false;
  std::vector<InputPart> parts{};
  /// In place of a row of `inputs`.
  Shape shape{};
  bool has_bytes = false;
};

/// Sums in another order differ by a share of their largest term, so the allowance follows the largest element.
void check_close(std::span<const float> found, std::span<const float> expected, float least_scale = 1e-2F) {
  REQUIRE(found.size() == expected.size());
  float scale = least_scale;
  for (const float value : expected) scale = std::max(scale, std::abs(value));
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::abs(found[i] - expected[i]) <= 1e-4F * scale) continue;
    FAIL("element " << i << " is " << found[i] << "; torch has " << expected[i]);
  }
}

void check_slot(Estimator& ours, Estimator& reference, Slot slot) {
  const NamedArrays found = ours.read(slot);
  const NamedArrays expected = reference.read(slot);
  REQUIRE(found.size() == expected.size());
  for (const auto& [name, array] : expected) {
    INFO(name << " in slot " << static_cast<int>(slot));
    REQUIRE(found.at(name).shape() == array.shape());
    check_close(found.at(name).view().as<float>(), array.view().as<float>(),
                slot == Slot::second_moment ? 1e-8F : 1e-2F);
  }
}

void shift_biases(Estimator& estimator, float shift) {
  NamedArrays weights = estimator.read(Slot::weights);
  for (auto& [name, array] : weights) {
    if (!name.ends_with(".bias") || name.starts_with("head")) continue;
    std::vector<float> biases(array.view().as<float>().begin(), array.view().as<float>().end());
    for (std::size_t unit = 0; unit < biases.size(); unit += 3) biases[unit] = shift;
    array = Array(biases, array.shape());
  }
  estimator.set_weights(weights);
}

void compare_step(const Case& test, Estimator& ours, Estimator& reference, Random& random) {
  const std::vector<float> floats = noise(random, test.rows * ours.spec().net.inputs(), test.input_scale);
  std::vector<std::uint8_t> bytes(test.has_bytes ? floats.size() : 0);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random.below(256));
  const ArrayView inputs = test.has_bytes ? ArrayView(bytes) : ArrayView(floats);
  std::vector<float> values = noise(random, test.rows * (test.by_column ? test.column_width : test.outputs), 2);
  for (std::size_t row = 0; row < test.rows; ++row) {
    for (const Term& term : test.terms) {
      if (term.loss.is_quantile) continue;
      const std::size_t width = values.size() / test.rows;
      const std::span own = std::span(values).subspan(row * width + term.offset, std::min(term.width, width));
      std::ranges::fill(own, 0.0F);
      own[random.below(own.size())] = 1;
    }
  }
  std::vector<std::int32_t> columns(test.by_column ? test.rows : 0);
  for (std::int32_t& column : columns) {
    column = static_cast<std::int32_t>(random.below(test.outputs / test.column_width));
  }
  std::vector<float> weights = noise(random, test.weighs ? test.rows : 0, 1);
  for (float& weight : weights) weight = std::abs(weight);
  for (Estimator* estimator : {&ours, &reference}) estimator->resample_noise(random);

  std::vector<float> found(test.rows * test.outputs);
  std::vector<float> expected(found.size());
  ours.predict(inputs, found);
  reference.predict(inputs, expected);
  check_close(found, expected);

  ours.fit(inputs, {values, columns, weights}, 0.01);
  reference.fit(inputs, {values, columns, weights}, 0.01);
  CHECK(ours.loss() == Approx(reference.loss()).epsilon(1e-4));
  for (std::size_t i = 0; i < test.terms.size(); ++i) {
    CHECK(ours.term_loss(i) == Approx(reference.term_loss(i)).epsilon(1e-4));
  }
  ours.errors(found);
  reference.errors(expected);
  check_close(std::span(found).first(test.rows), std::span(expected).first(test.rows));
  // `fused` applies clip_norm inside its update, so only the weights and moments show it.
  if (!test.optimizer.clip_norm) check_slot(ours, reference, Slot::gradients);
  for (const Slot slot : {Slot::weights, Slot::first_moment, Slot::second_moment}) check_slot(ours, reference, slot);
}

EstimatorSpec spec_of(const Case& test) {
  const double scale = test.has_bytes ? 1.0 / 255 : test.weighs ? 0.5 : 1;
  const NetPlan net =
      plan_net({.layers = test.layers, .trainable = test.trainable, .input_scale = scale},
               {test.shape.empty() ? Shape{test.inputs} : test.shape, test.parts}, test.outputs, {}, test.changes);
  EstimatorSpec spec = knurl::test::fitting(net, test.loss, test.optimizer, test.rows);
  if (!test.terms.empty()) spec.terms = test.terms;
  spec.column_width = test.column_width;
  return spec;
}

void compare(const Case& test) {
  const EstimatorSpec spec = spec_of(test);
  for (const fused::Kernels* kernels : fused::all_kernels()) {
    INFO(kernels->target);
    const auto ours = fused::make_estimator(spec, *kernels);
    const auto reference = make_estimator(Backend::torch, spec);
    Random random(1, "data");
    for (Estimator* estimator : {ours.get(), reference.get()}) {
      estimator->set_weights(initial_weights(spec.net, random));
    }
    for (const float shift : test.bias_shifts) {
      for (Estimator* estimator : {ours.get(), reference.get()}) {
        if (shift != 0) shift_biases(*estimator, shift);
      }
      compare_step(test, *ours, *reference, random);
    }
  }
}

}  // namespace

TEST_CASE("Back ends agree on named inputs, nets that are shared over a list, and pooling") {
  const auto shared = [](std::int64_t filters, std::string name = "", std::vector<std::string> input = {}) {
    return Conv1d{.filters = filters,
                  .kernel_size = {1},
                  .activation = Activation::tanh,
                  .name = std::move(name),
                  .input = std::move(input)};
  };
  const std::vector<Layer> layers = GENERATE_COPY(
      std::vector<Layer>{shared(17, "", {"list"}), shared(3)},
      std::vector<Layer>{shared(6, "each", {"list"}), GlobalMaxPooling{"most"}, GlobalAveragePooling{"mean", {"each"}},
                         Dense{.units = 9, .activation = Activation::relu, .input = {"most", "rest", "mean", "each"}}},
      std::vector<Layer>{shared(4, "each", {"list"}), shared(5, "", {"list", "each"}), LayerNorm{}, Dropout{0.2},
                         Flatten{}},
      std::vector<Layer>{Dense{.units = 3, .name = "unused", .input = {"rest"}}, Flatten{.input = {"rest", "list"}},
                         Reshape{{2, 11}}, shared(2)});
  Case test{.layers = layers, .parts = {{"rest", 0, {2}}, {"list", 2, {5, 4}}}};
  test.inputs = 22;
  compare(test);
}

TEST_CASE("the back ends agree on noise, dueling, distributions and importance weights") {
  const std::size_t kind = GENERATE(range(0, 5));
  const bool is_changed = GENERATE(false, true);
  const std::size_t width = kind < 3 ? 1 : 19;
  const std::vector<Loss> losses{{Huber{}},
                                 {MeanSquaredError{}},
                                 {MeanAbsoluteError{}},
                                 {SoftmaxCrossEntropy{}},
                                 {.options = Huber{0.5}, .is_quantile = true}};
  std::vector<Term> terms;
  if (kind >= 3) terms.push_back({"loss", losses[kind], 0, 4 * width});
  CAPTURE(kind, is_changed);
  compare({.layers = {Dense{33, Activation::relu, 0, 0.01}, Dense{31, Activation::tanh}},
           .outputs = 4 * width,
           .loss = losses[kind].options,
           .by_column = true,
           .terms = terms,
           .changes = is_changed ? NetChanges{true, 0.5, width} : NetChanges{},
           .column_width = width,
           .weighs = is_changed});
}

TEST_CASE("the back ends agree at awkward sizes") {
  const std::size_t inputs = GENERATE(1, 31, 32, 33);
  const std::int64_t units = GENERATE(1, 31, 32, 33);
  const std::size_t outputs = GENERATE(1, 31, 32, 33);
  const std::size_t rows = GENERATE(1, 31, 32, 33);
  CAPTURE(inputs, units, outputs, rows);
  compare({.layers = {Dense{units, Activation::relu}, Dense{units, Activation::tanh}},
           .inputs = inputs,
           .outputs = outputs,
           .rows = rows,
           .optimizer = {Sgd{0.9}}});
}

TEST_CASE("the back ends agree on every activation, near 0 and far from it") {
  const auto activation = static_cast<Activation>(GENERATE(range(0, static_cast<int>(Activation::tanh) + 1)));
  const double scale = GENERATE(2, 300);
  CAPTURE(activation, scale);
  compare({.layers = {Dense{33, activation}}, .input_scale = scale, .bias_shifts = {0}});
  compare({.layers = {Dense{31, activation}, LayerNorm{activation}, Dense{33, activation}}});
}

TEST_CASE("the back ends agree on layer norm") {
  const std::int64_t units = GENERATE(1, 31, 32, 33);
  CAPTURE(units);
  compare({.layers = {LayerNorm{}, Dense{units, Activation::sigmoid}, LayerNorm{Activation::tanh, 1e-2}}});
}

TEST_CASE("the back ends agree on wide layers whose units fall idle and wake") {
  const std::int64_t units = GENERATE(64, 128, 250, 256);
  const std::size_t rows = GENERATE(16, 201);  // Only for many rows does it pay to pack the units that are awake.
  CAPTURE(units, rows);
  compare({.layers = {Dense{units, Activation::relu}, Dense{units, Activation::relu}},
           .rows = rows,
           .optimizer = {Sgd{0.9}},
           .by_column = true,
           .bias_shifts = {0, -100, 0.1F, -100}});
}

TEST_CASE("the back ends agree on every loss, with and without chosen columns") {
  const auto loss = GENERATE(as<LossOptions>(), Huber{}, Huber{0.3}, MeanSquaredError{}, MeanAbsoluteError{});
  const bool by_column = GENERATE(false, true);
  CAPTURE(loss.index(), by_column);
  compare({.loss = loss, .by_column = by_column});
}

TEST_CASE("the back ends agree on cross-entropies, class weights and sums of terms, near 0 and far from it") {
  const LossCode cubic = [](auto outputs, auto targets, std::span<float> gradient) {
    gradient[1] = 3 * outputs[1] * outputs[1] * targets[0];
    return std::pow(outputs[1], 3) * targets[0];
  };
  const Loss loss =
      GENERATE_COPY(Loss{SoftmaxCrossEntropy{}}, Loss{SoftmaxCrossEntropy{0.2}, {1, 0, 5}}, Loss{SigmoidCrossEntropy{}},
                    Loss{SigmoidCrossEntropy{}, {1, 2, 3, 0, 0.5F, 1}}, Loss{CustomLoss{}, {}, cubic});
  CAPTURE(loss.options.index(), loss.class_weights.size());
  compare({.outputs = 5, .terms = {{"first", {Huber{}}, 0, 2, 0.5}, {"second", loss, 2, 3, 2}}});
  compare({.layers = {}, .input_scale = 500, .bias_shifts = {0}, .terms = {{"only", loss, 0, 3}}});
}

TEST_CASE("the back ends agree with frozen layers, and layers that only change the shape") {
  compare({.layers = {Flatten{}, Dense{6, Activation::tanh}, Reshape{{2, 3}}, LayerNorm{}, Dense{7}},
           .optimizer = {.type = Sgd{0.9, false, 0.1}, .clip_norm = 0.05},
           .trainable = {"dense_1", "head"}});
}

TEST_CASE("the back ends agree on L1 and L2") {
  compare({.layers = {Dense{33, Activation::tanh, 0.01, 0}, Dense{31, Activation::relu, 0.02, 0.1}}});
}

TEST_CASE("the back ends agree on every optimizer, with and without clipping") {
  // With the default epsilons, the rounding of a gradient near 0 would decide the sign of a whole step.
  using Rule = decltype(OptimizerOptions::type);
  OptimizerOptions optimizer{GENERATE(as<Rule>(), Sgd{}, Sgd{0.9}, Sgd{0.8, true, 0.1}, Adam{.epsilon = 1e-4},
                                      Adam{0.5, 0.9, 1e-4, 0.1}, AdamW{.epsilon = 1e-4, .weight_decay = 0.5},
                                      RmsProp{.epsilon = 1e-3}, RmsProp{0.9, 0.5, 1e-3, 0.1}, Adagrad{1e-4},
                                      Adagrad{1e-4, 0.1})};
  optimizer.clip_norm = GENERATE(as<std::optional<double>>(), std::nullopt, 0.05, 1000);
  optimizer.clip_value = GENERATE(as<std::optional<double>>(), std::nullopt, 0.01);
  CAPTURE(optimizer.type.index(), optimizer.clip_norm.value_or(0), optimizer.clip_value.value_or(0));
  compare({.optimizer = optimizer, .bias_shifts = std::vector<float>(5)});
}

TEST_CASE("either back end goes on from the other's saved state") {
  const Case test{.optimizer = {Adam{.epsilon = 1e-4}}};
  const EstimatorSpec spec = knurl::test::fitting(knurl::test::plan_flat({test.layers}, test.inputs, test.outputs),
                                                  test.loss, test.optimizer, test.rows);
  const bool from_torch = GENERATE(false, true);
  const auto first = make_estimator(from_torch ? Backend::torch : Backend::fused, spec);
  const auto second = make_estimator(from_torch ? Backend::fused : Backend::torch, spec);
  Random random(1, "data");
  first->set_weights(initial_weights(spec.net, random));
  first->fit(noise(random, test.inputs, 1), {noise(random, test.outputs, 1)}, 0.01);

  NamedArrays state;
  first->persist(Archive::saving_to(state));
  second->persist(Archive::restoring_from(state));
  compare_step(test, *second, *first, random);
}

TEST_CASE("the back ends agree on the gradients of recurrent layers, through time") {
  const auto [units, sequences, steps] =
      GENERATE(table<std::int64_t, std::size_t, std::size_t>({{1, 1, 2}, {33, 7, 11}, {70, 13, 6}}));
  const Layer recurrent = GENERATE_COPY(Layer(Gru{units, 2}), Layer(Lstm{units, 2}));
  const std::size_t rows = sequences * steps;
  const NetPlan net = plan_net({{Dense{19, Activation::relu}, recurrent}}, {{5}}, 3, {}, {.carries_state = true});
  const EstimatorSpec spec = knurl::test::fitting(net, MeanSquaredError{}, {Sgd{}}, rows);
  Random random(0, "data");
  const std::vector<float> inputs = noise(random, rows * 5, 2);
  const std::vector<float> slopes = noise(random, rows * 3, 1);
  std::vector<float> states = noise(random, rows * net.state_size(), 1);
  std::vector<std::uint8_t> starts(rows);
  for (std::uint8_t& start : starts) start = random.below(5) == 0 ? 1 : 0;
  for (const fused::Kernels* kernels : fused::all_kernels()) {
    INFO(kernels->target);
    const auto ours = fused::make_estimator(spec, *kernels);
    const auto reference = make_estimator(Backend::torch, spec);
    for (Estimator* estimator : {ours.get(), reference.get()}) {
      estimator->set_weights(initial_weights(net, random));
      const Forward pass = estimator->forward(inputs, {steps, starts, states});
      for (std::size_t row = 0; row < rows; ++row) std::copy_n(&slopes[row * 3], 3, pass.gradient.row(row));
      estimator->backward();
      estimator->step(0.1);
    }
    for (const Slot slot : {Slot::gradients, Slot::weights}) check_slot(*ours, *reference, slot);
  }
}

TEST_CASE("the back ends agree where each row has zeros of its own") {
  compare({.layers = {Dense{150, Activation::relu}, Dense{260, Activation::relu}, Dense{129, Activation::relu}},
           .inputs = 70,
           .rows = 67});
}

TEST_CASE("the back ends agree on convolutions at awkward sizes") {
  const auto [height, width, channels] =
      GENERATE(table<std::size_t, std::size_t, std::size_t>({{5, 4, 1}, {9, 13, 3}, {21, 19, 16}}));
  const auto [filters, kernel, stride] =
      GENERATE(table<std::int64_t, std::int64_t, std::int64_t>({{1, 1, 2}, {16, 3, 1}, {17, 2, 3}, {33, 4, 2}}));
  const Padding padding = GENERATE(Padding::valid, Padding::same);
  CAPTURE(height, width, channels, filters, kernel, stride, padding);
  compare(
      {.layers = {Conv2d{static_cast<std::int64_t>(channels), {2, 3}, {1}, Padding::same, Activation::tanh, 1e-3, 1e-2},
                  Conv2d{filters, {kernel}, {stride, 1}, padding, Activation::tanh}},
       .rows = 7,
       .bias_shifts = {0, 0},
       .shape = {height, width, channels}});
}

TEST_CASE("the back ends agree on pooling, batch norm, residual blocks and sequences") {
  const std::int64_t filters = GENERATE(3, 16, 37);
  const Padding padding = GENERATE(Padding::valid, Padding::same);
  CAPTURE(filters, padding);
  const Conv2d convolution{filters, {3}, {1}, Padding::same, Activation::tanh};
  compare({.layers = {convolution, MaxPooling2d{.pool_size = {3, 2}, .strides = {2, 1}, .padding = padding},
                      BatchNorm{}, Residual{{convolution, BatchNorm{Activation::elu, 0.3, 1e-2}}, Activation::tanh},
                      AveragePooling2d{.pool_size = {2, 3}, .padding = padding}},
           .rows = 5,
           .shape = {9, 8, 2}});
  // Batch norm cancels the bias of a nearly linear layer, whose gradient is then mostly rounding. Hence the ReLU.
  compare(
      {.layers = {BatchNorm{}, Conv1d{filters, {4}, {2}, padding, Activation::tanh}, MaxPooling1d{.padding = padding},
                  AveragePooling1d{.strides = {1}}, Dense{7, Activation::relu}, BatchNorm{Activation::relu}},
       .rows = 33,
       .shape = {23, 3}});
}

TEST_CASE("the back ends agree on pictures of bytes, with their channels or frames first or last") {
  const Shape shape = GENERATE(Shape{4, 20, 17}, Shape{2, 12, 9, 3});
  const bool has_bytes = GENERATE(false, true);
  const Layer next = GENERATE(Layer(Conv2d{32, {4}, {2}, Padding::same, Activation::relu}), Layer(MaxPooling2d{}));
  CAPTURE(shape, has_bytes, next.index());
  compare({.layers = {ChannelsLast{}, next, Conv2d{5, {2}}}, .rows = 3, .shape = shape, .has_bytes = has_bytes});
  compare({.layers = {next}, .rows = 3, .shape = Shape(shape.begin() + 1, shape.end()), .has_bytes = has_bytes});
}

TEST_CASE("the back ends agree on frozen convolutions and batch norm, and on one row") {
  const std::vector<Layer> layers{Conv2d{.filters = 4, .l2 = 0.1}, BatchNorm{}, Conv2d{.filters = 4, .name = "own"},
                                  BatchNorm{Activation::tanh},     Dense{5},    BatchNorm{.name = "last"}};
  compare({.layers = layers, .rows = GENERATE(1UL, 9UL), .trainable = {"own", "last"}, .shape = {6, 7, 2}});
}
