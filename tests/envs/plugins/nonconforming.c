/* A sound plugin, but for the one mistake that its option `fault` names. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "knurl/envs/plugin.h"

typedef struct {
  uint64_t random;
  uint64_t* elsewhere;
  uint32_t steps;
} State;

static char fault[32];
static uint64_t global_random;
static uint64_t hidden_random[64];
static uint64_t pool[1024];
static size_t taken;
static const uint32_t shape[] = {2};
static float low[] = {0, 0};
static const float high[] = {255, 255};
static KnurlSpace observation = {sizeof(KnurlSpace), KNURL_BOX, KNURL_FLOAT32, 1, shape, low, high, 0, 0, 0, 0, 0, 0};
static const KnurlSpace action = {.size = sizeof(KnurlSpace), .kind = KNURL_DISCRETE, .count = 2};
static KnurlSpec own_spec = {sizeof(KnurlSpec),
                             KNURL_PLAIN_STATE | KNURL_ACTION_MASKS,
                             &observation,
                             &action,
                             sizeof(State),
                             30,
                             0,
                             NULL,
                             NULL,
                             NULL};

static int has(const char* name) { return strcmp(fault, name) == 0; }

static int32_t create(const KnurlOption* options, uint32_t count, void** instance, const KnurlSpec** spec,
                      KnurlMessage* message) {
  (void)instance, (void)message;
  if (count > 0) snprintf(fault, sizeof(fault), "%s", options[0].text);
  if (has("crash_in_create")) raise(SIGSEGV);
  if (has("reversed_bounds")) low[1] = 300;
  if (has("no_rank")) observation.rank = 0;
  if (has("unwritten_byte")) observation.type = KNURL_UINT8;
  if (has("small_state")) own_spec.state_bytes = 8;
  if (has("global_state_declared")) own_spec.max_copies = 1;
  if (has("global_state_declared")) own_spec.flags = KNURL_ACTION_MASKS;
  *spec = &own_spec;
  return KNURL_OK;
}

static void destroy(void* instance) {
  (void)instance;
  if (has("crash_in_destroy")) abort();
}

static State* state_of(const KnurlBatch* batch, size_t copy) {
  return (State*)((char*)batch->states + copy * (has("ignores_stride") ? sizeof(State) : batch->state_stride));
}

static uint64_t* random_of(const KnurlBatch* batch, size_t copy) {
  State* state = state_of(batch, copy);
  if (has("global_state") || has("global_state_declared")) return &global_random;
  if (has("hidden_state")) return &hidden_random[copy];
  if (has("pointer_in_state") && state->elsewhere == NULL) state->elsewhere = &pool[taken++ % 1024];
  return has("pointer_in_state") ? state->elsewhere : &state->random;
}

static void show(const KnurlBatch* batch, size_t copy) {
  uint64_t* random = random_of(batch, copy);
  *random = *random * 6364136223846793005U + 1;
  const uint32_t steps = state_of(batch, copy)->steps;
  const int is_late = steps == 17;
  batch->masks[2 * copy] = !(is_late && has("no_legal_action"));
  if (!has("unwritten_mask")) batch->masks[2 * copy + 1] = has("wide_mask") ? 2 : !is_late;
  if (has("unwritten_byte")) {
    ((uint8_t*)batch->observations)[2 * copy] = 1;
    return;
  }
  float* row = (float*)batch->observations + 2 * copy;
  row[0] = (float)(*random >> 56);
  if (!(is_late && has("unwritten"))) row[1] = (float)(steps % 256);
  if (is_late && has("nan")) row[1] = NAN;
  if (is_late && has("out_of_bounds")) row[1] = 256;
  if (has("overrun")) row[2] = 0;
  if (has("underrun")) row[-1] = 0;
}

static int32_t reset(void* instance, const KnurlBatch* batch, const uint32_t* copies, const uint64_t* seeds,
                     uint32_t count, KnurlMessage* message) {
  (void)instance, (void)message;
  for (uint32_t i = 0; i < count; ++i) {
    if (!has("ignores_seed")) *random_of(batch, copies[i]) = seeds[i] + (has("seed_from_process") ? getpid() : 0);
    state_of(batch, copies[i])->steps = 0;
    show(batch, has("reset_wrong_row") || has("wrong_row_equal_episodes") ? i : copies[i]);
  }
  return KNURL_OK;
}

static int32_t step(void* instance, const KnurlBatch* batch, KnurlMessage* message) {
  (void)instance;
  for (uint32_t copy = 0; copy < batch->copies; ++copy) {
    const int is_late = ++state_of(batch, copy)->steps == 17;
    if (is_late && has("crash")) raise(SIGSEGV);
    while (is_late && has("hang")) pause();
    if (is_late && has("failure")) {
      snprintf(message->text, message->capacity, "out of fuel");
      return KNURL_FAILED;
    }
    show(batch, copy);
    batch->rewards[copy] = is_late && has("infinite_reward") ? INFINITY : 0;
    batch->terminated[copy] = !has("wrong_row_equal_episodes") && *random_of(batch, copy) >> 59 == 0;
    if (has("wide_flags")) memset(batch->truncated + copy * sizeof(int), 0, sizeof(int));
  }
  return KNURL_OK;
}

const KnurlEnv* knurl_env_v1(uint32_t index) {
  static const char* const option_names[] = {"fault", NULL};
  static const KnurlEnv env = {
      sizeof(KnurlEnv), "Nonconforming", NULL, option_names, create, destroy, reset, step, NULL, NULL, NULL};
  return index == 0 ? &env : NULL;
}
