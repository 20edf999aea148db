#include "knurl/knurl.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/run_names.hpp"
#include "runners/tasks/task.hpp"
#include "support/backends.hpp"
#include "support/catch.hpp"
#include "support/tables.hpp"
#include "support/temporary_folder.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

Experiment brief(Backend backend = Backend::fused) {
  return {.env = {.id = "CartPole-v1", .copies = 4},
          .agent = {.type = AgentType::ddqn, .n_step = 3, .warmup_steps = 100, .learn_every_steps = 7},
          .memory = UniformMemory{300},
          .optimizer = {.learning_rate = CosineDecay{1e-2, 1e-3, 1000}},
          .train = {.steps = 1200},
          .eval = {.episodes = 3},
          .run = {backend}};
}

NamedArrays last_weights(const Experiment& experiment) {
  const TemporaryFolder folder;
  train(experiment, {.out = folder / "run", .verbosity = Verbosity::quiet});
  return read_safetensors(folder / "run/checkpoints/last/model.safetensors");
}

}  // namespace

TEST_CASE("the same seed gives the same weights, bit for bit, with evaluation on or off") {
  Experiment experiment = brief(GENERATE(from_range(backends())));
  experiment.eval.every_steps = 0;
  const NamedArrays first = last_weights(experiment);
  experiment.eval.every_steps = 100;
  CHECK(last_weights(experiment) == first);
  experiment.seed = 1;
  CHECK(last_weights(experiment) != first);
}

TEST_CASE("a task that is saved and restored five times ends as one that never stopped") {
  Experiment experiment = brief(GENERATE(from_range(backends())));
  if (GENERATE(false, true)) {
    experiment.env.wrappers = {NormalizeObservations{}, StackFrames{3}, RepeatActions{2}};
    experiment.env.workers = 3;
  }
  const auto whole = make_task(experiment);
  while (whole->steps() < 1200) whole->advance();

  const TemporaryFolder folder;
  auto task = make_task(experiment);
  for (const std::int64_t stop : {4, 104, 333, 700, 1001}) {
    while (task->steps() < stop) task->advance();
    write_safetensors(folder / "state", state_of(*task));
    task = make_task(experiment);
    task->persist(Archive::restoring_from(read_safetensors(folder / "state")));
  }
  while (task->steps() < 1200) task->advance();
  CHECK(task->updates() > 100);
  CHECK(state_of(*task) == state_of(*whole));
}

TEST_CASE("a budget rounds up to a whole step of all copies") {
  Experiment experiment = brief();
  experiment.train.steps = 201;
  const TemporaryFolder folder;
  CHECK(train(experiment, {.out = folder / "run", .verbosity = Verbosity::quiet}).steps == 204);
}

TEST_CASE("a program can stop a run, and score what was saved") {
  const TemporaryFolder folder;
  int asked = 0;
  const Result result = train(
      brief(), {.out = folder / "run", .verbosity = Verbosity::quiet, .should_stop = [&] { return ++asked > 49; }});
  CHECK(result.status == Status::interrupted);
  const Evaluation evaluation = evaluate(folder / "run");
  CHECK(evaluation.checkpoint == Checkpoint::last);
  CHECK(evaluation.step == 200);
}

TEST_CASE("the default folder is named for what makes a run different") {
  CHECK(default_run_folder("a/pole.yaml", {}) == "runs/pole");
  CHECK(default_run_folder("pole.yaml", {"seed=3", "train.steps=9", "eval.episodes=1", "run.threads=2"}) ==
        "runs/pole-seed=3");
  CHECK(default_run_folder("pole.yaml", {"seed=3", "loss=huber"}) == "runs/pole-loss=huber-seed=3");
  CHECK(default_run_folder("pole.yaml", {"loss=huber", "seed=3"}) == "runs/pole-loss=huber-seed=3");
  CHECK(default_run_folder("pole.yaml", {"comment=../../x"}).parent_path() == "runs");
  CHECK(default_run_folder("pole.yaml", {"comment=a/b"}) != default_run_folder("pole.yaml", {"comment=a b"}));
  CHECK(default_run_folder("pole.yaml", {"comment=" + std::string(999, 'x')}).filename().string().size() < 255);
}
