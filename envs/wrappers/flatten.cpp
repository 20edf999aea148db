#include <algorithm>
#include <numeric>

#include "envs/wrappers/filter.hpp"

namespace knurl {
namespace {

std::size_t flat_size(const Layout& layout) {
  std::size_t size = 0;
  for (const Leaf& leaf : layout.leaves()) {
    const std::vector<std::int32_t>& counts = leaf.space.counts;
    size += counts.empty() ? leaf.elements : std::accumulate(counts.begin(), counts.end(), std::size_t{0});
  }
  return size;
}

class Flattener final : public Filter {
 public:
  explicit Flattener(const Layout& input) : Filter({DType::float32, {flat_size(input)}}), input_(input) {}

  void apply(const FilterContext& /*context*/, const std::uint8_t* in, std::uint8_t* out) override {
    auto* next = reinterpret_cast<float*>(out);
    for (const Leaf& leaf : input_.leaves()) {
      for (std::size_t i = 0; i < leaf.elements; ++i) {
        if (leaf.space.counts.empty()) {
          *next++ = static_cast<float>(leaf.number(in, i));
          continue;
        }
        std::fill_n(next, leaf.space.counts[i], 0.0F);
        next[leaf.at<std::int32_t>(in, i) - leaf.space.starts[i]] = 1;  // The driver has checked its range.
        next += leaf.space.counts[i];
      }
    }
  }

 private:
  Layout input_;
};

}  // namespace

std::unique_ptr<Filter> make_flattener(const Layout& input) { return std::make_unique<Flattener>(input); }

}  // namespace knurl
