// A program's own data set, layer, loss and metric, trained by the usual runner into the usual run folder.
#include <cmath>
#include <exception>
#include <iostream>
#include <knurl/knurl.hpp>

/// A wave, under noise from -0.5 to 0.5.
class Wave : public knurl::DataSet {
 public:
  [[nodiscard]] std::size_t size() const override { return 4000; }

  [[nodiscard]] knurl::DataRow row(std::size_t index) const override {
    const double x = static_cast<double>(index) / 500 - 4;
    const double noise = std::fmod(static_cast<double>(index) * 0.6180339887, 1) - 0.5;
    return {{"x", x}, {"y", 2 * std::sin(x) + noise}};
  }
};

/// sin(pace * input), with a pace to learn for each input.
class Sine : public knurl::LayerCode {
 public:
  [[nodiscard]] knurl::NamedArrays parameters(const knurl::Shape& input) const override {
    return {{"pace", {std::vector<float>(input.at(0), 1), input}}};
  }

  void forward(const knurl::LayerRow& row, std::span<float> output) const override {
    for (std::size_t i = 0; i < output.size(); ++i) output[i] = std::sin(row.parameters[0][i] * row.input[i]);
  }

  void backward(const knurl::LayerRow& row, const knurl::LayerGradients& gradients) const override {
    for (std::size_t i = 0; i < row.input.size(); ++i) {
      const float pace = row.parameters[0][i];
      const float slope = gradients.output[i] * std::cos(pace * row.input[i]);
      gradients.input[i] = slope * pace;
      gradients.parameters[0][i] += slope * row.input[i];
    }
  }
};

/// It is least where nine targets in ten lie under the output.
double pinball(std::span<const float> outputs, std::span<const float> targets, std::span<float> gradient) {
  gradient[0] = outputs[0] < targets[0] ? -0.9F : 0.1F;
  return gradient[0] * (outputs[0] - targets[0]);
}

double share_under(const knurl::ScoredRows& scored) {
  double under = 0;
  for (std::size_t row = 0; row < scored.rows; ++row) under += scored.targets[row] <= scored.predictions[row] ? 1 : 0;
  return under / static_cast<double>(scored.rows);
}

int main(int count, char** words) try {
  const knurl::Extensions own{.data_sets = {{"wave", {.train = std::make_shared<Wave>()}}},
                              .layers = {{"sine", std::make_shared<Sine>()}},
                              .losses = {{"pinball", pinball}},
                              .metrics = {{"coverage", {.compute = share_under}}}};

  // A YAML file can name the same parts: see knurl::load_experiment.
  knurl::Experiment experiment;
  experiment.task = knurl::TaskType::regressor;
  experiment.extensions = own;
  experiment.data = {.dataset = "wave", .test = {.fraction = 0.2}, .target = {"y"}};
  experiment.net.layers = {knurl::Dense{.units = 16}, knurl::CustomLayer{.use = "sine"}};
  experiment.loss = knurl::CustomLoss{.use = "pinball"};
  experiment.metrics = {{.type = knurl::MetricOptions::Type::custom, .use = "coverage"}};
  experiment.optimizer.learning_rate = knurl::CosineDecay{.start = 0.03, .epochs = 10};

  const std::filesystem::path run = count > 1 ? words[1] : "runs/custom_parts";
  const knurl::Result result = knurl::train(experiment, {.out = run, .restart = true});
  const auto rows = knurl::data_set_of({{"x", {std::vector{0.0F}, {1}}}});
  const knurl::Predictions bound = knurl::predict(run, {.rows = rows, .extensions = own});
  std::cout << "Coverage " << result.metrics.at("coverage") << "; the bound at 0 is "
            << std::get<double>(bound.rows.at(0).at(0)) << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
