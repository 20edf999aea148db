#include "runners/store/checkpoints/manifest.hpp"

#include <fmt/format.h>

#include <iostream>
#include <utility>

#include "core/checksum.hpp"
#include "core/files.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 3;
constexpr std::size_t most_bytes = 64 << 20;
constexpr int most_depth = 16;

InputError altered(const std::string& found, const std::string& expected) {
  return InputError{fmt::format("it has been altered or damaged: its checksum is {}, and was {}", found, expected)};
}

/// With sorted keys and no spaces, so that how the file is laid out does not matter.
std::string checksum_of(const ParsedJson& state) { return Checksum().add(state.dump()).text(); }

ParsedJson parse(const std::string& text) {
  return ParsedJson::parse(text, [](int depth, ParsedJson::parse_event_t, ParsedJson&) {
    if (depth > most_depth) throw InputError("it is damaged: it is nested too deeply");
    return true;
  });
}

}  // namespace

Manifest Manifest::read(const fs::path& folder) {
  const std::string text = read_file(folder / manifest_name, most_bytes);
  return naming_file(folder / manifest_name, [&] {
    ParsedJson state = parse(text);
    const auto version = state.at("format_version").get<std::int64_t>();
    if (version < 1 || version > format_version) {
      throw InputError(fmt::format("its format version is {}, and this Knurl reads up to {}; use a newer Knurl",
                                   version, format_version));
    }
    Manifest manifest{folder, state.at("step"), state.at("signature")};
    if (version == 1 && !state.contains("checksum")) return manifest;

    const std::string expected = state.at("checksum");
    state.erase("checksum");
    if (checksum_of(state) != expected) throw altered(checksum_of(state), expected);
    manifest.training = state["training"];
    manifest.made_from = state["made_from"];
    state.at("files").get_to(manifest.checksums);
    return manifest;
  });
}

ModelFile Manifest::read_arrays(const std::string& name) const {
  if (checksums.empty()) return read_model(folder / name);
  const auto found = checksums.find(name);
  return read_checked(folder / name, found == checksums.end() ? "none" : found->second);
}

void Manifest::add(const std::string& name, const ModelFile& file) {
  write_model(folder / name, file);
  checksums[name] = checksum_of(file);
}

void Manifest::write(fs::perms most) const {
  Json state{{"format_version", format_version},
             {"step", step},
             {"signature", signature},
             {"files", checksums},
             {"made_from", made_from}};
  if (!training.is_null()) state["training"] = training;
  state["checksum"] = checksum_of(parse(dump(state)));
  replace_file(folder / manifest_name, {dump(state, 2), "\n"}, most);
}

ModelFile read_checked(const fs::path& file, const std::string& checksum) {
  ModelFile model = read_model(file);
  naming_file(file, [&] {
    if (const std::string found = checksum_of(model); found != checksum) throw altered(found, checksum);
  });
  return model;
}

std::string read_newest(const CheckpointFolder& folder, const std::function<void(const Manifest&)>& read) {
  std::string problem;
  for (auto began = folder.time(); problem.empty();) {
    try {
      read(Manifest::read(folder.current()));
      return "";
    } catch (const InputError& error) {
      const auto now = folder.time();
      if (std::exchange(began, now) == now) problem = error.what();
    }
  }
  if (!exists(folder.previous())) throw InputError(problem);
  try {
    const Manifest previous = Manifest::read(folder.previous());
    read(previous);
    problem += fmt::format("\nUsing the previous checkpoint, from step {}", previous.step);
    std::cerr << "warning: " + problem + '\n';
    return problem;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}\nThe previous checkpoint is of no use either: {}", problem, error.what()));
  }
}

std::int64_t saved_step(const std::filesystem::path& run) try {
  return Manifest::read(CheckpointFolder(run, Checkpoint::last).current()).step;
} catch (const InputError&) {
  return 0;
}

}  // namespace knurl
