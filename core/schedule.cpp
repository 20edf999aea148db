#include "knurl/core/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "core/epochs.hpp"
#include "core/option.hpp"
#include "knurl/core/error.hpp"

namespace knurl {
namespace {

double periods(std::int64_t step, std::int64_t steps) { return static_cast<double>(step) / static_cast<double>(steps); }
double progress(std::int64_t step, std::int64_t steps) { return std::min(periods(step, steps), 1.0); }

double at(double constant, std::int64_t /*step*/) { return constant; }

double at(const LinearDecay& decay, std::int64_t step) {
  return std::lerp(decay.start, decay.end, progress(step, decay.steps));
}

double at(const ExponentialDecay& decay, std::int64_t step) {
  const double end = decay.end.value_or(0);
  if (!decay.rate) return decay.start * std::pow(end / decay.start, progress(step, decay.steps));
  return std::max(end, decay.start * std::pow(*decay.rate, periods(step, decay.steps)));
}

double at(const PolynomialDecay& decay, std::int64_t step) {
  return std::lerp(decay.end, decay.start, std::pow(1 - progress(step, decay.steps), decay.power));
}

double at(const InverseTimeDecay& decay, std::int64_t step) {
  return std::max(decay.end, decay.start / (1 + decay.rate * periods(step, decay.steps)));
}

double at(const CosineDecay& decay, std::int64_t step) {
  return std::lerp(decay.end, decay.start, (1 + std::cos(std::numbers::pi * progress(step, decay.steps))) / 2);
}

double at(const PiecewiseDecay& decay, std::int64_t step) {
  const auto passed = std::ranges::upper_bound(decay.boundaries, step) - decay.boundaries.begin();
  return decay.values.at(static_cast<std::size_t>(passed));
}

template <class Decay>
Options shared_fields(Decay& decay, Range range) {
  return {{.name = "start", .value = &decay.start, .help = "The value at step 0", .range = range, .required = true},
          {"end", &decay.end, "The value that it settles at", range},
          {.name = "steps",
           .value = &decay.steps,
           .help = "The steps that the decay takes, or that `rate` applies to",
           .range = at_least(decay.epochs ? 0 : 1),
           .required = true},
          {"epochs", &decay.epochs, "In place of `steps`, for a supervised task", above(0).up_to(1e9)}};
}

Options fields(double& constant, Range range) {
  return {{.name = "value", .value = &constant, .help = "The value at every step", .range = range, .required = true}};
}
Options fields(LinearDecay& decay, Range range) { return shared_fields(decay, range); }
Options fields(CosineDecay& decay, Range range) { return shared_fields(decay, range); }

Options fields(ExponentialDecay& decay, Range range) {
  return shared_fields(decay, range) +
         Options{{"rate", &decay.rate, "The factor over each `steps`", above(0).up_to(1)}};
}

Options fields(PolynomialDecay& decay, Range range) {
  return shared_fields(decay, range) + Options{{"power", &decay.power, "The polynomial's degree", above(0)}};
}

Options fields(InverseTimeDecay& decay, Range range) {
  return shared_fields(decay, range) +
         Options{{"rate", &decay.rate, "The divisor's growth over each `steps`", above(0)}};
}

Options fields(PiecewiseDecay& decay, Range range) {
  return {{"boundaries", list_of(decay.boundaries), "The steps at which the value changes, rising", at_least(1)},
          {"epochs", list_of(decay.epochs), "In place of `boundaries`, for a supervised task", above(0).up_to(1e9)},
          {"values", list_of(decay.values), "The value in each piece; one more than there are boundaries", range}};
}

void check_floor(double start, double end) {
  if (end > start) throw OptionError("end", fmt::format("found {}; this decay only falls from start, {}", end, start));
}

void check(const auto& /*decay*/) {}
void check(const InverseTimeDecay& decay) { check_floor(decay.start, decay.end); }

void check(const ExponentialDecay& decay) {
  if (decay.rate) {
    check_floor(decay.start, decay.end.value_or(0));
  } else if (decay.start <= 0 || decay.end.value_or(0) <= 0) {
    throw OptionError("rate", "is missing; an exponential decay needs a rate, or a start and an end above 0");
  }
}

void check_pieces(const std::string& key, const auto& boundaries, std::size_t values) {
  if (values != boundaries.size() + 1) {
    throw OptionError("values", fmt::format("found {} values; expected {}, one more than there are {}", values,
                                            boundaries.size() + 1, key));
  }
  const auto fall = std::ranges::adjacent_find(boundaries, std::greater_equal());
  if (fall != boundaries.end()) {
    throw OptionError(key, fmt::format("found {} after {}; expected rising steps", fall[1], fall[0]));
  }
}

void check(const PiecewiseDecay& decay) {
  decay.epochs.empty() ? check_pieces("boundaries", decay.boundaries, decay.values.size())
                       : check_pieces("epochs", decay.epochs, decay.values.size());
}

bool counts_epochs(const Schedule& schedule) {
  return std::visit(
      Overloaded{[](double) { return false; }, [](const PiecewiseDecay& pieces) { return !pieces.epochs.empty(); },
                 [](const auto& decay) { return decay.epochs.has_value(); }},
      schedule);
}

}  // namespace

double value_at(const Schedule& schedule, std::int64_t step) {
  return std::visit([step](const auto& decay) { return at(decay, step); }, schedule);
}

std::int64_t steps_in(double epochs, std::int64_t epoch_steps) {
  return std::llround(std::clamp(epochs * static_cast<double>(epoch_steps), 1.0, 1e18));
}

Schedule in_steps(Schedule schedule, std::int64_t epoch_steps) {
  if (!counts_epochs(schedule)) return schedule;
  std::visit(Overloaded{[](double) {},
                        [&](PiecewiseDecay& pieces) {
                          pieces.boundaries.clear();
                          for (const double end : pieces.epochs) {
                            pieces.boundaries.push_back(steps_in(end, epoch_steps));
                          }
                        },
                        [&](auto& decay) { decay.steps = steps_in(*decay.epochs, epoch_steps); }},
             schedule);
  return schedule;
}

void refuse_epochs(const Schedule& schedule, const std::string& key) {
  if (counts_epochs(schedule)) throw OptionError(join_key(key, "epochs"), "an agent has no epochs; count steps");
}

Section describe(Schedule& schedule, Range range) {
  return {.fields = [&schedule,
                     range] { return std::visit([range](auto& decay) { return fields(decay, range); }, schedule); },
          .kind = choice_of(schedule,
                            {"constant", "linear", "exponential", "polynomial", "inverse_time", "cosine", "piecewise"}),
          .kind_key = "decay",
          .rivals = {"steps", "boundaries", "epochs"},
          .check = [&schedule] { std::visit([](const auto& decay) { check(decay); }, schedule); }};
}

}  // namespace knurl
