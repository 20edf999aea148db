// Trains one net with the kernels of each instruction set, and compares them with the portable ones. It needs nothing
// but the fused back end, so that scripts/test-arm.sh can build it for another CPU.
#include <cmath>
#include <iostream>

#include "nets/fused/fused_estimator.hpp"

using namespace knurl;

namespace {

/// It uses every kernel but `to_chances` and those of recurrent cells.
NetPlan net_of_pictures() {
  return plan_net({{Conv2d{17, {3}, {2, 1}, Padding::same, Activation::relu, 1e-4, 1e-3}, BatchNorm{Activation::gelu},
                    MaxPooling2d{}, Conv2d{32, {2}, {1}, Padding::valid, Activation::tanh}, AveragePooling2d{},
                    Dense{150, Activation::relu}, Dense{131, Activation::relu}, LayerNorm{Activation::silu}}},
                  {{19, 14, 3}}, 3);
}

std::vector<float> results_of(const fused::Kernels& kernels, const NetPlan& net) {
  constexpr std::size_t rows = 33;
  const OptimizerOptions optimizer{.type = Adam{.epsilon = 1e-2}, .clip_norm = 1, .clip_value = 1};
  const auto estimator =
      fused::make_estimator({.net = net, .optimizer = optimizer, .batch_size = rows, .threads = 2}, kernels);
  Random random(1, "data");
  estimator->set_weights(initial_weights(net, random));
  std::vector<std::uint8_t> inputs(rows * net.inputs());
  std::vector<float> states(rows * net.state_size());
  std::vector<std::uint8_t> starts(rows);
  for (int turn = 0; turn < 3; ++turn) {
    for (std::uint8_t& input : inputs) input = static_cast<std::uint8_t>(random.below(4));
    const Forward pass = estimator->forward(inputs, {states.empty() ? 1UL : 3UL, starts, states});
    for (std::size_t row = 0; row < rows; ++row) random.fill_normal({pass.gradient.row(row), net.outputs()});
    estimator->backward();
    estimator->step(0.01);
  }
  std::vector<float> results(rows * net.outputs());
  estimator->predict(inputs, results, nullptr, states);
  const std::vector<float> support = results;
  std::vector<float> chances = results;
  results.push_back(kernels.to_chances(chances, support.data()));
  return results;
}

}  // namespace

int main() {
  const std::vector<const fused::Kernels*> all = fused::all_kernels();
  bool agree = all.size() > 1;
  for (const NetPlan& net :
       {net_of_pictures(), plan_net({{Gru{19}, Lstm{21}}}, {{5}}, 3, {}, {.carries_state = true})}) {
    const std::vector<float> portable = results_of(*all.back(), net);
    for (const fused::Kernels* kernels : std::span(all).first(all.size() - 1)) {
      const std::vector<float> found = results_of(*kernels, net);
      std::size_t differing = 0;
      for (std::size_t i = 0; i < found.size(); ++i) differing += std::abs(found[i] - portable[i]) < 1e-3 ? 0 : 1;
      std::cout << kernels->target << " differs from " << all.back()->target << " in " << differing << " of "
                << found.size() << " results\n";
      agree = agree && differing == 0;
    }
  }
  return agree ? 0 : 1;
}
