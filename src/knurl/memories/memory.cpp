#include "knurl/memories/memory.hpp"

#include <algorithm>

namespace knurl {
namespace {

class UniformReplay final : public Memory {
 public:
  UniformReplay(const UniformMemory& options, const Spaces& spaces, Horizon horizon, Random random)
      : store_(spaces, static_cast<std::size_t>(options.capacity)),
        windows_(spaces, horizon,
                 [this](const Row& row) { store_.set(static_cast<std::size_t>(added_++) % store_.rows(), row); }),
        random_(random) {}

  void add(const Transitions& step) override { windows_.add(step); }
  void cut_episodes() override { windows_.cut_episodes(); }

  [[nodiscard]] std::size_t size() const override { return std::min(static_cast<std::size_t>(added_), store_.rows()); }

  void sample(Columns& batch) override {
    for (std::size_t row = 0; row < batch.rows(); ++row) batch.set(row, store_.get(random_.below(size())));
  }

  void persist(const Archive& archive) override {
    archive.number("added", added_);
    archive.ring("rows", store_.as_ring(static_cast<std::size_t>(added_)));
    windows_.persist(archive.part("windows"));
    random_.persist(archive.part("random"));
  }

 private:
  Columns store_;
  std::int64_t added_ = 0;
  NStepWindows windows_;
  Random random_;
};

Options fields(UniformMemory& options) {
  return {{"capacity", &options.capacity, "Transitions kept, over all copies", at_least(1)}};
}

}  // namespace

Section describe(MemoryOptions& options) {
  return {.fields = [&options] { return std::visit([](auto& kind) { return fields(kind); }, options); },
          .kind = choice_of(options, {"uniform"})};
}

double memory_bytes(const MemoryOptions& options, const Spaces& spaces, Horizon horizon) {
  const auto capacity = static_cast<double>(std::get<UniformMemory>(options).capacity);
  return (capacity + static_cast<double>(spaces.copies * (horizon.n_step + 1))) * Columns::row_bytes(spaces);
}

std::unique_ptr<Memory> make_memory(const MemoryOptions& options, const Spaces& spaces, Horizon horizon,
                                    Random random) {
  return std::make_unique<UniformReplay>(std::get<UniformMemory>(options), spaces, horizon, random);
}

}  // namespace knurl
