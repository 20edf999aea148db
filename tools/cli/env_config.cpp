#include "tools/cli/env_config.hpp"

#include <fmt/format.h>

#include "core/option.hpp"

namespace knurl::cli {
namespace {

using config::Node;

/// The key of `env` that the text is a value of, and that value.
std::pair<std::string, std::string> classify(const std::string& text, const std::string& bare_key) {
  for (const std::string key : {"gym", "pettingzoo", "open_spiel"}) {
    if (text.starts_with(key + ":")) return {key, text.substr(key.size() + 1)};
  }
  if (text.find("://") != std::string::npos) return {"connect", text};
  if (text.ends_with(".py") || text.find(".py:") != std::string::npos) return {"gym", text};
  // A Gymnasium id may have a slash, as ALE/Pong-v5 does.
  const bool is_path = text.ends_with(".so") || std::filesystem::is_regular_file(text) ||
                       (bare_key == "id" && text.find('/') != std::string::npos);
  return {is_path ? "plugin" : bare_key, text};
}

}  // namespace

Config env_config(const Arguments& arguments, const std::string& bare_key) {
  for (const std::string& text : arguments.overrides) {
    if (text.starts_with("env.") || text.starts_with("env=") || text.starts_with("seed=")) continue;
    throw InputError(
        fmt::format("override {}: expected a key under env, as in env.options.speed=2, or seed", quote(text)));
  }
  const std::filesystem::path& input = arguments.input;
  if (input.extension() == ".yaml" || input.extension() == ".yml" || input.extension() == ".json") {
    return {input, arguments.overrides};
  }
  if (std::error_code ignored; exists(input / "train.yaml", ignored)) {
    return {input / "train.yaml", arguments.overrides};
  }

  const auto [key, value] = classify(input.string(), bare_key);
  const config::Place place{std::make_shared<const config::Source>(config::Source{quote(input.string()), ".", false})};
  const Node source{.kind = Node::Kind::scalar, .place = place, .key = key, .text = value, .quoted = true};
  const Node env{.kind = Node::Kind::map, .place = place, .key = "env", .children = {source}};
  return {Node{.kind = Node::Kind::map, .place = place, .children = {env}}, arguments.overrides};
}

}  // namespace knurl::cli
