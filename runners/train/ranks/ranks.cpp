#include "runners/train/ranks/ranks.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "core/host.hpp"
#include "core/parts.hpp"

namespace knurl {
namespace {

std::filesystem::path mpi_part() {
  std::filesystem::path part = parts_folder() / "mpi.so";
  if (!exists(part)) throw InputError("several ranks need Open MPI, and Knurl was built without it");
  return part;
}

/// Ranks that were each given a folder of their own are separate runs.
bool share_a_run(const Team& team, const Experiment& experiment, const TrainRequest& request) {
  const std::vector<std::string> outs = team.gather(absolute(request.out).lexically_normal());
  const std::size_t folders = std::set(outs.begin(), outs.end()).size();
  if (folders == team.size()) return false;
  const std::vector<std::string> configs = team.gather(to_yaml(experiment));
  if (folders == 1 && std::ranges::count(configs, configs.front()) == std::ssize(configs)) return true;
  throw InputError("the ranks differ in their settings or folders; give all the same, or each a folder of its own");
}

}  // namespace

std::size_t launched_ranks() {
  const char* count = std::getenv("OMPI_COMM_WORLD_SIZE");
  return count == nullptr ? 1 : std::max<std::size_t>(std::strtoul(count, nullptr, 10), 1);
}

void on_ranks(const Experiment& experiment, TrainRequest request,
              const std::function<void(const TrainRequest&, const Team&)>& work) {
  if (launched_ranks() == 1) return work(request, Team::alone());
  const Team& team = *load_part<decltype(knurl_join_ranks)>(mpi_part(), "knurl_join_ranks")();
  const auto leave = load_part<decltype(knurl_leave_ranks)>(mpi_part(), "knurl_leave_ranks");
  if (!share_a_run(team, experiment, request)) {
    leave();
    return work(request, Team::alone());
  }
  if (!team.leads()) request.verbosity = Verbosity::quiet;
  try {
    work(request, team);
    leave();
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    throw Error(fmt::format("rank {}: {}", team.rank(), error.what()));
  }
}

std::size_t cores_of_rank(const Team& team) {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  std::string place(HOST_NAME_MAX + 1, '\0');
  gethostname(place.data(), place.size());
  place.append(reinterpret_cast<const char*>(&allowed), sizeof allowed);
  const auto sharers = std::max<std::size_t>(std::ranges::count(team.gather(place), place), 1);
  return std::max<std::size_t>(usable_cores() / sharers, 1);
}

std::string mpirun_program() {
  std::ignore = mpi_part();
  return std::filesystem::exists(KNURL_MPIRUN) ? KNURL_MPIRUN : "mpirun";
}

}  // namespace knurl
