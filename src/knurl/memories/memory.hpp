// Internal. The seam for replay memories.
#pragma once

#include <cstddef>
#include <memory>

#include "knurl/core/option.hpp"
#include "knurl/core/random.hpp"
#include "knurl/memories/columns.hpp"
#include "knurl/memories/n_step.hpp"
#include "knurl/memories/options.hpp"

namespace knurl {

class Memory {
 public:
  virtual ~Memory() = default;

  virtual void add(const Transitions& step) = 0;
  /// As if the last step had truncated every episode.
  virtual void cut_episodes() = 0;
  /// How many finished transitions can be drawn.
  [[nodiscard]] virtual std::size_t size() const = 0;
  /// Fills every row of `batch`. The memory must not be empty.
  virtual void sample(Columns& batch) = 0;
  virtual void persist(const Archive& archive) = 0;
};

[[nodiscard]] Section describe(MemoryOptions& options);

/// What `make_memory` would come to use when full.
[[nodiscard]] double memory_bytes(const MemoryOptions& options, const Spaces& spaces, Horizon horizon);

[[nodiscard]] std::unique_ptr<Memory> make_memory(const MemoryOptions& options, const Spaces& spaces, Horizon horizon,
                                                  Random random);

}  // namespace knurl
