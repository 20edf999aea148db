// Recorded episodes: their file, and an agent's updates on them.
#pragma once

#include "agents/algorithm.hpp"
#include "core/load_callbacks.hpp"
#include "core/running_mean.hpp"
#include "envs/recording.hpp"
#include "envs/wrappers/wrappers.hpp"
#include "knurl/runners/experiment.hpp"

namespace knurl {

void write_recording(const std::filesystem::path& file, const Recording& recording, const EnvSpec& spec);

/// Empty if `agent.demonstrations` is. Throws OptionError unless every step fits the spaces.
[[nodiscard]] Recording read_demonstrations(const Experiment& experiment, const EnvSpec& spec, const Wrappers& wrappers,
                                            const LoadCallbacks& callbacks);
[[nodiscard]] std::string hash_of(const Recording& recording);

/// Behaviour cloning.
class Cloning {
 public:
  /// Passes the episodes through `wrappers`, which learn their statistics, and must outlive it.
  Cloning(const Recording& recording, const EnvSpec& spec, Wrappers& wrappers, const Spaces& spaces,
          std::size_t batch_rows, Random random);

  void update(ManagedAgent& agent, double weight);
  void persist(const Archive& archive);

  RunningMean loss;

 private:
  Wrappers& wrappers_;
  Columns rows_;
  Columns batch_;
  Random random_;
};

}  // namespace knurl
