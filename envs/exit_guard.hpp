// A plugin that calls exit(0) would end Knurl as if all had gone well.
#pragma once

#include <atomic>

namespace knurl {

/// While it lives, `exit` names the plugin on stderr and ends the process with status 1. The name must outlive it.
class ExitGuard {
 public:
  explicit ExitGuard(const char* plugin);
  ~ExitGuard() { running.store(nullptr, std::memory_order_relaxed); }
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;

  /// For a worker, whose parent reports how it ended.
  static void disable() { is_enabled = false; }

 private:
  static void on_exit();

  static inline std::atomic<const char*> running = nullptr;
  static inline bool is_enabled = true;
};

}  // namespace knurl
