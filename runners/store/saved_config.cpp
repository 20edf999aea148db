#include "runners/store/saved_config.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>

#include "envs/describe.hpp"
#include "runners/config/config.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/merge.hpp"
#include "runners/config/write.hpp"
#include "runners/store/changes.hpp"
#include "runners/store/provenance.hpp"
#include "runners/store/run_folder.hpp"

namespace knurl {
namespace {

using Texts = std::vector<std::string>;

/// Any other setting would be ignored, or would run the weights in a net that they were not trained in.
void check_applies(const std::string& text, TaskType task) {
  const Texts allowed = task == TaskType::agent ? Texts{"env", "eval", "run", "seed"}
                                                : Texts{"data.train",
                                                        "data.validation",
                                                        "data.test",
                                                        "data.labels",
                                                        "data.validation_labels",
                                                        "data.test_labels",
                                                        "data.dir",
                                                        "data.mirror",
                                                        "data.format",
                                                        "data.delimiter",
                                                        "data.decimal",
                                                        "data.columns",
                                                        "data.missing",
                                                        "data.missing_values",
                                                        "metrics",
                                                        "run",
                                                        "seed"};
  if (std::ranges::any_of(allowed, [&](const std::string& key) { return config::sets(text, key); })) return;
  throw InputError(
      fmt::format("override {}: it belongs to training; expected a key under {}", quote(text),
                  task == TaskType::agent ? "env, eval or run, or seed" : fmt::to_string(fmt::join(allowed, ", "))));
}

/// Overrides of `env` are meant for the environment that is scored, which `eval.env` would otherwise hide.
Texts aimed_at_eval_env(const Experiment& saved, Texts overrides) {
  if (saved.eval.env == EnvOptions() ||
      std::ranges::none_of(overrides, [](auto& text) { return config::sets(text, "env"); })) {
    return overrides;
  }
  EnvOptions eval_env = evaluation_env(saved);
  overrides.insert(overrides.begin(),
                   {"env=" + dump(config::to_json(Option{"", describe(eval_env)})), "eval.env=null"});
  return overrides;
}

void keep_wrappers(Experiment& experiment, const Experiment& saved, const Texts& overrides) {
  const bool is_given =
      (experiment.env.wrappers.is_given() && !experiment.env.wrappers.empty()) ||
      std::ranges::any_of(overrides, [](const std::string& text) { return config::sets(text, "env.wrappers"); });
  if (is_given && experiment.env.wrappers != saved.env.wrappers) {
    throw OptionError("env.wrappers", "they belong to the checkpoint, and stay when env is replaced; leave them out");
  }
  experiment.env.wrappers = saved.env.wrappers;
}

void keep_split(const DataOptions& now, const DataOptions& saved, const std::string& key,
                HeldOutRows DataOptions::* split) {
  const HeldOutRows& rows = now.*split;
  if (rows.files.empty() && rows.fraction != (saved.*split).fraction) {
    throw OptionError(key, "another fraction would score rows that the model was trained on; expected files");
  }
  if (rows.files != (saved.*split).files && !rows.labels.empty() && rows.labels == (saved.*split).labels) {
    throw OptionError(key, fmt::format("its labels are still the run's own; give {}_labels too", key));
  }
}

/// config.yaml may say where things are now, but the weights only serve the net and the transforms that they were
/// trained in.
config::Node trained_tree(const std::filesystem::path& run, Texts& warnings) {
  const std::optional<Provenance> provenance = Provenance::of(run);
  if (!provenance) return written_tree(run);
  std::string problem;
  try {
    config::Node written = written_tree(run);
    const Changes changes = changes_between(provenance->experiment_at(run), Config(written, {}).experiment());
    if (changes.refused.empty()) return written;
    problem =
        fmt::format("{} is not what the run was trained with: {}", config_file(run).string(), changes.refused.front());
  } catch (const InputError& error) {
    problem = error.what();
  }
  std::cerr << fmt::format("warning: {}\nUsing the checkpoint's own settings\n", problem);
  warnings.push_back(problem);
  return provenance->tree_at(run);
}

}  // namespace

Texts use_saved_config(const std::filesystem::path& run, const Texts& overrides, const Extensions& extensions,
                       const std::function<void(const Experiment&)>& use) {
  Texts warnings;
  const config::Node tree = trained_tree(run, warnings);
  const Experiment saved = Config(tree, {}).experiment();
  const Config config(tree, aimed_at_eval_env(saved, overrides));
  for (const std::string& text : overrides) check_applies(text, saved.task);
  config.use([&](Experiment experiment) {
    if (saved.task == TaskType::agent) keep_wrappers(experiment, saved, overrides);
    keep_split(experiment.data, saved.data, "data.validation", &DataOptions::validation);
    keep_split(experiment.data, saved.data, "data.test", &DataOptions::test);
    experiment.extensions = extensions;
    use(with_all_given(std::move(experiment)));
  });
  return warnings;
}

}  // namespace knurl
