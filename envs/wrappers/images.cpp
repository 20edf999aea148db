// Filters for pictures, which are [height, width] or [height, width, channels].
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <type_traits>
#include <vector>

#include "envs/wrappers/filter.hpp"

namespace knurl {
namespace {

template <class Pixel>
Pixel to_pixel(float value) {
  // NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative, and lround is a call.
  return std::is_integral_v<Pixel> ? static_cast<Pixel>(value + 0.5F) : static_cast<Pixel>(value);
}

class Grayer final : public Filter {
 public:
  explicit Grayer(const ArraySpec& input)
      : Filter({input.type, {input.shape[0], input.shape[1]}}), channels_(input.shape[2]) {}

  void apply(const FilterContext& /*context*/, const std::uint8_t* in, std::uint8_t* out) override {
    output().visit(in, [&]<class Pixel>(const Pixel* color) {
      const std::size_t pixels = output().elements;
      const std::size_t channels = channels_;
      for (std::size_t i = 0; i < pixels; ++i, color += channels) {
        const auto channel = [&](std::size_t index) { return gray_shares[index] * static_cast<float>(color[index]); };
        reinterpret_cast<Pixel*>(out)[i] = to_pixel<Pixel>(channel(0) + channel(1) + channel(2));
      }
    });
  }

 private:
  std::size_t channels_;
};

/// The share that one input pixel has in one output pixel, along an axis.
struct Share {
  std::size_t from;
  float weight;
};

/// For each output pixel, the input pixels that it covers.
std::vector<std::vector<Share>> cover(std::size_t inputs, std::size_t outputs) {
  std::vector<std::vector<Share>> shares(outputs);
  for (std::size_t to = 0; to < outputs; ++to) {
    // In units of which an input pixel has `outputs`, and an output pixel `inputs`.
    const std::size_t begin = to * inputs;
    const std::size_t end = begin + inputs;
    for (std::size_t from = begin / outputs; from * outputs < end; ++from) {
      const std::size_t overlap = std::min(end, (from + 1) * outputs) - std::max(begin, from * outputs);
      shares[to].push_back({from, static_cast<float>(overlap) / static_cast<float>(inputs)});
    }
  }
  return shares;
}

/// Each output pixel is the mean of the area that it covers, so that nothing thin vanishes.
class Resizer final : public Filter {
 public:
  Resizer(const ArraySpec& input, const Shape& shape)
      : Filter({input.type, shape}),
        channels_(shape.size() == 3 ? shape[2] : 1),
        rows_(cover(input.shape[0], shape[0])),
        columns_(cover(input.shape[1], shape[1])),
        line_(input.shape[1] * channels_) {}

  void apply(const FilterContext& /*context*/, const std::uint8_t* in, std::uint8_t* out) override {
    output().visit(in, [&]<class Pixel>(const Pixel* picture) {
      auto* next = reinterpret_cast<Pixel*>(out);
      for (const std::vector<Share>& rows : rows_) {
        blend(picture, rows);
        for (const std::vector<Share>& columns : columns_) {
          for (std::size_t channel = 0; channel < channels_; ++channel) {
            float sum = 0;
            for (const Share& column : columns) sum += column.weight * line_[column.from * channels_ + channel];
            *next++ = to_pixel<Pixel>(sum);
          }
        }
      }
    });
  }

 private:
  void blend(const auto* picture, const std::vector<Share>& rows) {
    const std::span line(line_);
    std::ranges::fill(line, 0.0F);
    for (const auto [from, weight] : rows) {
      const auto* row = picture + from * line.size();
      for (std::size_t i = 0; i < line.size(); ++i) line[i] += weight * static_cast<float>(row[i]);
    }
  }

  std::size_t channels_;
  std::vector<std::vector<Share>> rows_;
  std::vector<std::vector<Share>> columns_;
  std::vector<float> line_;
};

}  // namespace

std::unique_ptr<Filter> make_filter(const Grayscale& /*options*/, const ArraySpec& input) {
  if (input.shape.size() != 3 || (input.shape[2] != 3 && input.shape[2] != 4)) {
    throw InputError(fmt::format("observations of shape {}; expected [height, width, 3 or 4]", input.shape));
  }
  return std::make_unique<Grayer>(input);
}

std::unique_ptr<Filter> make_filter(const Resize& options, const ArraySpec& input) {
  // More channels than that are more likely a width, in a stack or a picture whose channels come first.
  if (input.shape.size() != 2 && (input.shape.size() != 3 || input.shape[2] > 4)) {
    throw InputError(fmt::format(
        "observations of shape {}; expected [height, width] or [height, width, 1 to 4], so put it before stack_frames",
        input.shape));
  }
  Shape shape = input.shape;
  shape[0] = static_cast<std::size_t>(options.height);
  shape[1] = static_cast<std::size_t>(options.width);
  return std::make_unique<Resizer>(input, shape);
}

}  // namespace knurl
