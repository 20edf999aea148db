// The plugin ABI around Robot. plugin.hpp's class will not do, as the model decides the size of the spaces and state.
#include "knurl/envs/plugin.hpp"

#include <array>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "envs/plugins/mujoco/robot.hpp"
#include "knurl/envs/canvas.hpp"

namespace knurl::plugins::mujoco {
namespace {

using plugin::detail::guarded;

constexpr int picture_width = 480;
constexpr int picture_height = 320;

KnurlSpace box_of(const std::uint32_t& elements) {
  KnurlSpace space{};
  space.size = sizeof(KnurlSpace);
  space.kind = KNURL_BOX;
  space.type = KNURL_FLOAT32;
  space.rank = 1;
  space.shape = &elements;
  return space;
}

struct Instance {
  explicit Instance(Task task) : robot(std::move(task)) {
    for (std::size_t i = 0; i < action_size; ++i) {
      low.push_back(static_cast<float>(robot.model().actuator_ctrlrange[2 * i]));
      high.push_back(static_cast<float>(robot.model().actuator_ctrlrange[2 * i + 1]));
    }
    action.low = low.data();
    action.high = high.data();
    info_names.push_back(nullptr);
    spec.size = sizeof(KnurlSpec);
    spec.flags = KNURL_PLAIN_STATE;
    spec.observation = &observation;
    spec.action = &action;
    spec.state_bytes = robot.state_size() * sizeof(mjtNum);
    spec.max_episode_steps = 1000;
    spec.info_names = info_names.data();
  }

  [[nodiscard]] float* observation_of(const KnurlBatch& batch, std::size_t copy) const {
    return static_cast<float*>(batch.observations) + copy * observation_size;
  }

  Robot robot;
  std::uint32_t observation_size = static_cast<std::uint32_t>(robot.observation_size());
  std::uint32_t action_size = static_cast<std::uint32_t>(robot.model().nu);
  std::vector<const char*> info_names = robot.info_names();
  std::vector<float> low;
  std::vector<float> high;
  KnurlSpace observation = box_of(observation_size);
  KnurlSpace action = box_of(action_size);
  KnurlSpec spec{};
};

mjtNum* state_of(const KnurlBatch& batch, std::size_t copy) {
  return reinterpret_cast<mjtNum*>(static_cast<std::byte*>(batch.states) + copy * batch.state_stride);
}

template <std::size_t Index>
std::int32_t create(const KnurlOption* options, std::uint32_t count, void** instance, const KnurlSpec** spec,
                    KnurlMessage* message) {
  return guarded(message, [&] {
    auto* self = new Instance(with_options(named_tasks().at(Index).defaults, {options, count}));
    *spec = &self->spec;
    *instance = self;
  });
}

void destroy(void* instance) { delete static_cast<Instance*>(instance); }

std::int32_t reset(void* instance, const KnurlBatch* batch, const std::uint32_t* copies, const std::uint64_t* seeds,
                   std::uint32_t count, KnurlMessage* message) {
  return guarded(message, [&] {
    Instance& self = *static_cast<Instance*>(instance);
    for (std::uint32_t i = 0; i < count; ++i) {
      self.robot.reset(state_of(*batch, copies[i]), seeds[i], self.observation_of(*batch, copies[i]));
    }
  });
}

std::int32_t step(void* instance, const KnurlBatch* batch, KnurlMessage* message) {
  return guarded(message, [&] {
    Instance& self = *static_cast<Instance*>(instance);
    for (std::size_t copy = 0; copy < batch->copies; ++copy) {
      const plugin::Outcome outcome =
          self.robot.step(state_of(*batch, copy), static_cast<const float*>(batch->actions) + copy * self.action_size,
                          self.observation_of(*batch, copy), batch->info + copy * (self.info_names.size() - 1));
      batch->rewards[copy] = outcome.reward;
      batch->terminated[copy] = outcome.terminated;
    }
  });
}

void view(void* instance, KnurlView* view) {
  view->width = picture_width;
  view->height = picture_height;
  view->steps_per_second = static_cast<float>(1 / static_cast<Instance*>(instance)->robot.step_seconds());
}

std::int32_t draw(void* instance, const void* state, std::uint8_t* pixels, KnurlMessage* message) {
  return guarded(message, [&] {
    plugin::Canvas canvas(pixels, picture_width, picture_height);
    static_cast<Instance*>(instance)->robot.draw(static_cast<const mjtNum*>(state), canvas);
  });
}

const void* extension(const char* name) {
  static constexpr KnurlRender table{sizeof(KnurlRender), view, draw};
  return std::string_view(name) == KNURL_RENDER_V1 ? &table : nullptr;
}

template <std::size_t Index>
KnurlEnv descriptor() {
  const NamedTask& task = named_tasks().at(Index);
  KnurlEnv env{};
  env.size = sizeof(KnurlEnv);
  env.id = task.id;
  env.description = task.description;
  env.option_names = task.option_names.data();
  env.create = create<Index>;
  env.destroy = destroy;
  env.reset = reset;
  env.step = step;
  env.extension = extension;
  return env;
}

}  // namespace
}  // namespace knurl::plugins::mujoco

const KnurlEnv* knurl_env_v1(std::uint32_t index) {
  using knurl::plugins::mujoco::descriptor;
  static const std::array envs{descriptor<0>(), descriptor<1>(), descriptor<2>(), descriptor<3>(), descriptor<4>()};
  return index < envs.size() ? &envs[index] : nullptr;
}
