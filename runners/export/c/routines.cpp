// The C that a header may need. It has its own mathematics, as libm would be a dependency.
#include <map>

#include "runners/export/c/source.hpp"

namespace knurl::c {
namespace {

using Routines = std::map<std::string, Routine>;

const Routines mathematics{{"exp", {{}, R"(
static inline double @_exp(double x) {
  double sum = 1;
  int halvings = 0;
  if (x < -700) return 0;
  if (x > 700) x = 700;
  for (; x > 0.5 || x < -0.5; x /= 2) ++halvings;
  for (int term = 13; term > 0; --term) sum = 1 + sum * x / term;
  for (; halvings > 0; --halvings) sum *= sum;
  return sum;
})"}},
                           {"sigmoid", {{"exp"}, R"(
static inline double @_sigmoid(double x) { return 1 / (1 + @_exp(-x)); })"}},
                           {"softplus", {{"exp"}, R"(
static inline double @_softplus(double x) {
  const double small = @_exp(x > 0 ? -x : x);
  const double ratio = small / (2 + small);
  double sum = 0;
  for (int power = 29; power > 0; power -= 2) sum = 1.0 / power + sum * ratio * ratio;
  return (x > 0 ? x : 0) + 2 * ratio * sum;
})"}},
                           {"gelu", {{"exp"}, R"(
static inline double @_gelu(double x) {
  double term = x, sum = 0;
  if (x > 7 || x < -7) return x > 0 ? x : 0;
  for (int odd = 3; term > 1e-12 || term < -1e-12; odd += 2) {
    sum += term;
    term *= x * x / odd;
  }
  return x * (0.5 + 0.3989422804014327 * @_exp(-x * x / 2) * sum);
})"}},
                           {"root", {{}, R"(
static inline double @_root(double x) {
  double scale = 1, root = 1.25;
  for (; x > 2 && scale < 1e150; x /= 4) scale *= 2;
  for (; x < 0.5 && scale > 1e-150; x *= 4) scale /= 2;
  for (int turn = 0; turn < 5; ++turn) root = (root + x / root) / 2;
  return root * scale;
})"}}};

const Routines layers{{"copy", {{}, R"(
static inline void @_copy(float *to, long to_stride, const float *from, long from_stride, long rows, long width) {
  for (long row = 0; row < rows; ++row) {
    for (long i = 0; i < width; ++i) to[row * to_stride + i] = from[row * from_stride + i];
  }
})"}},
                      {"dense", {{}, R"(
static inline void @_dense(float *y, long outputs, const float *x, long inputs, const float *weight, const float *bias) {
  for (long unit = 0; unit < outputs; ++unit, weight += inputs) {
    float sum = bias[unit];
    for (long i = 0; i < inputs; ++i) sum += weight[i] * x[i];
    y[unit] = sum;
  }
})"}},
                      {"gru", {{"sigmoid"}, R"(
static inline void @_gru(float *state, long units, const float *x, const float *h) {
  for (long i = 0; i < units; ++i) {
    const double reset = @_sigmoid((double)x[i] + (double)h[i]);
    const double kept = @_sigmoid((double)x[units + i] + (double)h[units + i]);
    const double fresh = 2 * @_sigmoid(2 * ((double)x[2 * units + i] + reset * (double)h[2 * units + i])) - 1;
    state[i] = (float)(fresh + kept * ((double)state[i] - fresh));
  }
})"}},
                      {"lstm", {{"sigmoid"}, R"(
static inline void @_lstm(float *state, long units, const float *x, const float *h) {
  for (long i = 0; i < units; ++i) {
    double gates[4], cell;
    for (long gate = 0; gate < 4; ++gate) {
      gates[gate] = @_sigmoid((gate == 2 ? 2 : 1) * ((double)x[gate * units + i] + (double)h[gate * units + i]));
    }
    cell = gates[1] * (double)state[units + i] + gates[0] * (2 * gates[2] - 1);
    state[units + i] = (float)cell;
    state[i] = (float)(gates[3] * (2 * @_sigmoid(2 * cell) - 1));
  }
})"}},
                      {"pool", {{}, R"(
static inline void @_pool(float *y, long channels, const float *x, long places, int averages) {
  for (long i = 0; i < channels; ++i) {
    y[i] = x[i];
    for (long place = 1; place < places; ++place) {
      const float value = x[place * channels + i];
      y[i] = averages ? y[i] + value : value > y[i] ? value : y[i];
    }
    if (averages) y[i] /= (float)places;
  }
})"}},
                      {"place", {{}, R"(
/* Where a cell of an output's window is in the input, or -1 in the padding. `n` has pairs: the height and width of the
   input, the output, the window, the strides and the margin, and then the channels of the input and of the output. */
static inline long @_place(const int32_t *n, long place, long cell) {
  const long down = place / n[3] * n[6] + cell / n[5] - n[8], across = place % n[3] * n[7] + cell % n[5] - n[9];
  return down < 0 || down >= n[0] || across < 0 || across >= n[1] ? -1 : (down * n[1] + across) * n[10];
})"}},
                      {"convolve", {{"place"}, R"(
static inline void @_convolve(float *y, const float *x, const int32_t *n, const float *weight, const float *bias) {
  const long cells = (long)n[4] * n[5];
  for (long place = 0; place < (long)n[2] * n[3]; ++place, y += n[11]) {
    for (long filter = 0; filter < n[11]; ++filter) y[filter] = bias[filter];
    for (long cell = 0; cell < cells; ++cell) {
      const long from = @_place(n, place, cell);
      for (long i = 0; from >= 0 && i < n[10]; ++i) {
        for (long filter = 0; filter < n[11]; ++filter) y[filter] += weight[(filter * n[10] + i) * cells + cell] * x[from + i];
      }
    }
  }
})"}},
                      {"pool_windows", {{"place"}, R"(
static inline void @_pool_windows(float *y, const float *x, const int32_t *n, int averages) {
  for (long place = 0; place < (long)n[2] * n[3]; ++place, y += n[11]) {
    long seen = 0;
    for (long cell = 0; cell < (long)n[4] * n[5]; ++cell) {
      const long from = @_place(n, place, cell);
      if (from < 0) continue;
      for (long i = 0; i < n[11]; ++i) {
        const float value = x[from + i];
        y[i] = !seen ? value : averages ? y[i] + value : value > y[i] ? value : y[i];
      }
      ++seen;
    }
    for (long i = 0; averages && i < n[11]; ++i) y[i] /= (float)seen;
  }
})"}},
                      {"layer_norm", {{"root"}, R"(
static inline void @_layer_norm(float *y, const float *x, long size, const float *gain, const float *bias, float epsilon) {
  double mean = 0, squares = 0, deviation;
  for (long i = 0; i < size; ++i) mean += (double)x[i] / (double)size;
  for (long i = 0; i < size; ++i) squares += ((double)x[i] - mean) * ((double)x[i] - mean);
  deviation = @_root(squares / (double)size + (double)epsilon);
  for (long i = 0; i < size; ++i) y[i] = (float)(((double)x[i] - mean) / deviation) * gain[i] + bias[i];
})"}},
                      {"embed", {{}, R"(
/* An id that is out of range counts as 0. */
static inline void @_embed(float *y, const float *ids, long size, const float *table, long count, long units) {
  for (long i = 0; i < size; ++i) {
    const long id = ids[i] >= 0 && ids[i] < (float)count ? (long)ids[i] : 0;
    for (long unit = 0; unit < units; ++unit) y[i * units + unit] = table[id * units + unit];
  }
})"}}};

const Routines ends{{"ramp", {{}, R"(
static inline float @_ramp(float x, const float *ramp) {
  const float y = (x - ramp[0]) * ramp[1];
  return y < ramp[2] ? ramp[2] : y > ramp[3] ? ramp[3] : y;
})"}},
                    {"relative", {{"root"}, R"(
/* Turns one column of the frames into changes from its last value, and returns what they are divided by. */
static inline float @_relative(float *x, long frames, long width, float least) {
  const float last = x[(frames - 1) * width];
  float squares = 0, scale;
  for (long i = 0; i < frames; ++i) squares += (x[i * width] - last) * (x[i * width] - last);
  scale = (float)@_root((double)(squares / (float)frames + least * least));
  for (long i = 0; i < frames; ++i) x[i * width] = (x[i * width] - last) / scale;
  return scale;
})"}},
                    {"share", {{}, R"(
static inline float @_share(long from, long to, long inputs, long outputs) {
  const long begin = to * inputs > from * outputs ? to * inputs : from * outputs;
  const long end = (to + 1) * inputs < (from + 1) * outputs ? (to + 1) * inputs : (from + 1) * outputs;
  return (float)(end - begin) / (float)inputs;
})"}},
                    {"resize", {{"share"}, R"(
static inline void @_resize(float *y, long height, long width, const float *x, long lines, long columns, long channels) {
  for (long i = 0; i < height * width * channels; ++i) {
    const long down = i / channels / width, across = i / channels % width;
    y[i] = 0;
    for (long column = across * columns / width; column * width < (across + 1) * columns; ++column) {
      float sum = 0;
      for (long line = down * lines / height; line * height < (down + 1) * lines; ++line) {
        sum += @_share(line, down, lines, height) * x[(line * columns + column) * channels + i % channels];
      }
      y[i] += @_share(column, across, columns, width) * sum;
    }
  }
})"}},
                    {"best", {{}, R"(
static inline long @_best(const float *x, long size, const uint8_t *mask) {
  long best = 0;
  for (long i = 1; i < size; ++i) {
    if ((!mask || mask[i]) && ((mask && !mask[best]) || x[i] > x[best])) best = i;
  }
  return best;
})"}},
                    {"expect", {{"exp", "best"}, R"(
static inline float @_expect(const float *x, const float *support, long size, int takes_softmax) {
  const float most = x[@_best(x, size, 0)];
  double sum = 0, whole = 0;
  for (long i = 0; i < size; ++i) {
    const double share = takes_softmax ? @_exp((double)(x[i] - most)) : (double)x[i];
    sum += share * (double)support[i];
    whole += share;
  }
  return (float)(takes_softmax ? sum / whole : sum);
})"}},
                    {"choose", {{"exp", "best"}, R"(
/* Writes the chance of each legal choice, and returns the best. */
static inline long @_choose(float *y, const float *x, long size, const uint8_t *mask) {
  const long best = @_best(x, size, mask);
  double sum = 0;
  for (long i = 0; i < size; ++i) {
    y[i] = i != best && mask && !mask[i] ? 0.0f : (float)@_exp((double)(x[i] - x[best]));
    sum += (double)y[i];
  }
  for (long i = 0; i < size; ++i) y[i] = (float)((double)y[i] / sum);
  return best;
})"}},
                    {"softmax", {{"exp", "best"}, R"(
static inline void @_softmax(float *y, const float *x, long size) {
  const float most = x[@_best(x, size, 0)];
  double sum = 0;
  for (long i = 0; i < size; ++i) sum += @_exp((double)(x[i] - most));
  for (long i = 0; i < size; ++i) y[i] = (float)(@_exp((double)(x[i] - most)) / sum);
})"}}};

const Routines texts{{"after", {{}, R"(
/* The rest of the text if it begins so, and otherwise null. */
static inline const char *@_after(const char *text, const char *start) {
  for (; *start && *start == *text; ++start) ++text;
  return *start ? 0 : text;
})"}},
                     {"trim", {{}, R"(
static inline const char *@_trim(const char *text) {
  while (text && (*text == ' ' || *text == '\t')) ++text;
  return text ? text : "";
})"}},
                     {"find", {{"after", "trim"}, R"(
/* Each of `letters` is followed by what stands for it in a key. */
static inline float @_find(float otherwise, const char *text, const char *const *keys, const int32_t *places, long count,
                           const char *const *letters, long pairs) {
  for (long i = 0; i < count; ++i) {
    const char *key = keys[i], *rest = @_trim(text);
    while (key && *key && *rest) {
      long pair = 0;
      while (pair < pairs && !@_after(rest, letters[2 * pair])) ++pair;
      if (pair < pairs) {
        rest = @_after(rest, letters[2 * pair]), key = @_after(key, letters[2 * pair + 1]);
      } else {
        key = *key == *rest++ ? key + 1 : 0;
      }
    }
    if (key && !*key && !*@_trim(rest)) return (float)places[i];
  }
  return otherwise;
})"}},
                     {"calendar", {{"trim"}, R"(
static inline void @_calendar(float *y, const char *text, int is_day_first) {
  long part[5] = {0, 0, 1, 0, 0}, year, month, day, days;
  float zero = 0;
  int count = 0;
  for (text = @_trim(text); count < 5 && *text >= '0' && *text <= '9'; ++count) {
    for (part[count] = 0; *text >= '0' && *text <= '9'; ++text) part[count] = (10 * part[count] + *text - '0') % 10000;
    if (*text && count < 4) ++text;
  }
  for (; *text; ++text) {
    if (text[1] == 'M' || text[1] == 'm') part[3] = part[3] % 12 + (*text == 'P' || *text == 'p' ? 12 : 0);
  }
  year = part[part[0] > 31 ? 0 : 2];
  month = part[part[0] > 31 || is_day_first ? 1 : 0];
  day = part[part[0] > 31 ? 2 : is_day_first ? 0 : 1];
  year -= month < 3;
  days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * ((month + 9) % 12) + 2) / 5 + day - 730426;
  y[0] = (float)days, y[1] = (float)day, y[2] = (float)month + (float)(day - 1) / 32;
  y[3] = (float)((days % 7 + 12) % 7), y[4] = (float)part[3] + (float)part[4] / 64;
  for (int i = 0; count < 2 && i < 5; ++i) y[i] = zero / zero;
})"}}};

}  // namespace

const Routine& find_routine(const std::string& name) {
  return (mathematics.contains(name) ? mathematics
          : layers.contains(name)    ? layers
          : texts.contains(name)     ? texts
                                     : ends)
      .at(name);
}

}  // namespace knurl::c
