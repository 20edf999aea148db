// What a run tells its user on stderr: a bar on a terminal, and plain lines anywhere else.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "knurl/runners/run.hpp"
#include "supervised/recipe.hpp"

namespace knurl {

using Clock = std::chrono::steady_clock;

[[nodiscard]] inline double seconds_between(Clock::time_point from, Clock::time_point to) {
  return std::chrono::duration<double>(to - from).count();
}

class Progress {
 public:
  /// `headline` is the metric of training that it shows.
  Progress(Verbosity verbosity, std::int64_t budget, std::string headline);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void note(std::string_view text) const;
  void end_line() const;
  /// Speed is measured from here.
  void begin(std::int64_t step);
  /// Whether it is time to `draw` again.
  [[nodiscard]] bool is_due(Clock::time_point now) const {
    return seconds_between(shown_, now) >= (has_bar_ ? 0.1 : 10.0);
  }
  /// As a bar with the text after it, or as a line that begins with `opening`.
  void draw(double share, const std::string& text, const std::string& opening = "");
  /// Cheap enough for every step.
  void stepped(std::int64_t step, Clock::time_point now);
  /// `score` is there if this step was evaluated.
  void summarised(std::int64_t step, const Metrics& metrics, std::optional<double> score);
  /// `total` is 0 where it is not known.
  void downloaded(double bytes, double total);

 private:
  void show(std::int64_t step, Clock::time_point now);

  Verbosity verbosity_;
  std::int64_t budget_;
  bool has_bar_;
  mutable bool is_drawn_ = false;
  std::int64_t first_step_ = 0;
  Clock::time_point began_ = Clock::now();
  Clock::time_point shown_ = began_;
  std::string headline_;
  std::optional<double> headline_value_;
  std::optional<double> score_;
  double last_total_ = 0;
};

/// Warnings are also added to `warnings`, once each, unless that is null.
[[nodiscard]] LoadCallbacks make_callbacks(
    Verbosity verbosity, std::function<bool()> should_stop = [] { return false; },
    std::vector<std::string>* warnings = nullptr);

}  // namespace knurl
