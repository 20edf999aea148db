#include <cfloat>
#include <cmath>

#include "agents/play.hpp"
#include "agents/recipe.hpp"
#include "agents/value_head.hpp"
#include "runners/config/describe.hpp"
#include "runners/export/portable.hpp"
#include "runners/tasks/evaluator.hpp"
#include "runners/tasks/tasks.hpp"

namespace knurl::portable {
namespace {

Input input_of(const Leaf& leaf, const std::string& name) {
  const Space& space = leaf.space;
  Input input{name, Type::real, space.kind == Space::Kind::discrete ? Shape() : space.shape};
  if (space.counts.empty()) return input;
  OneHot one_hot;
  for (std::size_t i = 0; i < leaf.elements; ++i) one_hot.add(i, space.starts[i], space.counts[i]);
  input.type = Type::whole;
  input.steps.push_back({one_hot, input.shape, {one_hot.values.size()}});
  return input;
}

Affine normalizer(const Archive& archive, const ArraySpec& frame, double epsilon) {
  std::vector<double> mean(frame.elements);
  std::vector<double> variance(frame.elements);
  archive.array("mean", std::span(mean), frame.shape);
  archive.array("variance", std::span(variance), frame.shape);
  Affine affine;
  for (std::size_t i = 0; i < mean.size(); ++i) affine.add(mean[i], 1 / std::sqrt(variance[i] + epsilon));
  return affine;
}

void add_wrapper(const Wrapper& wrapper, const Archive& statistics, ArraySpec& frame, Model& model) {
  const ArraySpec before = frame;
  std::visit(
      [&](const auto& options) {
        if constexpr (requires { make_filter(options, frame); }) frame = make_filter(options, before)->output();
      },
      wrapper);
  Steps& steps = model.frames > 0 ? model.all_frames : model.each_frame;
  const auto redraw = [&](auto change) {
    steps.push_back({change, before.shape, frame.shape});
    if (frame.type == DType::uint8) steps.push_back({Round::half_up, frame.shape});
  };
  std::visit(Overloaded{[&](const NormalizeObservations& options) {
                          const auto clip = static_cast<float>(std::min<double>(options.clip, FLT_MAX));
                          steps.push_back({normalizer(statistics, frame, options.epsilon), frame.shape});
                          steps.push_back({Clip{-clip, clip}, frame.shape});
                        },
                        [&](const StackFrames& stack) { model.frames = static_cast<std::size_t>(stack.frames); },
                        [&](const Grayscale&) { redraw(Gray{}); }, [&](const Resize&) { redraw(Rescale{}); },
                        [](const auto& /*it changes no observation*/) {}},
             wrapper);
}

/// A dueling head is linear, so it becomes a plain one.
void fold_dueling_head(Model& model) {
  LayerPlan& head = model.net.layers.back();
  const std::size_t actions = head.outputs() / head.state_outputs - 1;
  head.shape = {actions * std::exchange(head.state_outputs, 0)};
  for (const char* name : {".weight", ".bias"}) {
    Array& array = model.weights.at(head.name + name);
    const std::span<const float> parts = array.view().as<float>();
    const std::size_t size = parts.size() / (actions + 1);
    std::vector<double> state(parts.end() - static_cast<std::ptrdiff_t>(size), parts.end());
    std::vector<float> folded(actions * size);
    for (std::size_t i = 0; i < folded.size(); ++i) state[i % size] -= parts[i] / static_cast<double>(actions);
    for (std::size_t i = 0; i < folded.size(); ++i) folded[i] = static_cast<float>(parts[i] + state[i % size]);
    Shape shape = array.shape();
    shape[0] = head.outputs();
    array = {folded, shape};
  }
}

Answer answer_of(const Policy& policy) {
  const ActionMap& actions = policy.wrappers.actions();
  const Type type = std::ranges::any_of(actions.elements(), &ActionMap::Element::is_box) ? Type::real : Type::whole;
  Answer answer{.outputs = policy.values().size(), .values = policy.values().size(), .has_masks = policy.env.has_masks};
  const auto* head = std::get_if<PolicyHead>(&policy.head);
  if (head == nullptr) {
    Choices& choices = answer.choices.emplace(Choices{type, actions.elements().size()});
    for (const Policy::Label& label : policy.labels()) {
      std::ranges::copy(label.choice, std::back_inserter(choices.numbers));
    }
    return answer;
  }
  Actor& actor =
      answer.actor.emplace(Actor{{}, head->kind() != PolicyKind::gaussian, type, policy.env.action.mask_bytes()});
  for (const ActionMap::Element& element : actions.elements()) {
    std::vector<double> choices(element.count);
    for (std::size_t i = 0; i < choices.size(); ++i) {
      choices[i] = actions.number_of(actor.elements.size(), static_cast<double>(i));
    }
    actor.elements.push_back({choices, element.low, element.high, !element.is_box});
  }
  return answer;
}

}  // namespace

Model agent_model(const Experiment& experiment, const SavedModel& saved) {
  const std::unique_ptr<Policy> policy = policy_of(saved, experiment);
  const EnvSpec& env = policy->env;
  const std::vector<Wrapper>& list = experiment.env.wrappers;
  Model model{.is_agent = true, .net = policy->net.net, .answer = answer_of(*policy)};
  model.take_weights(saved, env.signature());
  if (model.net.layers.back().state_outputs > 0) fold_dueling_head(model);
  if (const auto* head = std::get_if<ValueHead>(&policy->head); head != nullptr && head->width() > 1) {
    const Expectation mean{{head->support().begin(), head->support().end()}, head->has_chances()};
    model.after_net = {{mean, {head->actions(), head->width()}, {head->actions()}}};
  }

  const Space& space = env.observation.space();
  for (const Leaf& leaf : env.observation.leaves()) {
    const std::string stem = space.kind == Space::Kind::dict ? "" : space.has_parts() ? "observation." : "observation";
    model.inputs.push_back(input_of(leaf, stem + leaf.name));
  }

  ArraySpec frame =
      space.kind == Space::Kind::box ? ArraySpec(space.type, space.shape) : make_flattener(env.observation)->output();
  const Archive statistics = Archive::restoring_from(saved.model.arrays).part("wrappers");
  for (std::size_t i = 0; i < list.size(); ++i) add_wrapper(list[i], statistics.part(std::to_string(i)), frame, model);
  return model;
}

}  // namespace knurl::portable
