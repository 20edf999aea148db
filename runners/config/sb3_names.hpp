// Stable-Baselines3's arguments, and the keys that mean the same. Errors and the Python package both read this.
#pragma once

#include <array>
#include <string_view>

namespace knurl::config {

struct Sb3Name {
  std::string_view name;
  std::string_view key;
  /// Unless it is empty, the row is for this algorithm alone. A name's first fitting row counts.
  std::string_view agent{};
};

inline constexpr auto sb3_names = std::to_array<Sb3Name>({
    {"batch_size", "train.batch_size"},
    {"buffer_size", "memory.capacity"},
    {"clip_range", "agent.clip"},
    {"ent_coef", "agent.entropy_weight", "ppo"},
    {"ent_coef", "agent.temperature", "sac"},
    {"exploration_final_eps", "exploration.epsilon.end"},
    {"exploration_fraction", "exploration.epsilon.steps"},
    {"exploration_initial_eps", "exploration.epsilon.start"},
    {"gae_lambda", "agent.lambda"},
    {"gamma", "agent.gamma"},
    {"gradient_steps", "agent.updates_per_learn"},
    {"learning_rate", "optimizer.learning_rate"},
    {"learning_starts", "agent.warmup_steps"},
    {"max_grad_norm", "optimizer.clip_norm"},
    {"n_envs", "env.copies"},
    {"n_epochs", "agent.passes"},
    {"n_eval_episodes", "eval.episodes"},
    {"n_steps", "agent.rollout_steps", "ppo"},
    {"n_steps", "agent.n_step"},
    {"net_arch", "net.layers"},
    {"policy_delay", "agent.policy_delay"},
    {"target_entropy", "agent.target_entropy"},
    {"target_kl", "agent.target_kl"},
    {"target_noise_clip", "agent.target_noise_clip"},
    {"target_policy_noise", "agent.target_noise"},
    {"target_update_interval", "agent.target_sync_steps"},
    {"tau", "agent.target_blend"},
    {"total_timesteps", "train.steps"},
    {"train_freq", "agent.learn_every_steps"},
    {"vf_coef", "agent.value_weight"},
});

}  // namespace knurl::config
