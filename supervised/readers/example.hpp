// Decoding a tf.train.Example. Protobuf is slow to load, so this is a library of its own, loaded on first
// use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace knurl::supervised {

struct ExampleFeature {
  std::string key;
  std::vector<std::string> byte_strings{};
  std::vector<double> numbers{};
};

/// Returns false if it is malformed.
extern "C" bool knurl_decode_example(std::string_view bytes, std::vector<ExampleFeature>& features,
                                     bool& has_sequences);

}  // namespace knurl::supervised
