/* Knurl's plugin ABI, major version 1. These comments are its specification.
 *
 * A plugin is a shared library that exports knurl_env_v1. It supplies dynamics and nothing else: the host owns
 * buffers, time limits, resets, seeds and threads.
 *
 * Growth.  A struct that begins with `size` only ever grows at its end. Whoever fills one sets `size` to its sizeof.
 *          The host takes fields past a plugin's `size` as zero. A plugin reads a field that was added after the
 *          first header only if the host's `size` covers it.
 * Failure. A function that can fail returns a status and writes the cause to `message`. No exception, longjmp or
 *          panic may leave a plugin.
 * Threads. Any thread may make any call, but calls on one instance never overlap. Calls on different instances may.
 * Life.    Pointers that the host passes live until that call returns, unless their field says otherwise.
 */
#ifndef KNURL_ENVS_PLUGIN_H
#define KNURL_ENVS_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Statuses, as int32_t. */
enum {
  KNURL_OK = 0,
  KNURL_FAILED = 1,
  KNURL_BAD_OPTION = 2 /* From create: the user's mistake, not the plugin's. */
};

/* KnurlSpace.kind */
enum {
  KNURL_BOX = 1,            /* An array of numbers. */
  KNURL_DISCRETE = 2,       /* One int32_t, from `start` to `start + count - 1`. */
  KNURL_MULTI_DISCRETE = 3, /* An array of int32_t, each with its own count and start. */
  KNURL_MULTI_BINARY = 4,   /* An array of uint8_t, each 0 or 1. */
  /* A row is one C struct of all the arrays and numbers inside, in the order of `parts`: each
   * is aligned to its element's size, and the row is padded to the largest. Nesting adds no padding. */
  KNURL_TUPLE = 5,
  KNURL_DICT = 6
};

/* KnurlSpace.type */
enum { KNURL_FLOAT32 = 1, KNURL_UINT8 = 2 };

/* KnurlSpec.flags. A host refuses a plugin that sets one that it does not know. */
enum {
  /* A copy's state bytes are all there is to it: no pointer, no handle, its random generator included. The host may
   * then move them, or save them and put them back in another process. */
  KNURL_PLAIN_STATE = 1,
  /* reset and step fill KnurlBatch.masks. A row has a byte for each value of each discrete element of the action, one
   * element after another. A dict's parts are in the order of their sorted keys. */
  KNURL_ACTION_MASKS = 2,
  /* A copy is a game of the N players in KnurlSpec.player_names.
   * Its action is a tuple of each player's. Only those of players whose status was KNURL_ACTS count.
   * Its observation is a tuple of each player's, then a box of N floats with their rewards for this step, and then a
   * multi-discrete of N statuses, each with a count of 4. A player that does not act may be given any valid
   * observation, and its mask must allow some action. KnurlBatch.terminated and truncated end the game for all, and
   * KnurlBatch.rewards is not learned from. */
  KNURL_PLAYERS = 4
};

/* A player's status. One whose episode has ended begins another if it acts again. */
enum {
  KNURL_WAITS = 0,
  KNURL_ACTS = 1,       /* It chooses an action for the next step. Several may. */
  KNURL_TERMINATED = 2, /* It can earn nothing more. */
  KNURL_TRUNCATED = 3   /* It is cut short, at this observation. */
};

/* The host's buffer for the cause of a failure: UTF-8 that ends in a zero byte, as snprintf writes it. */
typedef struct KnurlMessage {
  char* text;
  uint64_t capacity;
} KnurlMessage;

typedef struct KnurlSpace {
  uint32_t size;
  uint32_t kind;
  /* For a box. The other arrays have only `rank` and `shape`. */
  uint32_t type;
  uint32_t rank;         /* 1 to 8. */
  const uint32_t* shape; /* `rank` extents; the last varies fastest. */
  const float* low;      /* A bound for each element, or null for none. */
  const float* high;
  /* For a discrete space. */
  int32_t count;
  int32_t start;
  /* For a multi-discrete space: one for each element. A null `starts` is all 0. */
  const int32_t* counts;
  const int32_t* starts;
  /* For a tuple or dict. `parts` ends with a null, and a dict has a key for each. */
  const struct KnurlSpace* const* parts;
  const char* const* keys;
} KnurlSpace;

/* What an instance is like. The plugin owns it and all that it points to, unchanged until destroy. */
typedef struct KnurlSpec {
  uint32_t size;
  uint32_t flags;
  const KnurlSpace* observation;
  const KnurlSpace* action;
  uint64_t state_bytes;          /* For each copy. The host allocates them, zeroed and aligned to 64. */
  uint32_t max_episode_steps;    /* The default time limit, which the host applies; 0 for none. */
  uint32_t max_copies;           /* The most copies that one process can hold; 0 for any number. */
  const char* const* info_names; /* Extra numbers to log. Ends with a null; may itself be null. */
  /* With KNURL_PLAYERS. The first ends with a null. Players of one team share a policy; with no teams, all do. */
  const char* const* player_names;
  const char* const* player_teams;
} KnurlSpec;

/* One entry of `env.options`. Plugins index an array of these, so it never grows. */
typedef struct KnurlOption {
  const char* name; /* One of KnurlEnv.option_names. */
  const char* text; /* The value as UTF-8. Only text is as the user typed it: the number 1.10 is "1.1". */
  double number;    /* The value as a number: 1 for true, 0 for false, NaN for text. */
} KnurlOption;

/* The host's buffers. Each holds `copies` rows, one after another, with no gaps but those of `states`.
 * Only `states` keeps its contents between calls, so write the whole of each observation and mask every time. */
typedef struct KnurlBatch {
  uint32_t size;
  uint32_t copies;
  /* Copy i's state begins at byte i * state_stride. Without KNURL_PLAIN_STATE it stays there until free_copy. */
  void* states;
  uint64_t state_stride;
  void* observations; /* Written by reset and step. */
  uint8_t* masks;     /* Likewise, with KNURL_ACTION_MASKS: a byte for each action, 1 where it is legal next. */
  /* The rest is for step alone. All but `actions` arrive as 0. */
  const void* actions; /* Rows of the action space: for a discrete one, an int32_t each. */
  float* rewards;
  uint8_t* terminated; /* 1 where the episode has really ended, so that nothing more can be earned. */
  uint8_t* truncated;  /* 1 where the plugin cut it short. Both may be 1. */
  float* info;         /* A number for each of KnurlSpec.info_names. NaN is left out of the log's mean. */
} KnurlBatch;

/* One environment. It and all that it points to live as long as the library is loaded. */
typedef struct KnurlEnv {
  uint32_t size;
  const char* id;
  const char* description;         /* One line; may be null. */
  const char* const* option_names; /* The host refuses any other option. Ends with a null; may itself be null. */

  /* Makes an instance: what a batch of copies shares. Sets *instance, which may be null, and *spec. */
  int32_t (*create)(const KnurlOption* options, uint32_t option_count, void** instance, const KnurlSpec** spec,
                    KnurlMessage* message);
  /* The last call on an instance whose create succeeded. */
  void (*destroy)(void* instance);
  /* Starts a new episode in copies[0] to copies[count - 1], from seeds[0] to seeds[count - 1], and leaves all other
   * rows alone. The same seed and actions must give the same episode. */
  int32_t (*reset)(void* instance, const KnurlBatch* batch, const uint32_t* copies, const uint64_t* seeds,
                   uint32_t count, KnurlMessage* message);
  /* Advances every copy. It never resets one, so it always writes the true next observation. The host resets a copy
   * before its first step and after its episode ends. */
  int32_t (*step)(void* instance, const KnurlBatch* batch, KnurlMessage* message);

  /* The rest may be null. */

  /* For a state that owns heap or handles. init_copy comes before the copy's first reset; free_copy comes once for
   * each init_copy that succeeded. */
  int32_t (*init_copy)(void* instance, void* state, KnurlMessage* message);
  void (*free_copy)(void* instance, void* state);
  /* Returns the table of an optional extension, whose name ends in its version, or null for an unknown name. The
   * table lives as long as the library is loaded. */
  const void* (*extension)(const char* name);
} KnurlEnv;

/* The extension that draws a copy, for `knurl play` and the board. Its table is a KnurlRender. */
#define KNURL_RENDER_V1 "knurl.render.v1"

/* The host fills in `size`, and defaults for the rest. */
typedef struct KnurlView {
  uint32_t size;
  uint32_t width; /* In pixels, from 1 to 4096. */
  uint32_t height;
  float steps_per_second; /* How fast an episode is shown. */
} KnurlView;

typedef struct KnurlRender {
  uint32_t size;
  /* Gives the same for as long as the instance lives. */
  void (*view)(void* instance, KnurlView* view);
  /* Draws one copy, which has been reset and whose episode may have ended, and changes no state. `pixels` arrive
   * white: rows from the top, each of `width` times a red, a green and a blue byte. */
  int32_t (*draw)(void* instance, const void* state, uint8_t* pixels, KnurlMessage* message);
} KnurlRender;

/* The extension for hindsight replay, whose table is a KnurlGoals. Observations must be a dict with the parts
 * achieved_goal and desired_goal. */
#define KNURL_GOALS_V1 "knurl.goals.v1"

typedef struct KnurlGoals {
  uint32_t size;
  /* For each of `count` pairs of goals, each `width` numbers long: the reward of a step that ends at the achieved one,
   * and whether that terminates an episode with the desired one. It depends on no copy. */
  int32_t (*judge)(void* instance, const float* achieved, const float* desired, uint32_t width, uint32_t count,
                   float* rewards, uint8_t* terminated, KnurlMessage* message);
} KnurlGoals;

/* The extension that steps copies on a GPU, for a population. Its table is a KnurlCuda. It needs KNURL_PLAIN_STATE,
 * and the host copies in states that init_copy and reset made. */
#define KNURL_CUDA_V1 "knurl.cuda.v1"

/* `batch` is in the host's memory, and all that it and the other arguments point to is on the current CUDA device. Each
 * function queues work on the legacy default stream, for the copies whose byte in `chosen` is not 0, and need not wait
 * for it. Neither has masks or info, and step must write every reward and flag of those copies. */
typedef struct KnurlCuda {
  uint32_t size;
  /* `seeds` has one for every copy. */
  int32_t (*reset)(const KnurlBatch* batch, const uint8_t* chosen, const uint64_t* seeds, KnurlMessage* message);
  int32_t (*step)(const KnurlBatch* batch, const uint8_t* chosen, KnurlMessage* message);
} KnurlCuda;

/* The plugin's environment number `index`, counting from 0, or null past the last. */
#ifdef __GNUC__
__attribute__((visibility("default")))
#endif
const KnurlEnv* knurl_env_v1(uint32_t index);

#ifdef __cplusplus
}
#endif

#endif
