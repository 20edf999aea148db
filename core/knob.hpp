// A setting that may be changed while a run trains.
#pragma once

#include "core/option.hpp"

namespace knurl {

struct Knob {
  /// Its key in a config, but with a layer's or objective's name in place of its number.
  std::string key;
  std::variant<double*, Schedule*> value;
  Range range;
};

}  // namespace knurl
