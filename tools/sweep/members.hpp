// The runs of a sweep.
#pragma once

#include <map>
#include <set>

#include "runners/config/matrix.hpp"
#include "runners/config/sweep_options.hpp"
#include "runners/formats/json.hpp"
#include "runners/store/run_lock.hpp"
#include "runners/tasks/task.hpp"

namespace knurl::sweep {

struct Member {
  /// Of its folder.
  std::string name;
  /// For each axis, its value's place.
  std::vector<std::size_t> choices;
  /// Members that differ only in their seed have the same.
  std::size_t setting;
};

class Members {
 public:
  /// Expands the matrix, and checks no member. Throws InputError.
  explicit Members(config::Matrix matrix);

  [[nodiscard]] const SweepOptions& options() const { return options_; }
  [[nodiscard]] const std::vector<Member>& all() const { return all_; }
  [[nodiscard]] bool varies_only_the_seed() const;
  [[nodiscard]] Config config_of(const Member& member) const { return matrix_.member(member.choices); }
  [[nodiscard]] Experiment experiment_of(const Member& member) const;

  struct Checked {
    /// By setting.
    std::vector<TaskPlan> plans{};
    /// The most that any member has.
    std::size_t threads = 1;
    /// Every member's settings, as JSON lines. Jobs read this, so a config may be edited while they wait.
    std::string list{};
    /// The most that a file of those may allow.
    std::filesystem::perms mode = std::filesystem::perms::all;
    /// By the hash of settings less the seed: the same with every default, and what they read.
    std::map<std::uint64_t, std::pair<Experiment, Sources>> planned{};
    /// For each member, that hash and its seed.
    std::vector<std::pair<std::uint64_t, std::int64_t>> members{};

    /// A member's, with every default.
    [[nodiscard]] Experiment experiment_of(std::size_t index) const;
  };
  /// Makes every check that training would, with any run that is already in its folder. Throws InputError.
  [[nodiscard]] Checked check(const SweepRequest& request) const;

 private:
  [[nodiscard]] std::vector<std::vector<std::size_t>> choose_settings() const;
  void check_one(const Member& member, Experiment experiment, const SweepRequest& request, Checked& checked) const;

  config::Matrix matrix_;
  SweepOptions options_;
  /// The axis of seeds, if there are others.
  std::optional<std::size_t> seeds_;
  std::vector<Member> all_;
};

/// One member of a config, or of a list that ends in .jsonl: its name, and its settings.
[[nodiscard]] std::pair<std::string, Config> find_member(const std::filesystem::path& file,
                                                         const std::vector<std::string>& overrides, std::int64_t index);

/// A member's run is kept under its name at the sweep's address.
[[nodiscard]] Experiment with_own_mirror(Experiment experiment, const std::string& name);

/// A member with no `run.threads` has one, so that its weights do not depend on the number of jobs.
[[nodiscard]] Experiment as_member(Experiment experiment);

/// The same list has the same name.
[[nodiscard]] std::filesystem::path list_file(const std::filesystem::path& out, const std::string& list);
[[nodiscard]] std::filesystem::path logs_folder(const std::filesystem::path& out);
/// What runs one member, less its index.
[[nodiscard]] std::vector<std::string> member_command(const SweepRequest& request, const std::string& mpirun,
                                                      const std::filesystem::path& list);
/// Makes the sweep's folder, and returns its lock. With `restart`, it then empties the members' runs.
[[nodiscard]] FolderLock prepare_folder(const Members& members, const TrainRequest& request);

}  // namespace knurl::sweep
