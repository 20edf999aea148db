#include "supervised/defaults.hpp"

#include <algorithm>
#include <cmath>

#include "supervised/head.hpp"

namespace knurl::supervised {
namespace {

constexpr double least_bins = 4;
constexpr double most_bins = 16;
/// A bin with fewer fits their noise.
constexpr double rows_per_bin = 64;
/// Of all the numbers together.
constexpr double bins_in_all = 512;
/// Rows times parameters, over all epochs, that one core trains on in about ten seconds.
constexpr double usual_work = 8e10;
constexpr double least_steps = 1000;
constexpr double least_epochs = 10;
constexpr double most_epochs = 60;
constexpr std::int64_t most_members = 4;

bool is_table(const Recipe& recipe, const Encoding& encoding) {
  const auto is_flat = [](const Field& field) { return field.shape.size() == 1 && !field.is_bytes; };
  return (recipe.task == TaskType::classifier || recipe.task == TaskType::regressor) &&
         std::ranges::all_of(encoding.features(), is_flat);
}

/// A config that names its net or its transforms has chosen its inputs, and may rely on their shape.
bool leaves_all_to_knurl(const Recipe& recipe, const Encoding& encoding) {
  const bool names_layers = std::ranges::any_of(
      recipe.objectives, [](auto& one) { return !one.output.empty() || !one.layers.empty() || one.target == "input"; });
  return is_table(recipe, encoding) && !recipe.net.layers.is_given() && !recipe.data.transforms.is_given() &&
         recipe.net.init_from.empty() && recipe.net.trainable.empty() && !names_layers && recipe.data.augment.empty();
}

double training_rows(const Encoding& encoding) {
  const SplitRecord& split = encoding.split;
  return std::max(1.0, static_cast<double>(split.rows) * (1 - split.fractions[1] - split.fractions[2]));
}

/// Returns the learning rate that suits it.
double choose_net(Recipe& recipe, const Encoding& encoding) {
  const double rows = training_rows(encoding);
  const auto inputs = static_cast<double>(elements_in(encoding.net_input().shape));
  const double seen = std::max(most_epochs * rows, least_steps * static_cast<double>(recipe.batch_size));
  const bool is_wide = seen * most_members * 256 * (inputs + 256) <= usual_work;
  const std::int64_t units = is_wide ? 256 : 128;
  // A lasso on the first layer, which lets it ignore columns and bins as a tree does. It fades as rows outweigh it.
  // Windows overlap, so each counts for less than a row.
  const double evidence = rows / std::sqrt(static_cast<double>(encoding.steps()));
  const Dense first{.units = units, .activation = Activation::relu, .l1 = 1 / std::max(evidence, 200.0)};
  recipe.net.layers.default_to({first, Dropout{0.1}, Dense{units, Activation::relu}, Dropout{0.1}});
  const double work = 20 * rows * 128 * (inputs + 128);
  recipe.net.ensemble.default_to(std::clamp<std::int64_t>(std::llround(usual_work / work), 1, most_members));
  return is_wide ? 1e-3 : 2e-3;
}

}  // namespace

void choose_transforms(Recipe& recipe, const Encoding& encoding) {
  const auto is_sigmoid = [](const LossOptions& loss) { return std::holds_alternative<SigmoidCrossEntropy>(loss); };
  const bool rebuilds_shares =
      (recipe.task == TaskType::autoencoder && is_sigmoid(recipe.loss)) ||
      std::ranges::any_of(recipe.objectives, [&](auto& one) {
        return is_sigmoid(one.loss) && (one.target == "input" || recipe.task == TaskType::autoencoder);
      });
  if (!recipe.net.init_from.empty() || recipe.net.input_scale != 1 || rebuilds_shares) return;
  // A net that was written for pictures may expect their pixels as they are.
  const auto is_picture = [](const Field& field) { return field.shape.size() >= 2; };
  if (recipe.net.layers.is_given() && std::ranges::any_of(encoding.features(), is_picture)) return;
  std::vector<DataTransform> transforms{StandardizeValues{}};
  double numbers = 0;
  for (const Field& field : encoding.features())
    numbers += field.kind == Field::Kind::category ? 0 : static_cast<double>(field.packed_size());
  const double bins = std::min(std::clamp(training_rows(encoding) / rows_per_bin, least_bins, most_bins),
                               bins_in_all / std::max(numbers, 1.0));
  if (encoding.window > 1 && !encoding.anchors().empty()) {
    transforms.emplace_back(RelativeValues{});
  } else if (encoding.window == 0 && bins >= least_bins && leaves_all_to_knurl(recipe, encoding)) {
    transforms.insert(transforms.begin(), BinValues{static_cast<std::int64_t>(bins)});
  }
  recipe.data.transforms.default_to(transforms);
}

void choose_training(Recipe& recipe, const Encoding& encoding) {
  const double rate = leaves_all_to_knurl(recipe, encoding) ? choose_net(recipe, encoding) : 2e-3;
  if (!recipe.lacks_budget) return;
  const double rows = training_rows(encoding);
  const auto enough_epochs = [&] {
    return std::ceil(least_steps / std::ceil(rows / static_cast<double>(recipe.batch_size)));
  };
  if (!is_table(recipe, encoding)) {
    const bool has_usual_net = !recipe.net.layers.is_given() && recipe.net.init_from.empty();
    if (has_usual_net && enough_epochs() > least_epochs) recipe.epochs = enough_epochs();
    return;
  }
  if (rows > 50'000) recipe.batch_size.default_to(256);
  const NetPlan net = design(recipe, encoding).spec.net;
  const bool repeats = std::ranges::any_of(
      net.layers, [](const LayerPlan& layer) { return is_one_of<Lstm, Gru, Conv1d>(layer.options); });
  const double epoch_work = rows * static_cast<double>(net.parameters() * (repeats ? 8 * encoding.steps() : 1));
  const double epochs =
      std::max(std::ceil(std::clamp(usual_work / epoch_work, least_epochs, most_epochs)), enough_epochs());
  recipe.epochs = epochs;
  // It does not end at 0, so that a run which is given more epochs still learns.
  if (std::holds_alternative<Adam>(recipe.optimizer.type) || std::holds_alternative<AdamW>(recipe.optimizer.type)) {
    recipe.optimizer.learning_rate.default_to(CosineDecay{.start = rate, .end = rate / 100, .epochs = epochs});
  }
}

}  // namespace knurl::supervised
