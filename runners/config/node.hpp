// A config as text: a tree in which every value knows where it was written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "knurl/core/error.hpp"

namespace knurl::config {

/// A file or an override.
struct Source {
  std::string name;
  /// What its relative paths are relative to.
  std::filesystem::path folder;
  bool has_lines = true;
};

struct Place {
  std::shared_ptr<const Source> source;
  int line = 1;

  /// "FILE:LINE: KEY: PROBLEM"
  [[nodiscard]] InputError error(std::string_view key, std::string_view problem) const;
};

struct Node {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  /// In a map, where the key is.
  Place place{};
  /// In a map.
  std::string key{};
  std::string text{};
  /// A quoted scalar is text, even if it looks like a number.
  bool quoted = false;
  /// A null that was left unwritten.
  bool blank = false;
  std::vector<Node> children{};
  bool has_quoted_key = false;
  /// A list with the tag !!python/tuple.
  bool is_tuple = false;

  [[nodiscard]] Node* find(std::string_view child_key);
  [[nodiscard]] const Node* find(std::string_view child_key) const;
  [[nodiscard]] bool is(Kind other) const { return kind == other; }
  /// For a message: "a list", or the quoted text.
  [[nodiscard]] std::string summary() const;
};

}  // namespace knurl::config
