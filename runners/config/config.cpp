#include "runners/config/config.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "agents/recipe.hpp"
#include "core/files.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/merge.hpp"
#include "runners/config/parse.hpp"
#include "runners/config/read.hpp"
#include "runners/config/scalars.hpp"
#include "runners/config/write.hpp"
#include "supervised/describe.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;
using config::Node;

constexpr std::size_t most_files = 16;

Node parse_file(const std::string& text, const fs::path& file) {
  Node tree = config::parse(text, {.name = file.string(), .folder = file.parent_path()});
  if (tree.is(Node::Kind::map)) return tree;
  throw tree.place.error(
      "", fmt::format("found {}; expected a map of settings, such as env: {{id: CartPole-v1}}", tree.summary()));
}

/// A file laid over those that it extends. `chain` ends with that file.
Node inherit(Node tree, std::vector<fs::path> chain) {
  const Node* found = tree.find("extends");
  if (found == nullptr) return tree;
  const Node link = *found;
  std::erase_if(tree.children, [](const Node& entry) { return entry.key == "extends"; });
  if (link.is(Node::Kind::null)) return tree;
  if (!link.is(Node::Kind::scalar)) {
    throw link.place.error("extends", "found " + link.summary() + "; expected one file");
  }

  const fs::path file = link.text.starts_with("~/") ? path_from({}, link.text) : chain.back().parent_path() / link.text;
  std::error_code ignored;
  const bool loops = std::ranges::any_of(chain, [&](const fs::path& seen) { return equivalent(seen, file, ignored); });
  chain.push_back(file);
  if (loops || chain.size() > most_files) {
    const std::vector<std::string> names(chain.begin(), chain.end());
    const std::string problem =
        loops ? "found a loop" : fmt::format("found more than the limit of {} files", most_files);
    throw link.place.error("extends", fmt::format("{}: {}", problem, fmt::join(names, " -> ")));
  }
  std::string text;
  try {
    text = read_file(file, config::most_bytes);
  } catch (const InputError& error) {
    throw link.place.error("extends", error.what());
  }

  Node base = inherit(parse_file(text, file), chain);
  // An axis is replaced whole, as a list is.
  if (Node* axes = base.find("matrix"); axes != nullptr && tree.find("matrix") != nullptr) {
    for (Node& axis : axes->children) {
      if (tree.find("matrix")->find(axis.key) != nullptr) axis.children.clear();
    }
  }
  Experiment spare;
  config::extend(base, tree, {"", describe(spare)});
  return base;
}

const Node* child_at(const Node& node, std::string_view step) {
  if (node.is(Node::Kind::list)) {
    const auto index = static_cast<std::size_t>(config::as_whole_number(step).value_or(-1));
    return index < node.children.size() ? &node.children[index] : nullptr;
  }
  const auto found = std::ranges::find_if(
      node.children, [&](const Node& child) { return find_name(child.key, std::array{step}).has_value(); });
  return found == node.children.end() ? nullptr : &*found;
}

}  // namespace

Node load_tree(const fs::path& file) { return inherit(parse_file(read_file(file, config::most_bytes), file), {file}); }

Config::Config(const fs::path& file, const std::vector<std::string>& overrides) : Config(load_tree(file), overrides) {}

Config::Config(Node tree, const std::vector<std::string>& overrides) : tree_(std::move(tree)) {
  for (const std::string& text : overrides) {
    Experiment spare;
    config::apply_override(tree_, text, {"", describe(spare)});
  }
  if (const Node* link = tree_.find("extends")) throw link->place.error("extends", "only a file can extend another");
  for (const char* key : {"matrix", "sweep"}) {
    const Node* found = tree_.find(key);
    if (found != nullptr && !found->is(Node::Kind::null)) throw found->place.error(key, "only `knurl sweep` runs it");
  }

  // The task decides the other keys, and their defaults.
  TaskType task = TaskType::agent;
  if (const Node* named = tree_.find("task")) config::read(*named, {"task", describe(task)}, "task");
  // So does an agent's type.
  AgentOptions agent;
  if (const Node* given = tree_.find("agent"); given != nullptr && task == TaskType::agent) {
    config::read(*given, {"agent", describe(agent)}, "agent");
  }
  experiment_ = with_defaults(Experiment{.task = task, .agent = {.type = agent.type}});
  // Rainbow is greedy only where nothing says otherwise.
  if (const Node* given = tree_.find("exploration"); given != nullptr && given->find("epsilon") != nullptr) {
    experiment_.exploration = EpsilonGreedy{};
  }

  // Listed here only so that a misspelling of one gets a suggestion.
  std::string unused;
  const Section root{.fields = [&] {
    return Options{{"extends", &unused}, {"matrix", &unused}, {"sweep", &unused}} + describe(experiment_).fields();
  }};
  // The budget decides how long some schedules are.
  const Option budget = defaulted("steps", experiment_.train.steps, "", at_least(1));
  if (const Node* train = tree_.find("train"); train != nullptr && train->find("steps") != nullptr) {
    config::read(*train->find("steps"), budget, "train.steps");
    experiment_ = with_defaults(experiment_);
  }
  config::read(tree_, {"", root}, "");
  // One of DQN's keys keeps its plain defaults, even at the usual value.
  if (const Node* given = tree_.find("agent");
      given != nullptr && algorithm_of(agent.type).policy == PolicyKind::action_values) {
    for (const Option& own : algorithm_of(agent.type).fields(agent)) {
      if (const Node* key = given->find(own.name); key != nullptr && !key->is(Node::Kind::null)) {
        experiment_.memory.set_given();
      }
    }
  }
  experiment_ = with_defaults(experiment_);
  use([](const Experiment& experiment) { validate(experiment); });
}

InputError Config::locate(const OptionError& error) const {
  // A step that is not in the tree is passed over: a kind may be a key or a value, and a default has no line at all.
  const Node* node = &tree_;
  for (const auto step : std::views::split(error.key(), '.')) {
    if (const Node* child = child_at(*node, {step.begin(), step.end()})) node = child;
  }
  return node->place.error(error.key(), error.problem());
}

Experiment load_experiment(const fs::path& file, const std::vector<std::string>& overrides) {
  return Config(file, overrides).experiment();
}

std::string to_yaml(Experiment experiment) {
  experiment = with_defaults(std::move(experiment));
  return config::to_yaml(config::to_json(experiment));
}

}  // namespace knurl
