// Which metrics a task has.
#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "supervised/describe.hpp"
#include "supervised/metrics.hpp"

namespace knurl::supervised {
namespace {

using Type = MetricOptions::Type;
using Kind = Head::Kind;

/// Average precision holds a number for each class and row.
constexpr std::size_t most_ranked_classes = 50;
constexpr std::size_t most_confused_classes = 1000;

/// The rarest, if it has under three fifths of an even share. Accuracy then hides how it fares.
std::optional<std::size_t> rare_class(const Encoding& encoding) {
  const std::span<const Field> targets = encoding.with(Field::Role::target);
  if (targets.empty() || targets.front().counts.empty()) return std::nullopt;
  const std::vector<double>& counts = targets.front().counts;
  const auto rarest = std::ranges::min_element(counts);
  const bool is_rare =
      *rarest * static_cast<double>(counts.size()) < 0.6 * std::accumulate(counts.begin(), counts.end(), 0.0);
  return is_rare && counts.size() <= most_ranked_classes ? std::optional(rarest - counts.begin()) : std::nullopt;
}

std::vector<MetricOptions> usual_metrics(const Head& head, bool has_rare_class) {
  if (head.has_box) return {{Type::accuracy}, {Type::iou}};
  if (has_rare_class) return {{Type::accuracy}, {Type::recall}, {Type::average_precision}};
  switch (head.kind) {
    case Kind::classes: return {{Type::accuracy}};
    case Kind::flags: return {{Type::accuracy}, {Type::f1}};
    case Kind::values: return {{Type::rmse}, {Type::mae}, {Type::r2}};
    case Kind::reconstruction: break;
  }
  return {{Type::mse}};
}

/// What it needs and the head lacks, in words.
std::string_view unmet_need(Type type, const Head& head) {
  const bool has_classes = head.has_classes();
  if (type == Type::custom) return "";
  if (type == Type::iou) return head.has_box ? "" : "a detector";
  if (is_error(type) || type == Type::r2) return has_classes ? "a regressor or an autoencoder" : "";
  if (type == Type::top_k && head.kind == Kind::flags) return "one label for each row";
  if (type == Type::confusion_matrix && head.names.size() > most_confused_classes) return "at most 1000 classes";
  return has_classes ? "" : "a classifier or a detector";
}

}  // namespace

bool is_error(Type type) { return type == Type::mse || type == Type::rmse || type == Type::mae; }

std::vector<Metric> choose_metrics(const Recipe& recipe, const Head& head, const Encoding& encoding) {
  const std::optional<std::size_t> rare = recipe.metrics.empty() ? rare_class(encoding) : std::nullopt;
  std::vector<Metric> metrics;
  for (const MetricOptions& options : recipe.metrics.empty() ? usual_metrics(head, rare.has_value()) : recipe.metrics) {
    const std::string key = fmt::format("metrics.{}", metrics.size());
    if (const std::string_view need = unmet_need(options.type, head); !need.empty()) {
      throw OptionError(key, fmt::format("found {}, which needs {}", name_of(options.type), need));
    }
    Metric metric{options, std::string(name_of(options.type)), is_error(options.type)};
    if (options.type == Type::custom) {
      const auto found = recipe.extensions.metrics.find(options.use);
      if (found == recipe.extensions.metrics.end() || !found->second.compute) {
        throw OptionError(key, fmt::format("this program has no metric of its own named {}", quote(options.use)));
      }
      metric = {options, options.use, found->second.lower_is_better, found->second};
    }
    metric.positive = rare.value_or(1);
    if (!options.name.empty()) metric.name = options.name;
    const bool is_reserved =
        std::ranges::count(std::array{"loss", "rows", "episodes", "updates", "target_syncs"}, metric.name) > 0 ||
        metric.name.starts_with("loss/") ||
        (metric.name == "confusion_matrix") != (options.type == Type::confusion_matrix);
    if (is_reserved || std::ranges::count(metrics, metric.name, &Metric::name) > 0) {
      throw OptionError(key, fmt::format("the name {} is taken; give this one another", quote(metric.name)));
    }
    metrics.push_back(std::move(metric));
  }
  return metrics;
}

}  // namespace knurl::supervised
