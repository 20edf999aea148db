// Internal. The data sets that a config may name.
#pragma once

#include "knurl/supervised/readers/source.hpp"
#include "knurl/supervised/recipe.hpp"

namespace knurl::supervised {

/// The shards of `data.dataset`'s training or test split, which are downloaded if they are not there.
[[nodiscard]] std::vector<Shard> find_named(const DataOptions& data, DataSplit split, const Watcher& watcher);

}  // namespace knurl::supervised
