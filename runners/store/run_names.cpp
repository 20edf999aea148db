#include "runners/store/run_names.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/random.hpp"
#include "runners/config/merge.hpp"
#include "runners/config/secrets.hpp"
#include "runners/store/run_folder.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

bool names_no_run(const std::string& key) {
  const std::string dotted = key + ".";
  return dotted.starts_with("eval.") || dotted.starts_with("run.") || dotted.starts_with("exports.") ||
         dotted.starts_with("env.secrets.") || key == "train.steps" || key == "train.epochs" ||
         key == "train.tensorboard" || (key.starts_with("train.") && key.find("_every_") != std::string::npos);
}

}  // namespace

std::string folder_name(const std::string& exact) {
  constexpr std::size_t longest = 120;
  std::string name = exact.substr(0, longest);
  const auto is_awkward = [](unsigned char letter) {
    return std::isalnum(letter) == 0 && !std::strchr("._=-", letter);
  };
  std::ranges::replace_if(name, is_awkward, '_');
  // The hash keeps apart runs whose names were cut or cleaned to the same text.
  if (name != exact || name.starts_with('.')) {
    name += fmt::format("-{:08x}", static_cast<std::uint32_t>(stable_hash(exact)));
  }
  return name;
}

fs::path default_run_folder(const fs::path& config, std::vector<std::string> overrides, const std::string& ending) {
  std::string exact = config.stem().string();
  // Every run's saved config has the same name.
  if (const fs::path folder = absolute(config).lexically_normal().parent_path();
      config.filename() == config_file({}) && holds_a_run(folder)) {
    exact = folder.filename().string() + "-again";
  }
  const auto key_of = [](const std::string& text) { return text.substr(0, text.find('=')); };
  std::ranges::stable_sort(overrides, {}, key_of);
  for (const std::string& text : overrides) {
    if (!names_no_run(key_of(text)) && !config::holds_secret(key_of(text), config::parse_override(text))) {
      exact += "-" + text;
    }
  }
  // Two configs may have one name, as every game's train.yaml does.
  const fs::path own = weakly_canonical(absolute(config));
  const std::string parent = own.parent_path().filename().string();
  const std::string place = fmt::format("{:08x}", static_cast<std::uint32_t>(stable_hash(own.parent_path().string())));
  std::vector<fs::path> folders;
  for (const std::string& name :
       {exact, fmt::format("{}-{}", parent, exact), fmt::format("{}-{}-{}", parent, place, exact)}) {
    folders.push_back(
        fs::path("runs") /
        (folder_name(name) + (name.find(ending.substr(ending.empty() ? 0 : 1)) == std::string::npos ? ending : "")));
    if (read_origin_of(folders.back()).config == own) return folders.back();
  }
  const auto is_free = [](const fs::path& folder) { return !is_regular_file(read_origin_of(folder).config); };
  return *std::find_if(folders.begin(), folders.end() - 1, is_free);
}

}  // namespace knurl
