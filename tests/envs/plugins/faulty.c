/* A plugin in plain C. It prints on stdout, logs a number, and from step `after` of a copy on, commits `fault`. */
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "knurl/envs/plugin.h"

typedef struct {
  char fault[16];
  double after;
  KnurlSpec spec;
} Instance;

static const uint32_t shape[] = {1};
static const KnurlSpace observation = {
    .size = sizeof(KnurlSpace), .kind = KNURL_BOX, .type = KNURL_FLOAT32, .rank = 1, .shape = shape};
static const KnurlSpace action = {.size = sizeof(KnurlSpace), .kind = KNURL_DISCRETE, .count = 2};
static const char* const info_names[] = {"fuel", NULL};
static const char* const option_names[] = {"fault", "after", "max_copies", "state_bytes", NULL};

static int instances = 0;

static int32_t create(const KnurlOption* options, uint32_t count, void** instance, const KnurlSpec** spec,
                      KnurlMessage* message) {
  (void)message;
  Instance* self = calloc(1, sizeof(Instance));
  if (self == NULL) return KNURL_FAILED;
  self->spec = (KnurlSpec){.size = sizeof(KnurlSpec),
                           .observation = &observation,
                           .action = &action,
                           .state_bytes = sizeof(double),
                           .info_names = info_names};
  for (const KnurlOption* option = options; option < options + count; ++option) {
    if (strcmp(option->name, "fault") == 0) snprintf(self->fault, sizeof(self->fault), "%s", option->text);
    if (strcmp(option->name, "after") == 0) self->after = option->number;
    if (strcmp(option->name, "max_copies") == 0) self->spec.max_copies = (uint32_t)option->number;
    if (strcmp(option->name, "state_bytes") == 0) self->spec.state_bytes = (uint64_t)option->number;
  }
  if (self->spec.max_copies == 1 && instances > 0) abort();
  ++instances;
  puts("engine started");
  *instance = self;
  *spec = &self->spec;
  return KNURL_OK;
}

static void destroy(void* instance) {
  --instances;
  free(instance);
}

static int32_t reset(void* instance, const KnurlBatch* batch, const uint32_t* copies, const uint64_t* seeds,
                     uint32_t count, KnurlMessage* message) {
  (void)instance, (void)seeds, (void)message;
  for (uint32_t i = 0; i < count; ++i) ((float*)batch->observations)[copies[i]] = 0;
  return KNURL_OK;
}

static int32_t step(void* instance, const KnurlBatch* batch, KnurlMessage* message) {
  const Instance* self = instance;
  for (uint32_t copy = 0; copy < batch->copies; ++copy) {
    double* steps = (double*)((char*)batch->states + copy * batch->state_stride);
    const char* fault = ++*steps >= self->after ? self->fault : "";
    if (strcmp(fault, "failure") == 0) {
      snprintf(message->text, message->capacity, "out of fuel");
      return KNURL_FAILED;
    }
    while (strcmp(fault, "hang") == 0) pause();
    if (strcmp(fault, "crash") == 0) raise(SIGSEGV);
    if (strcmp(fault, "exit") == 0) exit(3);
    if (strcmp(fault, "silence") == 0) continue;
    ((float*)batch->observations)[copy] = strcmp(fault, "observation") == 0 ? INFINITY : 0;
    batch->rewards[copy] = 1;
    if (strcmp(fault, "reward") == 0) batch->rewards[copy] = NAN;
    if (strcmp(fault, "loss") == 0) batch->rewards[copy] = 1e30F;
    batch->info[copy] = 3;
  }
  return KNURL_OK;
}

const KnurlEnv* knurl_env_v1(uint32_t index) {
  static const KnurlEnv env = {.size = sizeof(KnurlEnv),
                               .id = "Faulty",
                               .option_names = option_names,
                               .create = create,
                               .destroy = destroy,
                               .reset = reset,
                               .step = step};
  return index == 0 ? &env : NULL;
}
