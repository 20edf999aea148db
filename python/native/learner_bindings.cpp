#include <nanobind/stl/filesystem.h>

#include "envs/remote/handshake.hpp"
#include "python/native/arrays.hpp"
#include "python/native/bindings.hpp"
#include "python/native/learner.hpp"
#include "python/native/threads.hpp"
#include "runners/export/export.hpp"

namespace knurl::python {
namespace {

struct SharedLearner : Learner, Exclusive {
  SharedLearner(const std::string& config, const nb::bytes& spec, std::size_t copy_count)
      : Learner(Config(tree_of(config), {}).experiment(), remote::read_spec(remote::Value::decode(view_of(spec))),
                copy_count) {
    agent->after_update = [this] { signals.poll(); };
  }

  Signals signals;
};

void act(SharedLearner& self, nb::handle observations, nb::handle masks, nb::handle actions) {
  const auto held = self.lock();
  self.act(Bytes(observations).as(self.copies * self.env.observation.bytes(), "observations"),
           Bytes(masks).as(self.copies * self.env.mask_bytes(), "action masks"),
           Bytes(actions, Bytes::Access::write).as(self.copies * self.env.action.bytes(), "actions"));
}

void observe(SharedLearner& self, nb::handle observations, nb::handle masks, nb::handle rewards, nb::handle terminated,
             nb::handle truncated, nb::handle taken, nb::handle skipped) {
  const auto held = self.lock();
  const std::size_t copies = self.copies;
  self.observe({Bytes(observations).as(copies * self.env.observation.bytes(), "observations"),
                Bytes(masks).as(copies * self.env.mask_bytes(), "action masks"),
                Bytes(rewards).as<float>(copies, "rewards"), Bytes(terminated).as(copies, "dones"),
                Bytes(truncated).as(copies, "dones"),
                Bytes(taken).as<float>(taken.is_none() ? 0 : copies * self.env.action.elements(), "actions"),
                Bytes(skipped).as(skipped.is_none() ? 0 : copies, "dones")});
}

void predict(SharedLearner& self, std::size_t rows, nb::handle observations, nb::handle masks, bool samples,
             nb::handle actions, nb::handle states) {
  const auto held = self.lock();
  self.predict(Bytes(observations).as(rows * self.env.observation.bytes(), "observations"),
               Bytes(masks).as(masks.is_none() ? 0 : rows * self.env.action.mask_bytes(), "action masks"), samples,
               Bytes(actions, Bytes::Access::write).as(rows * self.env.action.bytes(), "actions"),
               Bytes(states, Bytes::Access::write).as(rows * self.agent->state_size() * sizeof(float), "state"));
}

void learn(SharedLearner& self) {
  const auto held = self.lock();
  const nb::gil_scoped_release release;
  self.agent->learn();
}

/// A method whose body is `function`, under the lock.
template <class... Arguments>
auto locked(auto function) {
  return [function](SharedLearner& self, Arguments... arguments) {
    const auto held = self.lock();
    return function(self, arguments...);
  };
}

}  // namespace

void bind_learner(nb::module_& module) {
  const auto array = nb::arg().none();
  using Text = const std::string&;
  using Arrays = const NumpyArrays&;
  nb::class_<SharedLearner>(module, "Learner")
      .def(nb::init<Text, const nb::bytes&, std::size_t>())
      .def("act", act, array, array, array)
      .def("observe", observe, array, array, array, array, array, array, array)
      .def("predict", predict, nb::arg(), array, array, nb::arg(), array, array)
      .def("state_size", locked<>([](Learner& self) { return self.agent->state_size(); }))
      .def("learn", learn)
      .def("steps", locked<>([](Learner& self) { return self.agent->steps(); }))
      .def("cut_episodes", locked<>([](Learner& self) { self.agent->cut_episodes(); }))
      .def("take_metrics", locked<>([](Learner& self) { return self.agent->take_metrics(); }))
      .def("set", locked<Text, double>([](Learner& self, Text key, double value) { self.set(key, value); }))
      .def("weights", locked<>([](Learner& self) { return to_numpy(self.agent->weights()); }))
      .def("set_weights", locked<Arrays>([](Learner& self, Arrays given) { self.set_weights(from_numpy(given)); }))
      .def("state", locked<bool>([](Learner& self, bool with_rows) { return to_numpy(self.state(with_rows)); }))
      .def("restore", locked<Arrays>([](Learner& self, Arrays given) { self.restore(from_numpy(given)); }))
      .def("export", locked<const std::filesystem::path&, Text>([](Learner& self, const auto& out, Text prefix) {
             write_export({export_format(out), out, prefix}, self.experiment, {self.agent->weights(), self.env});
           }));
}

}  // namespace knurl::python
