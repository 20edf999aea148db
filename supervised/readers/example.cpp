#include "supervised/readers/example.hpp"

#include "example.pb.h"

bool knurl::supervised::knurl_decode_example(std::string_view bytes, std::vector<ExampleFeature>& features,
                                             bool& has_sequences) {
  records::Example example;
  if (!example.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return false;
  for (const records::Entry& entry : example.entries().items()) {
    ExampleFeature& feature = features.emplace_back(ExampleFeature{entry.key()});
    const records::Value& value = entry.value();
    feature.byte_strings.assign(value.byte_strings().items().begin(), value.byte_strings().items().end());
    feature.numbers.assign(value.floats().items().begin(), value.floats().items().end());
    for (const std::int64_t number : value.integers().items()) feature.numbers.push_back(static_cast<double>(number));
  }
  has_sequences = !example.sequences().empty();
  return true;
}
