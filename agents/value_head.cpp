#include "agents/value_head.hpp"

#include <cmath>
#include <numeric>

#include "nets/backends.hpp"

namespace knurl {

ValueHead::ValueHead(const AgentOptions& options, std::size_t actions) : actions_(actions) {
  if (const auto* c51 = std::get_if<C51>(&options.distribution)) {
    to_chances_ = chosen_kernels().to_chances;
    support_.resize(static_cast<std::size_t>(c51->atoms));
    for (std::size_t i = 0; i < width(); ++i) {
      const double share = static_cast<double>(i) / static_cast<double>(width() - 1);
      support_[i] = static_cast<float>(std::lerp(c51->v_min, c51->v_max, share));
    }
  } else if (const auto* qr = std::get_if<QuantileRegression>(&options.distribution)) {
    support_.assign(static_cast<std::size_t>(qr->quantiles), 1 / static_cast<float>(qr->quantiles));
  }
  outputs_ = (actions + (options.dueling ? 1 : 0)) * width();
}

void ValueHead::read(std::span<float> outputs, std::span<float> values) const {
  if (outputs_ == actions_) return void(std::ranges::copy(outputs, values.begin()));
  float* value = values.data();
  for (std::size_t row = 0; row < outputs.size(); row += outputs_) {
    for (std::size_t action = 0; action < actions_; ++action) {
      const std::span<float> column = outputs.subspan(row + action * width(), width());
      *value++ = has_chances() ? to_chances_(column, support_.data())
                               : std::inner_product(column.begin(), column.end(), support_.begin(), 0.0F);
    }
  }
}

/// Bellemare et al. (2017): each chance is shared between the two atoms on either side of where it lands.
void ValueHead::project(std::span<float> target, float share, float reward, float discount,
                        std::span<const float> next) const {
  const auto last = static_cast<float>(width() - 1);
  const float atoms_per_unit = last / (support_.back() - support_.front());
  for (std::size_t i = 0; i < width(); ++i) {
    const float unbounded = (reward + discount * support_[i] - support_.front()) * atoms_per_unit;
    const float place = unbounded > 0 ? std::min(unbounded, last) : 0;
    // The atom above always exists, so a chance that lands exactly on one is not lost.
    const std::size_t below = std::min(static_cast<std::size_t>(place), width() - 2);
    const float upward = place - static_cast<float>(below);
    target[below] += share * next[i] * (1 - upward);
    target[below + 1] += share * next[i] * upward;
  }
}

}  // namespace knurl
