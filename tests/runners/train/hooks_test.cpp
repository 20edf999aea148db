#include <fmt/format.h>

#include "knurl/knurl.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

Experiment brief(std::int64_t steps) {
  return {.env = {.id = "CartPole-v1", .copies = 3},
          .train = {.steps = steps, .summary_every_steps = 0},
          .eval = {.every_steps = 5, .episodes = 1}};
}

struct Diary final : Hook {
  void note(const char* event, const Training& run) { text += fmt::format("{} {}, ", event, run.step()); }

  void on_start(Training& run) override { note("start", run); }
  void on_step(Training& run) override { note(run.is_due(4) ? "due" : "step", run); }
  void on_evaluation(Training& run, const Metrics& scores) override {
    note(scores.contains("mean_return") ? "evaluation" : "no score", run);
  }
  void on_summary(Training& run, Metrics& /*metrics*/) override { note("summary", run); }
  void on_step_end(Training& run) override { note("done", run); }
  void on_end(Training& run, Status /*status*/) override { note("end", run); }
  void on_final_evaluation(const Result& result) override { text += fmt::format("{}", result.metrics.at("episodes")); }

  std::string text;
};

struct EachStep final : Hook {
  explicit EachStep(std::function<void(Training&)> given) : work(std::move(given)) {}
  void on_step_end(Training& run) override { work(run); }

  std::function<void(Training&)> work;
};

Result train_with(const Experiment& experiment, const std::filesystem::path& out, std::function<void(Training&)> work) {
  return train(experiment,
               {.out = out, .verbosity = Verbosity::quiet, .hooks = {std::make_shared<EachStep>(std::move(work))}});
}

}  // namespace

TEST_CASE("hooks are called in order, and once for each step across a resume") {
  const TemporaryFolder folder;
  const auto diary = std::make_shared<Diary>();
  TrainRequest request{.out = folder / "run", .verbosity = Verbosity::quiet, .hooks = {diary}};
  request.should_stop = [&] { return diary->text.find("due 6") != std::string::npos; };
  CHECK(train(brief(9), request).status == Status::interrupted);
  request.should_stop = [] { return false; };
  train(brief(9), request);
  CHECK(diary->text ==
        "start 0, step 3, done 3, due 6, end 6, start 6, evaluation 6, summary 6, done 6, "
        "due 9, evaluation 9, summary 9, done 9, end 9, 1");
}

TEST_CASE("a hook's memo is saved when it asks, and what it throws ends the run") {
  const TemporaryFolder folder;
  double counted = 0;
  const auto count = [&](Training& run) { counted = ++run.memo()["steps"]; };
  const auto fail = [&](Training& run) {
    count(run);
    if (run.step() == 6) run.request_checkpoint();
    if (run.step() == 12) throw std::runtime_error("no more");
  };
  CHECK(message_of<Error>([&] { return train_with(brief(30), folder / "run", fail); }) == "at step 12: no more");
  CHECK(evaluate(folder / "run", {.checkpoint = Checkpoint::last}).step == 6);
  train_with(brief(30), folder / "run", count);
  CHECK(counted == 10);
}

TEST_CASE("a run that a hook stops is evaluated there, and stays stopped") {
  const TemporaryFolder folder;
  const Result result = train_with(brief(30), folder / "run", [](Training& run) { run.stop(); });
  CHECK(result.status == Status::stopped_early);
  CHECK(result.steps == 3);
  CHECK(evaluate(folder / "run").checkpoint == Checkpoint::best);
  CHECK(train_with(brief(30), folder / "run", [](Training&) {}).steps == 3);
}
