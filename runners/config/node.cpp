#include "runners/config/node.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/option.hpp"

namespace knurl::config {

InputError Place::error(std::string_view key, std::string_view problem) const {
  const std::string where = source->has_lines ? fmt::format("{}:{}", source->name, line) : source->name;
  const bool plain = key.size() <= 200 && std::ranges::none_of(key, [](unsigned char letter) { return letter <= ' '; });
  const std::string what = plain ? std::string(key) : quote(key);
  return InputError{fmt::format("{}: {}{}{}", where, what, key.empty() ? "" : ": ", problem)};
}

Node* Node::find(std::string_view child_key) {
  const auto found = std::ranges::find(children, child_key, &Node::key);
  return is(Kind::map) && found != children.end() ? &*found : nullptr;
}

const Node* Node::find(std::string_view child_key) const { return const_cast<Node*>(this)->find(child_key); }

std::string Node::summary() const {
  switch (kind) {
    case Kind::null: return "nothing";
    case Kind::list: return "a list";
    case Kind::map: return "a map";
    case Kind::scalar: break;
  }
  return (quoted ? "the quoted text " : "") + quote(text);
}

}  // namespace knurl::config
