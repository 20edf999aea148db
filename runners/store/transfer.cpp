#include "runners/store/transfer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "agents/recipe.hpp"
#include "core/files.hpp"
#include "core/option.hpp"
#include "envs/describe.hpp"
#include "envs/wrappers/filter.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/parse.hpp"
#include "runners/config/read.hpp"
#include "runners/config/scalars.hpp"
#include "runners/config/write.hpp"
#include "runners/store/checkpoints/manifest.hpp"
#include "runners/store/checkpoints/saved_model.hpp"
#include "runners/store/run_folder.hpp"
#include "supervised/describe.hpp"

namespace knurl {
namespace {

using Names = std::vector<std::string>;

void add_once(Names& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

std::string owner_of(const std::string& array) { return array.substr(0, array.rfind('.')); }

using NewNames = std::map<std::string, std::string>;

/// PyTorch's Sequential numbers its layers, so their order is known.
NewNames by_order(const std::set<std::string>& theirs, const NetPlan& net) {
  std::map<std::int64_t, std::string> numbered;
  for (const std::string& name : theirs) {
    const std::size_t digits = name.rfind('.') + 1;
    const auto number = config::as_whole_number(name.substr(digits));
    if (!number || owner_of("." + name) != owner_of("." + *theirs.begin())) return {};
    numbered[*number] = name;
  }
  NewNames names;
  auto next = numbered.begin();
  for (const LayerPlan& layer : net.layers) {
    if (theirs.contains(layer.name)) return {};
    if (!layer.arrays.empty() && next != numbered.end()) names[next++->second] = layer.name;
  }
  return names;
}

NewNames new_names(const NamedArrays& origin, const NetOptions& options, const NetPlan& net) {
  std::set<std::string> theirs;
  for (const auto& [name, array] : origin) theirs.insert(owner_of(name));
  if (options.rename.empty()) return by_order(theirs, net);
  NewNames names;
  for (const auto& [from, to] : options.rename) {
    const std::string key = join_key("net.rename", from);
    if (!theirs.contains(from)) {
      throw OptionError(key,
                        "init_from has no such layer; " + suggest_among(from, Names(theirs.begin(), theirs.end())));
    }
    const std::string name =
        net.named(std::visit([](const auto& held) { return fmt::format("{}", held); }, to), key).name;
    if (std::ranges::count(std::views::values(names), name) > 0) {
      throw OptionError(key, quote(name) + " is given twice");
    }
    names[from] = name;
  }
  return names;
}

/// With this net's names, and as it would hold what PyTorch saves otherwise.
NamedArrays adapted(const NamedArrays& origin, const NewNames& names, const NamedArrays& weights) {
  NamedArrays arrays;
  for (const auto& [name, array] : origin) {
    const std::string owner = owner_of(name);
    const auto renamed = names.find(owner);
    const bool is_displaced = renamed == names.end() && std::ranges::count(std::views::values(names), owner) > 0;
    if (name.ends_with(".num_batches_tracked") || is_displaced) continue;
    arrays[renamed == names.end() ? name : renamed->second + name.substr(owner.size())] = array;
  }
  for (const auto& [name, ours] : weights) {
    const auto found = arrays.find(name);
    // As weight_ih_l0 goes with bias_ih_l0.
    const std::size_t own = name.rfind('.') + 1;
    const bool is_bias = name.compare(own, 4, "bias") == 0;
    if (found == arrays.end() && is_bias && arrays.contains(std::string(name).replace(own, 4, "weight"))) {
      arrays[name] = {std::vector<float>(ours.view().size()), ours.shape()};
    } else if (found != arrays.end() && found->second.view().type() == DType::float64 &&
               ours.view().type() == DType::float32) {
      const std::span<const double> wide = found->second.view().as<double>();
      found->second = {std::vector<float>(wide.begin(), wide.end()), found->second.shape()};
    }
  }
  return arrays;
}

/// Weights that were edited in place no longer match its checksum, but what it says of their origin still holds.
std::optional<SavedModel> checkpoint_beside(const std::filesystem::path& file) try {
  if (file.filename() != model_name) return std::nullopt;
  Manifest manifest = Manifest::read(file.parent_path());
  if (!manifest.checksums.empty()) manifest.checksums[model_name] = checksum_of(read_model(file));
  return SavedModel(manifest);
} catch (const InputError&) {
  return std::nullopt;
}

template <class Item>
void read_list_at(const config::Node& tree, const char* section, const char* key,
                  std::optional<std::vector<Item>>& items) {
  const config::Node* found = tree.find(section);
  if (found != nullptr && found->find(key) != nullptr) {
    config::read(*found->find(key), {key, list_of(items.emplace())}, key);
  }
}

/// Loaded weights need the net that they were trained in, so Knurl chooses no other.
void carry_agent(const InitialModel& model, Experiment& experiment) {
  if (model.arrays.empty()) return;
  const auto take = [](auto& option, const auto& value) {
    if (!option.is_given()) option = value;
  };
  AgentOptions& agent = experiment.agent;
  if (model.agent && leaves_agent_open(experiment)) agent.type = model.agent->type.get();
  agent.type.set_given();
  experiment = with_defaults(std::move(experiment));
  if (model.agent && model.agent->type.get() == agent.type.get()) {
    take(agent.dueling, model.agent->dueling.get());
    take(agent.layer_norm, model.agent->layer_norm.get());
  }
  if (model.agent && model.layers) take(experiment.net.layers, *model.layers);
  if (model.agent) take(experiment.net.input_scale, model.input_scale);
  experiment.net.layers.set_given();
}

/// Each input's mean and variance, as a normalizer that scales it the same would have them. Empty if none is scaled.
NamedArrays normalizer_of(supervised::Encoding encoding, const std::vector<DataTransform>& transforms) {
  encoding.bind(transforms);
  std::vector<double> means;
  std::vector<double> variances;
  for (const supervised::Field& field : encoding.features()) {
    if (!field.ramps.empty()) {
      throw OptionError("net.init_from",
                        "it was trained on bins, which no wrapper makes; train it with data.transforms: [standardize]");
    }
    std::vector<double> zeros(field.expanded_size(), 0);
    std::vector<double> ones(field.expanded_size(), 1);
    field.restore(zeros.data());
    field.restore(ones.data());
    for (std::size_t i = 0; i < zeros.size(); ++i) {
      means.push_back(zeros[i]);
      variances.push_back(std::max((ones[i] - zeros[i]) * (ones[i] - zeros[i]) - NormalizeObservations().epsilon, 0.0));
    }
  }
  if (std::ranges::all_of(encoding.features(),
                          [](const supervised::Field& field) { return field.steps_text.empty(); })) {
    return {};
  }
  const Shape shape = encoding.net_input().shape;
  // So many that training does not move them.
  return {
      {"count", {std::array{std::int64_t{1} << 50}, {}}}, {"mean", {means, shape}}, {"variance", {variances, shape}}};
}

}  // namespace

void carry_preprocessing(InitialModel& model, Experiment& experiment) {
  std::vector<DataTransform> transforms = model.transforms.value_or(std::vector<DataTransform>());
  // A bare file of weights has the statistics, if not the list.
  const auto is_standardized = [](const supervised::Field& field) { return field.steps_text == "standardize;"; };
  if (!model.transforms && model.encoding && std::ranges::any_of(model.encoding->features(), is_standardized)) {
    transforms = {StandardizeValues{}};
  }
  if (experiment.task != TaskType::agent) {
    if (!model.encoding) return;
    experiment.data.transforms.default_to(transforms);
    if (experiment.net.layers.is_given() || !model.layers) return;
    experiment.net.layers.default_to(*model.layers);
    std::size_t members = 1;
    while (model.arrays.contains(member_prefix(members) + "head.weight")) ++members;
    experiment.net.ensemble.default_to(static_cast<std::int64_t>(members));
    return;
  }
  Defaulted<std::vector<Wrapper>>& wrappers = experiment.env.wrappers;
  carry_agent(model, experiment);
  if (model.wrappers) wrappers.default_to(*model.wrappers);
  NamedArrays statistics = model.encoding ? normalizer_of(*model.encoding, transforms) : NamedArrays();
  if (!statistics.empty()) wrappers.default_to({NormalizeObservations{.clip = 1e30}});
  if (!model.arrays.empty()) wrappers.set_given();
  for (auto array = model.arrays.lower_bound("wrappers.");
       array != model.arrays.end() && array->first.starts_with("wrappers.");) {
    statistics[array->first.substr(array->first.rfind('.') + 1)] = array->second;
    array = model.arrays.erase(array);
  }
  if (statistics.empty()) return;
  const auto normalizer = std::ranges::find_if(
      wrappers, [](const Wrapper& one) { return std::holds_alternative<NormalizeObservations>(one); });
  if (normalizer == wrappers.end()) {
    throw OptionError(
        "env.wrappers",
        "net.init_from was trained on scaled inputs; add normalize_observations, which takes its scaling over");
  }
  for (const auto& [name, array] : statistics) {
    model.arrays[fmt::format("wrappers.{}.{}", normalizer - wrappers.begin(), name)] = array;
  }
}

InitialModel read_initial_model(const NetOptions& options) try {
  const std::filesystem::path& path = options.init_from;
  if (path.empty()) return {};
  const std::filesystem::path file = is_directory(path) ? path / model_name : path;
  std::optional<SavedModel> saved;
  if (is_directory(path) && !exists(file)) saved.emplace(config_of_run(path).parent_path(), std::nullopt);
  if (is_directory(path) && exists(path / manifest_name)) saved.emplace(Manifest::read(path));
  const ModelFile model = saved ? saved->model : read_model(file);
  if (model.arrays.empty()) throw InputError(file.string() + ": it holds no arrays");
  if (!saved) saved = checkpoint_beside(file);

  InitialModel initial{model.arrays};
  if (!model.encoding.empty()) {
    initial.encoding =
        saved ? saved->encoding() : naming_file(file, [&] { return supervised::encoding_from(model.encoding); });
  }
  const std::string settings = saved && saved->provenance ? saved->provenance->config : model.settings;
  const config::Node tree = config::parse(settings, {.name = file.string(), .folder = {}, .has_lines = false});
  read_list_at(tree, "data", "transforms", initial.transforms);
  read_list_at(tree, "env", "wrappers", initial.wrappers);
  read_list_at(tree, "net", "layers", initial.layers);
  if (const config::Node* agent = tree.find("agent")) {
    config::read(*agent, {"agent", describe(initial.agent.emplace())}, "agent");
  }
  if (const config::Node* net = tree.find("net"); net != nullptr && net->find("input_scale") != nullptr) {
    config::read(*net->find("input_scale"), {"input_scale", &initial.input_scale}, "input_scale");
  }
  return initial;
} catch (const InputError& error) {
  throw OptionError("net.init_from", error.what());
}

Names transfer(const NamedArrays& given, const NetOptions& options, const NetPlan& net, NamedArrays& weights) {
  const NewNames renamed = new_names(given, options, net);
  const NamedArrays origin = adapted(given, renamed, weights);
  const std::vector<bool> is_excluded = net.matching(options.exclude, "net.exclude");
  Names excluded;
  Names frozen;
  for (std::size_t i = 0; i < net.layers.size(); ++i) {
    if (is_excluded[i] && !net.layers[i].arrays.empty()) excluded.push_back(net.layers[i].name);
    if (!net.layers[i].trains && !net.layers[i].arrays.empty()) frozen.push_back(net.layers[i].name);
  }

  Names loaded;
  Names absent;
  for (auto& [name, array] : weights) {
    const std::string owner = owner_of(name.starts_with("ensemble/") ? name.substr(name.find('.') + 1) : name);
    // A critic's layers go with the actor's of the same name.
    if (std::ranges::count(excluded, owner.substr(owner.find('/') + 1)) > 0) continue;
    auto found = origin.find(name);
    const bool is_beside_actor = owner.find('/') != std::string::npos;
    if (is_beside_actor && found != origin.end() && found->second.shape() != array.shape()) found = origin.end();
    add_once(found == origin.end() ? absent : loaded, owner);
    if (found == origin.end()) continue;
    const Array& theirs = found->second;
    if (theirs.shape() != array.shape() || theirs.view().type() != array.view().type()) {
      throw OptionError("net.init_from", fmt::format("its {} is {} {}, and this net's is {} {}; add {} to net.exclude",
                                                     name, name_of(theirs.view().type()), theirs.shape(),
                                                     name_of(array.view().type()), array.shape(), owner));
    }
    array = theirs;
  }

  std::set<std::string> unused;
  for (const auto& [name, array] : origin) {
    if (!weights.contains(name)) unused.insert(quote(owner_of(name)));
  }
  if (loaded.empty()) {
    throw OptionError(
        "net.init_from",
        fmt::format("none of its layers is loaded, as layers match by name; it also has: {}. See net.rename",
                    fmt::join(unused, ", ")));
  }
  for (const std::string& name : frozen) {
    if (std::ranges::count(absent, name) + std::ranges::count(excluded, name) == 0) continue;
    throw OptionError(
        "net.trainable",
        fmt::format(
            "leaves out layer {}, which init_from does not give, so it would stay random; list it, or see net.rename",
            quote(name)));
  }
  Names report{fmt::format("Loaded from {}: {}", options.init_from.string(), fmt::join(loaded, ", "))};
  const auto add = [&](std::string_view heading, const auto& names) {
    if (!names.empty()) report.push_back(fmt::format("  {}: {}", heading, fmt::join(names, ", ")));
  };
  Names pairs;
  for (const auto& [from, to] : renamed) pairs.push_back(fmt::format("{} as {}", quote(from), to));
  add("renamed", pairs);
  add("new, as they are excluded", excluded);
  add("new, as it lacks them", absent);
  add("not used, as this net lacks them", unused);
  add("frozen", frozen);
  return report;
}

}  // namespace knurl
