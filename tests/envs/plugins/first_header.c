/* A plugin as it was written against the first plugin.h, which is frozen in first_header/. Never change either.
 * It uses every field. The action that equals its observation earns `prize`, and it cuts episodes at 6 steps. */
#include <stdlib.h>
#include <string.h>

#include "knurl/envs/plugin.h"

_Static_assert(sizeof(KnurlSpace) == 48, "this is not the first header");

typedef struct {
  float prize;
  float label_length;
} Instance;

typedef struct {
  uint64_t bits;
  int* steps;
} State;

static const uint32_t shape[] = {1};
static const float low[] = {0};
static const float high[] = {1};
static const char* const info_names[] = {"label_length", NULL};
static const char* const option_names[] = {"label", "prize", NULL};

/* Whatever follows a struct is no part of it. */
static const struct {
  KnurlSpace observation;
  KnurlSpace action;
  uint64_t junk[4];
} spaces = {{sizeof(KnurlSpace), KNURL_BOX, KNURL_UINT8, 1, shape, low, high, 0, 0},
            {sizeof(KnurlSpace), KNURL_DISCRETE, 0, 0, NULL, NULL, NULL, 3, -1},
            {1, 1, 1, 1}};
static const KnurlSpec own_spec = {
    sizeof(KnurlSpec), KNURL_ACTION_MASKS, &spaces.observation, &spaces.action, sizeof(State), 100, 8, info_names};

static int32_t create(const KnurlOption* options, uint32_t count, void** instance, const KnurlSpec** spec,
                      KnurlMessage* message) {
  (void)message;
  Instance* self = calloc(1, sizeof(Instance));
  if (self == NULL) return KNURL_FAILED;
  for (uint32_t i = 0; i < count; ++i) {
    if (strcmp(options[i].name, "prize") == 0) self->prize = (float)options[i].number;
    if (strcmp(options[i].name, "label") == 0) self->label_length = (float)strlen(options[i].text);
  }
  *instance = self;
  *spec = &own_spec;
  return KNURL_OK;
}

static int32_t init_copy(void* instance, void* state, KnurlMessage* message) {
  (void)instance, (void)message;
  return (((State*)state)->steps = malloc(sizeof(int))) != NULL ? KNURL_OK : KNURL_FAILED;
}

static void free_copy(void* instance, void* state) {
  (void)instance;
  free(((State*)state)->steps);
}

static State* state_of(const KnurlBatch* batch, size_t copy) {
  return (State*)((char*)batch->states + copy * batch->state_stride);
}

static void show(const KnurlBatch* batch, size_t copy) {
  ((uint8_t*)batch->observations)[copy] = state_of(batch, copy)->bits & 1;
  for (size_t action = 0; action < 3; ++action) batch->masks[3 * copy + action] = action > 0;
}

static int32_t reset(void* instance, const KnurlBatch* batch, const uint32_t* copies, const uint64_t* seeds,
                     uint32_t count, KnurlMessage* message) {
  (void)instance, (void)message;
  for (uint32_t i = 0; i < count; ++i) {
    state_of(batch, copies[i])->bits = seeds[i];
    *state_of(batch, copies[i])->steps = 0;
    show(batch, copies[i]);
  }
  return KNURL_OK;
}

static int32_t step(void* instance, const KnurlBatch* batch, KnurlMessage* message) {
  (void)message;
  const Instance* self = instance;
  for (uint32_t copy = 0; copy < batch->copies; ++copy) {
    State* state = state_of(batch, copy);
    const int32_t action = ((const int32_t*)batch->actions)[copy];
    if (action < 0) return KNURL_FAILED;
    if (action == (int32_t)(state->bits & 1)) batch->rewards[copy] = self->prize;
    state->bits >>= 1;
    batch->truncated[copy] = ++*state->steps == 6;
    batch->info[copy] = self->label_length;
    show(batch, copy);
  }
  return KNURL_OK;
}

const KnurlEnv* knurl_env_v1(uint32_t index) {
  static const KnurlEnv env = {
      sizeof(KnurlEnv), "First", "The oldest plugin", option_names, create, free, reset, step, init_copy,
      free_copy,        NULL};
  return index == 0 ? &env : NULL;
}
