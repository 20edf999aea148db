#include "knurl/runners/run_folder.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include "knurl/core/files.hpp"
#include "knurl/runners/json.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
/// Tells a run's config.yaml from a user's own.
constexpr std::string_view config_heading = "# Written by knurl train: every setting of this run.";

fs::path config_file(const fs::path& run) { return run / "config.yaml"; }
fs::path metrics_file(const fs::path& run) { return run / "metrics.jsonl"; }
fs::path result_file(const fs::path& run) { return run / "result.json"; }
fs::path checkpoint_folder(const fs::path& run, Checkpoint which) { return run / "checkpoints" / name_of(which); }
fs::path model_file(const fs::path& run, Checkpoint which) {
  return checkpoint_folder(run, which) / "model.safetensors";
}
fs::path state_file(const fs::path& run, Checkpoint which) { return checkpoint_folder(run, which) / "state.json"; }

/// The metrics and config come last, as they show whose the others are.
std::vector<fs::path> files_of(const fs::path& run) {
  using enum Checkpoint;
  return {result_file(run),      model_file(run, best), state_file(run, best), model_file(run, last),
          state_file(run, last), metrics_file(run),     config_file(run)};
}

bool holds_a_run(const fs::path& folder) {
  std::string first_line;
  std::getline(std::ifstream(config_file(folder)), first_line);
  // The heading alone is not enough: people copy a run's config to start their own.
  return (first_line.starts_with(config_heading) && exists(metrics_file(folder))) ||
         exists(state_file(folder, Checkpoint::last));
}

Checkpoint default_checkpoint(const fs::path& run) {
  return exists(state_file(run, Checkpoint::best)) ? Checkpoint::best : Checkpoint::last;
}

bool may_change_on_resume(const std::string& key) {
  const std::string dotted = key + ".";
  return dotted.starts_with("eval.") || dotted.starts_with("run.") || key == "train.steps" || key == "train.epochs" ||
         key.starts_with("train.checkpoint_every_") || key == "train.summary_every_steps";
}

}  // namespace

RunFolder::RunFolder(fs::path path, const Experiment& experiment, bool restart) : path_(std::move(path)) {
  if (path_.empty()) throw InputError("TrainRequest::out is empty; expected the run folder");
  std::error_code failure;
  fs::create_directories(path_, failure);
  if (failure) throw InputError(fmt::format("'{}': cannot make the run folder: {}", path_.string(), failure.message()));
  // Clearing the folder would destroy the weights that the run's config starts from.
  const fs::path origin = experiment.net.init_from;
  if (!origin.empty() &&
      (equivalent(origin, path_, failure) || std::ranges::any_of(files_of(path_), [&](const fs::path& file) {
         return equivalent(origin, file, failure) || equivalent(origin, file.parent_path(), failure);
       }))) {
    throw OptionError("net.init_from", "is in the run's own folder; choose another --out");
  }
  lock();
  clear(restart);
  replace_file(config_file(path_), {config_heading, "\n", to_yaml(experiment)});
  metrics_.open(metrics_file(path_));
  if (!metrics_) throw write_failure(metrics_file(path_));
}

void RunFolder::lock() {
  lock_.reset(std::fopen(path_.c_str(), "re"));
  if (!lock_) throw InputError(fmt::format("{}: cannot open the run folder: {}", path_.string(), std::strerror(errno)));
  // Any other failure means a file system without locks, which is no reason not to train.
  if (flock(fileno(lock_.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw InputError(
        fmt::format("{}: another process is training in this folder; choose another --out", path_.string()));
  }
}

void RunFolder::clear(bool restart) const {
  const bool is_run = holds_a_run(path_);
  if (is_run && !restart) {
    throw InputError(
        fmt::format("{} already holds a run; add --restart to replace it, or choose another --out", path_.string()));
  }
  for (const fs::path& file : files_of(path_)) {
    if (is_run) {
      fs::remove(file);
      fs::remove(partial_name(file));
    } else if (exists(symlink_status(file))) {
      throw InputError(
          fmt::format("{} is in the way, and Knurl did not write it; choose another --out", file.string()));
    }
  }
}

void RunFolder::append_metrics(std::int64_t step, const Metrics& metrics) {
  Json line{{"step", step}};
  line.update(json_of(metrics));
  if (!(metrics_ << dump(line) << '\n' << std::flush)) throw write_failure(metrics_file(path_));
}

void RunFolder::save(Checkpoint checkpoint, Task& task) const {
  const NamedArrays weights = task.weights();
  fs::create_directories(checkpoint_folder(path_, checkpoint));
  write_model(model_file(path_, checkpoint), weights, task.plan().encoding);
  const Json state{{"format_version", format_version}, {"step", task.steps()}, {"signature", task.plan().signature}};
  replace_file(state_file(path_, checkpoint), {dump(state, 2), "\n"});
}

void RunFolder::write_result(const Result& result) const { replace_file(result_file(path_), {to_json(result), "\n"}); }

std::string_view name_of(Checkpoint checkpoint) { return checkpoint == Checkpoint::best ? "best" : "last"; }

fs::path config_of_run(const fs::path& run) {
  if (is_regular_file(config_file(run))) return config_file(run);
  throw InputError(
      fmt::format("{} is no run folder: it {}", run.string(), exists(run) ? "holds no config.yaml" : "does not exist"));
}

SavedModel::SavedModel(const fs::path& run, std::optional<Checkpoint> wanted)
    : checkpoint(wanted.value_or(default_checkpoint(run))), run_(run) {
  const fs::path state_path = state_file(run, checkpoint);
  if (!exists(state_path)) throw InputError(fmt::format("{} has no {} checkpoint", run.string(), name_of(checkpoint)));
  const std::string text = read_file(state_path, 1 << 20);
  naming_file(state_path, [&] {
    const auto state = ParsedJson::parse(text);
    if (const auto version = state.at("format_version").get<std::int64_t>(); version != format_version) {
      throw InputError(
          fmt::format("its format version is {}, and this Knurl reads {}; use a newer Knurl", version, format_version));
    }
    signature_ = state.at("signature").get<std::string>();
    step = state.at("step").get<std::int64_t>();
  });
  model = read_model(model_file(run, checkpoint));
}

supervised::Encoding SavedModel::encoding() const {
  return naming_file(model_file(run_, checkpoint), [&] { return supervised::encoding_from(model.encoding); });
}

void SavedModel::give_weights(const std::string& signature, const std::function<void(const NamedArrays&)>& take) const {
  if (signature != signature_) {
    throw InputError(fmt::format("{}: it was trained on {}; this {} has {}", state_file(run_, checkpoint).string(),
                                 signature_, model.encoding.empty() ? "environment" : "config", signature));
  }
  naming_file(model_file(run_, checkpoint), [&] { take(model.arrays); });
}

fs::path default_run_folder(const fs::path& config, std::vector<std::string> overrides) {
  std::string exact = config.stem().string();
  // Every run's saved config has the same name.
  if (const fs::path folder = absolute(config).lexically_normal().parent_path();
      config.filename() == config_file({}) && holds_a_run(folder)) {
    exact = folder.filename().string() + "-again";
  }
  const auto key_of = [](const std::string& text) { return text.substr(0, text.find('=')); };
  std::ranges::stable_sort(overrides, {}, key_of);
  for (const std::string& text : overrides) {
    if (!may_change_on_resume(key_of(text))) exact += "-" + text;
  }
  constexpr std::size_t longest = 120;
  std::string name = exact.substr(0, longest);
  const auto is_awkward = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && !std::strchr("._=-", letter);
  };
  std::ranges::replace_if(name, is_awkward, '_');
  // The hash keeps apart runs whose names were cut or cleaned to the same text.
  if (name != exact || name.starts_with('.')) {
    name += fmt::format("-{:08x}", static_cast<std::uint32_t>(stable_hash(exact)));
  }
  return fs::path("runs") / name;
}

}  // namespace knurl
