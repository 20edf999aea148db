#include "tools/cli/signals.hpp"

#include <atomic>
#include <chrono>
#include <csignal>

namespace knurl::cli {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<int> first_signal = 0;
std::atomic<Clock::time_point> first_time = Clock::time_point::max();

/// A quick repeat is the same request: `timeout` signals both the process and its group.
void on_signal(int number) {
  if (int none = 0; first_signal.compare_exchange_strong(none, number)) {
    first_time = Clock::now();
  } else if (Clock::now() - std::chrono::seconds(1) >= first_time.load()) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace

void catch_signals() {
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  sigfillset(&action.sa_mask);
  for (const int number : {SIGINT, SIGTERM, SIGUSR1}) sigaction(number, &action, nullptr);
  for (const int number : {SIGHUP, SIGPIPE}) {
    struct sigaction before{};
    sigaction(number, nullptr, &before);
    if (before.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);  // As under nohup.
  }
}

int caught_signal() { return first_signal; }

}  // namespace knurl::cli
