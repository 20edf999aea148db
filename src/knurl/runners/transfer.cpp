#include "knurl/runners/transfer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "knurl/core/option.hpp"
#include "knurl/runners/run_folder.hpp"

namespace knurl {
namespace {

using Names = std::vector<std::string>;

void add_once(Names& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

std::string owner_of(const std::string& array) { return array.substr(0, array.rfind('.')); }

}  // namespace

ModelFile read_origin(const NetOptions& options) try {
  const std::filesystem::path& path = options.init_from;
  if (path.empty()) return {};
  const std::filesystem::path file = is_directory(path) ? path / "model.safetensors" : path;
  ModelFile model = is_directory(path) && !exists(file)
                        ? SavedModel(config_of_run(path).parent_path(), std::nullopt).model
                        : read_model(file);
  if (model.arrays.empty()) throw InputError(file.string() + ": it holds no arrays");
  return model;
} catch (const InputError& error) {
  throw OptionError("net.init_from", error.what());
}

Names transfer(const NamedArrays& origin, const NetOptions& options, const NetPlan& net, NamedArrays& weights) {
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
    const std::string owner = owner_of(name);
    if (std::ranges::count(excluded, owner) > 0) continue;
    const auto found = origin.find(name);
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
        fmt::format("none of its layers is loaded, as layers match by name; it also has: {}", fmt::join(unused, ", ")));
  }
  Names report{fmt::format("Loaded from {}: {}", options.init_from.string(), fmt::join(loaded, ", "))};
  const auto add = [&](std::string_view heading, const auto& names) {
    if (!names.empty()) report.push_back(fmt::format("  {}: {}", heading, fmt::join(names, ", ")));
  };
  add("new, as they are excluded", excluded);
  add("new, as it lacks them", absent);
  add("not used, as this net lacks them", unused);
  add("frozen", frozen);
  return report;
}

}  // namespace knurl
