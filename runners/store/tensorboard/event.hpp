// One of TensorBoard's events. Protobuf is slow to load, so encoding one is a library of its own.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "knurl/core/setting.hpp"

namespace knurl::tensorboard {

struct Histogram {
  double least = 0;
  double most = 0;
  double sum = 0;
  double sum_of_squares = 0;
  /// Of equal width.
  std::vector<double> counts{};
};

struct Image {
  std::size_t height = 0;
  std::size_t width = 0;
  std::string png{};
};

struct Event {
  /// A file begins with its `version`. A `start` drops all that a viewer has from its step on.
  enum class Kind : std::uint8_t { version, start, summary };

  Kind kind = Kind::summary;
  std::int64_t step = 0;
  std::map<std::string, double> scalars{};
  std::map<std::string, Histogram> histograms{};
  std::map<std::string, Image> images{};
  Settings hyperparameters{};
};

/// `time` is in seconds since 1970.
extern "C" void knurl_encode_event(const Event& event, double time, std::string& bytes);

}  // namespace knurl::tensorboard
