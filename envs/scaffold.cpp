#include "envs/scaffold.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "core/files.hpp"
#include "core/option.hpp"
#include "core/parts.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

bool has_only(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || punctuation.find(letter) != std::string_view::npos;
  });
}

std::string as_argument(const fs::path& path) {
  return for_shell(path.string().starts_with('-') ? "./" + path.string() : path.string());
}

std::string build_command(const fs::path& folder, const std::string& language) {
  if (language == "rust") return "cargo build --release --manifest-path " + as_argument(folder / "Cargo.toml");
  return fmt::format("cmake -S {0} -B {1} && cmake --build {1}", as_argument(folder), as_argument(folder / "build"));
}

void check_is_free(const fs::path& folder) {
  const std::string name = folder.filename().string();
  if (name.empty() || name.size() > 64 || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !has_only(name, "_-")) {
    throw InputError(
        fmt::format("the name {} cannot be a library's; expected a letter, and then up to 63 letters, "
                    "digits, _ or -",
                    quote(name)));
  }
  if (exists(symlink_status(folder)) && !(is_directory(folder) && fs::is_empty(folder))) {
    throw InputError(fmt::format("{} already exists; choose another name", folder.string()));
  }
}

/// Lines between `@if KIND@` and `@end@` are for one kind of action. Those for continuous actions are commented out,
/// so that a template compiles as it is.
std::string variant_of(const std::string& text, const std::string& actions) {
  std::string variant;
  std::string kind;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (const std::size_t mark = line.find("@if "); mark != std::string::npos) {
      kind = line.substr(mark + 4, line.rfind('@') - mark - 4);
    } else if (line.ends_with("@end@")) {
      kind.clear();
    } else if (kind.empty() || kind == actions) {
      if (kind == "continuous") {
        const std::size_t comment = line.find_first_not_of(' ');
        const std::size_t space = line.find(' ', comment);
        line = space == std::string::npos ? "" : line.erase(comment, space + 1 - comment);
      }
      variant += line + '\n';
    }
  }
  return variant;
}

}  // namespace

Scaffold write_scaffold(fs::path folder, const std::string& language, const std::string& actions,
                        bool has_two_players) {
  if (has_two_players && (language != "cpp" || actions != "discrete")) {
    throw InputError("the game for two players is in C++, with discrete actions; leave out --lang and --actions");
  }
  if (!folder.has_filename()) folder = folder.parent_path();
  check_is_free(folder);
  const std::string name = folder.filename().string();
  const std::string library = replaced(name, "-", "_");
  const bool is_rust = language == "rust";
  const std::map<std::string, std::string> blanks{
      {"@name@", name},
      {"@library@", library},
      {"@plugin@", fmt::format("{}/lib{}.so", is_rust ? "target/release" : "build", library)},
      {"@source@", is_rust ? "src/lib.rs" : "game." + language},
      {"@build@", is_rust ? "cargo build --release" : "cmake -S . -B build && cmake --build build"}};

  std::map<fs::path, std::string> files{{".gitignore", "/build/\n/runs/\n/target/\n"}};
  std::vector<std::string> layers{"common", language};
  if (has_two_players) layers.emplace_back("players");
  for (const std::string& layer : layers) {
    const fs::path from = parts_folder() / "templates" / layer;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(from)) {
      if (!entry.is_regular_file()) continue;
      std::string& text = files[entry.path().lexically_relative(from)] = variant_of(read_file(entry, 1 << 20), actions);
      for (const auto& [blank, value] : blanks) text = replaced(text, blank, value);
    }
  }

  const std::string config = as_argument(folder / "train.yaml");
  Scaffold scaffold{{},
                    {build_command(folder, language), "knurl env check " + config,
                     fmt::format("knurl train {} --out runs/{}", config, name)}};
  for (const auto& [file, text] : files) {
    std::error_code failure;
    fs::create_directories((folder / file).parent_path(), failure);
    if (failure) throw InputError(fmt::format("{}: cannot make the folder: {}", folder.string(), failure.message()));
    replace_file(folder / file, {text});
    scaffold.files.push_back(file);
  }
  return scaffold;
}

}  // namespace knurl
