// Successive halving: the budgets at which settings are compared, and which of them go on.
#pragma once

#include "tools/sweep/members.hpp"

namespace knurl::sweep {

/// What pruning needs to know of a member.
struct Rungs {
  Rungs() = default;
  Rungs(const Members& members, const Members::Checked& checked, std::size_t index, std::size_t ranks);

  /// Its best evaluation within a budget; higher is better. Test rows and final episodes never choose.
  [[nodiscard]] double score_in(const std::filesystem::path& run, std::int64_t halvings) const;

  std::size_t setting = 0;
  /// By the number of halvings that are still to come.
  std::vector<std::int64_t> budgets;
  std::int64_t factor = 2;
  std::string best_by;
  bool lower_is_better = false;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rungs, setting, budgets, factor, best_by, lower_is_better)

/// By each setting's mean over its seeds, as keeping only lucky seeds would flatter it. A tie keeps the earlier.
[[nodiscard]] std::set<std::size_t> best_settings(const std::map<std::size_t, std::vector<double>>& scores,
                                                  std::int64_t factor);

/// Of a run that has finished a rung. `run` has the member's own mirror.
void mark_pruned(const std::filesystem::path& folder, const RunOptions& run);

/// A cluster's jobs cannot wait for each other. So at each rung a job compares its setting with those that have come as
/// far (Li and others, 2020, "A system for massively parallel hyperparameter tuning").
class ClusterPruning {
 public:
  /// Adds each member's rungs to a list of members.
  [[nodiscard]] static std::string with_rungs(const Members& members, const Members::Checked& checked,
                                              std::size_t ranks);

  /// Of one member of such a list. `mirror` is the sweep's.
  ClusterPruning(const std::filesystem::path& list, std::size_t index, std::filesystem::path out, std::string mirror);

  /// Trains until the member is pruned or ends. If the list has no rungs, that is plain training.
  [[nodiscard]] Result train(const Experiment& experiment, const TrainRequest& request, const Team& team) const;

 private:
  [[nodiscard]] bool goes_on(std::int64_t halvings) const;
  [[nodiscard]] const Rungs& own() const { return members_.at(index_).second; }

  std::vector<std::pair<std::string, Rungs>> members_;
  std::size_t index_;
  std::filesystem::path out_;
  std::string mirror_;
};

}  // namespace knurl::sweep
