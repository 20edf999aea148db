// CIFAR's binary files: one or two bytes of labels, and then three planes of 32 by 32.
#include <fmt/format.h>

#include <array>

#include "supervised/readers/bytes.hpp"
#include "supervised/readers/source.hpp"

namespace knurl::supervised {
namespace {

constexpr std::size_t side = 32;
constexpr std::size_t color_planes = 3;

class Cifar final : public Source {
 public:
  explicit Cifar(const Shard& shard) : in_(shard.path) {
    const bool is_hundred = shard.format == DataOptions::Format::cifar100;
    columns = is_hundred ? std::vector<std::string>{"coarse_label", "label"} : std::vector<std::string>{"label"};
    classes_ = is_hundred ? std::vector{20, 100} : std::vector{10};
    cells.resize(columns.size(), {.kind = Cell::Kind::number});
    columns.emplace_back("image");
    cells.push_back({.kind = Cell::Kind::array, .array = pixels_, .shape = {side, side, color_planes}});
  }

  bool next() override {
    if (in_.peek(1).empty()) return false;
    const std::string_view bytes = in_.take(classes_.size() + pixels_.size(), fmt::format("record {}", ++record_));
    for (std::size_t i = 0; i < classes_.size(); ++i) {
      const int label = static_cast<unsigned char>(bytes[i]);
      if (label >= classes_[i]) {
        throw error(fmt::format("found the {} {}; expected 0 to {}", columns[i], label, classes_[i] - 1));
      }
      cells[i].number = label;
    }
    for (std::size_t i = 0; i < pixels_.size(); ++i) {
      pixels_[i] =
          static_cast<std::uint8_t>(bytes[classes_.size() + i % color_planes * side * side + i / color_planes]);
    }
    return true;
  }

  [[nodiscard]] std::string place() const override { return fmt::format("{}: record {}", in_.name(), record_); }

 private:
  ByteReader in_;
  std::vector<int> classes_;
  std::array<std::uint8_t, side * side * color_planes> pixels_{};
  std::size_t record_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_cifar(const Shard& shard) { return std::make_unique<Cifar>(shard); }

}  // namespace knurl::supervised
