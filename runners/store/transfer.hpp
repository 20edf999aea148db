// Starting from another model's weights: `net.init_from`, `net.exclude` and `net.rename`.
#pragma once

#include <optional>

#include "knurl/runners/experiment.hpp"
#include "nets/plan.hpp"
#include "runners/formats/model_file.hpp"
#include "supervised/data/encoding.hpp"

namespace knurl {

/// What `net.init_from` names.
struct InitialModel {
  NamedArrays arrays{};
  /// A supervised model's.
  std::optional<supervised::Encoding> encoding{};
  /// What its inputs passed through, where that is known.
  std::optional<std::vector<DataTransform>> transforms{};
  std::optional<std::vector<Wrapper>> wrappers{};
  std::optional<std::vector<Layer>> layers{};
  std::optional<AgentOptions> agent{};
  double input_scale = 1;
};

/// Empty if there is no `init_from`. Throws OptionError.
[[nodiscard]] InitialModel read_initial_model(const NetOptions& options);

/// Loaded weights expect their inputs as they were, so its transforms or wrappers are the experiment's defaults. For an
/// agent, a supervised model's scaling becomes a normalizer's statistics. Throws OptionError where that would be lost.
void carry_preprocessing(InitialModel& model, Experiment& experiment);

/// Copies into `weights` each of `given` that has its name and is not excluded, and returns a report, by line. Throws
/// OptionError if a shape differs, or nothing is copied.
[[nodiscard]] std::vector<std::string> transfer(const NamedArrays& given, const NetOptions& options, const NetPlan& net,
                                                NamedArrays& weights);

}  // namespace knurl
