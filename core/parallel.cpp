#include "core/parallel.hpp"

#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

namespace knurl {
namespace {

using RunTask = void (*)(const void*, std::size_t);

/// Returns whether `is_over` came true first. Waking a thread takes longer than many tasks do.
bool spin_until(const auto& is_over) {
  constexpr std::chrono::microseconds patience(200);
  for (const auto end = std::chrono::steady_clock::now() + patience; std::chrono::steady_clock::now() < end;) {
    for (int turn = 0; turn < 64; ++turn) {
      if (is_over()) return true;
    }
    std::this_thread::yield();
  }
  return false;
}

class ThreadPool {
 public:
  /// Returns false if it is in use.
  bool run(std::size_t count, RunTask function, const void* task) {
    if (is_busy_.test_and_set(std::memory_order_acquire)) return false;
    while (threads_ + 1 < count && add_thread()) ++threads_;
    function_ = function;
    task_ = task;
    std::fegetenv(&floating_point_);
    unfinished_.store(static_cast<std::uint32_t>(count), std::memory_order_relaxed);
    queue_.store(static_cast<std::uint32_t>(count << index_bits | 1));
    queue_.notify_all();
    run_one(0);
    for (std::size_t index = 0; claim(index);) run_one(index);
    if (!spin_until([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) {
      for (std::uint32_t left = 0; (left = unfinished_.load()) > 0;) unfinished_.wait(left);
    }
    const std::exception_ptr error = std::exchange(error_, nullptr);
    is_busy_.clear(std::memory_order_release);
    if (error) std::rethrow_exception(error);
    return true;
  }

 private:
  static constexpr unsigned index_bits = 16;

  static bool has_tasks(std::uint32_t queue) { return queue % (1U << index_bits) < queue >> index_bits; }

  bool claim(std::size_t& index) {
    for (std::uint32_t queue = queue_.load(std::memory_order_relaxed); has_tasks(queue);) {
      index = queue % (1U << index_bits);
      if (queue_.compare_exchange_weak(queue, queue + 1, std::memory_order_acquire)) return true;
    }
    return false;
  }

  void run_one(std::size_t index) {
    try {
      function_(task_, index);
    } catch (...) {
      const std::scoped_lock lock(error_mutex_);
      if (!error_ || index < failed_) {
        error_ = std::current_exception();
        failed_ = index;
      }
    }
    if (unfinished_.fetch_sub(1) == 1) unfinished_.notify_all();
  }

  /// The tasks get done without it, if the system allows no more.
  bool add_thread() try {
    std::thread([this] { serve(); }).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }

  [[noreturn]] void serve() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    for (std::uint32_t queue = 0;;) {
      if (!spin_until([&] { return has_tasks(queue = queue_.load(std::memory_order_relaxed)); })) queue_.wait(queue);
      for (std::size_t index = 0; claim(index);) {
        // How denormals are treated changes results, so it must not depend on the thread.
        std::fesetenv(&floating_point_);
        run_one(index);
      }
    }
  }

  /// The number of tasks, and in the low bits the next to be claimed.
  std::atomic<std::uint32_t> queue_ = 0;
  RunTask function_ = nullptr;
  const void* task_ = nullptr;
  std::fenv_t floating_point_{};
  std::atomic<std::uint32_t> unfinished_ = 0;
  std::atomic_flag is_busy_;
  std::size_t threads_ = 0;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  std::size_t failed_ = 0;
};

}  // namespace

void run_tasks(std::size_t count, RunTask run, const void* task) {
  // Never destroyed, as its threads sleep until the process ends. A forked child has none, and runs every task itself.
  static auto* const pool = new ThreadPool;
  if (count == 0 || pool->run(count, run, task)) return;
  for (std::size_t index = 0; index < count; ++index) run(task, index);
}

}  // namespace knurl
