#include "envs/info_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/option.hpp"

namespace knurl {

InfoLog::InfoLog(const EnvSpec& spec, const std::vector<std::string>& chosen)
    : names_(spec.info_names),
      sums_(names_.size()),
      counts_(names_.size()),
      endings_(names_.size()),
      is_seen_(names_.size(), chosen.empty()) {
  for (const std::string& name : chosen) {
    if (std::ranges::count(names_, name) > 0) continue;
    const std::vector<std::string_view> known(names_.begin(), names_.end());
    throw OptionError("env.log_info", fmt::format("{} gives no number named {}; {}", spec.id, quote(name),
                                                  known.empty() ? "it gives none" : suggest(name, known)));
  }
  for (std::size_t i = 0; i < names_.size(); ++i) {
    if (chosen.empty() || std::ranges::count(chosen, names_[i]) > 0) logged_.push_back(i);
  }
}

void InfoLog::add(std::span<const float> rows) {
  for (std::size_t row = 0; row < rows.size(); row += names_.size()) {
    for (const std::size_t i : logged_) {
      if (std::isnan(rows[row + i])) continue;
      sums_[i] += rows[row + i];
      ++counts_[i];
      is_seen_[i] = true;
    }
  }
}

void InfoLog::add_ending(std::span<const float> row) {
  for (const std::size_t i : logged_) {
    if (!std::isnan(row[i])) endings_[i].add(row[i]);
  }
}

std::map<std::string, double> InfoLog::named(std::span<const float> row) const {
  std::map<std::string, double> numbers;
  for (const std::size_t i : logged_) {
    if (!std::isnan(row[i])) numbers[names_[i]] = row[i];
  }
  return numbers;
}

void InfoLog::move_means_to(std::map<std::string, double>& metrics) {
  for (const std::size_t i : logged_) {
    const bool is_success = folded(names_[i]).ends_with("success");
    if (counts_[i] > 0 && !is_success) metrics["info/" + names_[i]] = sums_[i] / counts_[i];
    sums_[i] = counts_[i] = 0;
    endings_[i].move_to(metrics, (is_success ? "info/" : "episode/") + names_[i]);
  }
}

void InfoLog::move_episode_means_to(std::map<std::string, double>& metrics) {
  for (const std::size_t i : logged_) endings_[i].move_to(metrics, "info/" + names_[i]);
}

std::vector<std::string> InfoLog::unseen() const {
  std::vector<std::string> names;
  for (const std::size_t i : logged_) {
    if (!is_seen_[i]) names.push_back(names_[i]);
  }
  return names;
}

void InfoLog::persist(const Archive& archive) {
  archive.array("sums", sums_);
  archive.array("counts", counts_);
  for (std::size_t i = 0; i < endings_.size(); ++i) {
    const Archive own = archive.part("endings." + std::to_string(i));
    if (!own.restoring() || own.has("sum")) endings_[i].persist(own);
  }
}

}  // namespace knurl
