#include <fstream>

#include "core/files.hpp"
#include "runners/store/metrics_log.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/train/hooks/hooks.hpp"

namespace knurl {
namespace {

/// Removes the lines after `step`, which will be written again, and any that was cut off.
void cut_back(const std::filesystem::path& file, std::int64_t step) {
  std::ifstream in(file, std::ios::binary);
  std::uintmax_t kept = 0;
  for (std::string line; std::getline(in, line) && !in.eof();) {
    const std::optional<std::int64_t> found = step_of(line);
    if (!found) continue;
    if (*found > step) break;
    kept = static_cast<std::uintmax_t>(in.tellg());
  }
  resize_file(file, kept);
}

class MetricsHook final : public Hook {
 public:
  explicit MetricsHook(TrainingRun& run) : run_(run), file_(metrics_file(run.folder())) {}

  void on_start(Training& /*run*/) override {
    cut_back(file_, run_.summarised);
    out_.open(file_, std::ios::app);
  }

  void on_summary(Training& /*run*/, Metrics& metrics) override { append(metrics); }

  /// After the checkpoint, so that resuming drops this line and logs what an unbroken run would. Several ranks
  /// would all have to take part.
  void on_end(Training& /*run*/, Status /*status*/) override {
    if (run_.summarised != run_.step() && run_.team.size() == 1) append(run_.task.take_metrics());
  }

 private:
  void append(const Metrics& metrics) {
    Json line{{"step", nullptr}};
    line.update(json_of(metrics));
    line["step"] = run_.step();  // Whatever a hook has added.
    if (!(out_ << dump(line) << '\n' << std::flush)) throw write_failure(file_);
  }

  TrainingRun& run_;
  std::filesystem::path file_;
  std::ofstream out_;
};

}  // namespace

std::unique_ptr<Hook> make_metrics_hook(TrainingRun& run) { return std::make_unique<MetricsHook>(run); }

}  // namespace knurl
