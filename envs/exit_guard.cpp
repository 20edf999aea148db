#include "envs/exit_guard.hpp"

#include <cstdio>
#include <cstdlib>

namespace knurl {

ExitGuard::ExitGuard(const char* plugin) {
  [[maybe_unused]] static const int failures = std::atexit(on_exit) + std::at_quick_exit(on_exit);
  running.store(plugin, std::memory_order_relaxed);
}

void ExitGuard::on_exit() {
  const char* plugin = running.load();
  if (plugin == nullptr || !is_enabled) return;
  std::fprintf(stderr, "error: %s called exit; a plugin should return a failure, or be run with env.isolate\n", plugin);
  std::fflush(nullptr);
  std::_Exit(1);
}

}  // namespace knurl
