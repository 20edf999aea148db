#include "envs/remote/python_helpers.hpp"

#include <fmt/format.h>

#include "envs/remote/handshake.hpp"
#include "envs/remote/link.hpp"

namespace knurl {
namespace {

class PythonHelper {
 public:
  PythonHelper(std::string_view role, const std::string& name, const EnvOptions& env, const EnvSpec& spec,
               const std::function<bool()>& should_stop)
      : link_(context_, {.gym = name, .timeout_seconds = env.timeout_seconds, .python = env.python}, false, should_stop,
              role) {
    remote::Writer request;
    remote::write_spec(request, spec);
    std::ignore = call("open", std::move(request));
  }

  const remote::Value& call(std::string_view name, remote::Writer request = {}) try {
    link_.send(name, std::move(request));
    return link_.receive();
  } catch (const OptionError& error) {
    if (error.key() == "env.python") throw;
    throw InputError(error.problem());
  }

 private:
  zmq::context_t context_;
  remote::Link link_;
};

}  // namespace

Rule start_rule(const std::string& function, const EnvOptions& env, const EnvSpec& spec,
                const std::function<bool()>& should_stop) {
  return [function, spec,
          helper = std::make_shared<PythonHelper>("rule", function, env, spec, should_stop)](const Observations& seen) {
    const std::size_t copies = seen.observations.size() / spec.observation.bytes();
    std::vector<float> numbers;
    for (std::size_t copy = 0; copy < copies; ++copy) {
      spec.observation.append_numbers(&seen.observations[copy * spec.observation.bytes()], numbers);
    }
    std::vector<float> actions(copies * spec.action.elements());
    helper->call("act", remote::Writer().array("observations", numbers).array("masks", seen.masks))["actions"].copy_to(
        std::span(actions));

    std::vector<std::uint8_t> row(spec.action.bytes());
    for (std::size_t copy = 0; copy < copies; ++copy) {
      if (const auto bad = spec.action.set_numbers(row_of(actions, copy, spec.action.elements()), row.data())) {
        throw Error(fmt::format("{} chose {}", function, *bad));
      }
      if (spec.has_masks && spec.action.make_legal(row_of(seen.masks, copy, spec.mask_bytes()), row.data())) {
        throw Error(fmt::format("{} chose an action that its mask forbids", function));
      }
    }
    return actions;
  };
}

Recording read_minari(const std::string& name, const EnvOptions& env, const EnvSpec& spec,
                      const std::function<bool()>& should_stop) {
  PythonHelper helper("minari", name, env, spec, should_stop);
  Recording all;
  while (true) {
    const remote::Value& episode = helper.call("episode");
    if (episode.find("rewards") == nullptr) return all;
    all.append({.observations = episode["observations"].array<float>(),
                .actions = episode["actions"].array<float>(),
                .rewards = episode["rewards"].array<float>()});
  }
}

}  // namespace knurl
