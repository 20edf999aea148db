#include "runners/config/write.hpp"

#include <fmt/format.h>
#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/words.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/python_values.hpp"
#include "runners/config/scalars.hpp"

namespace knurl::config {
namespace {

Json section_to_json(const Section& section) {
  if (section.is_unset && section.is_unset()) return {};
  Json map = Json::object();
  const std::string kind(section.kind ? section.kind->names.at(section.kind->get()) : "");
  if (section.kind && !section.kind_key.empty()) map[std::string(section.kind_key)] = kind;
  for (const Option& field : section.fields()) {
    if (field.refusal.empty()) map[std::string(field.name)] = to_json(field);
  }

  bool found_winner = false;
  for (auto rival = section.rivals.rbegin(); rival != section.rivals.rend(); ++rival) {
    const std::string name(*rival);
    if (found_winner || map[name].empty()) {
      map.erase(name);
    } else {
      found_winner = true;
    }
  }
  return section.kind && section.kind_key.empty() ? Json::object({{kind, map}}) : map;
}

/// YAML 1.1 reads 1e-08 as text: it wants a point.
std::string float_text(double number) {
  std::string text = fmt::format("{}", number);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

void emit_text(YAML::Emitter& out, const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-';
  };
  const bool is_word = text.size() > 1 && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
                       std::ranges::all_of(text, is_plain) && !as_flag(text) && folded(text) != "null";
  // yaml-cpp would write these raw: DEL, the line and paragraph separators, and U+FFFE and U+FFFF.
  const bool has_unprintable =
      std::ranges::any_of(std::array{"\x7f", "\u2028", "\u2029", "\xef\xbf\xbe", "\xef\xbf\xbf"},
                          [&](const char* letter) { return text.find(letter) != std::string::npos; });
  out.SetOutputCharset(has_unprintable ? YAML::EscapeNonAscii : YAML::EmitNonAscii);
  if (!is_word) out << YAML::DoubleQuoted;
  out << text;
}

void emit(YAML::Emitter& out, const Json& json, int depth) {
  const auto is_only = [&](const char* key) { return json.size() == 1 && json.contains(key); };
  if (is_only(word_key) && json[word_key].is_string()) {
    json[word_key] == "null" ? out << YAML::Null : out << json[word_key].get<std::string>();
  } else if (is_only(pairs_key)) {
    out << YAML::BeginMap;
    for (const Json& pair : json[pairs_key]) {
      for (const Json& part : pair) emit(out, part, depth + 1);
    }
    out << YAML::EndMap;
  } else if (json.is_structured()) {
    const bool is_leaf =
        std::none_of(json.begin(), json.end(), [](const Json& child) { return child.is_structured(); });
    if (is_leaf && (depth > 1 || json.empty())) out << YAML::Flow;
    out << (json.is_object() ? YAML::BeginMap : YAML::BeginSeq);
    for (const auto& item : json.items()) {
      if (json.is_object()) emit_text(out, item.key());
      emit(out, item.value(), depth + 1);
    }
    out << (json.is_object() ? YAML::EndMap : YAML::EndSeq);
  } else if (json.is_string()) {
    emit_text(out, json.get<std::string>());
  } else if (json.is_null()) {
    out << YAML::Null;
  } else {
    out << (json.is_number_float() ? float_text(json.get<double>()) : json.dump());
  }
}

}  // namespace

Json to_json(const Option& option) {
  return std::visit(
      Overloaded{
          [](const auto* value) { return Json(*value); },
          []<class Number>(std::optional<Number>* number) { return *number ? Json(**number) : Json(); },
          [&](std::string* text) {
            return text->empty() ? Json() : Json(option.anchor != nullptr ? option.anchor(*text, {}) : *text);
          },
          [](std::filesystem::path* path) { return path->empty() ? Json() : Json(absolute(*path).string()); },
          [&](Schedule* schedule) {
            const auto* constant = std::get_if<double>(schedule);
            return constant != nullptr ? Json(*constant) : section_to_json(describe(*schedule, option.range));
          },
          [](const OpenMap& open) {
            Json map = Json::object();
            for (const auto& [name, value] : *open.scalars) {
              map[name] = std::visit([](const auto& held) { return Json(held); }, value);
            }
            if (open.structures == nullptr) return map;
            for (const auto& [name, json] : *open.structures) map[name] = Json::parse(json);
            return map;
          },
          [](const Choice& choice) {
            const std::string_view name = choice.names.at(choice.get());
            return choice.number != nullptr && *choice.number ? Json(fmt::format("{}:{}", name, **choice.number))
                                                              : Json(name);
          },
          [](const Section& section) { return section_to_json(section); },
          [&](const List& list) {
            if (const auto number = number_of(option); number && list.size() == 0) return to_json(*number);
            Json items = Json::array();
            for (std::size_t i = 0; i < list.size(); ++i) items.push_back(to_json(item_of(option, i)));
            return items;
          },
      },
      option.value);
}

std::vector<std::pair<std::string, Json>> leaves_of(const Json& json, const std::string& key) {
  if (json.is_null()) return {};
  if (!json.is_structured()) return {{key, json}};
  std::vector<std::pair<std::string, Json>> leaves;
  for (const auto& item : json.items()) {
    std::ranges::move(leaves_of(item.value(), join_key(key, item.key())), std::back_inserter(leaves));
  }
  return leaves;
}

std::string to_yaml(const Json& json) {
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  emit(out, json, 0);
  return std::string(out.c_str()) + '\n';
}

Json to_json(Experiment experiment) { return to_json(Option{"", describe(experiment)}); }

}  // namespace knurl::config
