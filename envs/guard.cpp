#include "envs/guard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/random.hpp"
#include "envs/plugin_spec.hpp"

namespace knurl {
namespace {

using Bytes = std::span<std::uint8_t>;

/// Four of these are a NaN, and as an int32 or one byte, nothing that a discrete space or mask is likely to hold.
constexpr std::uint8_t poison = 0xff;
/// No poison is safe in a byte that may hold anything. One that equals this many random ones in a row is unwritten.
constexpr std::uint8_t unlikely_streak = 8;
constexpr std::uint8_t fence_byte = 0xa5;
constexpr std::size_t fence_bytes = 4 * sizeof(StateLine);

[[noreturn]] void report(const std::string& problem) { throw OptionError(misused_buffer, problem); }

bool is_all(Bytes bytes, std::uint8_t value) { return std::ranges::count(bytes, value) == std::ssize(bytes); }

/// A copy of one of the host's buffers, with a fence on each side.
class Fenced {
 public:
  Fenced(const char* name, void* original, std::size_t bytes)
      : name_(name),
        original_(static_cast<std::uint8_t*>(original), original != nullptr ? bytes : 0),
        // Room for a plugin that writes doubles where bytes belong.
        all_(2 * fence_bytes + original_.size() + std::min<std::size_t>(7 * bytes, 1 << 20), fence_byte) {
    std::ranges::copy(original_, inside().begin());
  }

  [[nodiscard]] Bytes inside() { return Bytes(all_).subspan(fence_bytes, original_.size()); }

  void check(std::string_view call) {
    const bool before = !is_all(Bytes(all_).first(fence_bytes), fence_byte);
    if (before || !is_all(Bytes(all_).subspan(fence_bytes + original_.size()), fence_byte)) {
      report(fmt::format("{} wrote {} `{}`, which has {} bytes", call,
                         before ? "before the start of" : "past the end of", name_, original_.size()));
    }
  }

  void copy_back() { std::ranges::copy(inside(), original_.begin()); }

 private:
  const char* name_;
  Bytes original_;
  std::vector<std::uint8_t> all_;
};

class Guard {
 public:
  KnurlEnv inner{};

  void describe(const KnurlSpec** given) {
    spec_ = read_spec(inner.id, *given);
    outer_spec_ = known_fields(**given);
    state_bytes_ = outer_spec_.state_bytes;
    outer_spec_.size = sizeof(KnurlSpec);
    outer_spec_.state_bytes = spec_.state_bytes + 2 * fence_bytes;
    streaks_.assign(spec_.observation.bytes(), 0);
    *given = &outer_spec_;
  }

  /// Fences a state that the host has just allocated, and returns the plugin's part.
  void* fence(void* state) const {
    for (const Bytes side : fences_of(state)) std::ranges::fill(side, fence_byte);
    return inside(state);
  }

  static void* inside(void* state) { return static_cast<std::uint8_t*>(state) + fence_bytes; }

  void check_state(std::string_view call, void* state) const {
    for (const Bytes side : fences_of(state)) {
      if (is_all(side, fence_byte)) continue;
      report(fmt::format("{} wrote outside a copy's state, which has {} bytes and begins at copy x state_stride", call,
                         state_bytes_));
    }
  }

  /// Makes `call`, which must write the rows of `chosen` and no others.
  std::int32_t watch(std::string_view name, const KnurlBatch& batch, std::span<const std::uint32_t> chosen,
                     const auto& call) {
    const std::size_t copies = batch.copies;
    std::array buffers{Fenced("observations", batch.observations, copies * spec_.observation.bytes()),
                       Fenced("masks", batch.masks, copies * spec_.mask_bytes()),
                       Fenced("rewards", batch.rewards, copies * sizeof(float)),
                       Fenced("terminated", batch.terminated, copies),
                       Fenced("truncated", batch.truncated, copies),
                       Fenced("info", batch.info, copies * spec_.info_names.size() * sizeof(float))};
    auto& [observations, masks, rewards, terminated, truncated, info] = buffers;
    const auto byte_poison = static_cast<std::uint8_t>(random_.next());
    std::vector<std::uint8_t> blank(spec_.observation.bytes(), poison);
    for (const Leaf& leaf : spec_.observation.leaves()) {
      if (leaf.space.type == DType::uint8) std::fill_n(&blank[leaf.offset], leaf.elements, byte_poison);
    }
    const Bytes rows = observations.inside();
    const Bytes mask_rows = masks.inside();
    for (std::size_t copy = 0; copy < copies; ++copy) std::ranges::copy(blank, &rows[copy * blank.size()]);
    std::ranges::fill(mask_rows, poison);

    KnurlBatch fenced = batch;
    fenced.states = inside(batch.states);
    fenced.observations = rows.data();
    fenced.masks = mask_rows.data();
    fenced.rewards = reinterpret_cast<float*>(rewards.inside().data());
    fenced.terminated = terminated.inside().data();
    fenced.truncated = truncated.inside().data();
    fenced.info = reinterpret_cast<float*>(info.inside().data());
    if (const std::int32_t status = call(fenced); status != KNURL_OK) return status;

    for (Fenced& buffer : buffers) buffer.check(name);
    for (std::size_t copy = 0; copy < copies; ++copy) {
      check_state(name, static_cast<std::uint8_t*>(batch.states) + copy * batch.state_stride);
      const Bytes row = row_of(rows, copy, blank.size());
      const Bytes mask = row_of(mask_rows, copy, spec_.mask_bytes());
      if (std::ranges::binary_search(chosen, copy)) {
        check_written(name, row, mask, byte_poison, copy == chosen.front());
      } else if (!std::ranges::equal(row, blank) || !is_all(mask, poison)) {
        report(fmt::format("{} wrote the row of copy {}, which was not among `copies`", name, copy));
      }
    }
    for (Fenced& buffer : buffers) buffer.copy_back();
    return KNURL_OK;
  }

 private:
  [[nodiscard]] std::array<Bytes, 2> fences_of(void* state) const {
    const Bytes all(static_cast<std::uint8_t*>(state), outer_spec_.state_bytes);
    return {all.first(fence_bytes), all.subspan(fence_bytes + state_bytes_)};
  }

  void check_written(std::string_view call, Bytes row, Bytes mask, std::uint8_t byte_poison, bool count_streaks) {
    for (const Leaf& leaf : spec_.observation.leaves()) {
      for (std::size_t i = 0; i < leaf.elements; ++i) {
        bool unwritten = false;
        if (leaf.space.type != DType::uint8) {
          unwritten =
              leaf.at<std::int32_t>(row.data(), i) == -1 && (leaf.space.starts.empty() || leaf.space.starts[i] >= 0);
        } else if (count_streaks) {
          std::uint8_t& streak = streaks_[leaf.offset + i];
          streak = row[leaf.offset + i] == byte_poison ? streak + 1 : 0;
          unwritten = streak == unlikely_streak;
        }
        if (unwritten) report(fmt::format("{} left the observation unwritten {}", call, leaf.place(i)));
      }
    }
    if (const auto found = std::ranges::find(mask, poison); found != mask.end()) {
      report(fmt::format("{} left the mask unwritten at index {}", call, found - mask.begin()));
    }
  }

  EnvSpec spec_;
  KnurlSpec outer_spec_{};
  std::size_t state_bytes_ = 0;
  std::vector<std::uint8_t> streaks_;
  Random random_{0, "poison"};
};

/// The ABI's create has no argument that could carry it.
Guard& the_guard() {
  static Guard instance;
  return instance;
}

std::int32_t create(const KnurlOption* options, std::uint32_t count, void** instance, const KnurlSpec** spec,
                    KnurlMessage* message) {
  const std::int32_t status = the_guard().inner.create(options, count, instance, spec, message);
  if (status == KNURL_OK) the_guard().describe(spec);
  return status;
}

std::int32_t init_copy(void* instance, void* state, KnurlMessage* message) {
  const Guard& self = the_guard();
  void* theirs = self.fence(state);
  const std::int32_t status = self.inner.init_copy != nullptr ? self.inner.init_copy(instance, theirs, message) : 0;
  self.check_state("init_copy", state);
  return status;
}

void free_copy(void* instance, void* state) {
  if (the_guard().inner.free_copy != nullptr) the_guard().inner.free_copy(instance, Guard::inside(state));
}

std::int32_t reset(void* instance, const KnurlBatch* batch, const std::uint32_t* copies, const std::uint64_t* seeds,
                   std::uint32_t count, KnurlMessage* message) {
  return the_guard().watch("reset", *batch, {copies, count}, [&](const KnurlBatch& fenced) {
    return the_guard().inner.reset(instance, &fenced, copies, seeds, count, message);
  });
}

std::int32_t step(void* instance, const KnurlBatch* batch, KnurlMessage* message) {
  std::vector<std::uint32_t> all(batch->copies);
  std::iota(all.begin(), all.end(), 0);
  return the_guard().watch("step", *batch, all, [&](const KnurlBatch& fenced) {
    return the_guard().inner.step(instance, &fenced, message);
  });
}

}  // namespace

const KnurlEnv& guard(const KnurlEnv& plugin) {
  static KnurlEnv outer;
  outer = the_guard().inner = known_fields(plugin);
  outer.size = sizeof(KnurlEnv);
  outer.extension = nullptr;  // An extension would be given the fenced states.
  outer.create = create;
  outer.init_copy = init_copy;
  outer.free_copy = free_copy;
  outer.reset = reset;
  outer.step = step;
  return outer;
}

}  // namespace knurl
