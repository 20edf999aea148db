#include "runners/store/changes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>

#include "runners/config/describe.hpp"
#include "runners/config/secrets.hpp"
#include "runners/config/write.hpp"

namespace knurl {
namespace {

struct Difference {
  std::string key;
  Json before;
  Json now;

  /// A pattern also matches all that is under it.
  [[nodiscard]] bool is_among(std::initializer_list<const char*> patterns) const {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), key.c_str(), 0) == 0 || fnmatch((pattern + ".*").c_str(), key.c_str(), 0) == 0;
    });
  }
};

void find_differences(const Difference& pair, std::vector<Difference>& found) {
  const auto& [key, before, now] = pair;
  if (before == now) return;
  if (before.is_object() && now.is_object()) {
    Json both = now;
    both.update(before);
    for (const auto& item : both.items()) {
      const std::string& name = item.key();
      find_differences({join_key(key, name), before.value(name, Json()), now.value(name, Json())}, found);
    }
  } else if (before.is_array() && now.is_array() && before.size() == now.size() && before.front().is_object()) {
    for (std::size_t i = 0; i < now.size(); ++i) {
      find_differences({join_key(key, std::to_string(i)), before[i], now[i]}, found);
    }
  } else {
    found.push_back(pair);
  }
}

/// It says where something is now. The run's hashes tell whether that is the same.
bool is_move(const Difference& change) {
  if (change.before.type() != change.now.type() || change.now.is_number()) return false;
  const auto names_a_file = [](const Json& gym) { return gym.get<std::string>().find(".py:") != std::string::npos; };
  if (change.is_among({"env.gym", "env.pettingzoo"})) return names_a_file(change.before) && names_a_file(change.now);
  // It is not read again, so other weights would be ignored.
  if (change.key == "net.init_from") return !std::filesystem::exists(change.before.get<std::string>());
  return change.is_among({"env.plugin", "env.connect", "agent.demonstrations", "data.train", "data.validation",
                          "data.test", "data.*labels"});
}

/// Nothing that was saved depends on these.
bool may_apply(const Difference& change, TaskType task) {
  if (change.key == "train.batch_size") return task == TaskType::agent;
  if (change.is_among({"optimizer.type", "objectives.*.optimizer.type"})) return false;
  // A password may expire.
  const bool is_secret = config::without_secrets(change.before, change.key) == "(hidden)";
  return is_secret || is_move(change) ||
         change.is_among({"comment",
                          "train",
                          "eval",
                          "run",
                          "exports",
                          "metrics",
                          "optimizer",
                          "exploration",
                          "objectives.*.optimizer.*",
                          "agent.warmup_steps",
                          "agent.learn_every_steps",
                          "agent.updates_per_learn",
                          "agent.target_*",
                          "agent.lambda",
                          "agent.passes",
                          "agent.sequence_steps",
                          "memory.strategy",
                          "memory.goals",
                          "self_play.latest_share",
                          "self_play.snapshot_every_steps",
                          "agent.clip",
                          "agent.*_weight",
                          "agent.policy_delay",
                          "agent.temperature",
                          "agent.dropped_quantiles",
                          "memory.beta",
                          "env.workers",
                          "env.isolate",
                          "env.python",
                          "env.timeout_seconds",
                          "env.shared_memory",
                          "env.*_key",
                          "env.secrets",
                          "env.working_folder",
                          "data.dir",
                          "data.mirror",
                          "data.augment",
                          "data.stream",
                          "data.shuffle_buffer"});
}

Json settings_of(const Experiment& experiment) { return Json::parse(dump(config::to_json(experiment))); }

}  // namespace

Changes changes_between(const Experiment& before, const Experiment& now) {
  std::vector<Difference> found;
  find_differences({"", settings_of(before), settings_of(now)}, found);
  if (before.task != now.task) std::erase_if(found, [](const Difference& one) { return one.key != "task"; });

  Changes changes;
  for (const Difference& one : found) {
    const std::string line =
        fmt::format("{}: {:.200} -> {:.200}", one.key, dump(config::without_secrets(one.before, one.key)),
                    dump(config::without_secrets(one.now, one.key)));
    if (is_move(one)) changes.moves.push_back(one.key);
    (may_apply(one, now.task) ? changes.lines : changes.refused).push_back(line);
    if (one.is_among({"optimizer", "exploration", "agent", "memory", "self_play", "objectives", "train.batch_size",
                      "data.augment"})) {
      changes.for_training.push_back(line);
    }
    changes.affect_scores |= one.is_among({"eval", "metrics"}) && !one.is_among({"eval.every_*"});
    changes.affect_end |=
        one.is_among({"train.steps", "train.epochs", "train.stop_at", "train.patience", "train.min_improvement"});
    const bool rises = one.before.is_number() && one.now.is_number() && one.now > one.before;
    changes.may_lower_budget |= one.is_among({"train.steps", "train.epochs"}) && !one.now.is_null() && !rises;
  }
  return changes;
}

Changes compare_settings(const Experiment& before, const Experiment& now, const std::filesystem::path& run) {
  Changes changes = changes_between(before, now);
  if (changes.refused.empty()) return changes;
  throw InputError(
      fmt::format("{} holds a run whose settings differ, in ways that it cannot go on with:\n  {}\n"
                  "Put them back, add --restart to replace the run, or choose another --out",
                  run.string(), fmt::join(changes.refused, "\n  ")));
}

void refuse_idle_changes(const Changes& changes, const std::filesystem::path& run) {
  if (changes.for_training.empty()) return;
  throw InputError(
      fmt::format("{} has ended, so these would change nothing:\n  {}\nRaise its budget to go on with them, "
                  "add --restart to train again, or choose another --out",
                  run.string(), fmt::join(changes.for_training, "\n  ")));
}

}  // namespace knurl
