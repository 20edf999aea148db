// Checkpoints hold this, so keys may be added but never changed.
#include "runners/store/checkpoints/training_state.hpp"

#include <algorithm>
#include <array>

namespace knurl {
namespace {

constexpr std::array<std::string_view, 4> statuses{"finished", "reached_goal", "interrupted", "stopped_early"};

}  // namespace

std::string_view name_of(Status status) { return statuses.at(static_cast<std::size_t>(status)); }

void to_json(ParsedJson& json, const Segment& segment) {
  json = {{"table", segment.ring}, {"first", segment.first}, {"end", segment.end}, {"checksum", segment.checksum}};
}

void from_json(const ParsedJson& json, Segment& segment) {
  segment = {json.at("table"), json.at("first"), json.at("end"), json.at("checksum")};
}

ParsedJson json_of(const TrainingState& record) {
  ParsedJson json{{"hashes", record.hashes},
                  {"backend", record.backend},
                  {"milliseconds", record.milliseconds},
                  {"events", {{"file", record.events.file}, {"bytes", record.events.bytes}}},
                  {"replay", record.replay}};
  if (record.ranks > 1) json["ranks"] = record.ranks;
  if (record.end) json["end"] = name_of(*record.end);
  if (record.best_step) json["best_step"] = *record.best_step;
  return json;
}

TrainingState training_state_from(const ParsedJson& json) {
  TrainingState record{.backend = json.at("backend"),
                       .milliseconds = json.at("milliseconds"),
                       .events = {json.at("events").at("file"), json.at("events").at("bytes")}};
  json.at("hashes").get_to(record.hashes);
  const auto* end = std::ranges::find(statuses, json.value("end", ""));
  if (end != statuses.end()) record.end = static_cast<Status>(end - statuses.begin());
  if (json.contains("best_step")) record.best_step = json["best_step"].get<std::int64_t>();
  json.at("replay").get_to(record.replay);
  record.ranks = json.value("ranks", record.ranks);
  return record;
}

}  // namespace knurl
