#include "nets/ensemble.hpp"

#include <algorithm>

namespace knurl {

double Ensemble::loss() const {
  double sum = 0;
  for (const auto& member : members_) sum += member->loss();
  return sum / static_cast<double>(members_.size());
}

double Ensemble::term_loss(std::size_t term) const {
  double sum = 0;
  for (const auto& member : members_) sum += member->term_loss(term);
  return sum / static_cast<double>(members_.size());
}

void Ensemble::note_losses() {
  for (const auto& member : members_) member->note_losses();
}

void Ensemble::take_losses(std::vector<double>& losses) {
  losses.clear();
  for (const auto& member : members_) {
    member->take_losses(own_losses_);
    losses.resize(own_losses_.size());
    for (std::size_t i = 0; i < losses.size(); ++i) losses[i] += own_losses_[i];
  }
  for (double& loss : losses) loss /= static_cast<double>(members_.size());
}

void Ensemble::hold(ArrayView inputs, ArrayView targets, std::size_t rows) {
  for (const auto& member : members_) member->hold(inputs, targets, rows);
}

void Ensemble::run_predict(ArrayView inputs, std::size_t rows, std::span<float> outputs, Random* dropout,
                           std::span<float> states) {
  std::ranges::fill(outputs, 0.0F);
  outputs_.resize(outputs.size());
  for (const auto& member : members_) {
    member->run_predict(inputs, rows, outputs_, dropout, states);
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] += outputs_[i] / static_cast<float>(members_.size());
  }
}

void Ensemble::run_fit(ArrayView inputs, std::size_t rows, const Targets& targets, Random& dropout) {
  for (const auto& member : members_) {
    // The knobs turn the ensemble's own copy of these.
    std::ranges::copy(spec_.terms, member->spec_.terms.begin());
    for (std::size_t i = 0; i < spec_.net.layers.size(); ++i) {
      member->spec_.net.layers[i].options = spec_.net.layers[i].options;
    }
    member->run_fit(inputs, rows, targets, dropout);
  }
}

void Ensemble::run_step(double learning_rate, float share) {
  for (const auto& member : members_) {
    member->updates_ = updates_;
    member->run_step(learning_rate, share);
  }
}

void Ensemble::exchange(Slot slot, const Archive& archive) {
  for (std::size_t i = 0; i < members_.size(); ++i) {
    const std::string prefix = member_prefix(i);
    members_[i]->exchange(slot, i == 0 ? archive : archive.part(prefix.substr(0, prefix.size() - 1)));
  }
}

}  // namespace knurl
