#include "runners/tasks/demonstrations.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "agents/recipe.hpp"
#include "core/files.hpp"
#include "core/host.hpp"
#include "envs/remote/python_helpers.hpp"
#include "runners/formats/model_file.hpp"
#include "runners/store/outputs.hpp"

namespace knurl {
namespace {

NamedArrays arrays_of(const Recording& recording) {
  const std::size_t steps = recording.rewards.size();
  const auto rows = [steps](const auto& numbers) { return Array(numbers, {steps, numbers.size() / steps}); };
  NamedArrays arrays{{"observations", rows(recording.observations)},
                     {"actions", rows(recording.actions)},
                     {"rewards", {recording.rewards, {steps}}},
                     {"episode_steps", {recording.episode_steps, {recording.episode_steps.size()}}}};
  if (!recording.masks.empty()) arrays["masks"] = rows(recording.masks);
  return arrays;
}

Recording read_recording(const std::filesystem::path& file, const EnvSpec& spec) {
  const NamedArrays arrays = read_model(file).arrays;
  const auto take = [&]<class Number>(const std::string& name, std::vector<Number>& numbers) {
    if (!arrays.contains(name)) {
      throw InputError(fmt::format("it has no {}; expected a file from `knurl eval --record`", name));
    }
    const std::span<const Number> found = arrays.at(name).view().as<Number>();
    numbers.assign(found.begin(), found.end());
  };
  Recording recording;
  take("observations", recording.observations);
  take("actions", recording.actions);
  take("rewards", recording.rewards);
  take("episode_steps", recording.episode_steps);
  if (arrays.contains("masks")) take("masks", recording.masks);
  std::vector<std::uint8_t> spaces;
  if (arrays.contains("spaces")) take("spaces", spaces);
  if (const std::string signature(spaces.begin(), spaces.end()); !spaces.empty() && signature != spec.signature()) {
    throw InputError(fmt::format("it was recorded on {}", quote(signature)));
  }
  return recording;
}

void check_fits(const Recording& recording, const EnvSpec& spec) {
  const std::size_t steps = recording.rewards.size();
  std::size_t counted = 0;
  for (const std::int64_t length : recording.episode_steps) {
    counted += std::min(static_cast<std::size_t>(length), steps + 1);
  }
  if (steps == 0 || counted != steps) {
    throw InputError(fmt::format("it has {} steps, and its episodes {}", steps, counted));
  }
  const auto check_width = [&](std::string_view name, std::size_t size, std::size_t width) {
    if (size != steps * width) throw InputError(fmt::format("each step has {} numbers of {}", size / steps, name));
  };
  check_width("observations", recording.observations.size(), spec.observation.elements());
  check_width("actions", recording.actions.size(), spec.action.elements());
  if (!recording.masks.empty()) check_width("masks", recording.masks.size(), spec.action.mask_bytes());

  std::vector<std::uint8_t> row(std::max(spec.observation.bytes(), spec.action.bytes()));
  for (std::size_t step = 0; step < steps; ++step) {
    if (const auto bad = spec.observation.set_numbers(row_of(recording.observations, step, spec.observation.elements()),
                                                      row.data())) {
      throw InputError(fmt::format("step {} has an observation of {}", step, *bad));
    }
    if (const auto bad = spec.action.set_numbers(row_of(recording.actions, step, spec.action.elements()), row.data())) {
      throw InputError(fmt::format("step {} has an action of {}", step, *bad));
    }
    if (!recording.masks.empty() &&
        spec.action.make_legal(row_of(recording.masks, step, spec.action.mask_bytes()), row.data())) {
      throw InputError(fmt::format("step {} has an action that its mask forbids", step));
    }
  }
}

}  // namespace

void write_recording(const std::filesystem::path& file, const Recording& recording, const EnvSpec& spec) {
  NamedArrays arrays = arrays_of(recording);
  const std::string signature = spec.signature();
  arrays["spaces"] = {std::vector<std::uint8_t>(signature.begin(), signature.end()), {signature.size()}};
  OutFile out(file);
  out.write(to_safetensors({arrays}, {{"episodes", std::string(maker_mark)}}));
  out.finish();
}

std::string hash_of(const Recording& recording) { return checksum_of({arrays_of(recording)}); }

Recording read_demonstrations(const Experiment& experiment, const EnvSpec& spec, const Wrappers& wrappers,
                              const LoadCallbacks& callbacks) {
  const std::string key = "agent.demonstrations";
  const std::string& name = experiment.agent.demonstrations;
  if (name.empty()) return {};
  if (wrappers.repeats() > 1) {
    throw OptionError(key, "cannot be combined with repeat_actions, as they have an action for each step");
  }
  const bool is_minari = name.starts_with(minari_prefix) || std::filesystem::is_directory(name);
  if (!is_minari && !std::filesystem::exists(name)) {
    throw OptionError(
        key,
        fmt::format("{} does not exist; write it with `knurl eval --record`, or name a Minari data set as minari:ID",
                    name));
  }
  Recording recording;
  try {
    recording = is_minari ? read_minari(name, experiment.env, spec, callbacks.should_stop) : read_recording(name, spec);
    check_fits(recording, spec);
  } catch (const OptionError&) {
    throw;
  } catch (const InputError& error) {
    throw OptionError(key, fmt::format("{}: {}. {} has {}; record them on it, with the same options and leave_out",
                                       name, error.what(), spec.id, spec.signature()));
  }
  require_memory(key, "their observations",
                 2.0 * static_cast<double>(recording.rewards.size() * wrappers.observation().bytes()));
  return recording;
}

Cloning::Cloning(const Recording& recording, const EnvSpec& spec, Wrappers& wrappers, const Spaces& spaces,
                 std::size_t batch_rows, Random random)
    : wrappers_(wrappers),
      rows_(spaces, recording.rewards.size(), true),
      batch_(spaces, batch_rows, true),
      random_(random) {
  std::vector<std::uint8_t> own(spec.observation.bytes());
  std::vector<std::uint8_t> seen(wrappers.observation().bytes());
  std::vector<std::uint8_t> mask(spaces.mask_size(), 1);
  std::vector<float> action(spaces.action_size());
  std::size_t step = 0;
  for (const std::int64_t length : recording.episode_steps) {
    for (std::int64_t i = 0; i < length; ++i, ++step) {
      std::ignore =
          spec.observation.set_numbers(row_of(recording.observations, step, spec.observation.elements()), own.data());
      wrappers.observe({.copy = 0, .begins_episode = i == 0, .training = true, .defers = true}, own.data(), seen);
      if (spaces.has_masks && !recording.masks.empty()) {
        wrappers.actions().mask(row_of(recording.masks, step, spec.mask_bytes()), mask);
      }
      wrappers.actions().nearest(row_of(recording.actions, step, spec.action.elements()), action);
      const auto choice = static_cast<std::int32_t>(spaces.action.empty() ? action[0] : 0);
      const void* stored = spaces.action.empty() ? static_cast<const void*>(&choice) : action.data();
      rows_.set(step, {seen.data(), stored, recording.rewards[step], 0, seen.data(), mask.data(), mask.data()});
    }
  }
}

void Cloning::update(ManagedAgent& agent, double weight) {
  if (weight == 0) return;
  for (std::size_t i = 0; i < batch_.rows(); ++i) batch_.set(i, rows_.get(random_.below(rows_.rows())));
  wrappers_.scale(batch_.observation_bytes());
  loss.add(agent.imitate(batch_, static_cast<float>(weight)));
}

void Cloning::persist(const Archive& archive) {
  random_.persist(archive.part("random"));
  loss.persist(archive.part("loss"));
}

}  // namespace knurl
