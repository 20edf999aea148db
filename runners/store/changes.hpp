// Which settings may change when a run resumes.
#pragma once

#include <string>
#include <vector>

#include "knurl/runners/experiment.hpp"

namespace knurl {

struct Changes {
  /// For the log: "train.steps: 1000 -> 2000".
  std::vector<std::string> lines{};
  /// Likewise, those that a run cannot take.
  std::vector<std::string> refused{};
  /// The keys that say where something now is.
  std::vector<std::string> moves{};
  /// Those of `lines` that only matter to steps still to come.
  std::vector<std::string> for_training{};
  /// Scores from before them may not be compared with later ones.
  bool affect_scores = false;
  /// A run that had ended may now go on.
  bool affect_end = false;
  bool may_lower_budget = false;
};

[[nodiscard]] Changes changes_between(const Experiment& before, const Experiment& now);

/// The same. Throws InputError, listing each difference that a run cannot take.
[[nodiscard]] Changes compare_settings(const Experiment& before, const Experiment& now,
                                       const std::filesystem::path& run);

/// For a run that has ended. Throws InputError if any is `for_training`.
void refuse_idle_changes(const Changes& changes, const std::filesystem::path& run);

}  // namespace knurl
