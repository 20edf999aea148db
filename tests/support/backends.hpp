#pragma once

#include <vector>

#include "knurl/nets/options.hpp"

namespace knurl::test {

/// Those that this build has.
inline std::vector<Backend> backends() {
#ifdef KNURL_HAS_TORCH
  return {Backend::fused, Backend::torch};
#else
  return {Backend::fused};
#endif
}

}  // namespace knurl::test
