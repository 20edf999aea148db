// A comparison's learning curves, as SVG.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>

#include "tools/compare/comparison.hpp"

namespace knurl {
namespace {

/// Those that stay apart for most kinds of colour blindness. Only so many groups are drawn.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888"};
constexpr double chart_width = 800;
constexpr double chart_left = 70;
constexpr double right = chart_width - 30;
constexpr double top = 40;
constexpr double bottom = 400;
constexpr double legend_top = bottom + 66;

std::string escaped(const std::string& given) {
  std::string text;
  for (const char letter : as_utf8(given)) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ';
    text += letter == '<'   ? "&lt;"
            : letter == '>' ? "&gt;"
            : letter == '&' ? "&amp;"
                            : std::string(1, is_control ? ' ' : letter);
  }
  return text;
}

/// From one round number to another, with about five between.
struct Scale {
  Scale(double least, double most, double from_pixel, double to_pixel) : from(from_pixel), to(to_pixel) {
    const double rough =
        std::max(most > least ? most - least : std::max(std::abs(most), 1.0), std::abs(most) * 1e-5) / 6;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    tick = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    first = std::floor(least / tick);
    last = std::max(std::ceil(most / tick), first + 1);
  }

  [[nodiscard]] double operator()(double value) const {
    return std::lerp(from, to, (value / tick - first) / (last - first));
  }
  [[nodiscard]] std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; first + i <= last; ++i) values.push_back((first + i) * tick);
    return values;
  }

  double from;
  double to;
  double tick;
  double first;
  double last;
};

std::string text_at(double x, double y, const char* anchor, const std::string& text) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor, escaped(text));
}

std::string axes_of(const Scale& x, const Scale& y) {
  std::string svg;
  for (const double value : y.ticks()) {
    svg += fmt::format("<path d=\"M{} {:.1f}H{}\" stroke=\"#ddd\"/>\n", chart_left, y(value), right);
    svg += text_at(chart_left - 8, y(value) + 4, "end", fmt::format("{:.6g}", value));
  }
  for (const double step : x.ticks()) svg += text_at(x(step), bottom + 20, "middle", fmt::format("{:.10g}", step));
  return svg + text_at((chart_left + right) / 2, bottom + 42, "middle", "step");
}

std::string curve_of(const std::vector<Band>& curve, const Scale& x, const Scale& y, const char* colour) {
  const auto points = [&](const auto& bands, double Estimate::* part) {
    std::string text;
    for (const Band& band : bands) {
      text += fmt::format("{:.1f},{:.1f} ", x(static_cast<double>(band.step)), y(band.middle.*part));
    }
    return text;
  };
  return fmt::format(
      "<polygon points=\"{0}{1}\" fill=\"{3}\" opacity=\"0.15\"/>\n"
      "<polyline points=\"{2}\" fill=\"none\" stroke=\"{3}\" stroke-width=\"2\"/>\n"
      "<circle cx=\"{4:.1f}\" cy=\"{5:.1f}\" r=\"3\" fill=\"{3}\"/>\n",
      points(curve, &Estimate::high), points(curve | std::views::reverse, &Estimate::low),
      points(curve, &Estimate::value), colour, x(static_cast<double>(curve.back().step)), y(curve.back().middle.value));
}

}  // namespace

std::string as_svg(const Comparison& comparison) {
  std::vector<const Group*> groups;
  for (const Group& group : comparison.groups) {
    if (!group.curve.empty()) groups.push_back(&group);
    if (!groups.empty() && groups.back()->metric != groups.front()->metric) {
      throw InputError("--svg: the runs have different metrics; choose one with --metric");
    }
  }
  if (groups.empty()) throw InputError("--svg: no finished run has evaluations to draw");
  const std::string cut =
      groups.size() > colours.size() ? fmt::format("; the best {} of {} groups", colours.size(), groups.size()) : "";
  groups.resize(std::min(groups.size(), colours.size()));

  double least = HUGE_VAL;
  double most = -HUGE_VAL;
  double steps = 1;
  for (const Group* group : groups) {
    for (const auto& [step, middle] : group->curve) {
      least = std::min({least, middle.low, middle.value});
      most = std::max({most, middle.high, middle.value});
      steps = std::max(steps, static_cast<double>(step));
    }
  }
  const Scale x(0, steps, chart_left, right);
  const Scale y(least, most, bottom, top);
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {0} {1}" width="{0}" height="{1}" font-family="sans-serif" font-size="13"><!-- Written by knurl -->
<rect width="100%" height="100%" fill="white"/>
)",
      chart_width, legend_top + 20 * static_cast<double>(groups.size()));
  svg += text_at(chart_left, 22, "start",
                 fmt::format("eval/{}: interquartile mean, and the middle half of seeds{}", groups[0]->metric, cut));
  svg += axes_of(x, y);
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const double line = legend_top + 20 * static_cast<double>(i);
    svg += curve_of(groups[i]->curve, x, y, colours.at(i));
    svg +=
        fmt::format("<path d=\"M{} {}h20\" stroke=\"{}\" stroke-width=\"3\"/>\n", chart_left, line - 4, colours.at(i));
    svg +=
        text_at(chart_left + 28, line, "start", fmt::format("{} (n = {})", groups[i]->label, groups[i]->scores.size()));
  }
  return svg + "</svg>\n";
}

}  // namespace knurl
