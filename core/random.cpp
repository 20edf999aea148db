#include "core/random.hpp"

#include <fmt/format.h>

#include <random>

namespace knurl {

std::string random_token() {
  std::random_device device;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", device(), device(), device(), device());
}

}  // namespace knurl
