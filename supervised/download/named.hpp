// The data sets that a config may name.
#pragma once

#include "supervised/readers/source.hpp"
#include "supervised/recipe.hpp"

namespace knurl::supervised {

/// The shards of `data.dataset`'s training or test split, which are downloaded if they are not there.
[[nodiscard]] std::vector<Shard> find_named(const DataOptions& data, DataSplit split, const LoadCallbacks& callbacks);

}  // namespace knurl::supervised
