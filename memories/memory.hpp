// The seam for replay memories.
#pragma once

#include <cstddef>
#include <memory>

#include "core/option.hpp"
#include "core/random.hpp"
#include "core/team.hpp"
#include "knurl/memories/options.hpp"
#include "memories/columns.hpp"
#include "memories/n_step.hpp"

namespace knurl {

class Memory {
 public:
  virtual ~Memory() = default;

  virtual void add(const Transitions& step, CopyList copies = {}) = 0;
  /// As if the last step had truncated every episode.
  virtual void cut_episodes() = 0;
  /// How many finished transitions can be drawn.
  [[nodiscard]] virtual std::size_t size() const = 0;
  /// So that sampling this many allocates nothing.
  virtual void reserve(std::size_t /*rows*/) {}
  /// Fills every row of `batch`. The memory must not be empty.
  virtual void sample(Columns& batch) = 0;
  /// What each row of the last sample should count for, at environment step `step`. Empty if all count alike.
  [[nodiscard]] virtual std::span<const float> weigh(std::int64_t /*step*/) { return {}; }
  /// Takes the errors of a sample that had weights.
  virtual void prioritize(std::span<const float> /*errors*/) {}
  /// Adds its scheduled values, by name.
  virtual void report(std::int64_t /*step*/, std::map<std::string, double>& /*metrics*/) const {}
  virtual void persist(const Archive& archive) = 0;
};

[[nodiscard]] Section describe(MemoryOptions& options);

/// One rank's part of it.
[[nodiscard]] MemoryOptions share_of(MemoryOptions memory, const Team& team);

/// What `make_memory` would come to use when full.
[[nodiscard]] double memory_bytes(const MemoryOptions& options, const Spaces& spaces, Horizon horizon);

[[nodiscard]] std::unique_ptr<Memory> make_memory(const MemoryOptions& options, const Spaces& spaces, Horizon horizon,
                                                  Random random);

}  // namespace knurl
