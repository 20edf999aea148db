// Several nets that are fitted on the same batches, and whose outputs are averaged.
#pragma once

#include <memory>

#include "nets/estimator.hpp"

namespace knurl {

class Ensemble final : public Estimator {
 public:
  Ensemble(const EstimatorSpec& given, std::vector<std::unique_ptr<Estimator>> members)
      : Estimator(given), members_(std::move(members)) {}

  [[nodiscard]] double loss() const override;
  [[nodiscard]] double term_loss(std::size_t term) const override;
  void note_losses() override;
  void take_losses(std::vector<double>& losses) override;
  void hold(ArrayView inputs, ArrayView targets, std::size_t rows) override;

  // Only agents need these, and they have no ensembles.
  Matrix backward(Wanted /*wanted*/) override { throw unsupported(); }
  void errors(std::span<float> /*rows*/) const override { throw unsupported(); }
  void blend_from(const Estimator& /*source*/, double /*share*/) override { throw unsupported(); }

 private:
  static Error unsupported() { return Error{"an ensemble can only fit and predict"}; }
  Forward run_forward(ArrayView /*inputs*/, std::size_t /*rows*/, Random& /*dropout*/,
                      const Sequences& /*sequences*/) override {
    throw unsupported();
  }

  void run_predict(ArrayView inputs, std::size_t rows, std::span<float> outputs, Random* dropout,
                   std::span<float> states) override;
  void run_fit(ArrayView inputs, std::size_t rows, const Targets& targets, Random& dropout) override;
  void run_step(double learning_rate, float share) override;
  void exchange(Slot slot, const Archive& archive) override;

  std::vector<std::unique_ptr<Estimator>> members_;
  std::vector<float> outputs_;
  std::vector<double> own_losses_;
};

}  // namespace knurl
