// A loaded config, which remembers where each value was written.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "knurl/runners/experiment.hpp"
#include "runners/config/node.hpp"

namespace knurl {

/// A file, laid over those that it extends.
[[nodiscard]] config::Node load_tree(const std::filesystem::path& file);

class Config {
 public:
  Config(const std::filesystem::path& file, const std::vector<std::string>& overrides);
  Config(config::Node tree, const std::vector<std::string>& overrides);

  [[nodiscard]] const Experiment& experiment() const { return experiment_; }

  /// Returns `action(experiment)`. An OptionError from it, such as an unknown environment, gains its file and line.
  auto use(const auto& action) const {
    try {
      return action(experiment_);
    } catch (const OptionError& error) {
      throw locate(error);
    }
  }

 private:
  [[nodiscard]] InputError locate(const OptionError& error) const;

  config::Node tree_;
  Experiment experiment_;
};

}  // namespace knurl
