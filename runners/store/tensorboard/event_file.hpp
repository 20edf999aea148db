// A run's files of TensorBoard's events.
#pragma once

#include <filesystem>
#include <fstream>

#include "runners/store/checkpoints/training_state.hpp"
#include "runners/store/tensorboard/event.hpp"

namespace knurl::tensorboard {

/// False in a build without protobuf.
[[nodiscard]] bool can_write_events();

/// Removes all that was written after `mark`. Returns the number for the next file.
std::int64_t cut_back(const std::filesystem::path& run, const EventsMark& mark);

class EventFile {
 public:
  /// A viewer that has read steps from `first_step` on forgets them.
  EventFile(const std::filesystem::path& run, std::int64_t number, std::int64_t first_step);

  void write(const Event& event);
  [[nodiscard]] EventsMark mark() const { return mark_; }

 private:
  decltype(&knurl_encode_event) encode_;
  std::filesystem::path path_;
  std::ofstream out_;
  EventsMark mark_;
};

}  // namespace knurl::tensorboard
