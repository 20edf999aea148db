// Names for run folders that the user did not name.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace knurl {

/// Short and plain, and different for different texts.
[[nodiscard]] std::string folder_name(const std::string& exact);
/// `runs/NAME`, after the config and those overrides that make it a different run. Where another config has that,
/// the name begins with the config's folder. It gains `ending`, unless it has that word.
[[nodiscard]] std::filesystem::path default_run_folder(const std::filesystem::path& config,
                                                       std::vector<std::string> overrides,
                                                       const std::string& ending = "");

}  // namespace knurl
