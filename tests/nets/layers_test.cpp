// The layers that only `torch` runs, in an estimator and in an agent. tests/supervised checks their values.
#include <algorithm>
#include <cmath>

#include "agents/recipe.hpp"
#include "nets/backends.hpp"
#include "support/backends.hpp"
#include "support/catch.hpp"
#include "support/tables.hpp"

using namespace knurl;
using Slot = Estimator::Slot;

namespace {

/// One output: the sum of each input squared, times its own weight.
class Squares final : public LayerCode {
 public:
  [[nodiscard]] Shape output_shape(const Shape& /*input*/) const override { return {1}; }
  [[nodiscard]] NamedArrays parameters(const Shape& input) const override {
    return {{"weight", {std::vector<float>(input[0], 0.5F), input}}};
  }
  void forward(const LayerRow& row, std::span<float> output) const override {
    for (std::size_t i = 0; i < row.input.size(); ++i) output[0] += row.parameters[0][i] * row.input[i] * row.input[i];
  }
  void backward(const LayerRow& row, const LayerGradients& gradients) const override {
    for (std::size_t i = 0; i < row.input.size(); ++i) {
      gradients.input[i] = gradients.output[0] * 2 * row.parameters[0][i] * row.input[i];
      gradients.parameters[0][i] += gradients.output[0] * row.input[i] * row.input[i];
    }
  }
};

std::vector<float> noise(std::size_t count) {
  Random random(0, "noise");
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.normal());
  return values;
}

}  // namespace

TEST_CASE("a custom layer's gradients reach its weights and the layers before it") {
  const NetOptions net{{Dense{3, Activation::tanh}, CustomLayer{"squares"}}};
  const EstimatorSpec spec = test::fitting(plan_net(net, NetInput{{2}}, 1, {{"squares", std::make_shared<Squares>()}}),
                                           MeanSquaredError{}, {Sgd{}}, 5);
  const auto estimator = make_estimator(Backend::torch, spec);
  const auto loss_with = [&](const NamedArrays& weights) {
    estimator->set_weights(weights);
    estimator->fit(noise(10), {noise(5)}, 0);
    return estimator->loss();
  };
  const NamedArrays weights = initial_weights(spec.net, Random(0, "weights"));
  const double loss = loss_with(weights);
  const NamedArrays gradients = estimator->read(Slot::gradients);
  REQUIRE(gradients.size() == 5);
  for (const auto& [name, gradient] : gradients) {
    const std::span<const float> before = weights.at(name).view().as<float>();
    std::vector<float> nudged(before.begin(), before.end());
    nudged.back() += 1e-3F;
    NamedArrays moved = weights;
    moved[name] = Array(nudged, gradient.shape());
    CAPTURE(name);
    CHECK((loss_with(moved) - loss) / 1e-3 == Approx(gradient.view().as<float>().back()).margin(2e-3));
  }
}

TEST_CASE("dropout keeps the mean, and draws anew at each update") {
  const EstimatorSpec spec = test::fitting(test::plan_flat({{Dropout{0.75}}}, 1, 1), MeanSquaredError{}, {Sgd{}}, 4000);
  const auto estimator = make_estimator(Backend::torch, spec);
  estimator->set_weights({{"head.weight", {std::vector{1.0F}, {1, 1}}}, {"head.bias", {std::vector{0.0F}, {1}}}});
  std::array<std::vector<float>, 2> outputs;
  for (std::vector<float>& rows : outputs) {
    rows.resize(4000);
    estimator->fit(std::vector(4000, 1.0F), {rows}, 0);
    estimator->errors(rows);
    CHECK(std::ranges::count(rows, 4.0F) == Approx(1000).margin(100));
    CHECK(std::ranges::count(rows, 4.0F) + std::ranges::count(rows, 0.0F) == 4000);
  }
  CHECK(outputs[0] != outputs[1]);
}

TEST_CASE(
    "with dropout and batch norm, acting is deterministic and changes nothing, and a sync copies the statistics") {
  const auto agent = make_agent({.observation_size = 3, .action_count = 2},
                                {.agent = {.warmup_steps = 0, .learn_every_steps = 3, .target_sync_steps = 10},
                                 .net = {{Dense{8}, BatchNorm{.name = "norm"}, Dropout{}}}});
  const std::vector<float> seen = noise(33);
  for (std::size_t step = 0; step < 10; ++step) {
    const std::vector<std::uint8_t> no{0};
    agent->observe({std::span(seen).subspan(3 * step, 3), std::vector{0}, std::vector{1.0F},
                    std::span(seen).subspan(3 * step + 3, 3), no, no});
    agent->learn();
  }
  const NamedArrays state = test::state_of(test::managed(*agent));
  CHECK(state.at("online.weights.norm.running_mean").view().as<float>()[0] != 0);
  CHECK(state.at("target.weights.norm.running_mean") == state.at("online.weights.norm.running_mean"));

  std::vector<float> first(22);
  std::vector<float> second(22);
  agent->predict(seen, first);
  agent->predict(seen, second);
  CHECK(first == second);
  CHECK(test::state_of(test::managed(*agent)) == state);
}

TEST_CASE("a convolution takes a stack's frames as channels") {
  const Shape shape = GENERATE(Shape{4, 6, 5}, Shape{4, 6, 5, 3});
  const Spaces spaces{
      .observation_size = elements_in(shape), .action_count = 2, .observation_shape = shape, .stacks_frames = true};
  const auto agent = make_agent(spaces, {.net = {{Conv2d{.filters = 1, .kernel_size = {6, 5}, .name = "eye"}}}});
  const std::size_t colors = shape.size() == 4 ? 3 : 1;
  std::vector<float> kernel(spaces.observation_size);
  kernel[((2 * colors + colors - 1) * 6 + 1) * 5 + 3] = 1;  // The last colour of frame 2, at row 1 and column 3.
  agent->set_weights({{"eye.weight", {kernel, {1, 4 * colors, 6, 5}}},
                      {"eye.bias", {std::vector{0.0F}, {1}}},
                      {"head.weight", {std::vector{1.0F, 0.0F}, {2, 1}}},
                      {"head.bias", {std::vector{0.0F, 0.0F}, {2}}}});
  const std::vector<float> seen = noise(kernel.size());
  std::vector<float> values(2);
  agent->predict(seen, values);
  CHECK(values[0] == Approx(seen[((2 * 6 + 1) * 5 + 3) * colors + colors - 1]));
}

TEST_CASE("a ReLU that waits until after a max pool gives the same gradients") {
  const auto gradients_with = [](std::vector<Layer> layers) {
    const EstimatorSpec spec =
        test::fitting(plan_net({std::move(layers)}, NetInput{{6, 6, 2}}, 1), MeanSquaredError{}, {Sgd{}}, 3);
    const auto estimator = make_estimator(Backend::torch, spec);
    estimator->set_weights(initial_weights(spec.net, Random(0, "weights")));
    estimator->fit(noise(216), {noise(3)}, 0);
    return estimator->read(Slot::gradients);
  };
  const Conv2d relu{.filters = 4, .activation = Activation::relu};
  const NamedArrays waiting = gradients_with({relu, MaxPooling2d{}});
  CHECK(waiting == gradients_with({relu, Dropout{0}, MaxPooling2d{}}));
  CHECK(waiting != gradients_with({Conv2d{.filters = 4}, MaxPooling2d{}}));
}
