/* A walker on a line must reach a goal. Change the first half of this file; the second hands it to Knurl. */
#include <knurl/envs/plugin.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OBSERVATION_SIZE = 2, MAX_EPISODE_STEPS = 50 };

// @if discrete@
enum { ACTION_COUNT = 2 /* Left, right. */ };
typedef int32_t Action;
// @end@
// @if continuous@
// enum { ACTION_SIZE = 1 /* The walker's speed. */ };
// static const float action_low[ACTION_SIZE] = {-1};
// static const float action_high[ACTION_SIZE] = {1};
// typedef struct {
//   float numbers[ACTION_SIZE];
// } Action;
// @end@

static const char* const option_names[] = {"cells", NULL};

/* What all copies share, and none changes. */
typedef struct {
  int cells;
} Rules;

/* One copy. Once it holds a pointer or a handle, remove KNURL_PLAIN_STATE below. */
typedef struct {
  uint64_t random;
  float walker;
  float goal;
} Game;

/* From 0 up to, but never, `count`. */
static int random_below(Game* game, int count) {
  game->random = game->random * 6364136223846793005U + 1442695040888963407U;
  return (int)((game->random >> 32) * (uint64_t)count >> 32);
}

/* Returns what is wrong with the user's options, or null. */
static const char* read_rules(Rules* rules, const KnurlOption* options, uint32_t count) {
  double cells = 15;
  for (uint32_t i = 0; i < count; ++i) {
    if (strcmp(options[i].name, "cells") == 0) cells = options[i].number;
  }
  if (!(cells >= 2 && cells <= 1000)) return "cells must be 2 to 1000";
  rules->cells = (int)cells;
  return NULL;
}

static void reset_game(Game* game, const Rules* rules, uint64_t seed) {
  game->random = seed;
  const int start = random_below(game, rules->cells);
  game->walker = (float)start;
  game->goal = (float)((start + 1 + random_below(game, rules->cells - 1)) % rules->cells);
}

/* Returns the reward. */
static float step_game(Game* game, const Rules* rules, Action action, uint8_t* terminated) {
  // @if discrete@
  const float distance = action == 1 ? 1.0F : -1.0F;
  // @end@
  // @if continuous@
  // const float distance = action.numbers[0];
  // @end@
  game->walker = fminf(fmaxf(game->walker + distance, 0), (float)(rules->cells - 1));
  *terminated = fabsf(game->walker - game->goal) <= 0.5F;
  return *terminated ? 1.0F : -0.02F;
}

/* Any units will do, unless the config names its net: then keep near -1 to 1. */
static void observe(const Game* game, const Rules* rules, float* observation) {
  observation[0] = game->walker / (float)rules->cells;
  observation[1] = game->goal / (float)rules->cells;
}

/* The plugin. include/knurl/envs/plugin.h describes each field. */

static const uint32_t shape[] = {OBSERVATION_SIZE};
static const KnurlSpace observation_space = {
    .size = sizeof(KnurlSpace), .kind = KNURL_BOX, .type = KNURL_FLOAT32, .rank = 1, .shape = shape};
// @if discrete@
static const KnurlSpace action_space = {.size = sizeof(KnurlSpace), .kind = KNURL_DISCRETE, .count = ACTION_COUNT};
// @end@
// @if continuous@
// static const uint32_t action_shape[] = {ACTION_SIZE};
// static const KnurlSpace action_space = {.size = sizeof(KnurlSpace),
//                                         .kind = KNURL_BOX,
//                                         .type = KNURL_FLOAT32,
//                                         .rank = 1,
//                                         .shape = action_shape,
//                                         .low = action_low,
//                                         .high = action_high};
// @end@
static const KnurlSpec game_spec = {.size = sizeof(KnurlSpec),
                                    .flags = KNURL_PLAIN_STATE,
                                    .observation = &observation_space,
                                    .action = &action_space,
                                    .state_bytes = sizeof(Game),
                                    .max_episode_steps = MAX_EPISODE_STEPS};

static Game* game_at(const KnurlBatch* batch, size_t copy) {
  return (Game*)((char*)batch->states + copy * batch->state_stride);
}

static void show(const KnurlBatch* batch, const Rules* rules, size_t copy) {
  observe(game_at(batch, copy), rules, (float*)batch->observations + copy * OBSERVATION_SIZE);
}

static int32_t create(const KnurlOption* options, uint32_t count, void** instance, const KnurlSpec** spec,
                      KnurlMessage* message) {
  Rules* rules = calloc(1, sizeof(Rules));
  if (rules == NULL) return KNURL_FAILED;
  const char* problem = read_rules(rules, options, count);
  if (problem != NULL) {
    snprintf(message->text, message->capacity, "%s", problem);
    free(rules);
    return KNURL_BAD_OPTION;
  }
  *instance = rules;
  *spec = &game_spec;
  return KNURL_OK;
}

static int32_t reset(void* rules, const KnurlBatch* batch, const uint32_t* copies, const uint64_t* seeds,
                     uint32_t count, KnurlMessage* message) {
  (void)message;
  for (uint32_t i = 0; i < count; ++i) {
    reset_game(game_at(batch, copies[i]), rules, seeds[i]);
    show(batch, rules, copies[i]);
  }
  return KNURL_OK;
}

static int32_t step(void* rules, const KnurlBatch* batch, KnurlMessage* message) {
  (void)message;
  // @if discrete@
  const int32_t* actions = batch->actions;
  // @end@
  // @if continuous@
  // const Action* actions = batch->actions;
  // @end@
  for (uint32_t copy = 0; copy < batch->copies; ++copy) {
    batch->rewards[copy] = step_game(game_at(batch, copy), rules, actions[copy], &batch->terminated[copy]);
    show(batch, rules, copy);
  }
  return KNURL_OK;
}

const KnurlEnv* knurl_env_v1(uint32_t index) {
  static const KnurlEnv env = {.size = sizeof(KnurlEnv),
                               .id = "@name@",
                               .option_names = option_names,
                               .create = create,
                               .destroy = free,
                               .reset = reset,
                               .step = step};
  return index == 0 ? &env : NULL;
}
