#include "runners/store/provenance.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "core/checksum.hpp"
#include "core/files.hpp"
#include "runners/config/config.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/parse.hpp"
#include "runners/store/run_folder.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

/// A row of pictures has thousands of bounds, which acting does not need. JSON has null for one that is infinite.
ParsedJson space_json(const Space& space, bool has_bounds) {
  ParsedJson json{{"kind", space.kind},          {"type", space.type},     {"shape", space.shape},
                  {"counts", space.counts},      {"starts", space.starts}, {"key", space.key},
                  {"parts", ParsedJson::array()}};
  if (has_bounds) json.update({{"low", space.low}, {"high", space.high}});
  for (const Space& part : space.parts) json["parts"].push_back(space_json(part, has_bounds));
  return json;
}

Space space_from(const ParsedJson& json) {
  Space space{json.at("kind"), json.at("type"), json.at("shape").get<Shape>()};
  for (const ParsedJson& low : json.value("low", ParsedJson())) {
    space.low.push_back(low.is_null() ? -INFINITY : low.get<float>());
  }
  for (const ParsedJson& high : json.value("high", ParsedJson())) {
    space.high.push_back(high.is_null() ? INFINITY : high.get<float>());
  }
  json.at("counts").get_to(space.counts);
  json.at("starts").get_to(space.starts);
  json.at("key").get_to(space.key);
  for (const ParsedJson& part : json.at("parts")) space.parts.push_back(space_from(part));
  return space;
}

/// What a glob or `file.py:function` needs to be there.
fs::path fixed_part(const std::string& path) {
  if (const std::size_t ending = path.rfind(".py:"); ending != std::string::npos) return path.substr(0, ending + 3);
  return fs::exists(path) || path.find_first_of("*?[") == std::string::npos
             ? fs::path(path)
             : fs::path(path.substr(0, path.find_first_of("*?["))).parent_path();
}

void relocate(config::Node& node, const fs::path& from, const fs::path& to, bool is_written) {
  if (node.key == "comment" || node.key == "options") return;
  for (config::Node& child : node.children) relocate(child, from, to, is_written || node.key == "exports");
  if (!node.text.starts_with('/')) return;
  const fs::path inside = fs::path(node.text).lexically_normal().lexically_relative(from);
  if (inside.empty() || *inside.begin() == "..") return;
  const fs::path moved = inside == "." ? to : to / inside;
  if (exists(is_written ? moved.parent_path() : fixed_part(moved))) node.text = moved;
}

/// What the two places end in has moved as one with the folder above it.
config::Node relocated(config::Node tree, fs::path before, const fs::path& run) {
  fs::path now = place_of(run);
  if (before.empty() || before == now) return tree;
  while (before.has_filename() && before.filename() == now.filename()) {
    before = before.parent_path();
    now = now.parent_path();
  }
  relocate(tree, before, now, false);
  return tree;
}

}  // namespace

std::optional<Provenance> Provenance::in(const Manifest& manifest) {
  return naming_file(manifest.folder / manifest_name, [&]() -> std::optional<Provenance> {
    const ParsedJson& json = manifest.made_from;
    if (json.is_null() && manifest.training.is_null()) return std::nullopt;
    if (json.is_null()) {
      Sources sources = manifest.training.at("hashes");
      std::erase_if(sources, [](const auto& source) { return !source.first.starts_with("env."); });
      return Provenance{manifest.training.at("config"),
                        {},
                        read_origin_of(manifest.folder.parent_path().parent_path()).folder,
                        sources};
    }
    Provenance made{json.at("config"), json.at("defaults").get<std::vector<std::string>>(),
                    json.at("folder").get<std::string>(), json.at("sources").get<Sources>()};
    if (!json.contains("env")) return made;
    const ParsedJson& env = json["env"];
    made.env = {env.at("id"), Layout(space_from(env.at("observation"))), Layout(space_from(env.at("action"))),
                env.at("masks")};
    for (const ParsedJson& player : env.value("players", ParsedJson())) {
      made.env->players.push_back({player.at("name"), player.at("team")});
    }
    return made;
  });
}

std::optional<Provenance> Provenance::of(const fs::path& run) {
  for (const Checkpoint which : {Checkpoint::last, Checkpoint::best}) {
    const CheckpointFolder checkpoint(run, which);
    for (const fs::path& folder : {checkpoint.current(), checkpoint.previous()}) {
      try {
        if (std::optional<Provenance> found = in(Manifest::read(folder))) return found;
      } catch (const InputError&) {
        continue;  // Whoever needs its weights reports it.
      }
    }
  }
  return std::nullopt;
}

config::Node Provenance::tree_at(const fs::path& run) const {
  const fs::path file = CheckpointFolder(run, Checkpoint::last).current() / manifest_name;
  return relocated(config::parse(config, {.name = file.string(), .folder = {}}), folder, run);
}

Experiment Provenance::experiment_at(const fs::path& run) const { return Config(tree_at(run), {}).experiment(); }

Experiment Provenance::keep_defaults(Experiment experiment, const fs::path& run) const {
  const std::vector<std::string> keys = defaults ? *defaults : defaulted_keys(experiment);
  return with_earlier_defaults(std::move(experiment), experiment_at(run), keys);
}

std::vector<std::string> Provenance::changed_among(const Sources& now) const {
  std::vector<std::string> keys;
  for (const auto& [key, hash] : now) {
    if (sources.contains(key) && sources.at(key) != hash) keys.push_back(key);
  }
  return keys;
}

std::vector<std::string> Provenance::warnings_for(const Sources& now) const {
  std::vector<std::string> lines = changed_among(now);
  for (std::string& key : lines) {
    key = fmt::format("{} has changed since training: its hash was {}, and is {}", key, sources.at(key), now.at(key));
  }
  return lines;
}

ParsedJson json_of(const Provenance& provenance) {
  ParsedJson json{{"config", provenance.config},
                  {"defaults", provenance.defaults.value()},
                  {"folder", provenance.folder.string()},
                  {"sources", provenance.sources}};
  if (const std::optional<EnvSpec>& env = provenance.env) {
    json["env"] = {{"id", env->id},
                   {"observation", space_json(env->observation.space(), false)},
                   {"action", space_json(env->action.space(), true)},
                   {"masks", env->has_masks}};
    for (const auto& [name, team] : env->players) json["env"]["players"].push_back({{"name", name}, {"team", team}});
  }
  return json;
}

Sources sources_of(const EnvOptions& env) {
  const auto [key, name] = python_source(env).value_or(PythonSource());
  const std::size_t ending = name.rfind(".py:");
  const std::filesystem::path file = ending == std::string::npos ? env.plugin.string() : name.substr(0, ending + 3);
  if (!is_regular_file(file)) return {};
  const std::string hash = Checksum().add(read_file(file, std::numeric_limits<std::size_t>::max())).text();
  return {{ending == std::string::npos ? "env.plugin" : "env." + key, hash}};
}

config::Node written_tree(const fs::path& run) {
  // A run's config extends no other file, so none is read.
  const fs::path file = config_of_run(run);
  config::Node tree = config::parse(read_file(file, config::most_bytes), {file.string(), run});
  if (!tree.is(config::Node::Kind::map)) throw InputError(file.string() + ": it holds no settings");
  return relocated(std::move(tree), read_origin_of(run).folder, run);
}

}  // namespace knurl
