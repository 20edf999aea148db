#include "knurl/runners/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <string>
#include <utility>

#ifdef KNURL_HAS_INDICATORS
#include <indicators/progress_bar.hpp>
#endif

namespace knurl {

#ifdef KNURL_HAS_INDICATORS
struct Progress::Bar {
  static bool possible() { return isatty(STDERR_FILENO) == 1; }

  void draw(double share, const std::string& text) {
    bar.set_option(indicators::option::PostfixText{text});
    // At its maximum the bar would end its line and draw no more.
    bar.set_progress(std::min<std::size_t>(static_cast<std::size_t>(share * 1000), 999));
    is_drawn = true;
  }

  void end_line() {
    if (std::exchange(is_drawn, false)) std::cerr << '\n';
  }

  bool is_drawn = false;
  indicators::ProgressBar bar{indicators::option::BarWidth{16}, indicators::option::MaxProgress{1000},
                              indicators::option::Stream{std::cerr}};
};
#else
struct Progress::Bar {
  static bool possible() { return false; }
  void draw(double /*share*/, const std::string& /*text*/) {}
  void end_line() {}
};
#endif

Progress::Progress(Verbosity verbosity, std::int64_t budget, std::string headline)
    : verbosity_(verbosity), budget_(budget), headline_(std::move(headline)) {
  if (verbosity == Verbosity::normal && Bar::possible()) bar_ = std::make_unique<Bar>();
}

Progress::~Progress() { end_line(); }

void Progress::end_line() const {
  if (bar_) bar_->end_line();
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
  bar_ ? bar_->draw(share, text) : note(opening + text);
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

supervised::Watcher make_watcher(Verbosity verbosity, std::function<bool()> should_stop) {
  const auto progress = std::make_shared<Progress>(verbosity, 0, "");
  return {[progress](std::string_view text) { progress->note(text); },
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
