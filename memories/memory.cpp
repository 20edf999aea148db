#include "memories/memory.hpp"

#include <algorithm>
#include <optional>

#include "memories/frames.hpp"
#include "memories/hindsight.hpp"
#include "memories/priorities.hpp"

namespace knurl {
namespace {

/// How far sampling fetches ahead. A core has only a few dozen lines on their way at once, so a whole batch is slower.
constexpr std::size_t rows_ahead = 6;

std::size_t capacity_of(const MemoryOptions& options) {
  return std::visit([](const auto& kind) { return static_cast<std::size_t>(kind.capacity); }, options);
}

bool shares_frames(const MemoryOptions& options, const Spaces& spaces) {
  const Overloaded is_wanted{[](const HindsightMemory&) { return false; },
                             [](const auto& kind) { return kind.share_frames; }};
  return FrameStore::suits(spaces) && std::visit(is_wanted, options);
}

/// What its rows hold.
Spaces stored_spaces(const MemoryOptions& options, const Spaces& spaces) {
  return shares_frames(options, spaces) ? FrameStore::spaces_of_numbers(spaces) : spaces;
}

class Replay final : public Memory {
 public:
  Replay(const MemoryOptions& options, const Spaces& spaces, Horizon horizon, Random random)
      : store_(stored_spaces(options, spaces), capacity_of(options), horizon.keeps_masks),
        windows_(stored_spaces(options, spaces), horizon, [this](const Row& row) { keep(row); }),
        random_(random) {
    if (shares_frames(options, spaces)) frames_.emplace(spaces, horizon, store_.rows());
    if (const auto* prioritized = std::get_if<PrioritizedMemory>(&options)) priorities_.emplace(*prioritized);
    if (const auto* hindsight = std::get_if<HindsightMemory>(&options)) {
      hindsight_.emplace(*hindsight, spaces, horizon, random.branch(stable_hash("goals")),
                         [this](const Row& row) { keep(row); });
    }
  }

  /// Shared frames and hindsight need every copy to take each step.
  void add(const Transitions& step, CopyList copies) override {
    windows_.add(frames_ ? frames_->add(step) : step, copies);
    if (hindsight_) hindsight_->add(step);
    for (; frames_ && size() > 0 && !frames_->holds(store_.get(slot_of(oldest_))); ++oldest_) {
      if (priorities_) priorities_->remove(slot_of(oldest_));
    }
  }

  void cut_episodes() override {
    windows_.cut_episodes();
    if (hindsight_) hindsight_->cut_episodes();
  }

  [[nodiscard]] std::size_t size() const override { return static_cast<std::size_t>(added_ - oldest_); }

  void reserve(std::size_t rows) override { priorities_ ? priorities_->reserve(rows) : drawn_.reserve(rows); }

  void sample(Columns& batch) override {
    const std::span<const std::size_t> drawn =
        priorities_ ? priorities_->draw(batch.rows(), random_) : draw_evenly(batch.rows());
    for (const std::size_t slot : drawn.first(std::min(rows_ahead, drawn.size()))) store_.prefetch(slot);
    for (std::size_t i = 0; i < batch.rows(); ++i) {
      if (i + rows_ahead < batch.rows()) store_.prefetch(drawn[i + rows_ahead]);
      Row row = store_.get(drawn[i]);
      if (frames_) {
        frames_->stack(std::exchange(row.observation, nullptr), batch.observation(i));
        frames_->stack(std::exchange(row.next_observation, nullptr), batch.next_observation(i));
      }
      batch.set(i, row);
    }
  }

  [[nodiscard]] std::span<const float> weigh(std::int64_t step) override {
    return priorities_ ? priorities_->weigh(step) : std::span<const float>();
  }
  void prioritize(std::span<const float> errors) override { priorities_.value().update(errors); }
  void report(std::int64_t step, std::map<std::string, double>& metrics) const override {
    if (priorities_) metrics["beta"] = priorities_->beta(step);
  }

  void persist(const Archive& archive) override {
    archive.number("added", added_);
    const Ring rows = store_.as_ring(static_cast<std::size_t>(added_));
    archive.ring("rows", rows);
    windows_.persist(archive.part("windows"));
    random_.persist(archive.part("random"));
    if (priorities_) priorities_->persist(archive.part("priorities"), rows.added - rows.oldest());
    if (hindsight_) hindsight_->persist(archive.part("hindsight"));
    if (frames_) {
      frames_->persist(archive.part("frames"));
      archive.number("oldest", oldest_);
    } else {
      oldest_ = static_cast<std::int64_t>(rows.oldest());
    }
  }

 private:
  [[nodiscard]] std::size_t slot_of(std::int64_t number) const {
    return static_cast<std::size_t>(number) % store_.rows();
  }

  std::span<const std::size_t> draw_evenly(std::size_t count) {
    const std::size_t first = size() == store_.rows() ? 0 : slot_of(oldest_);
    drawn_.resize(count);
    for (std::size_t& slot : drawn_) {
      slot = first + random_.below(size());
      if (slot >= store_.rows()) slot -= store_.rows();
    }
    return drawn_;
  }

  void keep(const Row& row) {
    if (size() == store_.rows()) ++oldest_;
    const std::size_t slot = slot_of(added_++);
    store_.set(slot, row);
    if (priorities_) priorities_->add(slot);
  }

  Columns store_;
  /// The numbers of the next row, and of the oldest that can be drawn.
  std::int64_t added_ = 0;
  std::int64_t oldest_ = 0;
  NStepWindows windows_;
  Random random_;
  std::optional<FrameStore> frames_;
  std::optional<Priorities> priorities_;
  std::optional<Hindsight> hindsight_;
  std::vector<std::size_t> drawn_;
};

Options own_fields(UniformMemory& /*options*/) { return {}; }

Options own_fields(PrioritizedMemory& options) {
  return {{"alpha", &options.alpha, "How much errors count: 0 draws evenly, and 1 in proportion", at_least(0).up_to(1)},
          defaulted("beta", options.beta, "How much of the bias of that is corrected", at_least(0).up_to(1)),
          {"epsilon", &options.epsilon, "Added to each error, so that every row can be drawn",
           at_least(1e-30).up_to(1e30)}};
}

Options fields(HindsightMemory& options) {
  return {{"capacity", &options.capacity, "Transitions kept, the relabelled ones included", at_least(1)},
          {"strategy", choice_of(options.strategy, {"future", "final", "episode"}),
           "New goals are those achieved at or after the step, at the episode's end, or anywhere in it"},
          {"goals", &options.goals, "New goals for each transition. `final` has only one", at_least(1).up_to(100)}};
}

Options fields(auto& options) {
  return Options{{"capacity", &options.capacity, "Transitions kept, over all copies", at_least(1)},
                 {"share_frames", &options.share_frames, "Stores each frame of a stack of bytes only once"}} +
         own_fields(options);
}

}  // namespace

Section describe(MemoryOptions& options) {
  return {.fields = [&options] { return std::visit([](auto& kind) { return fields(kind); }, options); },
          .kind = choice_of(options, {"uniform", "prioritized", "hindsight"})};
}

MemoryOptions share_of(MemoryOptions memory, const Team& team) {
  const auto ranks = static_cast<std::int64_t>(team.size());
  std::visit([&](auto& kind) { kind.capacity = (kind.capacity - 1) / ranks + 1; }, memory);
  return memory;
}

double memory_bytes(const MemoryOptions& options, const Spaces& spaces, Horizon horizon) {
  const auto capacity = static_cast<double>(capacity_of(options));
  const double rows = capacity + static_cast<double>(spaces.copies * (horizon.n_step + 1));
  return rows * Columns::row_bytes(stored_spaces(options, spaces), horizon.keeps_masks) +
         (shares_frames(options, spaces) ? FrameStore::bytes(spaces, horizon, capacity_of(options)) : 0) +
         (std::holds_alternative<PrioritizedMemory>(options) ? capacity * Priorities::most_row_bytes : 0);
}

std::unique_ptr<Memory> make_memory(const MemoryOptions& options, const Spaces& spaces, Horizon horizon,
                                    Random random) {
  return std::make_unique<Replay>(options, spaces, horizon, random);
}

}  // namespace knurl
