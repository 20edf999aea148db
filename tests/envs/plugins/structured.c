/* Every kind of space, nested. `Structured` in ../remote/games.py is its twin, with the keys in another order. */
#include <stddef.h>

#include "knurl/envs/plugin.h"

typedef struct {
  uint8_t switches[3];
  int32_t room;
  uint8_t pixel;
  float speed[2];
  int32_t dials[2];
  uint8_t lamp;
} Row;

#define SPACE(...) (&(const KnurlSpace){.size = sizeof(KnurlSpace), __VA_ARGS__})
#define ARRAY(extent, ...) SPACE(.rank = 1, .shape = (const uint32_t[]){extent}, __VA_ARGS__)
#define PARTS(...) \
  (const KnurlSpace* const[]) { __VA_ARGS__, NULL }

static const KnurlSpec own_spec = {
    .size = sizeof(KnurlSpec),
    .flags = KNURL_PLAIN_STATE,
    .observation = SPACE(.kind = KNURL_DICT, .keys = (const char* const[]){"switches", "body", "dials", "lamp"},
                         .parts = PARTS(ARRAY(3, .kind = KNURL_MULTI_BINARY),
                                        SPACE(.kind = KNURL_TUPLE,
                                              .parts = PARTS(SPACE(.kind = KNURL_DISCRETE, .count = 4, .start = 10),
                                                             ARRAY(1, .kind = KNURL_BOX, .type = KNURL_UINT8),
                                                             ARRAY(2, .kind = KNURL_BOX, .type = KNURL_FLOAT32))),
                                        ARRAY(2, .kind = KNURL_MULTI_DISCRETE, .counts = (const int32_t[]){3, 5},
                                              .starts = (const int32_t[]){-1, 2}),
                                        ARRAY(1, .kind = KNURL_MULTI_BINARY))),
    .action = SPACE(.kind = KNURL_DISCRETE, .count = 3, .start = -1),
    .state_bytes = sizeof(int),
    .max_episode_steps = 20};

static int32_t create(const KnurlOption* options, uint32_t count, void** instance, const KnurlSpec** spec,
                      KnurlMessage* message) {
  (void)options, (void)count, (void)instance, (void)message;
  *spec = &own_spec;
  return KNURL_OK;
}

static void destroy(void* instance) { (void)instance; }

static int* state_of(const KnurlBatch* batch, size_t copy) {
  return (int*)((char*)batch->states + copy * batch->state_stride);
}

static void show(const KnurlBatch* batch, size_t copy, int n) {
  *state_of(batch, copy) = n;
  ((Row*)batch->observations)[copy] = (Row){.switches = {n & 1, n >> 1 & 1, n >> 2 & 1},
                                            .room = 10 + n % 4,
                                            .pixel = (uint8_t)(n % 7),
                                            .speed = {(float)n / 64, -1},
                                            .dials = {n % 3 - 1, n % 5 + 2},
                                            .lamp = n > 30};
}

static int32_t reset(void* instance, const KnurlBatch* batch, const uint32_t* copies, const uint64_t* seeds,
                     uint32_t count, KnurlMessage* message) {
  (void)instance, (void)message;
  for (uint32_t i = 0; i < count; ++i) show(batch, copies[i], (int)(seeds[i] % 64));
  return KNURL_OK;
}

static int32_t step(void* instance, const KnurlBatch* batch, KnurlMessage* message) {
  (void)instance, (void)message;
  for (uint32_t copy = 0; copy < batch->copies; ++copy) {
    const int32_t action = ((const int32_t*)batch->actions)[copy];
    const int n = *state_of(batch, copy);
    batch->rewards[copy] = action == n % 3 - 1 ? 1 : 0;
    show(batch, copy, (5 * n + action + 2) % 64);
    batch->terminated[copy] = n == 63;
  }
  return KNURL_OK;
}

const KnurlEnv* knurl_env_v1(uint32_t index) {
  static const KnurlEnv env = {
      .size = sizeof(KnurlEnv), .id = "Structured", .create = create, .destroy = destroy, .reset = reset, .step = step};
  return index == 0 ? &env : NULL;
}
