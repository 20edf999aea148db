// A run's config, with the overrides that scoring and predicting allow.
#pragma once

#include <functional>

#include "knurl/runners/experiment.hpp"

namespace knurl {

/// Calls `use`. An OptionError from it gains its file and line. Throws InputError for an override that belongs to
/// training.
/// Returns the warnings that it printed.
std::vector<std::string> use_saved_config(const std::filesystem::path& run, const std::vector<std::string>& overrides,
                                          const Extensions& extensions,
                                          const std::function<void(const Experiment&)>& use);

}  // namespace knurl
