// A base for an Env that is another, but for a few calls.
#pragma once

#include <utility>

#include "envs/env.hpp"

namespace knurl {

class ForwardingEnv : public Env {
 public:
  ForwardingEnv(EnvSpec spec, std::unique_ptr<Env>&& inner) : spec_(std::move(spec)), inner_(std::move(inner)) {}

  [[nodiscard]] const EnvSpec& spec() const override { return spec_; }
  [[nodiscard]] std::string_view transport() const override { return inner_->transport(); }
  void open(std::size_t copies) override { inner_->open(copies); }
  void reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds,
             Observations& observed) override {
    inner_->reset(copies, seeds, observed);
  }
  void step(std::span<const std::uint8_t> actions, StepResult& result) override { inner_->step(actions, result); }
  void set_next_seeds(std::span<const std::uint64_t> seeds) override { inner_->set_next_seeds(seeds); }
  void save(std::span<std::uint8_t> states) override { inner_->save(states); }
  void restore(std::span<const std::uint8_t> states) override { inner_->restore(states); }
  [[nodiscard]] Picture render() override { return inner_->render(); }
  void judge(const GoalPairs& pairs) override { inner_->judge(pairs); }
  void close() override { inner_->close(); }

 private:
  EnvSpec spec_;
  std::unique_ptr<Env> inner_;
};

}  // namespace knurl
