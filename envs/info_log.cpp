#include "envs/info_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/option.hpp"

namespace knurl {

InfoLog::InfoLog(const EnvSpec& spec, const std::vector<std::string>& chosen)
    : names_(spec.info_names), sums_(names_.size()), counts_(names_.size()) {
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
    }
  }
}

void InfoLog::move_means_to(std::map<std::string, double>& metrics) {
  for (const std::size_t i : logged_) {
    if (counts_[i] > 0) metrics["info/" + names_[i]] = std::exchange(sums_[i], 0) / std::exchange(counts_[i], 0);
  }
}

void InfoLog::persist(const Archive& archive) {
  archive.array("sums", sums_);
  archive.array("counts", counts_);
}

}  // namespace knurl
