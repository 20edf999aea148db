// A plugin's copies, stepped from Python.
#include <fmt/format.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "envs/remote/handshake.hpp"
#include "python/native/arrays.hpp"
#include "python/native/bindings.hpp"
#include "python/native/threads.hpp"

namespace knurl::python {
namespace {

nb::bytearray copy_of(const auto& numbers) { return nb::bytearray(numbers.data(), std::span(numbers).size_bytes()); }

nb::tuple layout_of(const Layout& layout) {
  nb::list offsets;
  for (const Leaf& leaf : layout.leaves()) offsets.append(leaf.offset);
  return nb::make_tuple(offsets, layout.bytes());
}

class Plugin : Exclusive {
 public:
  Plugin(const std::string& config, std::size_t copies)
      : env_(make_env(Config(tree_of(config), {}).experiment().env)),
        spec_(env_->spec()),
        result_(spec_, copies),
        is_live_(copies) {
    env_->open(copies);
  }

  [[nodiscard]] nb::tuple describe() const {
    remote::Writer writer;
    remote::write_spec(writer, spec_);
    return nb::make_tuple(bytes_of(writer.bytes()), layout_of(spec_.observation), layout_of(spec_.action));
  }

  void reset(const std::vector<std::uint32_t>& copies, const std::vector<std::uint64_t>& seeds) {
    const auto held = lock();
    const bool is_rising = std::ranges::adjacent_find(copies, std::greater_equal()) == copies.end();
    if (copies.empty() || !is_rising || copies.back() >= is_live_.size() || seeds.size() != copies.size()) {
      throw InputError("expected copies in rising order, with a seed for each");
    }
    open().reset(copies, seeds, result_.next);
    for (const std::uint32_t copy : copies) is_live_[copy] = 1;
  }

  /// A copy that `is_idle` may take any action.
  nb::tuple step(nb::handle given, nb::handle is_idle) {
    const auto held = lock();
    const std::size_t copies = is_live_.size();
    const std::size_t width = spec_.action.bytes();
    const Bytes idle(is_idle);
    std::vector<std::uint8_t> actions(copies * width);
    std::ranges::copy(Bytes(given).as(actions.size(), "actions"), actions.begin());
    for (std::size_t copy = 0; copy < copies; ++copy) {
      std::uint8_t* action = &actions[copy * width];
      if (is_live_[copy] == 0) throw Error("no episode is in progress; call reset before step");
      if (const auto bad = spec_.action.find_invalid(action)) throw InputError(fmt::format("an action has {}", *bad));
      if (spec_.has_masks && spec_.action.make_legal(row_of(result_.next.masks, copy, spec_.mask_bytes()), action) &&
          idle.as(copies, "copies")[copy] == 0) {
        throw InputError("the action is not legal now; choose among those of action_masks()");
      }
    }
    result_.clear();
    {
      const nb::gil_scoped_release release;
      open().step(actions, result_);
    }
    for (std::size_t copy = 0; copy < copies; ++copy) is_live_[copy] = result_.has_ended(copy) ? 0 : 1;
    return nb::make_tuple(copy_of(result_.rewards), copy_of(result_.terminated), copy_of(result_.truncated),
                          copy_of(result_.info));
  }

  [[nodiscard]] nb::tuple observed() {
    const auto held = lock();
    return nb::make_tuple(copy_of(result_.next.observations), copy_of(result_.next.masks));
  }

  [[nodiscard]] nb::tuple render() {
    const auto held = lock();
    const Picture picture = open().render();
    return nb::make_tuple(copy_of(picture.pixels), picture.height, picture.width, picture.steps_per_second);
  }

  void close() {
    const auto held = lock();
    if (const std::unique_ptr<Env> env = std::move(env_)) env->close();
  }

 private:
  [[nodiscard]] Env& open() const {
    if (!env_) throw Error("the environment is closed");
    return *env_;
  }

  std::unique_ptr<Env> env_;
  EnvSpec spec_;
  StepResult result_;
  std::vector<std::uint8_t> is_live_;
};

}  // namespace

void bind_plugins(nb::module_& module) {
  nb::class_<Plugin>(module, "Plugin")
      .def(nb::init<const std::string&, std::size_t>())
      .def("describe", &Plugin::describe)
      .def("reset", &Plugin::reset)
      .def("step", &Plugin::step)
      .def("observed", &Plugin::observed)
      .def("render", &Plugin::render)
      .def("close", &Plugin::close);
}

}  // namespace knurl::python
