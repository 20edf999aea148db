#include "supervised/class_weights.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/option.hpp"

namespace knurl::supervised {
namespace {

constexpr const char* weights_key = "data.class_weights";

/// Of the training rows, for each class or flag.
std::vector<double> shares_of(const Encoding& encoding) {
  std::vector<double> shares;
  for (const Field& field : encoding.with(Field::Role::target)) {
    const double rows = std::accumulate(field.counts.begin(), field.counts.end(), 0.0);
    for (const double count : field.counts) shares.push_back(count / rows);
    shares.insert(shares.end(), field.fill.begin(), field.fill.end());
  }
  return shares;
}

std::vector<double> factors_of(const Settings& by_label, const std::vector<std::string>& names) {
  std::vector<double> factors(names.size(), 1);
  const Vocabulary labels(names);
  for (const auto& [label, setting] : by_label) {
    const std::string own_key = fmt::format("{}.by_label.{}", weights_key, label);
    const std::optional<std::size_t> place = labels.find(label, true);
    if (!place) throw OptionError(own_key, "is no class; " + suggest_among(label, names));
    factors[*place] = std::visit(
        Overloaded{[](double number) { return number; },
                   [](std::int64_t number) { return static_cast<double>(number); }, [](const auto&) { return -1.0; }},
        setting);
    if (!at_least(0).up_to(1e30).holds(factors[*place])) throw OptionError(own_key, "expected a number of at least 0");
  }
  return factors;
}

}  // namespace

std::vector<float> class_weights(const ClassWeights& options, const Encoding& encoding, const Head& head,
                                 const LossOptions& loss, std::pair<std::size_t, std::size_t> outputs) {
  const bool balances = options.type == ClassWeights::Type::balanced;
  if (!balances && options.by_label.empty()) return {};
  const bool is_softmax = std::holds_alternative<SoftmaxCrossEntropy>(loss);
  const std::vector<double> shares = shares_of(encoding);
  if (shares.size() != head.names.size() || (!is_softmax && !std::holds_alternative<SigmoidCrossEntropy>(loss))) {
    throw OptionError(weights_key, "only the cross-entropy losses take them, on a row of classes");
  }
  const std::vector<double> factors = factors_of(options.by_label, head.names);
  const auto weight = [&](double share, std::size_t classes) {
    return balances && share > 0 ? 1 / (share * static_cast<double>(classes)) : 1;
  };

  std::vector<float> weights;
  if (is_softmax || (head.kind == Head::Kind::classes && outputs.second == 1)) {
    for (std::size_t i = 0; i < shares.size(); ++i) {
      weights.push_back(static_cast<float>(factors[i] * weight(shares[i], shares.size())));
    }
    return weights;
  }
  for (std::size_t i = outputs.first; i < outputs.first + outputs.second; ++i) {
    weights.push_back(static_cast<float>(weight(1 - shares[i], 2)));
    weights.push_back(static_cast<float>(factors[i] * weight(shares[i], 2)));
  }
  return weights;
}

}  // namespace knurl::supervised
