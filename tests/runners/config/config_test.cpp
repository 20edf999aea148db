// What configs mean. config_errors_test.cpp has what they refuse.
#include "knurl/runners/experiment.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace knurl;

namespace {

Experiment load(const std::string& text, const std::vector<std::string>& overrides = {}) {
  test::TemporaryFolder folder;
  return load_experiment(folder.write("run.yaml", "env: {id: CartPole-v1}\n" + text), overrides);
}

Experiment extend(const std::string& base, const std::string& text) {
  test::TemporaryFolder folder;
  folder.write("shared/base.yaml", "env: {id: CartPole-v1}\n" + base);
  return load_experiment(folder.write("mine/run.yaml", "extends: ../shared/base.yaml\n" + text));
}

}  // namespace

TEST_CASE("numbers read as people mean them") {
  CHECK(load("train: {steps: 1_000_000}").train.steps == 1'000'000);
  CHECK(load("train: {steps: 1e6}").train.steps == 1'000'000);
  CHECK(load("train: {steps: 010}").train.steps == 10);
  CHECK(load("seed: 9007199254740993").seed == 9'007'199'254'740'993);
  CHECK(load("agent: {gamma: .5}").agent.gamma == 0.5);
}

TEST_CASE("an environment's options keep their types") {
  const Settings expected{{"a", 1e-3}, {"b", std::int64_t{10}}, {"c", true}, {"d", "1e-3"}, {"e", "no"}};
  CHECK(load("", {"env.options={a: 1e-3, b: 010, c: true, d: '1e-3', e: no}"}).env.options == expected);
}

TEST_CASE("a file reads the same however it was saved") {
  const std::string clean = to_yaml(load("seed: 3\nagent:\n  gamma: 0.5\n"));
  const std::string text =
      GENERATE(as<std::string>(),
               "\xEF\xBB\xBF" + std::string("env: {id: CartPole-v1}\r\nseed: 3\r\nagent:\r\n  gamma: 0.5\r\n"),
               "---\nenv:\n    id: 'CartPole-v1'  # a note\n\n\t\nseed:\t3\nagent: {gamma: 0.5,}\n...\n",
               "{\n\t\"env\": {\"id\": \"CartPole-v1\"},\n\t\"seed\": 3,\n\t\"agent\": {\"gamma\": 5e-1}\n}");
  test::TemporaryFolder folder;
  CHECK(to_yaml(load_experiment(folder.write("run.yaml", text))) == clean);
}

TEST_CASE("anchors and merge keys are followed, and a map's own keys win") {
  const Experiment experiment = load(
      "net:\n"
      "  layers:\n"
      "    - dense: &wide {units: 9, activation: tanh}\n"
      "    - dense: {units: 3, <<: *wide}\n");
  CHECK(std::get<Dense>(experiment.net.layers.at(1)).units == 3);
  CHECK(std::get<Dense>(experiment.net.layers.at(1)).activation == Activation::tanh);
}

TEST_CASE("a component may be a bare name, a key or a type, in any case") {
  const std::string expected = to_yaml(load("optimizer: {type: rmsprop}\nnet: {layers: [{layer_norm: {}}]}"));
  CHECK(to_yaml(load("optimizer: RMSProp\nnet: {layers: [LayerNorm]}")) == expected);
  CHECK(to_yaml(load("optimizer: {rms_prop: {}}\nnet: {layers: [{type: layer_norm}]}")) == expected);
}

TEST_CASE("extends merges maps and replaces lists") {
  const Experiment experiment = extend("agent: {gamma: 0.5, n_step: 3}\nnet: {layers: [layer_norm, layer_norm]}",
                                       "agent: {n_step: 4}\nnet: {layers: [{dense: {units: 7}}]}");
  CHECK(experiment.agent.gamma == 0.5);
  CHECK(experiment.agent.n_step == 4);
  CHECK(experiment.net.layers.size() == 1);
}

TEST_CASE("in extends, a bare name is a type") {
  CHECK(to_yaml(extend("optimizer: {beta1: 0.5, learning_rate: 0.1}", "optimizer: sgd")) ==
        to_yaml(load("optimizer: {type: sgd, learning_rate: 0.1}")));
}

TEST_CASE("a key left blank does not undo what it inherits, and a written null does") {
  const std::string base = "agent: {n_step: 3}";
  for (const char* text :
       {"agent:", "agent: # later", "agent:\n  # gamma: 1\nseed: 1\n", "agent:\n  n_step:\n  gamma: 1"}) {
    CHECK_THROWS_WITH(extend(base, text), says("found no value; remove the key to inherit it"));
  }
  for (const char* text : {"agent: null", "agent: ~\n", "agent:\n  null\n"}) {
    CHECK(extend(base, text).agent.n_step == 1);
  }
  CHECK(extend(base, "train:\n").agent.n_step == 3);
}

TEST_CASE("a named decay has its own defaults, and an unnamed one the key's") {
  const auto end_of = [](const std::string& schedule) {
    return value_at(std::get<EpsilonGreedy>(load("exploration: {epsilon: " + schedule + "}").exploration).epsilon, 99);
  };
  CHECK(end_of("{decay: linear, start: 0.01, steps: 9}") == 0);
  CHECK(end_of("{steps: 9}") == 0.05);
}

TEST_CASE("JSON's escapes are all read") {
  test::TemporaryFolder folder;
  const auto file = folder.write("run.json", R"({"env": {"id": "x"}, "comment": "\ud83d\uDE00 \u00e9 \\ud83d"})");
  CHECK(load_experiment(file).comment == "\U0001F600 \u00e9 \\ud83d");
}

TEST_CASE("an override replaces what was there") {
  const Experiment experiment = load("agent: {gamma: 0.5}", {"agent={n_step: 2}", "net.layers.1.dense.units=5"});
  CHECK(experiment.agent.gamma == AgentOptions().gamma);
  CHECK(experiment.agent.n_step == 2);
  CHECK(std::get<Dense>(experiment.net.layers.at(0)).units == 64);
  CHECK(std::get<Dense>(experiment.net.layers.at(1)).units == 5);
  CHECK(std::get<Dense>(experiment.net.layers.at(1)).activation == Activation::relu);
}

TEST_CASE("in extends and overrides alike") {
  const auto check_both = [](const std::string& base, const std::string& patch, const std::string& override_text,
                             const std::string& result) {
    CHECK(to_yaml(extend(base, patch)) == to_yaml(load(result)));
    CHECK(to_yaml(load(base, {override_text})) == to_yaml(load(result)));
  };
  SECTION("null restores the default") {
    check_both("agent: {gamma: 0.5, n_step: 2}", "agent: {gamma: null}", "agent.gamma=null", "agent: {n_step: 2}");
  }
  SECTION("a key drops its rivals") {
    check_both("agent: {target_blend: 0.1}", "agent: {target_sync_steps: 9}", "agent.target_sync_steps=9",
               "agent: {target_sync_steps: 9}");
  }
  SECTION("a new type drops the options that it does not have") {
    check_both("optimizer: {type: adam, beta1: 0.5, learning_rate: 0.1}", "optimizer: {type: sgd}",
               "optimizer.type=sgd", "optimizer: {type: sgd, learning_rate: 0.1}");
  }
  SECTION("a bare name gains options") {
    check_both("optimizer: sgd", "optimizer: {momentum: 0.5}", "optimizer.momentum=0.5",
               "optimizer: {type: sgd, momentum: 0.5}");
  }
  SECTION("a new decay keeps the shared fields") {
    check_both("exploration: {epsilon: {decay: polynomial, start: 0.5, steps: 9, power: 3}}",
               "exploration: {epsilon: {decay: cosine}}", "exploration.epsilon.decay=cosine",
               "exploration: {epsilon: {decay: cosine, start: 0.5, steps: 9}}");
  }
}

TEST_CASE("a path is relative to its own file, or in an override to the working folder") {
  test::TemporaryFolder folder;
  folder.write("shared/base.yaml", "env: {plugin: game.so}");
  const auto file = folder.write("mine/run.yaml", "extends: ../shared/base.yaml");
  CHECK(load_experiment(file).env.plugin.lexically_normal() == folder / "shared/game.so");
  CHECK(load_experiment(file, {"env.plugin=x.so"}).env.plugin.lexically_normal() == std::filesystem::absolute("x.so"));
}

TEST_CASE("a resolved config reads back as itself") {
  const Experiment experiment{
      .comment = GENERATE(as<std::string>(), "null", "1e3", "a: b # c\n\t\"d\" \\ é", "~", " "),
      .env = {.id = "CartPole-v0", .options = {{"on", "off"}, {"tiny", 1e-8}, {"whole", 2.0}, {"text", "010"}}},
      .agent = {.gamma = 0.1 + 0.2, .target_blend = 1e-5},
      .exploration = Boltzmann{PiecewiseDecay{{5, 9}, {3, 2, 1}}},
      .net = {{LayerNorm{.name = "true"}, Dense{3, Activation::gelu, 1e-7}}},
      .optimizer = {Sgd{0.9, true}, ExponentialDecay{.start = 1, .rate = 0.5, .steps = 9}, 10}};
  test::TemporaryFolder folder;
  const Experiment again = load_experiment(folder.write("run.yaml", to_yaml(experiment)));
  CHECK(to_yaml(again) == to_yaml(experiment));
  CHECK(again.comment == experiment.comment);
  CHECK(again.env.options == experiment.env.options);
  CHECK(again.agent.gamma == experiment.agent.gamma);
}
