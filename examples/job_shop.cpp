// A job shop. Each job visits every machine once, in an order of its own. Whenever a free machine has several jobs
// waiting, the agent chooses one. A job that is past its due time costs its weight for each minute. See
// docs/job-shop.md.
#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "knurl/envs/plugin.hpp"

using knurl::plugin::Observation;
using knurl::plugin::Options;
using knurl::plugin::Outcome;
using knurl::plugin::Random;
using knurl::plugin::Space;

namespace {

class JobShop {
 public:
  static constexpr auto id = "JobShop-v0";
  static constexpr std::array option_names{"jobs", "machines", "due_factor"};
  static constexpr std::array info_names{"late_jobs", "makespan"};

  explicit JobShop(const Options& options)
      : jobs_(count(options, "jobs", 12)),
        free_at_(count(options, "machines", 4)),
        due_factor_(options.number("due_factor", 2.5)) {
    if (jobs_.size() <= free_at_.size()) throw std::invalid_argument("there must be more jobs than machines");
  }

  [[nodiscard]] Space observation_space() const {
    return Space::dict({{"jobs", Space::box({jobs_.size(), features})}, {"minute", Space::box({1})}});
  }
  [[nodiscard]] Space action_space() const { return Space::discrete(jobs_.size()); }

  void reset(std::uint64_t seed) {
    Random random(seed);
    for (Job& job : jobs_) {
      job = {.weight = 1 + static_cast<int>(random.next() % 5)};
      for (std::size_t machine = 0; machine < free_at_.size(); ++machine) {
        const auto place = static_cast<std::ptrdiff_t>(random.next() % (machine + 1));
        job.left.insert(job.left.begin() + place, {machine, 5 + static_cast<int>(random.next() % 56)});
      }
      job.due = static_cast<int>(job.work() * random.uniform(1, 2 * due_factor_ - 1));
    }
    std::ranges::fill(free_at_, 0);
    now_ = 0;
    run_to_choice();
  }

  Outcome step(int choice) {
    const int before = cost();
    start(jobs_[static_cast<std::size_t>(choice)]);
    const bool is_done = !run_to_choice();
    return {.reward = static_cast<float>(before - cost()), .terminated = is_done};
  }

  [[nodiscard]] bool is_legal(int choice) const { return waits(jobs_[static_cast<std::size_t>(choice)], machine_); }

  /// In minutes, as the shop counts them. A job that has ended is all zeros.
  void observe(Observation observation) const {
    observation.floats("minute")[0] = static_cast<float>(now_);
    float* row = observation.floats("jobs").data();
    for (const Job& job : jobs_) {
      if (!job.left.empty()) {
        const int slack = job.due - std::max(now_, job.ready_at) - job.work();
        const int next_queue = job.left.size() > 1 ? queued_at(job.left[job.left.size() - 2].machine) : 0;
        const std::array<int, features> numbers{
            job.left.back().minutes,     job.weight, slack, job.work(), next_queue, queued_at(job.left.back().machine),
            waits(job, machine_) ? 1 : 0};
        std::ranges::copy(numbers, row);
      }
      row += features;
    }
  }

  void write_info(std::span<float> info) const {
    info[0] = static_cast<float>(std::ranges::count_if(jobs_, [&](const Job& job) { return lateness(job) > 0; }));
    info[1] = static_cast<float>(std::ranges::max(free_at_));
  }

 private:
  static constexpr std::size_t features = 7;

  struct Operation {
    std::size_t machine;
    int minutes;
  };

  struct Job {
    int weight = 1;
    int due = 0;
    int ready_at = 0;
    /// The next one is last.
    std::vector<Operation> left{};

    [[nodiscard]] int work() const {
      int minutes = 0;
      for (const Operation& operation : left) minutes += operation.minutes;
      return minutes;
    }
  };

  static std::size_t count(const Options& options, const char* name, double otherwise) {
    const double number = options.number(name, otherwise);
    if (number < 1 || number > 1000) throw std::invalid_argument(std::string(name) + " must be from 1 to 1000");
    return static_cast<std::size_t>(number);
  }

  [[nodiscard]] bool waits(const Job& job, std::size_t machine) const {
    return !job.left.empty() && job.left.back().machine == machine && job.ready_at <= now_;
  }

  [[nodiscard]] int queued_at(std::size_t machine) const {
    int minutes = std::max(free_at_[machine] - now_, 0);
    for (const Job& job : jobs_) minutes += waits(job, machine) ? job.left.back().minutes : 0;
    return minutes;
  }

  /// It counts as soon as it is certain, so that a choice is soon paid for.
  [[nodiscard]] int lateness(const Job& job) const {
    return std::max((job.left.empty() ? job.ready_at : std::max(now_, job.ready_at) + job.work()) - job.due, 0);
  }

  [[nodiscard]] int cost() const {
    int sum = 0;
    for (const Job& job : jobs_) sum += job.weight * lateness(job);
    return sum;
  }

  void start(Job& job) {
    job.ready_at = free_at_[job.left.back().machine] = now_ + job.left.back().minutes;
    job.left.pop_back();
  }

  /// Starts each job that has no rival. Returns false once all have been started.
  bool run_to_choice() {
    for (; std::ranges::any_of(jobs_, [](const Job& job) { return !job.left.empty(); }); ++now_) {
      for (machine_ = 0; machine_ < free_at_.size(); ++machine_) {
        const auto is_waiting = [&](const Job& job) { return waits(job, machine_); };
        const auto waiting = free_at_[machine_] <= now_ ? std::ranges::count_if(jobs_, is_waiting) : 0;
        if (waiting > 1) return true;
        if (waiting == 1) start(*std::ranges::find_if(jobs_, is_waiting));
      }
    }
    return false;
  }

  std::vector<Job> jobs_;
  std::vector<int> free_at_;
  double due_factor_;
  int now_ = 0;
  /// The one that is being chosen for.
  std::size_t machine_ = 0;
};

}  // namespace

const KnurlEnv* knurl_env_v1(std::uint32_t index) { return knurl::plugin::env_at<JobShop>(index); }
