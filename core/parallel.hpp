// Running a few short tasks at once.
#pragma once

#include <cstddef>

namespace knurl {

void run_tasks(std::size_t count, void (*run)(const void* task, std::size_t index), const void* task);

/// Calls `task` with each index below `count`, and rethrows the error of the lowest that failed. The caller takes index
/// 0, and any that no other thread has begun, so a busy machine delays nothing. A call within a task runs in turn.
template <class Task>
void in_parallel(std::size_t count, const Task& task) {
  if (count == 1) return task(std::size_t{0});
  run_tasks(count, [](const void* own, std::size_t index) { (*static_cast<const Task*>(own))(index); }, &task);
}

}  // namespace knurl
