#include "agents/dqn.hpp"

#include <utility>

namespace knurl {

Dqn::Dqn(const Spaces& spaces, const AgentOptions& options, Parts parts, std::unique_ptr<Estimator> target,
         std::unique_ptr<Memory> replay)
    : QAgent(spaces, options, std::move(parts)),
      target_(std::move(target)),
      replay_(std::move(replay)),
      td_targets_(QAgent::options(), head, batch.rows()),
      errors_(batch.rows()) {
  replay_->reserve(batch.rows());
}

/// Step by step, so that syncs fall between the same updates however seldom it is called.
void Dqn::learn() {
  while (learned_until < steps()) {
    const std::int64_t step = ++learned_until;
    if (!options().target_blend && step % options().target_sync_steps == 0) sync_target();
    if (step <= options().warmup_steps || step % options().learn_every_steps != 0 || !can_sample()) continue;
    for (std::int64_t left = options().updates_per_learn; left > 0; --left) update();
  }
}

void Dqn::update() {
  replay_->sample(batch);
  const std::span<const float> importance = replay_->weigh(learned_until);

  resample_noise(*target_, "target noise", updates());
  if (options().type != AgentType::dqn) resample_noise(online(), "choosing noise", updates());
  td_targets_.fill(batch, online(), *target_, targets);

  fit(importance);
  if (const auto share = options().target_blend) target_->blend_from(online(), *share);

  if (importance.empty()) return;
  online().errors(errors_);
  replay_->prioritize(errors_);
}

void Dqn::sync_target() {
  ++target_syncs_;
  if (std::exchange(updates_at_sync_, updates()) != updates()) target_->blend_from(online(), 1);
}

/// A replay is empty while its first n-step windows are open, which ends sooner on some ranks.
bool Dqn::can_sample() {
  can_sample_ = can_sample_ || !team().any(replay_->size() == 0);
  return can_sample_;
}

Metrics Dqn::take_metrics() {
  Metrics metrics = QAgent::take_metrics();
  metrics["target_syncs"] = static_cast<double>(target_syncs_);
  return metrics;
}

void Dqn::set_weights(const NamedArrays& weights) {
  QAgent::set_weights(weights);
  target_->blend_from(online(), 1);
}

void Dqn::persist(const Archive& archive) {
  QAgent::persist(archive);
  target_->persist(archive.part("target"));
  archive.number("target_syncs", target_syncs_);
  archive.number("updates_at_sync", updates_at_sync_);
  if (archive.restoring()) can_sample_ = false;
}

}  // namespace knurl
