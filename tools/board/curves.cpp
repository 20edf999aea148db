#include "tools/board/curves.hpp"

#include <fstream>

#include "runners/store/run_folder.hpp"
#include "tools/compare/statistics.hpp"

namespace knurl::board {
namespace {

constexpr std::size_t most_points = 800;
constexpr std::size_t most_curves = 200;

}  // namespace

void Curves::Curve::add(Point point) {
  if (point.step <= pending.step) return;
  pending = {point.step,
             ++count == 1 ? point.value : pending.value + (point.value - pending.value) / static_cast<double>(count)};
  if (count < stride) return;
  points.push_back(pending);
  count = 0;
  if (points.size() < most_points) return;
  points = thinned(points, most_points / 2);
  stride *= 2;
}

void Curves::update(const std::filesystem::path& run) {
  std::ifstream in(metrics_file(run));
  std::string line;
  if (offset_ > 0 && !(std::getline(in.seekg(offset_ - std::ssize(last_line_) - 1), line) && line == last_line_)) {
    *this = {};
    return update(run);
  }
  const NumberUser add = [&](std::string_view name, Point point) {
    auto found = curves_.find(name);
    if (found == curves_.end() && name != "step" && curves_.size() < most_curves) {
      found = curves_.emplace(name, Curve()).first;
    }
    if (found != curves_.end()) found->second.add(point);
  };
  while (std::getline(in, line) && !in.eof()) {
    read_line(line, add);
    offset_ += std::ssize(line) + 1;
    std::swap(line, last_line_);
  }
}

std::vector<std::string> Curves::names() const {
  std::vector<std::string> names;
  names.reserve(curves_.size());
  for (const auto& [name, curve] : curves_) names.push_back(name);
  return names;
}

Series Curves::series(const std::string& name) const {
  const auto found = curves_.find(name);
  if (found == curves_.end()) return {};
  Series points = found->second.points;
  if (found->second.count > 0) points.push_back(found->second.pending);
  return points;
}

}  // namespace knurl::board
