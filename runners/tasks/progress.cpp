#include "runners/tasks/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <string>
#include <utility>

namespace knurl {

Progress::Progress(Verbosity verbosity, std::int64_t budget, std::string headline)
    : verbosity_(verbosity),
      budget_(budget),
      has_bar_(verbosity == Verbosity::normal && isatty(STDERR_FILENO) == 1),
      headline_(std::move(headline)) {}

Progress::~Progress() { end_line(); }

void Progress::end_line() const {
  if (std::exchange(is_drawn_, false)) std::cerr << '\n';
}

void Progress::begin(std::int64_t step) {
  first_step_ = step;
  began_ = shown_ = Clock::now();
}

void Progress::note(std::string_view text) const {
  end_line();
  if (verbosity_ != Verbosity::quiet) std::cerr << std::string(text) + '\n';
}

void Progress::draw(double share, const std::string& text, const std::string& opening) {
  shown_ = Clock::now();
  if (!has_bar_) return note(opening + text);
  constexpr std::size_t width = 16;
  const std::string done(static_cast<std::size_t>(std::clamp(share, 0.0, 1.0) * width), '=');
  std::cerr << fmt::format("\r[{:<{}}] {}\033[K", done, width, text);
  is_drawn_ = true;
}

void Progress::stepped(std::int64_t step, Clock::time_point now) {
  if (is_due(now)) show(step, now);
}

void Progress::summarised(std::int64_t step, const Metrics& metrics, std::optional<double> score) {
  if (metrics.contains(headline_)) headline_value_ = metrics.at(headline_);
  if (score) score_ = score;
  if (verbosity_ == Verbosity::verbose) {
    std::string line = fmt::format("step {}", step);
    for (const auto& [name, value] : metrics) line += fmt::format("  {} {:.6g}", name, value);
    note(line);
  } else if (score) {
    show(step, Clock::now());
  }
}

void Progress::downloaded(double bytes, double total) {
  const bool ends = bytes == total;
  if (ends ? std::exchange(last_total_, total) == total : !is_due(Clock::now())) return;
  const std::string text =
      fmt::format("{:.1f}{} MB", bytes / 1e6, total > 0 ? fmt::format(" of {:.1f}", total / 1e6) : "");
  draw(total > 0 ? bytes / total : 0, text, "downloaded ");
}

LoadCallbacks make_callbacks(Verbosity verbosity, std::function<bool()> should_stop,
                             std::vector<std::string>* warnings) {
  const auto progress = std::make_shared<Progress>(verbosity, 0, "");
  const auto warn = [progress, warnings](const std::string& text) {
    if (warnings != nullptr && std::ranges::count(*warnings, text) > 0) return;
    if (warnings != nullptr) warnings->push_back(text);
    progress->note("warning: " + text);
  };
  return {[progress](std::string_view text) { progress->note(text); }, warn,
          [progress](double bytes, double total) { progress->downloaded(bytes, total); }, std::move(should_stop)};
}

void Progress::show(std::int64_t step, Clock::time_point now) {
  std::string text = fmt::format("{}/{}  {:.0f} steps/s", step, budget_,
                                 static_cast<double>(step - first_step_) / seconds_between(began_, now));
  if (headline_value_) text += fmt::format("  {} {:.4g}", headline_, *headline_value_);
  if (score_) text += fmt::format("  eval {:.4g}", *score_);
  draw(static_cast<double>(step) / static_cast<double>(budget_), text, "step ");
}

}  // namespace knurl
