// A sweep as a Slurm job array, or as a Kubernetes Indexed Job.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/child.hpp"
#include "core/files.hpp"
#include "core/host.hpp"
#include "runners/config/write.hpp"
#include "runners/tasks/progress.hpp"
#include "runners/train/ranks/ranks.hpp"
#include "tools/sweep/halving.hpp"
#include "tools/sweep/sweep.hpp"

namespace knurl::sweep {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_config_map_bytes = 1 << 20;
/// As in the Dockerfile.
constexpr int image_user = 1000;

/// A smaller job asks Slurm for no memory, as a cluster that does not count memory refuses any job that does.
constexpr double least_requested_bytes = 256 << 20;

/// A signal ends `wait` early. USR1 comes shortly before the time limit, and TERM reaches every process by itself.
constexpr const char* slurm_script = R"script(#!/bin/sh
#SBATCH --job-name={name}
#SBATCH --array={array}
#SBATCH --ntasks={ranks}
#SBATCH --cpus-per-task={threads}
{directives}set -e
cd {here}
mkdir -p {logs}
list={list}
cat > "$list.$SLURM_ARRAY_JOB_ID.$SLURM_ARRAY_TASK_ID" <<'END'
{members}END
mv "$list.$SLURM_ARRAY_JOB_ID.$SLURM_ARRAY_TASK_ID" "$list"
set +e
is_late=false
{command}$(({first} + SLURM_ARRAY_TASK_ID)) &
trainer=$!
trap 'is_late=true signalled=true; kill -USR1 $trainer' USR1
trap 'signalled=true' TERM
while signalled=false; wait $trainer; status=$?; $signalled && kill -0 $trainer 2> /dev/null; do :; done
if {requeues} && $is_late && [ $status != 0 ]; then
  scontrol requeue "${{SLURM_ARRAY_JOB_ID}}_$SLURM_ARRAY_TASK_ID"
fi
exit $status
)script";

bool is_under(const fs::path& path, const fs::path& folder) {
  return *path.lexically_normal().lexically_relative(folder.lexically_normal()).begin() != "..";
}

struct ClusterPlan : Members::Checked {
  /// What a job's nets, memories and data take.
  double bytes = 0;

  /// With room for the program, LibTorch and Python.
  [[nodiscard]] std::int64_t mebibytes(std::size_t ranks) const {
    return static_cast<std::int64_t>(std::min(1.25 * bytes / (1 << 20), 1e15)) +
           1024 * static_cast<std::int64_t>(ranks);
  }

  /// `given` is a number and a unit, with `plain` as the bytes of none. The cluster reports anything else.
  void require_fit(const char* key, const std::string& given, double plain) const {
    char* unit = nullptr;
    const double number = std::strtod(given.c_str(), &unit);
    const std::size_t power = std::string_view("KMGT").find(static_cast<char>(std::toupper(*unit)));
    const double limit = number * (*unit == 0                        ? plain
                                   : power == std::string_view::npos ? 0
                                                                     : std::pow(1024, power + 1));
    if (limit <= 0 || bytes <= limit) return;
    throw InputError(
        fmt::format("{}: found {}, but a run needs {:.1f} GB; raise it, or leave it out", key, given, bytes / 1e9));
  }
};

/// This machine's memory says nothing of the cluster's.
ClusterPlan check_for_cluster(const Members& members, const SweepRequest& request) {
  const MemoryEstimate estimate;
  ClusterPlan plan{members.check(request)};
  if (plan.mode != for_anyone) {
    throw InputError("a setting holds a password or a key, which others could read in the job; use env.secrets");
  }
  if (members.options().halvings > 0) plan.list = ClusterPruning::with_rungs(members, plan, request.ranks);
  for (const auto& [key, bytes] : estimate.bytes) plan.bytes += bytes * static_cast<double>(request.ranks);
  return plan;
}

/// What Kubernetes allows, and the same for the same work.
std::string job_name(const fs::path& out, const std::string& work) {
  std::string name = logs_folder(out).parent_path().filename().string().substr(0, 30);
  std::ranges::transform(name, name.begin(),
                         [](unsigned char letter) { return std::isalnum(letter) != 0 ? std::tolower(letter) : '-'; });
  return fmt::format("knurl-{}-{:08x}", name, static_cast<std::uint32_t>(stable_hash(work)));
}

std::string directive_of(const std::string& key, const Setting& value) {
  const std::string flag = replaced(key, "_", "-");
  const std::string text = std::visit([](const auto& held) { return fmt::to_string(held); }, value);
  const auto refuse = [&](const char* cause) {
    return InputError(fmt::format("sweep.slurm: {}: {}", quote(key), cause));
  };
  if (flag.empty() || flag.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != std::string::npos) {
    throw refuse("expected one of sbatch's long options");
  }
  if (flag == "array" || flag == "ntasks") throw refuse("the matrix and --ranks decide it");
  if (std::ranges::any_of(text, [](unsigned char letter) { return letter < ' '; })) throw refuse("expected one line");
  if (flag == "requeue" && value == Setting(false)) return "#SBATCH --no-requeue\n";
  if (const auto* is_on = std::get_if<bool>(&value)) return *is_on ? fmt::format("#SBATCH --{}\n", flag) : "";
  return fmt::format("#SBATCH --{}=\"{}\"\n", flag, replaced(replaced(text, "\\", R"(\\)"), "\"", R"(\")"));
}

fs::path mount_of(const fs::path& given, const KubernetesOptions& options) {
  const fs::path out = logs_folder(given).parent_path();
  if (options.mount_path.empty()) return out.parent_path().has_relative_path() ? out.parent_path() : out;
  if (is_under(out, options.mount_path)) return options.mount_path.lexically_normal();
  throw InputError(
      fmt::format("sweep.kubernetes.mount_path: {} is not in it, so the runs would be lost", out.string()));
}

/// Slurm's default, where `scontrol` does not say.
std::size_t most_array_size(const std::function<bool()>& should_stop) {
  const std::string settings = run_to_end({"scontrol", "show", "config"}, "", should_stop).second;
  const std::size_t equals = settings.find('=', settings.find("\nMaxArraySize"));
  return equals == std::string::npos ? 1001
                                     : std::max<std::size_t>(std::strtoul(&settings[equals + 1], nullptr, 10), 1);
}

void warn_of_unmounted_files(const std::string& list, const fs::path& mount, Verbosity verbosity) {
  for (const auto& [key, value] : config::leaves_of(Json::parse(list.substr(0, list.find('\n'))))) {
    const fs::path path = value.is_string() && key != "comment" ? value.get<std::string>() : "";
    if (!path.is_absolute() || is_under(path, mount)) continue;
    make_callbacks(verbosity).warn(
        fmt::format("{} is not on the volume, so the image must have {}", key, path.string()));
  }
}

Json pod_of(const SweepRequest& request, const KubernetesOptions& options, const ClusterPlan& plan) {
  const fs::path mount = mount_of(request.train.out, options);
  std::vector<std::string> command = member_command(request, "mpirun", "/etc/knurl/members.jsonl");
  for (std::string& word : command) word = replaced(word, "$", "$$");
  command.emplace_back("$(JOB_COMPLETION_INDEX)");
  plan.require_fit("sweep.kubernetes.memory", options.memory, 1);
  const std::string memory =
      options.memory.empty() ? fmt::format("{}Mi", plan.mebibytes(request.ranks)) : options.memory;
  Json container{
      {"name", "knurl"},
      {"image", options.image},
      // The tag `latest` would be pulled every time, which fails for an image that was loaded onto the nodes.
      {"imagePullPolicy", "IfNotPresent"},
      {"command", command},
      {"resources", {{"requests", {{"cpu", plan.threads * request.ranks}, {"memory", memory}}}}},
      {"volumeMounts",
       {{{"name", "members"}, {"mountPath", "/etc/knurl"}}, {{"name", "runs"}, {"mountPath", mount.string()}}}}};
  if (!options.secret.empty()) container["envFrom"] = Json::array({{{"secretRef", {{"name", options.secret}}}}});
  return {{"restartPolicy", "Never"},
          {"automountServiceAccountToken", false},
          {"terminationGracePeriodSeconds", 120},
          {"securityContext",
           {{"runAsUser", image_user}, {"fsGroup", image_user}, {"fsGroupChangePolicy", "OnRootMismatch"}}},
          {"containers", Json::array({container})}};
}

}  // namespace

std::vector<Submission> for_slurm(const Members& members, const SweepRequest& request) {
  const ClusterPlan plan = check_for_cluster(members, request);
  const fs::path logs = logs_folder(request.train.out);
  Settings options;
  for (const auto& [key, value] : members.options().slurm) options[replaced(key, "_", "-")] = value;
  if (options.contains("mem")) {
    plan.require_fit("sweep.slurm.mem",
                     std::visit([](const auto& held) { return fmt::to_string(held); }, options["mem"]), 1 << 20);
  } else if (plan.bytes > least_requested_bytes && !options.contains("mem-per-cpu") &&
             !options.contains("mem-per-gpu")) {
    options["mem"] = fmt::format("{}M", plan.mebibytes(request.ranks));
  }
  options.insert({{"signal", std::string("B:USR1@60")}, {"open-mode", std::string("append")}});
  if (!options.contains("no-requeue")) options.emplace("requeue", true);
  std::string directives;
  for (const auto& [key, value] : options) directives += directive_of(key, value);

  const fs::path list = list_file(request.train.out, plan.list);
  std::string command;
  for (const std::string& word : member_command(request, request.ranks > 1 ? mpirun_program() : "", list)) {
    command += for_shell(word) + ' ';
  }
  const std::size_t most = most_array_size(request.train.should_stop);
  const std::size_t count = members.all().size();
  const auto arrays = static_cast<std::int64_t>((count + most - 1) / most);
  std::vector<Submission> submissions;
  for (std::size_t first = 0; first < count; first += most) {
    const std::string limit = request.jobs ? fmt::format("%{}", std::max<std::int64_t>(*request.jobs / arrays, 1)) : "";
    // Slurm writes each job's output in the folder that it starts in.
    submissions.push_back(
        {{"sbatch", "--chdir", logs},
         fmt::format(slurm_script, fmt::arg("name", job_name(request.train.out, plan.list)),
                     fmt::arg("array", fmt::format("0-{}{}", std::min(most, count - first) - 1, limit)),
                     fmt::arg("ranks", request.ranks), fmt::arg("threads", plan.threads),
                     fmt::arg("directives", directives), fmt::arg("here", for_shell(fs::current_path())),
                     fmt::arg("logs", for_shell(logs)), fmt::arg("list", for_shell(list)),
                     fmt::arg("members", plan.list), fmt::arg("command", command), fmt::arg("first", first),
                     fmt::arg("requeues", directives.find("#SBATCH --requeue\n") != std::string::npos))});
  }
  return submissions;
}

Submission for_kubernetes(const Members& members, SweepRequest request) {
  if (request.train.restart) {
    throw InputError("--restart cannot reach a cluster's runs; choose another --out and any run.mirror");
  }
  const ClusterPlan plan = check_for_cluster(members, request);
  if (plan.list.size() > most_config_map_bytes) {
    throw InputError(fmt::format("the runs' settings take {} bytes, past a ConfigMap's limit of {}; split the sweep",
                                 plan.list.size(), most_config_map_bytes));
  }
  request.program = "knurl";
  KubernetesOptions options = members.options().kubernetes;
  const bool are_mirrored =
      std::ranges::none_of(plan.planned, [](const auto& one) { return one.second.first.run.mirror.empty(); });
  if (options.volume_claim.empty() && !are_mirrored) options.volume_claim = "knurl-runs";
  if (options.volume_claim.empty()) {
    options.mount_path = "/runs";
    request.train.out = "/runs" / logs_folder(request.train.out).parent_path().filename();
  }
  warn_of_unmounted_files(plan.list, mount_of(request.train.out, options), request.train.verbosity);
  Json pod = pod_of(request, options, plan);
  const std::string name = job_name(request.train.out, plan.list + dump(pod) + options.volume_claim);
  pod["volumes"] = {{{"name", "members"}, {"configMap", {{"name", name}}}},
                    options.volume_claim.empty()
                        ? Json{{"name", "runs"}, {"emptyDir", Json::object()}}
                        : Json{{"name", "runs"}, {"persistentVolumeClaim", {{"claimName", options.volume_claim}}}}};

  const auto count = std::ssize(members.all());
  const Json metadata{{"name", name}, {"labels", {{"app.kubernetes.io/name", "knurl"}}}};
  const Json list{
      {"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"metadata", metadata}, {"data", {{"members.jsonl", plan.list}}}};
  const Json on_preemption{{"action", "Ignore"},
                           {"onPodConditions", Json::array({{{"type", "DisruptionTarget"}, {"status", "True"}}})}};
  const Json job{{"apiVersion", "batch/v1"},
                 {"kind", "Job"},
                 {"metadata", metadata},
                 {"spec",
                  {{"completionMode", "Indexed"},
                   {"completions", count},
                   {"parallelism", std::min(request.jobs.value_or(count), count)},
                   // A pod that is tried again resumes, and one run's failures do not end the others.
                   {"backoffLimitPerIndex", 3},
                   {"podFailurePolicy", {{"rules", Json::array({on_preemption})}}},
                   // A new pod waits until the old one has saved.
                   {"podReplacementPolicy", "Failed"},
                   {"template", {{"spec", pod}}}}}};
  // A client-side apply would copy the list into an annotation, which holds less.
  return {{"kubectl", "apply", "--server-side", "--filename", "-"},
          config::to_yaml(list) + "---\n" + config::to_yaml(job)};
}

std::string submit(const Submission& submission, const std::function<bool()>& should_stop) {
  const auto [end, printed] = run_to_end(submission.command, submission.text, should_stop);
  const std::string& program = submission.command.front();
  if (end.status == Child::not_found) {
    throw InputError(fmt::format("{} is not on the PATH; --dry-run prints what it would be sent", program));
  }
  if (end.status != 0) throw Error(fmt::format("{} {}:\n{}", program, end.words, printed));
  return printed;
}

}  // namespace knurl::sweep
