#include "envs/plugin_env.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "core/option.hpp"
#include "envs/exit_guard.hpp"
#include "envs/plugin_spec.hpp"

namespace knurl {
namespace {

double number_of(const Setting& setting) {
  return std::visit(Overloaded{[](const std::string&) { return std::numeric_limits<double>::quiet_NaN(); },
                               [](auto number) { return static_cast<double>(number); }},
                    setting);
}

class PluginEnv final : public Env {
 public:
  explicit PluginEnv(const KnurlEnv& plugin) : plugin_(known_fields(plugin)) {}
  PluginEnv(const PluginEnv&) = delete;
  PluginEnv& operator=(const PluginEnv&) = delete;

  ~PluginEnv() override {
    const ExitGuard guard(plugin_.id);
    while (copies_ > 0 && plugin_.free_copy != nullptr) plugin_.free_copy(instance_, state(--copies_));
    if (created_) plugin_.destroy(instance_);
  }

  /// Apart from the constructor, so that the destructor also cleans up after a spec that is refused.
  void create(const Settings& settings) {
    const ExitGuard guard(plugin_.id);
    const std::vector<std::string_view> known = until_null(plugin_.option_names);
    std::vector<std::string> texts;
    texts.reserve(settings.size());  // The options point into it.
    std::vector<KnurlOption> options;
    for (const auto& [name, value] : settings) {
      if (std::ranges::find(known, name) == known.end()) {
        throw OptionError(join_key("env.options", name),
                          fmt::format("{} has no such option; {}", plugin_.id, suggest(name, known)));
      }
      texts.push_back(std::visit([](const auto& held) { return fmt::format("{}", held); }, value));
      options.push_back({name.c_str(), texts.back().c_str(), number_of(value)});
    }

    const KnurlSpec* given = nullptr;
    const std::int32_t status =
        plugin_.create(options.data(), static_cast<std::uint32_t>(options.size()), &instance_, &given, message());
    if (status == KNURL_BAD_OPTION) throw OptionError("env.options", fmt::format("{}: {}", plugin_.id, cause()));
    check(status, "create");
    created_ = true;
    spec_ = read_spec(plugin_.id, given);
    if (plugin_.extension != nullptr) render_ = static_cast<const KnurlRender*>(plugin_.extension(KNURL_RENDER_V1));
    spec_.renders = render_ != nullptr && render_->size >= sizeof(KnurlRender) && render_->view != nullptr &&
                    render_->draw != nullptr;
    if (plugin_.extension != nullptr) goals_ = static_cast<const KnurlGoals*>(plugin_.extension(KNURL_GOALS_V1));
    spec_.judges_goals = goals_ != nullptr && goals_->size >= sizeof(KnurlGoals) && goals_->judge != nullptr;
  }

  [[nodiscard]] const EnvSpec& spec() const override { return spec_; }

  void open(std::size_t copies) override {
    const ExitGuard guard(plugin_.id);
    states_.resize(copies * spec_.state_bytes / sizeof(StateLine));
    for (; copies_ < copies; ++copies_) {
      if (plugin_.init_copy != nullptr) check(plugin_.init_copy(instance_, state(copies_), message()), "init_copy");
    }
  }

  void reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds,
             Observations& observed) override {
    const ExitGuard guard(plugin_.id);
    const KnurlBatch batch = batch_for(observed);
    const auto count = static_cast<std::uint32_t>(copies.size());
    check(plugin_.reset(instance_, &batch, copies.data(), seeds.data(), count, message()), "reset");
  }

  void step(std::span<const std::uint8_t> actions, StepResult& result) override {
    const ExitGuard guard(plugin_.id);
    KnurlBatch batch = batch_for(result.next);
    batch.actions = actions.data();
    batch.rewards = result.rewards.data();
    batch.terminated = result.terminated.data();
    batch.truncated = result.truncated.data();
    batch.info = result.info.data();
    check(plugin_.step(instance_, &batch, message()), "step");
  }

  void save(std::span<std::uint8_t> states) override { std::copy_n(state(0), states.size(), states.data()); }
  void restore(std::span<const std::uint8_t> states) override { std::ranges::copy(states, state(0)); }

  [[nodiscard]] Picture render() override {
    const ExitGuard guard(plugin_.id);
    KnurlView view{sizeof(KnurlView), 0, 0, Picture::usual_rate};
    render_->view(instance_, &view);
    if (std::min(view.width, view.height) == 0 || std::max(view.width, view.height) > Picture::most_side) {
      throw Error(fmt::format("{} has a view of {}x{}; expected 1 to {} each way", plugin_.id, view.width, view.height,
                              Picture::most_side));
    }
    const auto rate =
        static_cast<std::size_t>(view.steps_per_second >= 1 ? std::min(view.steps_per_second, 1000.0F) : 1);
    Picture picture{view.width, view.height, rate,
                    std::vector<std::uint8_t>(std::size_t{3} * view.width * view.height, 255)};
    check(render_->draw(instance_, state(0), picture.pixels.data(), message()), "draw");
    return picture;
  }

  void judge(const GoalPairs& pairs) override {
    const ExitGuard guard(plugin_.id);
    const auto count = static_cast<std::uint32_t>(pairs.rewards.size());
    check(goals_->judge(instance_, pairs.achieved.data(), pairs.desired.data(),
                        static_cast<std::uint32_t>(pairs.achieved.size() / count), count, pairs.rewards.data(),
                        pairs.terminated.data(), message()),
          "judge");
  }

 private:
  std::uint8_t* state(std::size_t copy) {
    return reinterpret_cast<std::uint8_t*>(states_.data()) + copy * spec_.state_bytes;
  }

  KnurlBatch batch_for(Observations& observed) {
    KnurlBatch batch{};
    batch.size = sizeof(KnurlBatch);
    batch.copies = static_cast<std::uint32_t>(copies_);
    batch.states = states_.data();
    batch.state_stride = spec_.state_bytes;
    batch.observations = observed.observations.data();
    batch.masks = observed.masks.data();
    return batch;
  }

  KnurlMessage* message() {
    text_[0] = '\0';
    message_ = {text_.data(), text_.size() - 1};  // The last byte stays 0, whatever the plugin writes.
    return &message_;
  }

  [[nodiscard]] std::string_view cause() const { return text_[0] != '\0' ? text_.data() : "it gave no cause"; }

  void check(std::int32_t status, std::string_view function) const {
    if (status == KNURL_OK) return;
    throw PluginFailure(fmt::format("{} failed in {}", plugin_.id, function), std::string(cause()));
  }

  KnurlEnv plugin_;
  const KnurlRender* render_ = nullptr;
  const KnurlGoals* goals_ = nullptr;
  void* instance_ = nullptr;
  bool created_ = false;
  EnvSpec spec_;
  std::size_t copies_ = 0;
  std::vector<StateLine> states_;
  std::array<char, 2048> text_{};
  KnurlMessage message_{};
};

}  // namespace

std::unique_ptr<Env> make_plugin_env(const KnurlEnv& plugin, const Settings& options) {
  auto env = std::make_unique<PluginEnv>(plugin);
  env->create(options);
  return env;
}

}  // namespace knurl
