#include <fmt/format.h>

#include "runners/config/config.hpp"
#include "runners/tasks/task.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace knurl;

namespace {

std::string refusal_of(const std::filesystem::path& file, const std::vector<std::string>& overrides = {}) {
  return message_of<InputError>(
      [&] { return Config(file, overrides).use([](Experiment one) { return plan_task(one); }); });
}

/// `text` begins on line 2.
std::string refusal(const std::string& text, const std::vector<std::string>& overrides = {}) {
  test::TemporaryFolder folder;
  return refusal_of(folder.write("run.yaml", "env: {id: CartPole-v1}\n" + text), overrides);
}

using Example = std::pair<std::string, std::string>;

}  // namespace

TEST_CASE("a mistake names its file, line and key, what was found and what is allowed") {
  const Example example = GENERATE(values<Example>({
      {"train:\n  steps: 1.5", ":3: train.steps: found '1.5'; expected a whole number of at least 1"},
      {"train:\n  steps: 50.000", ":3: train.steps: found '50.000'; expected a whole number"},
      {"train:\n  steps: 50,000", ":3: train.steps: found '50,000'; expected a whole number"},
      {"train:\n  steps: 1e30", ":3: train.steps: found '1e30'; expected a whole number"},
      {"agent:\n  n_step: 1\n  gamma: 1.5", ":4: agent.gamma: found 1.5; expected a number from 0 to 1"},
      {"agent: {gamma: .nan}", ":2: agent.gamma: found '.nan'; expected a number"},
      {"agent: {gamma: [1]}", ":2: agent.gamma: found a list; expected a number"},
      {"agent:\n  gama: 1", ":3: agent.gama: unknown key; did you mean 'gamma'?"},
      {"agent: {type: dqnn}", ":2: agent.type: found 'dqnn'; did you mean 'dqn'? expected one of: dqn, ddqn"},
      {"agent:\n  gamma: 1\n  gamma: 0", ":4: agent.gamma: it is given twice, on line 3 and line 4"},
      {"agent:\n  gamma: 1\rseed: 2\rtask: agent\r", ":3: found lines that end in CR alone"},
      {"agent:\n  gamma: 1\n  type:\u00a0dqn\n  n_step: 1", ":4: found a no-break space"},
      {"agent:\n\tgamma: 1", ":3: found a tab"},
      {"agent:\n  gamma: 1\n\tn_step: 2", ":4: found a tab"},
      {"agent:\n  target_sync_steps: 5\n  target_blend: 0.1", ":4: agent.target_blend: found beside target_sync_steps"},
      {"comment: \"my run\nagent: {gamma: 0.9}\n", ":2: comment: found a quote that is never closed"},
      {"comment: 'my run\r\nseed: 1\r\n", ":2: comment: found a quote that is never closed"},
      {"train: {steps: 100,000}", ":2: train.000: found a comma inside a number"},
      {"agent:\n\u00a0\u00a0gamma: 1", "it holds a no-break space"},
      {"gamma: 1", ":2: gamma: unknown key (agent has it)"},
      {"train: 5000", ":2: train: found '5000'; expected a map, with keys among: steps"},
      {"exploration:\n  epsilon: {decay: linear, start: 1}", ":3: exploration.epsilon.steps: is missing"},
      {"agent: {<<: 3}", ":2: agent.<<: found '3'; expected a map"},
      {"agent: {gamma: 1\nseed: 2", ":2: agent"},
      {"optimizer: {momentum: 0.9}", ":2: optimizer.momentum: unknown key for type adam (it belongs to sgd, rmsprop)"},
      {"optimizer: {type: sgd, nesterov: true}", ":2: optimizer.nesterov: found true, with no momentum"},
      {"net:\n  layers:\n    - dense: {}", ":4: net.layers.0.dense.units: is missing"},
      {"net:\n  layers:\n    - layer_norm\n    - dense: {units: 0}", ":5: net.layers.1.dense.units: found 0"},
      {"net:\n  layers:\n    - dens: {units: 1}", ":4: net.layers.0: found 'dens'; did you mean 'dense'?"},
      {"exploration:\n  epsilon: {decay: linear, start: 2, steps: 5}", ":3: exploration.epsilon.start: found 2"},
      {"exploration:\n  epsilon: {decay: cosine, start: 1}", ":3: exploration.epsilon.steps: is missing"},
      {"exploration:\n  epsilon: {decay: piecewise, boundaries: [5], values: [1]}", "found 1 values; expected 2"},
      {"train: {stop_at: 5}\neval: {every_steps: 0}", ":2: train.stop_at: needs evaluations"},
      {"version: 2", ":2: version: found 2; expected 1"},
      {"seed: !!python/object:os.system 1", ":2: seed: found the tag"},
      {"---\nseed: 1", ":3: found a second document"},
      {"memory: {capacity: 1e15}", ":2: memory.capacity: its memory of transitions, with the net, cannot fit"},
      {"net: {layers: [{dense: {units: 1e7}}, {dense: {units: 1e7}}]}", ":2: net.layers: a net of"},
  }));
  CHECK_THAT(refusal(example.first), says("run.yaml:") && says(example.second));
}

TEST_CASE("a mistake in an override names the override") {
  const Example example = GENERATE(values<Example>({
      {"agent.gamma=2", "agent.gamma: found 2"},
      {"agnet.gamma=1", "did you mean 'agent'?"},
      {"seed", "expected KEY=VALUE"},
      {"seed=", "found no value"},
      {"agent..gamma=1", "joined by dots"},
      {"seed.low=1", "seed: found a map"},
      {"net.layers.2.dense.units=1", "a place in a list of 2"},
      {"env.id=CartPole-v2", "env.id: found 'CartPole-v2'; did you mean"},
      {"env.options.gravty=1", "did you mean 'gravity'?"},
      {"env.options.length=0", "must be above 0"},
      {"extends=other.yaml", "only a file can extend"},
  }));
  CHECK_THAT(refusal("", {example.first}), says("override '" + example.first + "'") && says(example.second));
}

TEST_CASE("a mistake in an extended file names that file") {
  test::TemporaryFolder folder;
  folder.write("base.yaml", "env: {id: CartPole-v1}\nagent: {gamma: 7}");
  CHECK_THAT(refusal_of(folder.write("run.yaml", "extends: base.yaml\nagent: {n_step: 2}")),
             says("base.yaml:2: agent"));
  CHECK_THAT(refusal_of(folder.write("run.yaml", "\nextends: gone.yaml")), says("run.yaml:2: extends") && says("gone"));
}

TEST_CASE("what is no config is refused") {
  test::TemporaryFolder folder;
  CHECK_THAT(refusal_of(folder / "missing.yaml"), says("missing.yaml: cannot read it"));
  CHECK_THAT(refusal_of(folder / ""), says("cannot read it"));
  CHECK_THAT(refusal_of(folder.write("empty.yaml", "")), says("expected a map of settings"));
  CHECK_THAT(refusal_of(folder.write("comma.yaml", ", a")), says("not valid YAML: a stray character"));
  CHECK_THAT(refusal_of(folder.write("bare.yaml", "seed: 1")), says("env: names no environment"));
}

TEST_CASE("a config past a limit is refused") {
  CHECK_THAT(refusal("#" + std::string(300'000, 'x')), says("larger than the limit"));
  CHECK_THAT(refusal_of("/dev/zero"), says("larger than the limit"));
  CHECK_THAT(refusal("comment: " + std::string(100'000, '[')), says("deeper than the limit of 32"));
  CHECK_THAT(refusal("comment: &self [*self]"), says("inside the value that it stands for"));

  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 25; ++level) {
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", level, level - 1);
  }
  CHECK_THAT(refusal(bomb), says("past the limit of 20000 values"));
}

TEST_CASE("an extends loop or an endless chain is refused") {
  test::TemporaryFolder folder;
  folder.write("b.yaml", "extends: ./a.yaml");
  CHECK_THAT(refusal_of(folder.write("a.yaml", "extends: b.yaml")), says("b.yaml:1: extends: found a loop"));
  for (int link = 0; link < 20; ++link) {
    folder.write(fmt::format("{}.yaml", link), fmt::format("extends: {}.yaml", link + 1));
  }
  CHECK_THAT(refusal_of(folder / "0.yaml"), says("limit of 16 files"));
}

TEST_CASE("a mangled config is read or refused by name, and nothing worse") {
  const std::string whole = to_yaml({.env = {.id = "CartPole-v1"}});
  const std::string_view marks = "[]{}:,-&*!|>'\"#?%@\t\n\r 0.e\xff";
  test::TemporaryFolder folder;
  Random random(0, "damage");
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string text = whole;
    for (std::size_t edit = random.below(3); edit < 3; ++edit) {
      text.replace(random.below(text.size()), random.below(12), 1, marks[random.below(marks.size())]);
    }
    if (round % 4 == 0) text.insert(0, 1, marks[random.below(marks.size())]);
    INFO(text);
    try {
      static_cast<void>(load_experiment(folder.write("run.yaml", text)));
    } catch (const InputError& error) {
      REQUIRE_THAT(error.what(), says("run.yaml:"));
      ++refused;
    }
  }
  CHECK(refused > 1000);
}
