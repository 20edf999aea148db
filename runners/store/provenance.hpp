// What a run was made from. Each checkpoint holds it, and whatever must know asks here.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "envs/env.hpp"
#include "knurl/runners/experiment.hpp"
#include "runners/config/node.hpp"
#include "runners/store/checkpoints/manifest.hpp"

namespace knurl {

/// The hashes of a plugin, a Python file or the data's rows, by the key that names each. They do not depend on the
/// seed.
using Sources = std::map<std::string, std::string>;

struct Provenance {
  /// Nothing in format 1, or in format 2's `best`.
  [[nodiscard]] static std::optional<Provenance> in(const Manifest& manifest);
  /// That of its newest sound checkpoint, if any has one.
  [[nodiscard]] static std::optional<Provenance> of(const std::filesystem::path& run);

  /// Its settings, with paths as they are for the run in this place.
  [[nodiscard]] config::Node tree_at(const std::filesystem::path& run) const;
  [[nodiscard]] Experiment experiment_at(const std::filesystem::path& run) const;

  /// `experiment`, with this run's values where both leave the choice to Knurl, whose defaults may since have changed.
  [[nodiscard]] Experiment keep_defaults(Experiment experiment, const std::filesystem::path& run) const;

  /// The keys whose hashes are known, and differ now.
  [[nodiscard]] std::vector<std::string> changed_among(const Sources& now) const;
  /// A warning for each of those.
  [[nodiscard]] std::vector<std::string> warnings_for(const Sources& now) const;

  /// Every setting, as YAML.
  std::string config{};
  /// The keys whose values Knurl chose. Format 2 does not say.
  std::optional<std::vector<std::string>> defaults{};
  /// Where the run was.
  std::filesystem::path folder{};
  Sources sources{};
  /// An agent's spaces.
  std::optional<EnvSpec> env{};
};

[[nodiscard]] ParsedJson json_of(const Provenance& provenance);

/// Of a user's own plugin or Python file, if that is there.
[[nodiscard]] Sources sources_of(const EnvOptions& env);

/// A run's config.yaml. Where the run has moved together with files that it names, it has their new paths.
[[nodiscard]] config::Node written_tree(const std::filesystem::path& run);

}  // namespace knurl
