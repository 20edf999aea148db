// Turning signals into a request to save and stop.
#pragma once

namespace knurl::cli {

/// The first signal asks for a save. Another, a second or more later, ends the process.
void catch_signals();

/// The first that came, or 0.
[[nodiscard]] int caught_signal();

}  // namespace knurl::cli
