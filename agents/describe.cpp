// The `agent` section of a config.
#include <fmt/format.h>

#include "agents/algorithm.hpp"
#include "agents/recipe.hpp"
#include "core/files.hpp"

namespace knurl {
namespace {

constexpr Range return_range = at_least(-1e30).up_to(1e30);

Options fields(NoDistribution& /*none*/) { return {}; }

Options fields(C51& c51) {
  return {{"atoms", &c51.atoms, "The returns that have a chance, evenly spaced", at_least(2).up_to(4096)},
          {"v_min", &c51.v_min, "The least discounted return", return_range},
          {"v_max", &c51.v_max, "The greatest", return_range}};
}

Options fields(QuantileRegression& qr) {
  return {{"quantiles", &qr.quantiles, "An update's cost grows with their square", at_least(2).up_to(4096)},
          {"kappa", &qr.kappa, "The error at which the loss turns from square to line", at_least(1e-6).up_to(1e30)}};
}

std::string anchor_demonstrations(const std::string& text, const std::filesystem::path& folder) {
  return text.starts_with(minari_prefix) ? text : path_from(folder, text).string();
}

Options cloning_fields(AgentOptions& options) {
  return {{.name = "demonstrations",
           .value = &options.demonstrations,
           .help = "Episodes to imitate: a file from `eval --record`, a Minari data set's folder, or `minari:ID`",
           .anchor = anchor_demonstrations},
          {"cloning_updates", &options.cloning_updates, "Updates on those alone, before the first step",
           at_least(0).up_to(1e9)},
          defaulted("cloning_weight", options.cloning_weight,
                    "Of the one that follows each later update; by default, it falls to 0 over a third of the budget",
                    at_least(0).up_to(1e6))};
}

}  // namespace

Section describe(ReturnDistribution& distribution) {
  const auto check = [&distribution] {
    const auto* c51 = std::get_if<C51>(&distribution);
    if (c51 == nullptr || static_cast<float>(c51->v_min) < static_cast<float>(c51->v_max)) return;
    throw OptionError("v_min", fmt::format("found {}; expected less than v_max, which is {}", c51->v_min, c51->v_max));
  };
  return {.fields = [&distribution] { return std::visit([](auto& kind) { return fields(kind); }, distribution); },
          .kind = choice_of(distribution, {"none", "c51", "qr"}),
          .check = check};
}

Section describe(CriticOptions& critic) {
  return {.fields = [&critic] { return Options{{"layers", list_of(critic.layers), "Its hidden layers"}}; }};
}

Section describe(AgentOptions& options) {
  const auto all_fields = [&options] {
    return Options{{"gamma", &options.gamma, "The discount for each step", at_least(0).up_to(1)}} +
           algorithm_of(options.type).fields(options) + cloning_fields(options);
  };
  Choice kind = choice_of(options.type.get(), {});
  for (const Algorithm* algorithm : algorithms()) kind.names.push_back(algorithm->name);
  kind.set = [&options](std::size_t index) {
    options = with_defaults(AgentRecipe{.agent = {.type = static_cast<AgentType>(index)}}).agent;
  };
  return {.fields = all_fields, .kind = kind, .rivals = {"target_sync_steps", "target_blend"}};
}

Option describe_seed(std::int64_t& seed) { return {"seed", &seed, "Every random stream comes from it", at_least(0)}; }

Option describe_batch_size(Defaulted<std::int64_t>& batch_size) {
  return defaulted("batch_size", batch_size, "Transitions or rows in each update", at_least(1).up_to(1 << 20));
}

}  // namespace knurl
