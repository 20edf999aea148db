#include "runners/config/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <span>

#include "runners/config/parse.hpp"
#include "runners/config/read.hpp"
#include "runners/config/scalars.hpp"
#include "runners/config/write.hpp"

namespace knurl::config {
namespace {

using Kind = Node::Kind;

bool contains(const std::vector<std::string_view>& names, std::string_view name) {
  return std::ranges::count(names, name) > 0;
}

/// The child under `key`, which is added if it is not there.
Node& entry(Node& map, const std::string& key, const Place& place) {
  if (Node* found = map.find(key)) return *found;
  return map.children.emplace_back(Node{.place = place, .key = key});
}

/// Makes `node` a spelt-out map, an empty one if it held something else.
void open_map(Node& node, const Option* option, const Place& place) {
  const bool is_constant =
      node.is(Kind::scalar) && option != nullptr && std::holds_alternative<Schedule*>(option->value);
  if (const auto section = option != nullptr ? section_of(*option) : std::nullopt; section && !is_constant) {
    node = spell_out(std::move(node), *section);
  }
  if (!node.is(Kind::map)) node = {.kind = Kind::map, .place = place, .key = node.key};
}

/// Drops from `map` what the `incoming` entries displace, and returns the fields that it then has.
Options make_way(Node& map, std::span<const Node> incoming, const Option* option) {
  const auto section = option != nullptr ? section_of(*option) : std::nullopt;
  if (!section) return {};
  for (const Node& arrival : incoming) {
    if (arrival.is(Kind::null) || !contains(section->rivals, arrival.key)) continue;
    std::erase_if(map.children,
                  [&](const Node& old) { return old.key != arrival.key && contains(section->rivals, old.key); });
  }
  if (!section->kind) return section->fields();

  const Choice& kind = *section->kind;
  const std::size_t default_kind = kind.get();
  const auto fields_for = [&](const Node* named) {
    kind.set(named != nullptr ? find_name(named->text, kind.names).value_or(default_kind) : default_kind);
    return section->fields();
  };
  const auto new_kind = std::ranges::find(incoming, kind_key_of(*section), &Node::key);
  Options before = fields_for(map.find(kind_key_of(*section)));
  if (new_kind == incoming.end()) return before;

  const std::vector<std::string_view> old_names = names_of(before);
  Options after = fields_for(&*new_kind);
  const std::vector<std::string_view> new_names = names_of(after);
  // A key that neither kind has is a mistake, and stays to be reported.
  std::erase_if(map.children,
                [&](const Node& old) { return contains(old_names, old.key) && !contains(new_names, old.key); });
  return after;
}

const Option* field_named(const Options& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Option::name);
  return found == fields.end() ? nullptr : &*found;
}

/// `option` is null for a key that the schema does not know. `read` reports those later.
void merge(Node& base, Node patch, const Option* option) {
  // Commenting out a section's last key must not undo what the section inherits.
  if (patch.blank && !base.is(Kind::null)) {
    throw patch.place.error(patch.key, "found no value; remove the key to inherit it, or write null for the default");
  }
  const auto* section = option != nullptr ? std::get_if<Section>(&option->value) : nullptr;
  const bool names_component = patch.is(Kind::scalar) && section != nullptr && section->kind;
  if (!patch.is(Kind::map) && !names_component) {
    base = std::move(patch);
    return;
  }
  base.has_quoted_key = patch.has_quoted_key;
  open_map(base, option, patch.place);
  open_map(patch, option, patch.place);
  base.place = patch.place;
  const Options fields = make_way(base, patch.children, option);
  for (const Node& child : patch.children) {
    merge(entry(base, child.key, child.place), child, field_named(fields, child.key));
  }
}

std::vector<std::string> path_of(const std::string& key, const Place& place) {
  std::vector<std::string> path;
  for (const auto part : std::views::split(key, '.')) path.emplace_back(part.begin(), part.end());
  if (path.empty() || path.size() > most_depth || std::ranges::count(path, "") > 0) {
    throw place.error("", fmt::format("expected a key of 1 to {} names joined by dots", most_depth));
  }
  return path;
}

class Override {
 public:
  explicit Override(const Node& value) : key_(value.key), path_(path_of(key_, value.place)), value_(value) {}

  void set(Node& node, std::size_t depth, const Option* option) const {
    if (depth == path_.size()) {
      const std::string key = node.key;
      node = value_;
      node.key = key;
    } else if (option != nullptr && std::holds_alternative<List>(option->value)) {
      set_item(node, depth, *option);
    } else {
      set_entry(node, depth, option);
    }
  }

 private:
  void set_item(Node& node, std::size_t depth, const Option& option) const {
    if (node.is(Kind::null)) {
      const std::string key = node.key;
      node = parse(dump(to_json(option)), *value_.place.source);
      node.key = key;
    }
    if (!node.is(Kind::list) && !node.is(Kind::null) && std::get<List>(option.value).takes_one) {
      node = {.kind = Kind::list, .place = node.place, .key = node.key, .children = {node}};
    }
    const std::size_t size = node.is(Kind::list) ? node.children.size() : 0;
    const auto index = static_cast<std::size_t>(as_whole_number(path_[depth]).value_or(-1));
    if (index >= size) {
      throw value_.place.error(
          key_, fmt::format("found {}; expected a place in a list of {}, counting from 0", quote(path_[depth]), size));
    }
    std::get<List>(option.value).reset(1);
    const Option item = item_of(option, 0);
    set(node.children[index], depth + 1, &item);
  }

  void set_entry(Node& node, std::size_t depth, const Option* option) const {
    const std::string& name = path_[depth];
    const auto section = option != nullptr ? section_of(*option) : std::nullopt;
    open_map(node, option, value_.place);

    // A kind's name is a step of the path, as in net.layers.0.dense.units.
    if (section && section->kind && find_name(name, section->kind->names)) {
      if (depth + 1 == path_.size()) {
        node.children = {value_};
        node.children.front().key = name;
        return;
      }
      const Node kind{
          .kind = Kind::scalar, .place = value_.place, .key = std::string(kind_key_of(*section)), .text = name};
      make_way(node, {&kind, 1}, option);
      entry(node, kind.key, kind.place) = kind;
      return set_entry(node, depth + 1, option);
    }

    Node arrival = depth + 1 == path_.size() ? value_ : Node{.kind = Kind::map};
    arrival.key = name;
    const Options fields = make_way(node, {&arrival, 1}, option);
    set(entry(node, name, value_.place), depth + 1, field_named(fields, name));
  }

  std::string key_;
  std::vector<std::string> path_;
  Node value_;
};

}  // namespace

void extend(Node& base, const Node& patch, const Option& schema) { merge(base, patch, &schema); }

Node parse_override(const std::string& text) {
  Source source{.name = "override " + quote(text), .folder = ".", .has_lines = false};
  const Place place{std::make_shared<const Source>(source)};
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) throw place.error("", "expected KEY=VALUE, as in train.steps=5000");
  const std::string key = text.substr(0, equals);
  std::ignore = path_of(key, place);
  // An empty value is more often an unset shell variable than a wish for the default.
  if (text.find_first_not_of(' ', equals + 1) == std::string::npos) {
    throw place.error(key, "found no value; write null for the default");
  }
  Node value = parse(text.substr(equals + 1), std::move(source));
  value.key = key;
  return value;
}

void apply_override(Node& base, const Node& value, const Option& schema) { Override(value).set(base, 0, &schema); }

}  // namespace knurl::config
