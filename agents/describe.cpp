// The `agent` section of a config.
#include <fmt/format.h>

#include "agents/recipe.hpp"

namespace knurl {
namespace {

constexpr Range returns = at_least(-1e30).up_to(1e30);

Options fields(NoDistribution& /*none*/) { return {}; }

Options fields(C51& c51) {
  return {{"atoms", &c51.atoms, "The returns that have a chance, evenly spaced", at_least(2).up_to(4096)},
          {"v_min", &c51.v_min, "The least discounted return", returns},
          {"v_max", &c51.v_max, "The greatest", returns}};
}

Options fields(QuantileRegression& qr) {
  return {{"quantiles", &qr.quantiles, "An update's cost grows with their square", at_least(2).up_to(4096)},
          {"kappa", &qr.kappa, "The error at which the loss turns from square to line", at_least(1e-6).up_to(1e30)}};
}

Options replay_fields(AgentOptions& options) {
  return {
      {"n_step", &options.n_step, "Real rewards summed before bootstrapping", at_least(1).up_to(1000)},
      {"warmup_steps", &options.warmup_steps, "Steps to collect before learning starts", at_least(0)},
      {"learn_every_steps", &options.learn_every_steps, "Steps between rounds of learning", at_least(1)},
      {"updates_per_learn", &options.updates_per_learn, "Updates in each round", at_least(1).up_to(100'000)},
      {"target_sync_steps", &options.target_sync_steps, "Steps between copies to the target net", at_least(1)},
      {"target_blend", &options.target_blend,
       "In place of copies: the share of the way that the target net moves after each update", above(0).up_to(1)},
      {"distribution", describe(options.distribution), "Learns the distribution of returns, with a loss of its own"},
      {"munchausen", &options.munchausen, "Makes targets soft, and adds the policy's logarithm to the reward"},
      {"munchausen_alpha", &options.munchausen_alpha, "The share of it that is added", at_least(0).up_to(1)},
      {"munchausen_temperature", &options.munchausen_temperature, "The policy's, in units of reward",
       at_least(1e-12).up_to(1e12)},
      {"munchausen_clip", &options.munchausen_clip, "The least that temperature times logarithm counts as",
       Range().up_to(0)},
  };
}

Options rollout_fields(AgentOptions& options) {
  return {{"lambda", &options.lambda, "How far returns look ahead: 0 is one step, and 1 the whole rollout",
           at_least(0).up_to(1)},
          {"rollout_steps", &options.rollout_steps, "Steps of each copy between rounds of learning",
           at_least(1).up_to(1 << 20)},
          {"passes", &options.passes, "Times that each of those is learned from", at_least(1).up_to(1000)}};
}

/// A config cannot give these, but a program can.
void check_pqn(const AgentOptions& options) {
  const char* key = options.n_step != 1                                             ? "n_step"
                    : options.target_blend                                          ? "target_blend"
                    : options.munchausen                                            ? "munchausen"
                    : !std::holds_alternative<NoDistribution>(options.distribution) ? "distribution"
                                                                                    : nullptr;
  if (key != nullptr) {
    throw OptionError(key, "cannot be combined with type pqn, which has returns of its own and no target net");
  }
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

Section describe(AgentOptions& options) {
  const auto all_fields = [&options] {
    return Options{{"gamma", &options.gamma, "The discount for each step", at_least(0).up_to(1)}} +
           (options.type == AgentType::pqn ? rollout_fields(options) : replay_fields(options)) +
           Options{{"dueling", &options.dueling, "The head gives the state's value and each action's advantage"},
                   {"noisy", &options.noisy, "Dense layers add learned noise to their weights, which explores"},
                   {"noisy_sigma", &options.noisy_sigma, "Its first size", at_least(0).up_to(1000)},
                   {"layer_norm", &options.layer_norm,
                    "Puts a layer norm before each dense layer's or convolution's activation"}};
  };
  Choice kind = choice_of(options.type, {"dqn", "ddqn", "rainbow", "pqn"});
  kind.set = [&options](std::size_t index) { options = {.type = static_cast<AgentType>(index)}; };
  const auto check = [&options] {
    if (options.type == AgentType::pqn) check_pqn(options);
  };
  return {.fields = all_fields, .kind = kind, .rivals = {"target_sync_steps", "target_blend"}, .check = check};
}

Option describe_seed(std::int64_t& seed) { return {"seed", &seed, "Every random stream comes from it", at_least(0)}; }

Option describe_batch_size(std::int64_t& batch_size) {
  return {"batch_size", &batch_size, "Transitions or rows in each update", at_least(1).up_to(1 << 20)};
}

std::string_view title_of(AgentType type) {
  return std::array{"DQN", "Double DQN", "Rainbow", "PQN"}.at(static_cast<std::size_t>(type));
}

}  // namespace knurl
