// What agents with a net of action values share: acting, remembering and fitting. Each has its own `learn`.
#pragma once

#include <memory>
#include <vector>

#include "agents/algorithm.hpp"
#include "agents/q_values.hpp"
#include "core/running_mean.hpp"
#include "memories/memory.hpp"

namespace knurl {

class QAgent : public ManagedAgent {
 public:
  QAgent(const QAgent&) = delete;
  QAgent& operator=(const QAgent&) = delete;

  void act_in(CopyList copies, ArrayView observations, WritableView actions,
              std::span<const std::uint8_t> masks) override;
  void act_greedily(ArrayView observations, WritableView actions, std::span<const std::uint8_t> masks = {},
                    std::span<float> states = {}) override;
  void predict(ArrayView observations, std::span<float> values, std::span<float> states = {}) override;
  void observe_in(CopyList copies, const Transitions& step) override;

  [[nodiscard]] std::size_t state_size() const override { return 0; }
  [[nodiscard]] std::int64_t updates() const override { return online_->updates(); }
  [[nodiscard]] Metrics take_metrics() override;

  [[nodiscard]] NamedArrays weights() override { return online_->checked_weights(); }
  void set_weights(const NamedArrays& weights) override { online_->set_weights(weights); }
  void persist(const Archive& archive) override;
  void cut_episodes() override;
  [[nodiscard]] NamedArrays gradients() override { return online_->read(Estimator::Slot::gradients); }
  [[nodiscard]] std::vector<Knob> knobs() override;
  double imitate(const Columns& examples, float weight) override;

 protected:
  /// `batch_rows` are those of all ranks.
  QAgent(const AgentContext& context, const EstimatorSpec& net, std::size_t batch_rows);

  [[nodiscard]] virtual Memory& memory() = 0;

  /// One update: regression of the columns of the batch's actions on `targets`.
  void fit(std::span<const float> weights = {});
  /// The noise depends only on these, so it needs no saved state.
  void resample_noise(Estimator& net, std::string_view purpose, std::int64_t number) const;

  [[nodiscard]] const Spaces& spaces() const { return spaces_; }
  [[nodiscard]] const AgentOptions& options() const { return options_; }
  [[nodiscard]] Estimator& online() const { return *online_; }
  [[nodiscard]] const Team& team() const { return *online_->spec().team; }

  const ValueHead head;
  /// The step at which schedules are read.
  std::int64_t learned_until = 0;
  // Scratch space, kept so that a step allocates nothing.
  Columns batch;
  std::vector<float> targets;

 private:
  void compute_values(ArrayView observations, std::size_t rows);
  template <class Choose>
  void choose_actions(ArrayView observations, std::span<std::int32_t> actions, std::span<const std::uint8_t> masks,
                      const Choose& choose);
  [[nodiscard]] double learning_rate() const;

  Spaces spaces_;
  AgentOptions options_;
  std::unique_ptr<Estimator> online_;
  std::unique_ptr<Exploration> exploration_;
  std::size_t batch_rows_;

  RunningMean loss_;
  /// Of the best action, in the states that it acted on.
  RunningMean q_value_;
  QValues acting_;
};

}  // namespace knurl
