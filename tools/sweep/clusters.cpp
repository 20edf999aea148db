// A sweep as a Slurm job array, or as a Kubernetes Indexed Job.
#include <fmt/format.h>

#include <algorithm>

#include "core/child.hpp"
#include "core/files.hpp"
#include "runners/config/write.hpp"
#include "runners/tasks/progress.hpp"
#include "runners/train/ranks/ranks.hpp"
#include "tools/sweep/sweep.hpp"

namespace knurl::sweep {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_config_map_bytes = 1 << 20;
/// As in the Dockerfile.
constexpr int image_user = 1000;

bool is_under(const fs::path& path, const fs::path& folder) {
  return *path.lexically_normal().lexically_relative(folder.lexically_normal()).begin() != "..";
}

Members::Checked check_for_cluster(const Members& members, const SweepRequest& request) {
  if (members.options().halvings > 0) {
    throw InputError("--on cannot be combined with sweep.halvings, as a cluster's jobs do not wait for each other");
  }
  Members::Checked checked = members.check(request);
  if (checked.mode != for_anyone) {
    throw InputError("a setting holds a password or a key, which others could read in the job; use env.secrets");
  }
  return checked;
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

void warn_of_unmounted_files(const std::string& list, const fs::path& mount, Verbosity verbosity) {
  for (const auto& [key, value] : config::leaves_of(Json::parse(list.substr(0, list.find('\n'))))) {
    const fs::path path = value.is_string() && key != "comment" ? value.get<std::string>() : "";
    if (!path.is_absolute() || is_under(path, mount)) continue;
    make_callbacks(verbosity).warn(
        fmt::format("{} is not on the volume, so the image must have {}", key, path.string()));
  }
}

Json pod_of(const SweepRequest& request, const KubernetesOptions& options, std::size_t threads) {
  const fs::path mount = mount_of(request.train.out, options);
  std::vector<std::string> command = member_command(request, "mpirun", "/etc/knurl/members.jsonl");
  for (std::string& word : command) word = replaced(word, "$", "$$");
  command.emplace_back("$(JOB_COMPLETION_INDEX)");
  const Json container{
      {"name", "knurl"},
      {"image", options.image},
      {"command", command},
      {"resources", {{"requests", {{"cpu", threads * request.ranks}, {"memory", options.memory}}}}},
      {"volumeMounts",
       {{{"name", "members"}, {"mountPath", "/etc/knurl"}}, {{"name", "runs"}, {"mountPath", mount.string()}}}}};
  return {{"restartPolicy", "Never"},
          {"automountServiceAccountToken", false},
          {"securityContext", {{"runAsUser", image_user}, {"fsGroup", image_user}}},
          {"containers", Json::array({container})}};
}

}  // namespace

Submission for_slurm(const Members& members, const SweepRequest& request) {
  const Members::Checked checked = check_for_cluster(members, request);
  const fs::path logs = logs_folder(request.train.out);
  std::string script = fmt::format(
      "#!/bin/sh\n#SBATCH --job-name={}\n#SBATCH --array=0-{}{}\n#SBATCH --ntasks={}\n#SBATCH --cpus-per-task={}\n",
      job_name(request.train.out, checked.list), members.all().size() - 1,
      request.jobs ? fmt::format("%{}", *request.jobs) : "", request.ranks, checked.threads);
  for (const auto& [key, value] : members.options().slurm) script += directive_of(key, value);

  const fs::path list = list_file(request.train.out, checked.list);
  script += fmt::format(R"(set -e
cd {}
mkdir -p {}
list={}
cat > "$list.$SLURM_ARRAY_JOB_ID.$SLURM_ARRAY_TASK_ID" <<'END'
{}END
mv "$list.$SLURM_ARRAY_JOB_ID.$SLURM_ARRAY_TASK_ID" "$list"
exec)",
                        for_shell(fs::current_path()), for_shell(logs), for_shell(list), checked.list);
  for (const std::string& word : member_command(request, request.ranks > 1 ? mpirun_program() : "", list)) {
    script += ' ' + for_shell(word);
  }
  // Slurm writes each job's output in the folder that it starts in.
  return {{"sbatch", "--chdir", logs}, script + " \"$SLURM_ARRAY_TASK_ID\"\n"};
}

Submission for_kubernetes(const Members& members, SweepRequest request) {
  if (request.train.restart) throw InputError("--restart cannot reach the runs on a volume; choose another --out");
  const Members::Checked checked = check_for_cluster(members, request);
  if (checked.list.size() > most_config_map_bytes) {
    throw InputError(fmt::format("the runs' settings take {} bytes, past a ConfigMap's limit of {}; split the sweep",
                                 checked.list.size(), most_config_map_bytes));
  }
  request.program = "knurl";
  const KubernetesOptions& options = members.options().kubernetes;
  warn_of_unmounted_files(checked.list, mount_of(request.train.out, options), request.train.verbosity);
  Json pod = pod_of(request, options, checked.threads);
  const std::string name = job_name(request.train.out, checked.list + dump(pod) + options.volume_claim);
  pod["volumes"] = {{{"name", "members"}, {"configMap", {{"name", name}}}},
                    {{"name", "runs"}, {"persistentVolumeClaim", {{"claimName", options.volume_claim}}}}};

  const auto count = std::ssize(members.all());
  const Json metadata{{"name", name}, {"labels", {{"app.kubernetes.io/name", "knurl"}}}};
  const Json list{
      {"apiVersion", "v1"}, {"kind", "ConfigMap"}, {"metadata", metadata}, {"data", {{"members.jsonl", checked.list}}}};
  const Json job{{"apiVersion", "batch/v1"},
                 {"kind", "Job"},
                 {"metadata", metadata},
                 {"spec",
                  {{"completionMode", "Indexed"},
                   {"completions", count},
                   {"parallelism", std::min(request.jobs.value_or(count), count)},
                   // A pod that is tried again resumes, and one run's failures do not end the others.
                   {"backoffLimitPerIndex", 3},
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
