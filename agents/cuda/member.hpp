// What the kernels know of one member of a population. Its pointers lead to the GPU's copy of the arrays that a
// checkpoint of the same run would hold, so a member can go back to the CPU after any step.
#pragma once

#include <array>

#include "agents/ppo_row.hpp"
#include "core/random.hpp"
#include "knurl/core/spaces.hpp"
#include "knurl/envs/plugin.h"

namespace knurl::cuda {

inline constexpr int most_layers = 5;
inline constexpr int most_action_elements = 16;
/// A block works on this many rows at a time, one for each thread of a warp.
inline constexpr int tile_rows = 32;
/// In shared memory each unit has a line of that many, and one to spare, so that lines begin in different banks.
inline constexpr int line = tile_rows + 1;

/// Weights have a row for each output.
struct Trained {
  float* values;
  float* gradient;
  float* first_moment;
  float* second_moment;
};

struct DenseLayer {
  int inputs;
  int outputs;
  Activation activation;
  Trained weight;
  Trained bias;
};

struct Net {
  int depth;
  DenseLayer layers[most_layers];
  float input_scale;
  std::int64_t* updates;
};

/// `rule` is an index into OptimizerOptions' alternatives, as a kernel cannot visit a variant.
struct Optimizer {
  enum class Rule : std::uint8_t { adam, adam_w, sgd, rms_prop, adagrad };

  Rule rule;
  Adam adam;
  AdamW adam_w;
  Sgd sgd;
  RmsProp rms_prop;
  Adagrad adagrad;
  // 0 for none.
  double clip_norm;
  float clip_value;
};

struct Regression {
  enum class Kind : std::uint8_t { huber, squared, absolute };

  Kind kind;
  Huber huber;
};

struct Mean {
  double* sum;
  std::int64_t* count;
};

/// A replay or a rollout. An action is one int32 for DQN, and floats for PPO.
struct Table {
  std::int64_t capacity;
  float* observations;
  void* actions;
  float* rewards;
  float* discounts;
  float* next_observations;
};

/// As EnvDriver and EpisodeMetrics have them.
struct Episodes {
  int copies;
  /// Its first among the population's.
  int first_copy;
  std::int64_t most_steps;
  Random* seeds;
  std::int64_t* started;
  std::int64_t* lengths;
  double* returns;
  float* observations;
  /// Null without a normalizer.
  std::int64_t* seen;
  double* mean;
  double* variance;
  double epsilon;
  double clip;
  std::int64_t* ended;
  Mean mean_return;
  Mean mean_length;
  /// Within a step.
  float* next_observations;
};

struct DqnState {
  Net target;
  bool is_double;
  bool is_greedy;
  int n_step;
  std::int64_t warmup_steps;
  std::int64_t learn_every_steps;
  std::int64_t updates_per_learn;
  std::int64_t target_sync_steps;
  /// 0 for none.
  float target_blend;
  Random* exploration;
  std::int64_t* added;
  std::int64_t* target_syncs;
  std::int64_t* updates_at_sync;
  Mean q_value;
  // The n-step windows.
  float* observations;
  std::int32_t* actions;
  float* rewards;
  std::int64_t* oldest;
  std::int64_t* waiting;
  float* next_observations;
};

struct PpoState {
  Net critic;
  /// Its biases are the log deviations. It has no layer if there is no Box.
  Net deviations;
  int elements;
  ActionElement action[most_action_elements];
  int boxes;
  std::int64_t rollout_steps;
  std::int64_t minibatches;
  double lambda;
  float value_weight;
  /// 0 for none.
  double target_kl;
  Random* policy;
  Random* noise;
  float* normals;
  float* drawn;
  std::int64_t* rollout_step;
  std::int64_t* finished_at;
  std::uint8_t* ends_episode;
  Moments* return_moments;
  std::int64_t* rollouts;
  Mean policy_loss, value_loss, kl, clipped_share, entropy, explained_variance, value;
  // For each row of the rollout.
  float* old_log_probabilities;
  float* values;
  float* returns;
  float* advantages;
  std::int32_t* order;
};

/// The values of its schedules at one step, which the host works out.
struct Scheduled {
  double learning_rate;
  double epsilon;
  float clip;
  float entropy_weight;
};

enum class Failure : std::uint8_t { none, observation, reward, output, loss };

struct Member {
  /// Of each copy, in this launch. It may be 0.
  int steps_to_take;
  /// From the step that the launch begins at.
  const Scheduled* scheduled;
  std::int64_t first_step;
  Failure failure;

  Episodes episodes;
  /// The one that acts.
  Net net;
  Optimizer optimizer;
  Regression loss;
  double gamma;
  int batch_rows;
  Table table;
  Random* sampling;
  /// The table's rows that are in the batch.
  std::int32_t* batch;
  std::int64_t* steps;
  std::int64_t* learned_until;
  Mean mean_loss;
  /// The floats of shared memory that its nets take.
  int net_floats;
  DqnState dqn;
  PpoState ppo;
};

/// Each row of a tile has room for five times the net's outputs, after the nets' own.
[[nodiscard]] constexpr int row_floats(int outputs) { return (5 * outputs + 4) | 1; }

/// All the copies of all members, for the environment's own kernels.
struct Copies {
  KnurlBatch batch;
  std::uint8_t* is_stepping;
  std::uint8_t* is_resetting;
  std::uint64_t* seeds;
};

struct Launch {
  bool is_ppo;
  Member* members;
  int member_count;
  /// The most of any member.
  int steps;
  std::size_t shared_bytes;
  Copies copies;
  const KnurlCuda* env;
};

}  // namespace knurl::cuda
