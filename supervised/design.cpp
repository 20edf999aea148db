// From a config's task, loss and objectives to a net and its terms.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/host.hpp"
#include "nets/backends.hpp"
#include "nets/describe.hpp"
#include "supervised/class_weights.hpp"
#include "supervised/describe.hpp"
#include "supervised/head.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

using Kind = Head::Kind;
using Role = Field::Role;

template <class Wanted>
bool is(const LossOptions& loss) {
  return std::holds_alternative<Wanted>(loss);
}

/// What an objective is compared with.
struct ObjectiveTarget {
  Kind kind;
  Goal goal;
  /// Where the head answers it, if it does already.
  std::optional<std::size_t> place{};
  LossOptions usual_loss = AutomaticLoss{};
  /// It is all of the task's target, or some.
  bool is_tasks = false;
};

LossOptions settle(LossOptions loss, Kind kind, const std::string& key) {
  if (is<AutomaticLoss>(loss)) {
    return kind == Kind::classes ? LossOptions(SoftmaxCrossEntropy{})
           : kind == Kind::flags ? LossOptions(SigmoidCrossEntropy{})
                                 : MeanSquaredError{};
  }
  const bool has_classes = kind == Kind::classes || kind == Kind::flags;
  const bool suits = is<CustomLoss>(loss) || (is<SoftmaxCrossEntropy>(loss)   ? kind == Kind::classes
                                              : is<SigmoidCrossEntropy>(loss) ? kind != Kind::values
                                                                              : !has_classes);
  if (suits) return loss;
  throw OptionError(key,
                    fmt::format("found {}; {}", name_of(loss),
                                kind == Kind::flags ? "rows that may have several labels need sigmoid_cross_entropy"
                                : has_classes       ? "classes need softmax_cross_entropy or sigmoid_cross_entropy"
                                                    : "numbers need mean_squared_error, mean_absolute_error or huber"));
}

std::size_t outputs_for(Kind kind, std::size_t width, const LossOptions& loss) {
  return kind == Kind::classes && width == 2 && is<SigmoidCrossEntropy>(loss) ? 1 : width;
}

class Designer {
 public:
  Designer(const Recipe& recipe, const Encoding& encoding)
      : recipe_(recipe), encoding_(encoding), input_(encoding.net_input()), objectives_(recipe.objectives) {
    const bool detects = recipe.task == TaskType::detector;
    if (objectives_.empty()) objectives_.push_back({detects ? "class" : "loss"});
    if (recipe.objectives.empty() && detects) objectives_.push_back({"box", "box"});
    // A detector's loss is for its box or its class, whichever it suits.
    loss_ = detects && is_regression(recipe.loss) ? AutomaticLoss{} : recipe.loss;
    std::string key = "loss";
    for (std::size_t i = objectives_.size(); i-- > 0;) {
      const ObjectiveOptions& objective = objectives_[i];
      const bool is_tasks = objective.target.empty() ||
                            (targets().size() == 1 && column_key(objective.target) == column_key(targets()[0].name));
      if (!is_tasks || !objective.output.empty() || is<AutomaticLoss>(objective.loss)) continue;
      loss_ = objective.loss;
      key = key_of(i, "loss");
    }
    make_head(key);
    const bool rebuilds =
        head_.kind == Kind::reconstruction || std::ranges::count(objectives_, "input", &ObjectiveOptions::target) > 0;
    const auto is_reshaped = [](const Field& field) {
      return field.step<BinValues>() != nullptr || field.step<RelativeValues>() != nullptr;
    };
    if (rebuilds && std::ranges::any_of(encoding.features(), is_reshaped)) {
      throw OptionError("data.transforms", "bins and relative make inputs that cannot be rebuilt; use standardize");
    }
  }

  Design finish() {
    Design result{head_};
    std::size_t outputs = head_.outputs + (head_.has_box ? 4 : 0);
    std::vector<Term> terms;
    for (std::size_t i = 0; i < objectives_.size(); ++i) {
      ObjectiveTarget aim = aim_of(objectives_[i].target);
      Term term = term_for(i, aim);
      if (term.width < aim.goal.width) aim.goal = {false, aim.goal.offset + 1, 1};
      if (objectives_[i].output.empty()) {
        term.offset = aim.place ? *aim.place : std::exchange(outputs, outputs + term.width);
      }
      terms.push_back(std::move(term));
      result.goals.push_back(aim.goal);
    }

    NetPlan net = plan_net(recipe_.net, input_, outputs, recipe_.extensions.layers);
    for (std::size_t i = 0; i < terms.size(); ++i) attach(i, terms[i], net);
    check_head_is_trained(terms);
    result.spec = {std::move(net),
                   recipe_.optimizer,
                   static_cast<std::size_t>(recipe_.batch_size),
                   static_cast<std::size_t>(recipe_.run.threads),
                   std::move(terms),
                   recipe_.seed};
    result.names_terms = !recipe_.objectives.empty() || head_.has_box;
    require_memory("net.layers",
                   fmt::format("a net of {} parameters, with batches of {},", result.spec.net.parameters(),
                               recipe_.batch_size.get()),
                   estimator_bytes(result.spec));
    return result;
  }

 private:
  [[nodiscard]] std::span<const Field> targets() const { return encoding_.with(Role::target); }
  [[nodiscard]] std::string key_of(std::size_t objective, std::string_view name) const {
    return recipe_.objectives.empty() ? "loss" : fmt::format("objectives.{}.{}", objective, name);
  }

  void make_head(const std::string& loss_key) {
    if (recipe_.task == TaskType::autoencoder) {
      head_.kind = Kind::reconstruction;
      for (std::size_t step = 0; step < encoding_.steps(); ++step) {
        add_names(encoding_.features(), encoding_.window > 0 ? fmt::format("_{}", step) : "");
      }
    } else if (targets().empty()) {
      throw OptionError("task", "the checkpoint has no target");
    } else if (targets().front().kind == Field::Kind::category) {
      head_ = {Kind::classes, targets().front().vocabulary.values()};
    } else {
      const bool is_one_hot = encoding_.is_one_hot && is<SoftmaxCrossEntropy>(loss_);
      head_.kind = !recipe_.has_classes() ? Kind::values : is_one_hot ? Kind::classes : Kind::flags;
      add_names(targets(), "");
      if (head_.kind != Kind::values) name_flags();
    }
    // After a calm window, a change can be many times its scale, and its square would outweigh the other rows.
    if (is<AutomaticLoss>(loss_) && head_.kind == Kind::values &&
        std::ranges::any_of(encoding_.anchors(), &Anchor::is_relative)) {
      loss_ = Huber{};
    }
    loss_ = settle(loss_, head_.kind, loss_key);
    head_.outputs = outputs_for(head_.kind, head_.names.size(), loss_);
    head_.has_sigmoid = head_.kind == Kind::flags || is<SigmoidCrossEntropy>(loss_);
    head_.has_box = !encoding_.with(Role::box).empty();
  }

  void add_names(std::span<const Field> fields, const std::string& ending) {
    for (const Field& field : fields) {
      for (const std::string& name : field.expanded_names()) head_.names.push_back(name + ending);
    }
  }

  void name_flags() {
    const DataOptions& data = recipe_.data;
    for (std::size_t i = 0; targets().size() == 1 && i < head_.names.size(); ++i) head_.names[i] = std::to_string(i);
    const std::size_t given =
        data.class_names.empty() ? static_cast<std::size_t>(data.classes.value_or(0)) : data.class_names.size();
    if (given > 0 && given != head_.names.size()) {
      throw OptionError("data.classes", fmt::format("found {}, and a row has {} targets", given, head_.names.size()));
    }
    if (!data.class_names.empty()) head_.names = data.class_names;
  }

  [[nodiscard]] ObjectiveTarget aim_of(const std::string& target) const {
    const std::size_t width = head_.names.size();
    const bool reconstructs = head_.kind == Kind::reconstruction;
    if (target.empty() || (target == "input" && reconstructs)) {
      return {head_.kind, {reconstructs, 0, width}, 0, loss_, true};
    }
    if (target == "input") return {Kind::reconstruction, {true, 0, elements_in(input_.shape)}};
    if (target == "box" && head_.has_box) {
      return {Kind::values,
              {false, width, 4},
              head_.outputs,
              is_regression(recipe_.loss) ? recipe_.loss : MeanAbsoluteError{}};
    }
    std::size_t offset = 0;
    for (const Field& field : encoding_.truths()) {
      const Goal goal{false, offset, field.expanded_size()};
      offset += goal.width;
      if (column_key(field.name) != column_key(target) || field.role == Role::box) continue;
      if (field.role == Role::extra) return {field.kind == Field::Kind::category ? Kind::classes : Kind::values, goal};
      return {head_.kind, goal, goal.offset, loss_, true};
    }
    throw OptionError("objectives", fmt::format("the checkpoint has no target {}", quote(target)));
  }

  [[nodiscard]] Term term_for(std::size_t index, const ObjectiveTarget& aim) const {
    const ObjectiveOptions& objective = objectives_[index];
    const auto is_plain = [](unsigned char letter) {
      return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
    };
    if (objective.name.empty() || !std::ranges::all_of(objective.name, is_plain) ||
        std::ranges::count(objectives_, objective.name, &ObjectiveOptions::name) > 1) {
      throw OptionError(
          key_of(index, "name"),
          fmt::format("found {}; expected a name of its own, of letters, digits, _ and -", quote(objective.name)));
    }
    const std::string key = key_of(index, "loss");
    Loss loss{settle(is<AutomaticLoss>(objective.loss) ? aim.usual_loss : objective.loss, aim.kind, key)};
    if (const auto* custom = std::get_if<CustomLoss>(&loss.options)) {
      const auto found = recipe_.extensions.losses.find(custom->use);
      if (found == recipe_.extensions.losses.end() || !found->second) {
        throw OptionError(key, fmt::format("this program has no loss of its own named {}", quote(custom->use)));
      }
      loss.code = found->second;
    }
    const std::size_t width = outputs_for(aim.kind, aim.goal.width, loss.options);
    if (aim.is_tasks && objective.output.empty() && aim.kind == Kind::classes && width != head_.outputs) {
      throw OptionError(key, "two objectives on the head's two classes need the same kind of cross-entropy");
    }
    if (aim.is_tasks) {
      loss.class_weights =
          class_weights(recipe_.data.class_weights, encoding_, head_, loss.options, {aim.goal.offset, width});
    }
    return {objective.name, std::move(loss), 0, width, objective.weight, objective.optimizer};
  }

  /// Metrics and predictions would otherwise come from outputs that mean nothing.
  void check_head_is_trained(const std::vector<Term>& terms) const {
    for (std::size_t output = 0; output < head_.outputs + (head_.has_box ? 4 : 0); ++output) {
      const auto trains_it = [&](const Term& term) {
        return output >= term.offset && output < term.offset + term.width;
      };
      if (std::ranges::any_of(terms, trains_it)) continue;
      throw OptionError("objectives", output < head_.outputs
                                          ? "none trains the head on all of the task's target; add one that has no "
                                            "target or output, such as {name: main}"
                                          : "none trains the head's box; add {name: box, target: box}");
    }
  }

  void attach(std::size_t index, Term& term, NetPlan& net) const {
    const ObjectiveOptions& objective = objectives_[index];
    if (!objective.layers.empty()) term.layers = net.matching(objective.layers, key_of(index, "layers"));
    bool has_weights = false;
    for (std::size_t i = 0; i < net.layers.size(); ++i) {
      has_weights |= (term.layers.empty() || term.layers[i]) && net.layers[i].trains && net.layers[i].parameters() > 0;
    }
    if (!has_weights) throw OptionError(key_of(index, "layers"), "leaves it no weights to train");
    if (objective.output.empty()) return;
    const std::string key = key_of(index, "output");
    if (const std::size_t outputs = net.named(objective.output, key).outputs(); outputs != term.width) {
      throw OptionError(key, fmt::format("layer {} has {} outputs; its target needs {}", quote(objective.output),
                                         outputs, term.width));
    }
    term.offset = net.add_output(objective.output, key);
  }

  const Recipe& recipe_;
  const Encoding& encoding_;
  NetInput input_;
  std::vector<ObjectiveOptions> objectives_;
  LossOptions loss_;
  Head head_{Kind::values};
};

}  // namespace

Design design(const Recipe& recipe, const Encoding& encoding) { return Designer(recipe, encoding).finish(); }

}  // namespace knurl::supervised
