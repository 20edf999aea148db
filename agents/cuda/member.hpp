// What the kernels know of one member of a population. Its pointers lead to the GPU's copy of the arrays that a
// checkpoint of the same run would hold, so a member can go back to the CPU after any step.
#pragma once

#include <array>
#include <cstring>

#include "agents/ppo_row.hpp"
#include "core/random.hpp"
#include "knurl/core/spaces.hpp"
#include "knurl/envs/plugin.h"

namespace knurl::cuda {

inline constexpr int most_layers = 5;
inline constexpr int most_action_elements = 16;
inline constexpr int warp_size = 32;
/// A warp works on this many rows at a time, and a block on at most `most_rows`.
inline constexpr int warp_rows = 16;
inline constexpr int most_rows = 64;
/// The tensor cores take weights in squares of this size, so a layer's inputs and outputs are padded to fill them.
inline constexpr int tile = 8;

[[nodiscard]] constexpr int tiles_in(int count) { return (count + tile - 1) / tile; }
[[nodiscard]] constexpr int padded(int count) { return tiles_in(count) * tile; }
/// Where a square begins among its layer's weights. Each is numbered by its tile of outputs, and then of inputs.
[[nodiscard]] constexpr int tile_at(int outputs, int inputs, int output_tiles) {
  return (inputs * output_tiles + outputs) * tile * tile;
}

/// As a checkpoint has them. A net that is not trained has no moments.
struct Saved {
  float* values;
  float* first_moment;
  float* second_moment;
};

struct DenseLayer {
  int inputs;
  int outputs;
  Activation activation;
  /// Where its part of the net's arrays begins.
  int weights_at;
  Saved weight;
  Saved bias;

  [[nodiscard]] constexpr int weight_at(int output, int input) const {
    return weights_at + tile_at(output / tile, input / tile, tiles_in(outputs)) + output % tile * tile + input % tile;
  }
  [[nodiscard]] constexpr int biases_at() const { return weights_at + padded(outputs) * padded(inputs); }
};

struct Net {
  int depth;
  DenseLayer layers[most_layers];
  float input_scale;
  std::int64_t* updates;
  /// The length of a row in shared memory, and where the outputs are in it.
  int row_floats;
  int outputs_at;
  /// During a launch, the kernels work on these arrays, which have all the layers in tiles.
  int size;
  float* values;
  float* gradient;
  float* first_moment;
  float* second_moment;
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
  /// The rows that are in the batch.
  std::int32_t* batch;
  /// In a row of shared memory: room for `policy_floats` times the actor's outputs.
  int room_at;
};

inline constexpr int policy_floats = 4;

/// The values of its schedules at one step, which the host works out.
struct Scheduled {
  double learning_rate;
  double epsilon;
  float clip;
  float entropy_weight;
};

enum class Failure : std::uint8_t { none, observation, reward, output, loss };

struct alignas(16) Member {
  /// Of each copy, in this launch. It may be 0.
  int steps_to_take;
  /// From the step that the launch begins at.
  const Scheduled* scheduled;
  std::int64_t first_step;
  Failure* failure;

  Episodes episodes;
  /// The one that acts.
  Net net;
  Optimizer optimizer;
  Regression loss;
  double gamma;
  int batch_rows;
  Table table;
  Random* sampling;
  std::int64_t* steps;
  std::int64_t* learned_until;
  Mean mean_loss;
  /// Its counts and other small arrays lie together here.
  const void* small_arrays;
  int small_bytes;
  DqnState dqn;
  PpoState ppo;
};

/// All the copies of all members, for the environment's own kernels.
struct Copies {
  KnurlBatch batch;
  std::uint8_t* is_stepping;
  std::uint8_t* is_resetting;
  std::uint64_t* seeds;
};

struct Launch {
  bool is_ppo;
  const Member* members;
  int member_count;
  // These three are the most of any member.
  int steps;
  int copies_each;
  std::size_t row_bytes;
  Copies copies;
  const KnurlCuda* env;
};

}  // namespace knurl::cuda
