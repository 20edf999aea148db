#include <algorithm>
#include <vector>

#include "envs/wrappers/filter.hpp"

namespace knurl {
namespace {

Shape stacked(Shape shape, std::int64_t frames) {
  shape.insert(shape.begin(), static_cast<std::size_t>(frames));
  return shape;
}

class Stacker final : public Filter {
 public:
  Stacker(const StackFrames& options, const ArraySpec& input)
      : Filter({input.type, stacked(input.shape, options.frames)}), frame_bytes_(input.bytes()) {}

  [[nodiscard]] std::size_t history_bytes() const override { return output().bytes() - frame_bytes_; }
  void open(std::size_t copies) override { history_.resize(copies * history_bytes()); }

  void apply(const FilterContext& context, const std::uint8_t* in, std::uint8_t* out) override {
    const std::size_t older = history_bytes();
    std::uint8_t* history = history_.data() + context.copy * older;
    for (std::size_t at = 0; context.begins_episode && at < older; at += frame_bytes_) {
      std::copy_n(in, frame_bytes_, history + at);
    }
    std::copy_n(in, frame_bytes_, std::copy_n(history, older, out));
    std::copy_n(out + frame_bytes_, older, history);
  }

  void persist_history(const Archive& archive) override { archive.array("history", history_); }

 private:
  std::size_t frame_bytes_;
  std::vector<std::uint8_t> history_;
};

}  // namespace

std::unique_ptr<Filter> make_filter(const StackFrames& options, const ArraySpec& input) {
  return std::make_unique<Stacker>(options, input);
}

}  // namespace knurl
