// Training, scoring and exporting run folders.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <utility>

#include "knurl/runners/hook.hpp"
#include "python/native/arrays.hpp"
#include "python/native/bindings.hpp"
#include "python/native/threads.hpp"
#include "runners/store/run_names.hpp"
#include "runners/tasks/final_evaluation.hpp"

namespace knurl::python {
namespace {

using Path = std::filesystem::path;
using Texts = std::vector<std::string>;
/// In a column of texts, an empty one is missing.
using Columns = std::map<std::string, std::variant<std::vector<double>, Texts>>;

class Table final : public DataSet {
 public:
  explicit Table(Columns columns) : columns_(std::move(columns)) {
    const auto size_of_column = [](const auto& column) {
      return std::visit([](const auto& cells) { return cells.size(); }, column.second);
    };
    if (!columns_.empty()) size_ = size_of_column(*columns_.begin());
    for (const auto& column : columns_) {
      if (size_of_column(column) != size_) throw InputError("the columns differ in length");
    }
  }

  [[nodiscard]] std::size_t size() const override { return size_; }

  [[nodiscard]] DataRow row(std::size_t index) const override {
    DataRow row;
    for (const auto& column : columns_) {
      std::visit([&](const auto& cells) { row.emplace_hint(row.end(), column.first, cells.at(index)); }, column.second);
    }
    return row;
  }

 private:
  Columns columns_;
  std::size_t size_ = 0;
};

/// What Python raises stops the run, which is saved as after any interruption. Only then does it go on to the caller.
class Watcher final : public Hook {
 public:
  explicit Watcher(nb::handle on_metrics = nb::none()) : on_metrics_(on_metrics) {}

  void on_start(Training& /*run*/) override { has_news_ = true; }
  void on_summary(Training& /*run*/, Metrics& /*metrics*/) override { has_news_ = true; }

  void on_step_end(Training& run) override {
    if (!std::exchange(has_news_, false)) return;
    guard([&] {
      const nb::gil_scoped_acquire gil;
      if (!nb::cast<bool>(on_metrics_(run.step(), run.budget()))) run.stop();
    });
  }

  [[nodiscard]] bool should_stop() {
    guard([&] { signals_.poll(); });
    return has_failed_;
  }

  template <class Work>
  [[nodiscard]] auto without_gil(const Work& work) {
    std::optional<decltype(work())> result;
    {
      const nb::gil_scoped_release release;
      guard([&] { result = work(); }, true);
    }
    if (failure_) std::rethrow_exception(failure_);
    return std::move(result).value();
  }

 private:
  void guard(const auto& action, bool always = false) try {
    if (always || !has_failed_) action();
  } catch (...) {
    if (!has_failed_.exchange(true)) failure_ = std::current_exception();
  }

  nb::handle on_metrics_;
  Signals signals_;
  bool has_news_ = false;
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr failure_;
};

/// `config` is JSON, unless `file` is given.
std::string train_run(const Path& file, const std::string& config, const Texts& overrides, const Path& out,
                      bool restart, bool is_verbose, std::optional<Columns> rows, nb::handle on_metrics) {
  const auto watcher = std::make_shared<Watcher>(on_metrics);
  const TrainRequest request{.out = out,
                             .restart = restart,
                             .verbosity = is_verbose ? Verbosity::normal : Verbosity::quiet,
                             .should_stop = [&] { return watcher->should_stop(); },
                             .hooks = {watcher},
                             .config = file};
  return watcher->without_gil([&] {
    return Config(file.empty() ? tree_of(config) : load_tree(file), overrides).use([&](Experiment experiment) {
      if (rows) experiment.extensions.data_sets[experiment.data.dataset] = {std::make_shared<Table>(std::move(*rows))};
      return to_json(train(experiment, request));
    });
  });
}

std::string evaluate_folder(const Path& run, const Texts& overrides) {
  Watcher watcher;
  return watcher.without_gil([&] {
    const auto evaluation = evaluate_run(run, {.overrides = overrides}, [&] { return watcher.should_stop(); });
    return evaluation ? to_json(*evaluation) : "";
  });
}

nb::tuple predict_rows(const Path& run, Columns rows) {
  const Predictions predictions =
      Watcher().without_gil([&] { return knurl::predict(run, {.rows = std::make_shared<Table>(std::move(rows))}); });
  return nb::make_tuple(predictions.columns, predictions.rows);
}

}  // namespace

void bind_runs(nb::module_& module) {
  const auto any = nb::arg().none();
  module.def(
      "train",
      [](const std::optional<Path>& file, const std::string& config, const Texts& overrides, const Path& out,
         bool restart, bool is_verbose, std::optional<Columns> rows, nb::handle on_metrics) {
        return train_run(file.value_or(""), config, overrides, out, restart, is_verbose, std::move(rows), on_metrics);
      },
      any, any, any, any, any, any, any, any);
  module.def("evaluate", evaluate_folder);
  module.def("predict", predict_rows);
  module.def("export", [](const Path& run, const Path& out, const std::string& prefix) {
    return export_model(run, {.format = export_format(out), .out = out, .prefix = prefix}).warnings;
  });
  module.def("default_run_folder",
             [](const Path& config, const Texts& overrides) { return default_run_folder(config, overrides); });
}

}  // namespace knurl::python
