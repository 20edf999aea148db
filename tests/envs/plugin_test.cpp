#include "knurl/envs/plugin.hpp"

#include <algorithm>
#include <functional>

#include "envs/plugin_env.hpp"
#include "support/catch.hpp"
#include "support/scripted_env.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

/// Owns heap, takes options, and masks the action that it was last given.
class Counter {
 public:
  static constexpr const char* id = "Counter";
  static constexpr int observation_size = 1;
  static constexpr int action_count = 2;
  static constexpr std::array option_names{"start", "fault"};
  static inline const auto alive = std::make_shared<int>();

  explicit Counter(const plugin::Options& options)
      : start_(static_cast<float>(options.number("start", 0))), fault_(options.text("fault", "")) {}

  void reset(std::uint64_t /*seed*/) { count_ = start_; }

  plugin::Outcome step(int action) {
    if (fault_ == "throw") throw std::runtime_error("the engine stalled");
    count_ += fault_ == "nan" ? NAN : static_cast<float>(action);
    last_ = action;
    return {};
  }

  void observe(std::span<float> observation) const { observation[0] = count_; }
  [[nodiscard]] bool is_legal(int action) const { return action != last_ && fault_ != "stuck"; }

 private:
  float start_;
  std::string fault_;
  float count_ = 0;
  int last_ = -1;
  std::shared_ptr<int> token_ = alive;
};

EnvDriver counters(const Settings& options) {
  EnvDriver env(make_plugin_env(*plugin::env_at<Counter>(0), options), {.copies = 2});
  env.start(Random(0, "episodes"));
  return env;
}

/// A valid description of an environment, for a test to spoil.
struct Description {
  std::uint32_t extent = 3;
  KnurlSpace observation{sizeof(KnurlSpace), KNURL_BOX, KNURL_UINT8, 1, &extent, {}, {}, 0, 0, {}, {}, {}, {}};
  KnurlSpace action{sizeof(KnurlSpace), KNURL_DISCRETE, 0, 0, {}, {}, {}, 4, -1, {}, {}, {}, {}};
  std::array<const KnurlSpace*, 3> parts{&action, &action, nullptr};
  std::array<const char*, 2> keys{"a", "a"};
  KnurlSpec spec{sizeof(KnurlSpec), 0, &observation, &action, 8, 77, 0, nullptr, nullptr, nullptr};
};

EnvSpec spec_from(const std::function<void(Description&)>& change) {
  static const KnurlSpec* offered = nullptr;
  Description description;
  change(description);
  offered = &description.spec;
  KnurlEnv plugin{};
  plugin.size = sizeof(KnurlEnv);
  plugin.id = "Raw";
  plugin.create = [](const KnurlOption*, std::uint32_t, void**, const KnurlSpec** spec, KnurlMessage*) {
    *spec = offered;
    return std::int32_t{KNURL_OK};
  };
  plugin.destroy = [](void*) {};
  const auto env = make_plugin_env(plugin, {});
  offered = nullptr;
  return env->spec();
}

}  // namespace

TEST_CASE("a one-copy class becomes a batch whose copies share nothing") {
  EnvDriver env = counters({{"start", 5.0}});
  env.step(std::vector{1, 0});
  CHECK(floats(env.observations(env.current())) == std::vector{6.0F, 5.0F});
  CHECK(env.current().masks == std::vector<std::uint8_t>{1, 0, 0, 1});
  CHECK_FALSE(env.spec().plain_state);
}

TEST_CASE("every copy is destroyed, also after a failure") {
  {
    EnvDriver env = counters({{"fault", "throw"}});
    CHECK(Counter::alive.use_count() > 2);
    CHECK_THROWS_WITH(env.step(std::vector{0, 0}), "Counter failed in step: the engine stalled");
  }
  CHECK(Counter::alive.use_count() == 1);
}

TEST_CASE("bad output from a plugin names it") {
  CHECK_THROWS_WITH(counters({{"fault", "nan"}}).step(std::vector{0, 0}), says("Counter gave an observation of nan"));
  CHECK_THROWS_WITH(counters({{"fault", "stuck"}}), says("Counter gave a mask with no legal action in copy 0"));
}

TEST_CASE("a bad option is the user's mistake") {
  CHECK_THAT(message_of<OptionError>([] { return counters({{"strat", 1.0}}); }), says("did you mean 'start'?"));
  CHECK_THAT(message_of<OptionError>([] { return counters({{"start", "far"}}); }), says("'far'; expected a number"));
  CHECK_THAT(message_of<OptionError>([] { return counters({{"fault", 1.10}}); }), says("1.1; expected text"));
}

TEST_CASE("reading an option that was never declared is the plugin's mistake") {
  const std::array declared{"goal"};
  const plugin::Options options({}, declared);
  CHECK(options.number("goal", 5) == 5);
  CHECK_THROWS_WITH(options.number("gaol", 5), says("'gaol', which is not in its option_names"));
}

TEST_CASE("fields past a plugin's size count as zero") {
  CHECK(spec_from([](Description&) {}).max_episode_steps == 77);
  const EnvSpec older = spec_from([](Description& it) { it.spec.size = offsetof(KnurlSpec, max_episode_steps); });
  CHECK(older.max_episode_steps == 0);
  CHECK(older.signature() == "uint8 [3] observations, 4 actions from -1");
}

TEST_CASE("a description that Knurl cannot serve is refused at the start") {
  CHECK_THROWS_WITH(spec_from([](Description& it) { it.spec.size = 0; }), says("must give a KnurlSpec"));
  CHECK_THROWS_WITH(spec_from([](Description& it) { it.spec.flags = 4097; }), says("the flags 0x1000"));
  CHECK_THROWS_WITH(spec_from([](Description& it) { it.observation.type = 9; }), says("float32 or uint8"));
  CHECK_THROWS_WITH(spec_from([](Description& it) { it.observation.rank = 9; }), says("rank 9"));
  CHECK_THROWS_WITH(spec_from([](Description& it) { it.extent = 0; }), says("0 elements"));
  const EnvSpec continuous = spec_from([](Description& it) { it.action = it.observation; });
  CHECK_THROWS_WITH(Wrappers(continuous, {}), says("fixed list of actions"));
  CHECK_THROWS_WITH(spec_from([](Description& it) { it.action.count = 0; }), says("action space with 0 values"));
  CHECK_THROWS_WITH(spec_from([](Description& it) { it.spec.state_bytes = 1ULL << 60; }), says("cannot fit"));
}

TEST_CASE("nested spaces that are malformed are refused at the start") {
  const auto nested = [](std::uint32_t kind, const std::function<void(Description&)>& change) {
    return spec_from([&](Description& it) {
      it.observation.kind = kind;
      it.observation.parts = it.parts.data();
      change(it);
    });
  };
  const auto as_it_is = [](Description&) {};
  CHECK_THAT(nested(KNURL_TUPLE, as_it_is).signature(), says("Tuple(Discrete(4, start=-1), Discrete(4, start=-1))"));
  CHECK_THROWS_WITH(nested(KNURL_DICT, as_it_is), says("fewer keys than parts"));
  CHECK_THROWS_WITH(nested(KNURL_DICT, [](Description& it) { it.observation.keys = it.keys.data(); }),
                    says("'a' twice"));
  CHECK_THROWS_WITH(nested(KNURL_TUPLE, [](Description& it) { it.parts[1] = &it.observation; }),
                    says("more than 8 deep"));
  CHECK_THROWS_WITH(nested(KNURL_TUPLE, [](Description& it) { it.parts[0] = nullptr; }), says("0 elements"));
  CHECK_THROWS_WITH(nested(KNURL_MULTI_DISCRETE, as_it_is), says("0 counts"));
  CHECK_THROWS_WITH(nested(99, as_it_is), says("the kind 99"));
}

TEST_CASE("CartPole is bundled, with both time limits") {
  CHECK(make_env({.id = "CartPole-v0"})->spec().max_episode_steps == 200);
  CHECK(make_env({.id = "CartPole-v1"})->spec().max_episode_steps == 500);
  CHECK_THROWS_WITH(make_env({.id = "CartPole"}),
                    says("expected one of: Acrobot-v1, BitFlip-v0, CartPole-v0, CartPole-v1, "));
}
