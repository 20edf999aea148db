// What `fused` promises of its threads and of bf16.
#include <algorithm>
#include <cmath>

#include "nets/backends.hpp"
#include "support/backends.hpp"
#include "support/catch.hpp"

using namespace knurl;
using knurl::test::noise;
using Slot = Estimator::Slot;

namespace {

EstimatorSpec large() {
  const std::vector<Layer> layers{Conv2d{32, {3}, {1}, Padding::same, Activation::relu},
                                  BatchNorm{Activation::relu},
                                  MaxPooling2d{},
                                  Conv2d{48, {3}, {1}, Padding::valid, Activation::tanh},
                                  Dense{300, Activation::tanh},
                                  Dense{131, Activation::relu}};
  return knurl::test::fitting(plan_net({.layers = layers}, {{20, 20, 5}}, 3), MeanSquaredError{},
                              {.type = Adam{}, .clip_norm = 1}, 67);
}

NamedArrays after_fits(const EstimatorSpec& spec, Slot slot, int fits) {
  const auto net = make_estimator(Backend::fused, spec);
  Random random(1, "data");
  net->set_weights(initial_weights(spec.net, random));
  for (; fits > 0; --fits) {
    const std::vector<float> inputs = noise(random, spec.batch_size * spec.net.inputs(), 2);
    net->fit(inputs, {noise(random, spec.batch_size * spec.net.outputs(), 1)}, 0.01);
  }
  return net->read(slot);
}

}  // namespace

TEST_CASE("fused has the same weights on any number of threads") {
  EstimatorSpec spec = large();
  if (GENERATE(false, true) && fused::best_kernels().multiply_bf16 != nullptr) spec.precision = Precision::bf16;
  const NamedArrays alone = after_fits(spec, Slot::weights, 3);
  spec.threads = GENERATE(2, 3, 7);
  for (const auto& [name, array] : after_fits(spec, Slot::weights, 3)) {
    INFO(name);
    CHECK(std::ranges::equal(array.view().as<float>(), alone.at(name).view().as<float>()));
  }
}

TEST_CASE("bf16 gives gradients that are near those of float32, or is refused") {
  EstimatorSpec spec = large();
  if (fused::best_kernels().multiply_bf16 == nullptr) {
    CHECK_THROWS_WITH(choose_backend({.precision = Precision::bf16}, spec), says("AVX-512 BF16"));
    return;
  }
  const NamedArrays exact = after_fits(spec, Slot::gradients, 1);
  spec.precision = Precision::bf16;
  for (const auto& [name, array] : after_fits(spec, Slot::gradients, 1)) {
    if (!name.ends_with(".weight")) continue;
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; const float wanted : exact.at(name).view().as<float>()) {
      error += std::pow(array.view().as<float>()[i++] - wanted, 2);
      size += std::pow(wanted, 2);
    }
    INFO(name);
    CHECK(std::sqrt(error / size) < 0.15);
    CHECK(error > 0);
  }
}
