#include <cfenv>
#include <cmath>

#include "nets/backends.hpp"
#include "nets/fused/fused_estimator.hpp"
#include "support/backends.hpp"
#include "support/catch.hpp"

using namespace knurl;
using Slot = Estimator::Slot;

namespace {

/// output = weight * input + bias
std::unique_ptr<Estimator> line(Backend backend, float weight, float bias) {
  auto estimator =
      make_estimator(backend, test::fitting(test::plan_flat({.layers = {}}, 1, 1), MeanSquaredError{}, {Sgd{}}, 2));
  estimator->set_weights({{"head.weight", {std::vector{weight}, {1, 1}}}, {"head.bias", {std::vector{bias}, {1}}}});
  return estimator;
}

float output_for(Estimator& estimator, ArrayView input) {
  float output = 0;
  estimator.predict(input, {&output, 1});
  return output;
}

}  // namespace

TEST_CASE("one step of SGD gives what a pencil gives") {
  const auto estimator = line(GENERATE(from_range(test::backends())), 2, 1);
  estimator->fit(std::vector{1.0F, 2.0F}, {std::vector{2.0F, 8.0F}}, 0.1);  // The errors are 1 and -3.
  std::vector<float> errors(2);
  estimator->errors(errors);
  CHECK(errors == std::vector{1.0F, 3.0F});
  CHECK(estimator->loss() == Approx(5));
  CHECK(output_for(*estimator, std::vector{10.0F}) == Approx(2.5 * 10 + 1.2));
}

TEST_CASE("good input raises no invalid operation, on which a simulator may trap") {
  const auto estimator = line(Backend::fused, 2, 1);
  const std::vector inputs{1.25F, 2.0F};
  std::vector<float> outputs(2);
  std::feclearexcept(FE_INVALID);
  estimator->predict(inputs, outputs);
  estimator->fit(inputs, {inputs}, 0.1);
  CHECK(std::fetestexcept(FE_INVALID) == 0);
}

TEST_CASE("blending moves a share of the way") {
  const Backend backend = GENERATE(from_range(test::backends()));
  const auto target = line(backend, 0, 0);
  target->blend_from(*line(backend, 4, 8), 0.25);
  CHECK(output_for(*target, std::vector{1.0F}) == 3);
  target->blend_from(*line(backend, 4, 8), 1);
  CHECK(output_for(*target, std::vector<std::uint8_t>{255}) == 4 * 255 + 8);
}

TEST_CASE("weights of another net are refused, and nothing changes") {
  const auto estimator = line(GENERATE(from_range(test::backends())), 2, 1);
  const Array five(std::vector{5.0F}, {1, 1});
  CHECK_THROWS_WITH(estimator->set_weights({{"head.weight", five}}), says("head.bias"));
  CHECK_THROWS_WITH(estimator->set_weights({{"head.weight", five}, {"head.bias", five}}), says("expected float32 [1]"));
  CHECK_THROWS_WITH(estimator->set_weights({{"tail.weight", five}}), says("tail.weight"));
  CHECK(output_for(*estimator, std::vector{1.0F}) == 3);
}

TEST_CASE("arguments of the wrong size are refused") {
  const auto estimator = line(Backend::fused, 2, 1);
  const std::vector<float> one(1);
  const std::vector<float> three(3);
  CHECK_THROWS_AS(output_for(*estimator, three), InputError);
  CHECK_THROWS_AS(estimator->fit(three, {three}, 0.1), InputError);
  CHECK_THROWS_AS(estimator->fit(one, {three}, 0.1), InputError);
  CHECK_THROWS_AS(estimator->fit(one, {one, std::vector{1}}, 0.1), InputError);
}

TEST_CASE("on every vector target, a row's outputs do not depend on the rows around it") {
  const EstimatorSpec spec{.net = test::plan_flat({}, 3, 2), .batch_size = 32};
  Random random(0, "data");
  std::vector<float> inputs(3 * 75);
  for (float& input : inputs) input = static_cast<float>(random.uniform());

  REQUIRE(fused::all_kernels().front() == &fused::best_kernels());
  for (const fused::Kernels* kernels : fused::all_kernels()) {
    INFO(kernels->target);
    const auto estimator = fused::make_estimator(spec, *kernels);
    estimator->set_weights(initial_weights(spec.net, random));
    std::vector<float> together(2 * 75);
    std::vector<float> apart(together.size());
    estimator->predict(inputs, together);
    for (std::size_t row = 0; row < 75; ++row) {
      estimator->predict(std::span(inputs).subspan(3 * row, 3), std::span(apart).subspan(2 * row, 2));
    }
    CHECK(together == apart);
  }
}

TEST_CASE("no activation hides a NaN") {
  const auto activation = static_cast<Activation>(GENERATE(range(0, static_cast<int>(Activation::tanh) + 1)));
  const EstimatorSpec spec{test::plan_flat({{Dense{4, activation}}}, 1, 1)};
  for (const fused::Kernels* kernels : fused::all_kernels()) {
    CAPTURE(activation, kernels->target);
    const auto estimator = fused::make_estimator(spec, *kernels);
    estimator->set_weights(initial_weights(spec.net, Random(0, "weights")));
    CHECK(std::isnan(output_for(*estimator, std::vector{NAN})));
  }
}

TEST_CASE("a plan names its layers and counts their parameters") {
  const NetPlan plan = test::plan_flat({{Dense{8}, LayerNorm{.name = "norm"}}}, 4, 2);
  CHECK(plan.parameters() == 40 + 16 + 18);
  const NamedArrays weights = initial_weights(plan, Random(0, "weights"));
  CHECK(weights.at("dense_0.weight").shape() == Shape{8, 4});
  CHECK(weights.at("norm.weight") == Array(std::vector<float>(8, 1), {8}));
  CHECK(weights.at("head.bias").shape() == Shape{2});

  CHECK(test::plan_flat({{Dense{2}}, Head::none}, 4, 2).parameters() == 10);
  CHECK_THROWS_WITH(test::plan_flat({{Dense{3}}, Head::none}, 4, 2), says("2 outputs; found 3"));
  CHECK_THROWS_WITH(test::plan_flat({{Dense{.units = 3, .name = "head"}}}, 4, 2), says("net.layers.0.dense.name"));
}
