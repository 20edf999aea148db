// Runs that train together on a GPU. Each is the one training loop, on a thread of its own, with a Task whose steps are
// put off until something asks for their result. Once every run is waiting for that, one launch takes all their steps.
#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>

#include "agents/cuda/member.hpp"
#include "runners/population/obstacles.hpp"
#include "runners/population/staging.hpp"

namespace knurl::population {

class Population {
 public:
  /// They have one environment and one family of algorithm. Throws OptionError if they do not fit on the GPU.
  Population(const Gpu& on, std::vector<MemberPlan> members);

  /// As `knurl::make_task`.
  [[nodiscard]] std::unique_ptr<Task> make_task(std::size_t index, Experiment& experiment, const TaskSetting& setting);
  /// Returns once the member's steps are taken, and the staging is back. Throws Error if the launch failed.
  void take_steps(std::size_t index, const cuda::Member& member);
  /// The others no longer wait for it. A member may leave twice.
  void leave(std::size_t index);

  /// From the start of its first launch to the end of its last, with all that the host did between them.
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(ended_ - began_).count(); }
  [[nodiscard]] std::size_t first_copy(std::size_t index) const { return first_copies_[index]; }
  [[nodiscard]] Staging::Place states_of(std::size_t index) const;

  const Gpu& gpu;
  const std::vector<MemberPlan> plans;
  Staging staging{gpu};

 private:
  template <class T>
  [[nodiscard]] T* allocate(std::size_t count);
  /// With the lock held.
  void launch_if_all_wait();

  std::vector<std::size_t> first_copies_;
  std::vector<std::shared_ptr<void>> memory_;
  cuda::Launch launch_{};
  Staging::Place states_{};

  std::mutex mutex_;
  std::condition_variable launched_;
  std::span<cuda::Member> members_;
  std::vector<bool> has_left_;
  std::size_t present_;
  std::size_t waiting_ = 0;
  std::size_t launches_ = 0;
  std::chrono::steady_clock::time_point began_;
  std::chrono::steady_clock::time_point ended_;
  std::string error_;
};

/// Makes a few updates of this member on the GPU and on the CPU, and throws Error if they differ.
void check_against_cpu(const Gpu& gpu, const MemberPlan& plan);

}  // namespace knurl::population
