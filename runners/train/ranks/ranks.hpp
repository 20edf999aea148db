// Training on the ranks that mpirun has started.
#pragma once

#include <memory>

#include "core/team.hpp"
#include "runners/tasks/task.hpp"

namespace knurl {

/// Calls `work` with the other ranks that mpirun started for this run, if any. Only the leader's request prints.
void on_ranks(const Experiment& experiment, TrainRequest request,
              const std::function<void(const TrainRequest&, const Team&)>& work);

using TaskMaker = std::function<std::unique_ptr<Task>(Experiment&, const TaskSetting&)>;

/// Only the leader's has the final evaluation.
[[nodiscard]] Result train(const Experiment& experiment, const TrainRequest& request, const Team& team,
                           const TaskMaker& make = make_task);

/// How many processes mpirun started with this one, itself included. It loads nothing.
[[nodiscard]] std::size_t launched_ranks();

/// The cores that this rank may use, shared out among those that may use the same.
[[nodiscard]] std::size_t cores_of_rank(const Team& team);

/// The mpirun of the library that Knurl was built with. Throws InputError if there is none.
[[nodiscard]] std::string mpirun_program();

// What mpi.so exports. A process that ends without leaving has failed, and mpirun then ends the others.
extern "C" const Team* knurl_join_ranks();
extern "C" void knurl_leave_ranks();

}  // namespace knurl
