#include "knurl/envs/plugin_env.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "knurl/core/host.hpp"

namespace knurl {
namespace {

constexpr std::uint32_t most_dimensions = 8;
constexpr double most_elements = 1 << 28;
constexpr std::int32_t most_actions = 1 << 20;
constexpr std::uint32_t known_flags = KNURL_PLAIN_STATE | KNURL_ACTION_MASKS;

/// The struct as this host knows it: a newer plugin's extra fields are cut, and an older one's missing fields are 0.
template <class Struct>
Struct known_fields(const Struct& theirs) {
  Struct ours{};
  std::memcpy(&ours, &theirs, std::min<std::size_t>(theirs.size, sizeof(Struct)));
  return ours;
}

std::vector<std::string_view> until_null(const char* const* names) {
  std::vector<std::string_view> list;
  for (; names != nullptr && *names != nullptr; ++names) list.emplace_back(*names);
  return list;
}

EnvSpec read_spec(const std::string& id, const KnurlSpec& given) {
  const auto refuse = [&](std::string_view why) { return OptionError("env", fmt::format("{} {}", id, why)); };
  if (given.observation == nullptr || given.action == nullptr) {
    throw refuse("must give a KnurlSpec with its size, an observation space and an action space");
  }
  if (const std::uint32_t unknown = given.flags & ~known_flags; unknown != 0) {
    throw refuse(fmt::format("sets the flags {:#x}, which this Knurl does not know; use a newer Knurl", unknown));
  }
  const KnurlSpace seen = known_fields(*given.observation);
  if (seen.kind != KNURL_BOX || (seen.type != KNURL_FLOAT32 && seen.type != KNURL_UINT8)) {
    throw refuse("must give its observations as a box of float32 or uint8, in a KnurlSpace with its size");
  }
  if (seen.rank < 1 || seen.rank > most_dimensions || seen.shape == nullptr) {
    throw refuse(
        fmt::format("has observations of rank {}; expected a shape of rank 1 to {}", seen.rank, most_dimensions));
  }
  const Shape shape(seen.shape, seen.shape + seen.rank);
  double elements = 1;
  for (const std::size_t extent : shape) elements *= static_cast<double>(extent);
  if (elements < 1 || elements > most_elements) {
    throw refuse(fmt::format("has observations of {} elements; expected 1 to {}", elements, most_elements));
  }
  const KnurlSpace action = known_fields(*given.action);
  if (action.kind != KNURL_DISCRETE) {
    throw refuse("has no discrete action space, which DQN needs; let the plugin offer a fixed list of actions");
  }
  if (action.count < 1 || action.count > most_actions ||
      action.start > std::numeric_limits<std::int32_t>::max() - action.count) {
    throw refuse(fmt::format("has {} actions from {}; expected 1 to {}, within int32", action.count, action.start,
                             most_actions));
  }
  const std::vector<std::string_view> info_names = until_null(given.info_names);
  return {.id = id,
          .observation_shape = shape,
          .observation_type = seen.type == KNURL_UINT8 ? DType::uint8 : DType::float32,
          .action_count = static_cast<std::size_t>(action.count),
          .action_start = action.start,
          .has_masks = (given.flags & KNURL_ACTION_MASKS) != 0,
          .plain_state = (given.flags & KNURL_PLAIN_STATE) != 0,
          .state_bytes = given.state_bytes,
          .max_episode_steps = given.max_episode_steps,
          .max_copies = given.max_copies,
          .info_names = {info_names.begin(), info_names.end()}};
}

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
    while (copies_ > 0 && plugin_.free_copy != nullptr) plugin_.free_copy(instance_, state(--copies_));
    if (created_) plugin_.destroy(instance_);
  }

  /// Apart from the constructor, so that the destructor also cleans up after a spec that is refused.
  void create(const Settings& settings) {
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
    const KnurlSpec spec = given != nullptr ? known_fields(*given) : KnurlSpec{};
    spec_ = read_spec(plugin_.id, spec);
    require_memory("env", "one copy's state", static_cast<double>(spec.state_bytes));
    lines_per_state_ = (spec.state_bytes + sizeof(Line) - 1) / sizeof(Line);
  }

  [[nodiscard]] const EnvSpec& spec() const override { return spec_; }

  void open(std::size_t copies) override {
    states_.resize(copies * lines_per_state_);
    for (; copies_ < copies; ++copies_) {
      if (plugin_.init_copy != nullptr) check(plugin_.init_copy(instance_, state(copies_), message()), "init_copy");
    }
  }

  void reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds, Sight& sight) override {
    const KnurlBatch batch = batch_for(sight);
    const auto count = static_cast<std::uint32_t>(copies.size());
    check(plugin_.reset(instance_, &batch, copies.data(), seeds.data(), count, message()), "reset");
  }

  void step(std::span<const std::int32_t> actions, StepResult& result) override {
    KnurlBatch batch = batch_for(result.next);
    batch.actions = actions.data();
    batch.rewards = result.rewards.data();
    batch.terminated = result.terminated.data();
    batch.truncated = result.truncated.data();
    batch.info = result.info.data();
    check(plugin_.step(instance_, &batch, message()), "step");
  }

  void persist(const Archive& archive) override {
    archive.array("states", std::span(reinterpret_cast<std::uint8_t*>(states_.data()), states_.size() * sizeof(Line)));
  }

 private:
  struct alignas(64) Line {
    std::array<std::uint8_t, 64> bytes;
  };

  void* state(std::size_t copy) { return states_.data() + copy * lines_per_state_; }

  KnurlBatch batch_for(Sight& sight) {
    KnurlBatch batch{};
    batch.size = sizeof(KnurlBatch);
    batch.copies = static_cast<std::uint32_t>(copies_);
    batch.states = states_.data();
    batch.state_stride = lines_per_state_ * sizeof(Line);
    batch.observations = sight.observations.data();
    batch.masks = sight.masks.data();
    return batch;
  }

  KnurlMessage* message() {
    text_[0] = '\0';
    message_ = {text_.data(), text_.size() - 1};  // The last byte stays 0, whatever the plugin writes.
    return &message_;
  }

  [[nodiscard]] std::string_view cause() const { return text_[0] != '\0' ? text_.data() : "it gave no cause"; }

  void check(std::int32_t status, std::string_view function) const {
    if (status != KNURL_OK) throw Error(fmt::format("{} failed in {}: {}", plugin_.id, function, cause()));
  }

  KnurlEnv plugin_;
  void* instance_ = nullptr;
  bool created_ = false;
  EnvSpec spec_;
  std::size_t lines_per_state_ = 0;
  std::size_t copies_ = 0;
  std::vector<Line> states_;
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
