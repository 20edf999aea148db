// From what a user typed to files.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "supervised/readers/source.hpp"

namespace knurl::supervised {

/// All that a path or glob names, with numbers in order, so that part-2 comes before part-10. A folder that holds no
/// pictures stands for its files. Throws InputError if there is nothing.
[[nodiscard]] std::vector<Shard> find_shards(const std::vector<std::string>& patterns,
                                             const std::vector<std::string>& labels = {});

/// In that order, at any depth, and without hidden ones.
[[nodiscard]] std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder);

}  // namespace knurl::supervised
