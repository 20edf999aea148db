#include "runners/config/read.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/files.hpp"
#include "runners/config/python_values.hpp"
#include "runners/config/sb3_names.hpp"
#include "runners/config/scalars.hpp"
#include "runners/formats/json.hpp"

namespace knurl::config {
namespace {

using Kind = Node::Kind;

bool is_set(const Node* node) { return node != nullptr && !node->is(Kind::null); }

InputError mismatch(const Node& node, const Option& option, const std::string& key) {
  return node.place.error(key, fmt::format("found {}; expected {}", node.summary(), expectation(option)));
}

void read_choice(const Node& node, const Choice& choice, const std::string& key) {
  std::string name = node.text;
  if (const std::string numbered = std::string(choice.names.back()) + ':';
      choice.number != nullptr && name.starts_with(numbered)) {
    *choice.number = as_whole_number(name.substr(numbered.size()));
    if (choice.number->value_or(-1) >= 0) name = choice.names.back();
  }
  const auto index = node.is(Kind::scalar) ? find_name(name, choice.names) : std::nullopt;
  if (!index) {
    throw node.place.error(key, fmt::format("found {}; {}", node.summary(), suggest(node.text, choice.names)));
  }
  choice.set(*index);
}

Setting setting_of(const Node& scalar) { return scalar.quoted ? Setting(scalar.text) : as_setting(scalar.text); }

void read_open_map(const Node& node, const OpenMap& map) {
  for (const Node& entry : node.children) {
    if (map.is_for_python && map.is_for_python()) {
      const Json value = python_value(entry);
      if (const auto setting = plain_setting(value)) (*map.scalars)[entry.key] = *setting;
      if (value.is_structured()) (*map.structures)[entry.key] = dump(value);
    } else if (entry.is(Kind::scalar)) {
      (*map.scalars)[entry.key] = setting_of(entry);
    } else if (!entry.is(Kind::null)) {
      if (map.structures == nullptr) {
        throw entry.place.error(entry.key, "found " + entry.summary() + "; expected one value");
      }
      (*map.structures)[entry.key] = dump(python_value(entry));
    }
  }
}

std::string sb3_hint(std::string_view name) {
  std::vector<std::string> keys;
  for (const Sb3Name& row : sb3_names) {
    if (row.name != name) continue;
    keys.push_back(row.agent.empty() ? std::string(row.key) : fmt::format("{} for {}", row.key, row.agent));
  }
  return keys.empty() ? "" : fmt::format(" (Stable-Baselines3's {} is Knurl's {})", name, fmt::join(keys, ", or "));
}

/// Changes the section's kind, which does no harm on the way to an error.
InputError unknown_key(const Node& entry, const Section& section, const std::string& key) {
  std::vector<std::string_view> known = names_of(section.fields());
  std::string hint;
  if (entry.key.find("\u00a0") != std::string::npos) hint = " (it holds a no-break space; type an ordinary one)";
  for (const Option& field : section.fields()) {
    const auto* inner = std::get_if<Section>(&field.value);
    if (inner != nullptr && field.refusal.empty() && std::ranges::count(names_of(inner->fields()), entry.key) > 0) {
      hint += fmt::format(" ({} has it)", join_key(key, field.name));
    }
  }
  if (section.kind) {
    const Choice& kind = *section.kind;
    const std::string_view chosen = kind.names.at(kind.get());
    std::vector<std::string_view> owners;
    for (std::size_t i = 0; i < kind.names.size(); ++i) {
      kind.set(i);
      if (std::ranges::count(names_of(section.fields()), entry.key) > 0) owners.push_back(kind.names[i]);
    }
    if (!owners.empty()) {
      hint = fmt::format(" for {} {} (it belongs to {}), so correct it or set {}", kind_key_of(section), chosen,
                         fmt::join(owners, ", "), join_key(key, std::string(kind_key_of(section))));
    }
    if (!section.kind_key.empty()) known.insert(known.begin(), section.kind_key);
  }
  if (hint.empty()) hint = sb3_hint(entry.key);
  return entry.place.error(join_key(key, entry.key), fmt::format("unknown key{}; {}", hint, suggest(entry.key, known)));
}

const Node* chosen_rival(const Node& map, const Section& section, const std::string& key) {
  const Node* first = nullptr;
  for (const Node& entry : map.children) {
    if (!is_set(&entry) || std::ranges::count(section.rivals, entry.key) == 0) continue;
    if (first != nullptr) {
      throw entry.place.error(join_key(key, entry.key),
                              fmt::format("found beside {} (line {}); expected only one of: {}", first->key,
                                          first->place.line, fmt::join(section.rivals, ", ")));
    }
    first = &entry;
  }
  return first;
}

void read_section(const Node& written, const Option& option, const Section& section, std::string key) {
  const Node map = spell_out(written, section);
  if (!map.is(Kind::map)) {
    throw written.place.error(key, fmt::format("found {}; expected {}, with keys among: {}", written.summary(),
                                               expectation(option), fmt::join(names_of(section.fields()), ", ")));
  }

  const Node* kind = section.kind ? map.find(kind_key_of(section)) : nullptr;
  if (section.kind) {
    const bool keyed = section.kind_key.empty();
    if (keyed && !is_set(kind)) {
      throw map.place.error(key, fmt::format("expected a name with its options indented under it; the names are: {}",
                                             fmt::join(section.kind->names, ", ")));
    }
    if (kind != nullptr && !kind->is(Kind::null)) {
      read_choice(*kind, *section.kind, written.find(kind->key) != nullptr ? join_key(key, kind->key) : key);
    }
    if (keyed) key = join_key(key, section.kind->names.at(section.kind->get()));
  }

  const Options fields = section.fields();
  for (const Node& entry : map.children) {
    if (&entry == kind) continue;
    if (std::ranges::count(fields, entry.key, &Option::name) == 0) throw unknown_key(entry, section, key);
  }
  // In the order of the description, as what one option means may depend on an earlier one.
  for (const Option& field : fields) {
    if (const Node* entry = map.find(field.name)) read(*entry, field, join_key(key, field.name));
  }
  const Node* chosen = chosen_rival(map, section, key);
  for (const Option& field : fields) {
    if (chosen != nullptr && chosen->key != field.name && std::ranges::count(section.rivals, field.name) > 0) {
      // A rival's default would otherwise count in place of what was written.
      if (auto* const* number = std::get_if<std::optional<double>*>(&field.value)) (*number)->reset();
    } else if (field.required && is_set(kind) && !is_set(map.find(field.name))) {
      throw map.place.error(join_key(key, field.name), "is missing; expected " + expectation(field));
    }
  }
  if (section.after_reading) section.after_reading();
}

void read_list(const Node& node, const Option& option, const List& list, const std::string& key) {
  if (node.is(Kind::scalar) && list.takes_one) {
    const auto number = number_of(option);
    if (number && as_number(node.text)) return read(node, *number, key);
    list.reset(1);
    return read(node, item_of(option, 0), key);
  }
  if (!node.is(Kind::list)) throw mismatch(node, option, key);
  list.reset(node.children.size());
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    const Node& item = node.children[i];
    const std::string item_key = join_key(key, std::to_string(i));
    if (item.is(Kind::null)) throw mismatch(item, item_of(option, i), item_key);
    read(item, item_of(option, i), item_key);
  }
}

}  // namespace

void read(const Node& node, const Option& option, const std::string& key) {
  if (node.is(Kind::null)) return;
  if (!option.refusal.empty()) throw node.place.error(key, option.refusal);
  const auto require = [&](Kind kind) {
    if (!node.is(kind)) throw mismatch(node, option, key);
  };
  const auto scalar = [&](const auto& parse) {
    require(Kind::scalar);
    const auto value = parse(node.text);
    if (!value || node.quoted) throw mismatch(node, option, key);
    return *value;
  };
  std::visit(Overloaded{
                 [&](bool* flag) { *flag = scalar(as_flag); },
                 [&](std::int64_t* number) { *number = scalar(as_whole_number); },
                 [&](std::optional<std::int64_t>* number) { *number = scalar(as_whole_number); },
                 [&](double* number) { *number = scalar(as_number); },
                 [&](std::optional<double>* number) { *number = scalar(as_number); },
                 [&](std::string* text) {
                   require(Kind::scalar);
                   *text = option.anchor != nullptr ? option.anchor(node.text, node.place.source->folder) : node.text;
                 },
                 [&](std::filesystem::path* path) {
                   require(Kind::scalar);
                   if (!node.text.empty()) *path = path_from(node.place.source->folder, node.text);
                 },
                 [&](Schedule* schedule) {
                   if (node.is(Kind::map)) return read_section(node, option, describe(*schedule, option.range), key);
                   *schedule = scalar(as_number);
                 },
                 [&](const OpenMap& map) {
                   require(Kind::map);
                   read_open_map(node, map);
                 },
                 [&](const Choice& choice) { read_choice(node, choice, key); },
                 [&](const Section& section) { read_section(node, option, section, key); },
                 [&](const List& list) { read_list(node, option, list, key); },
             },
             option.value);
  if (option.set_given) option.set_given();
}

void read_valid(const Node& node, const Option& option, const std::string& key) try {
  read(node, option, key);
  validate(option, key);
} catch (const OptionError& error) {
  throw node.place.error(error.key(), error.problem());
}

Node spell_out(Node node, const Section& section) {
  if (!section.kind) return node;
  Node kind{.kind = Kind::scalar, .place = node.place, .key = std::string(kind_key_of(section)), .text = node.text};
  Node map{.kind = Kind::map, .place = node.place, .key = node.key};
  if (node.is(Kind::map) && node.children.size() == 1) {
    Node& only = node.children.front();
    // Where the kind is always the key, an unknown one is a misspelt kind, not a misspelt option.
    const bool names_kind =
        section.kind_key.empty() ? only.key != kind.key : find_name(only.key, section.kind->names).has_value();
    if (!names_kind) return node;
    if (!only.is(Kind::map) && !only.is(Kind::null)) {
      throw only.place.error(only.key, fmt::format("found {}; expected a map of its options", only.summary()));
    }
    kind.text = only.key;
    kind.place = only.place;
    map.children = std::move(only.children);
    if (map.find(kind.key) != nullptr) {
      throw only.place.error(join_key(only.key, kind.key), "names the kind a second time");
    }
  } else if (!node.is(Kind::scalar)) {
    return node;
  }
  map.children.insert(map.children.begin(), std::move(kind));
  return map;
}

std::string_view kind_key_of(const Section& section) { return section.kind_key.empty() ? "type" : section.kind_key; }

std::vector<std::string_view> names_of(const Options& options) {
  std::vector<std::string_view> names(options.size());
  std::ranges::transform(options, names.begin(), &Option::name);
  return names;
}

}  // namespace knurl::config
