// What `last` says of its run, besides the arrays: the `training` of its state.json.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "knurl/runners/run.hpp"
#include "runners/formats/json.hpp"
#include "runners/store/checkpoints/segments.hpp"

namespace knurl {

/// How far TensorBoard's events have been written.
struct EventsMark {
  /// Counting from 1; 0 if there is none.
  std::int64_t file = 0;
  std::uintmax_t bytes = 0;
};

struct TrainingState {
  /// Of the plugin, or of each split.
  std::map<std::string, std::string> hashes{};
  std::string backend{};
  /// There once the run has come to an end of its own.
  std::optional<Status> end{};
  std::optional<std::int64_t> best_step{};
  std::int64_t milliseconds = 0;
  EventsMark events{};
  Segments replay{};
  /// Those whose state it holds.
  std::size_t ranks = 1;
};

void to_json(ParsedJson& json, const Segment& segment);
void from_json(const ParsedJson& json, Segment& segment);

[[nodiscard]] ParsedJson json_of(const TrainingState& record);
[[nodiscard]] TrainingState training_state_from(const ParsedJson& json);

[[nodiscard]] std::string_view name_of(Status status);

}  // namespace knurl
