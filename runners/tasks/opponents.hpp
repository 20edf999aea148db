// From the text of `eval.opponent` to whoever then moves.
#pragma once

#include "agents/games/controllers.hpp"
#include "core/load_callbacks.hpp"
#include "knurl/runners/experiment.hpp"

namespace knurl {

/// For one team of the game in `env`. The driver and the stream must outlive it. Throws InputError.
[[nodiscard]] Controller make_opponent(const std::string& name, const Experiment& experiment, EnvDriver& env,
                                       std::size_t team, Random& random, const LoadCallbacks& callbacks);

}  // namespace knurl
