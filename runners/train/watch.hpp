// Scoring a run's checkpoints as another process writes them.
#pragma once

#include <functional>

#include "knurl/runners/run.hpp"

namespace knurl {

/// Reports each new one, by default of `last`, until training ends or `should_stop`. It writes nothing, and passes over
/// any that came and went while it scored another.
void watch(const std::filesystem::path& run, EvalRequest request, const std::function<bool()>& should_stop,
           const std::function<void(const Evaluation&)>& report);

}  // namespace knurl
