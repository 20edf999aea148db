#pragma once

#include <string>

#include "core/random.hpp"

namespace knurl::test {

/// One random change, which may splice in a piece of `other`. Half of the new bytes are the format's own `marks`, which
/// lead further than others.
inline void mutate(std::string& bytes, const std::string& other, std::string_view marks, Random& random) {
  const char byte = random.below(2) == 0 ? marks[random.below(marks.size())] : static_cast<char>(random.below(256));
  const std::size_t at = random.below(bytes.size() + 1);
  switch (random.below(8)) {
    case 0: bytes.insert(at, 1, byte); break;
    case 1: bytes.erase(at, 1 + random.below(8)); break;
    case 2: bytes.insert(at, other, random.below(other.size()), random.below(40)); break;
    default:
      if (at < bytes.size()) bytes[at] = byte;
  }
}

}  // namespace knurl::test
