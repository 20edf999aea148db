#include "runners/config/schema.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>
#include <cmath>

#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/read.hpp"
#include "runners/config/sweep_options.hpp"
#include "runners/config/write.hpp"
#include "supervised/describe.hpp"

namespace knurl::config {
namespace {

Json of_type(const Json& type) { return {{"type", type}}; }
Json any_of(const std::vector<Json>& forms) { return {{"anyOf", forms}}; }
Json closed_map(const Json& properties) { return {{"properties", properties}, {"additionalProperties", false}}; }

/// In any letter case, and with or without underscores.
std::string pattern_for(const std::vector<std::string_view>& names) {
  std::vector<std::string> patterns;
  for (const std::string_view name : names) {
    std::string& pattern = patterns.emplace_back();
    for (const char letter : folded(name)) pattern += fmt::format("[{}{:c}]_?", letter, std::toupper(letter));
  }
  return fmt::format("^({})$", fmt::join(patterns, "|"));
}

Json one_of(const std::vector<std::string_view>& names) {
  return any_of({{{"enum", names}}, {{"type", "string"}, {"pattern", pattern_for(names)}}});
}

/// Some YAML readers take 1e-3, 1_000 or 08 for text.
Json number(const char* type, const Range& range) {
  Json plain = of_type(type);
  if (std::isfinite(range.low)) plain[range.excludes_low ? "exclusiveMinimum" : "minimum"] = range.low;
  if (std::isfinite(range.high)) plain[range.excludes_high ? "exclusiveMaximum" : "maximum"] = range.high;
  const char* sign = range.low >= 0 ? "\\+?" : "[-+]?";
  const std::string pattern = fmt::format(R"(^{}([0-9._]+[eE][-+]?[0-9]+|[0-9.]+(_[0-9.]+)+|0[0-9]+)$)", sign);
  return any_of({plain, {{"type", "string"}, {"pattern", pattern}}});
}

Json placeholder() { return {{"$ref", "#/$defs/placeholder"}}; }

class Writer {
 public:
  /// A list is replaced whole, so only there can an option not be inherited.
  Json of_option(const Option& option, bool is_in_list) {
    const auto whole = [&] { return number("integer", option.range); };
    const auto real = [&] { return number("number", option.range); };
    const auto text = [] { return of_type({"string", "number", "boolean"}); };
    return std::visit(
        Overloaded{
            [](bool*) { return any_of({of_type("boolean"), one_of({"true", "false", "yes", "no", "on", "off"})}); },
            [&](std::int64_t*) { return whole(); }, [&](std::optional<std::int64_t>*) { return whole(); },
            [&](double*) { return real(); }, [&](std::optional<double>*) { return real(); },
            [&](std::string*) { return text(); }, [&](std::filesystem::path*) { return text(); },
            [&](Schedule*) {
              const Json map = share("schedule", of_section(*section_of(option), is_in_list));
              return any_of({real(), {{"type", "object"}, {"allOf", Json::array({map})}}});
            },
            [](const OpenMap&) { return of_type("object"); },
            [](const Choice& choice) {
              const Json numbered{{"type", "string"}, {"pattern", fmt::format("^{}:[0-9]+$", choice.names.back())}};
              return choice.number != nullptr ? any_of({one_of(choice.names), numbered}) : one_of(choice.names);
            },
            [&](const Section& section) { return of_section(section, is_in_list); },
            [&](const List& list) { return of_list(option, list); }},
        option.value);
  }

  Json properties_of(const Options& fields, bool is_in_list) {
    Json properties = Json::object();
    for (const Option& field : fields) {
      const Json usual = to_json(field);
      // Null restores the default.
      Json& property = properties[std::string(field.name)] = of_type("null");
      if (!field.refusal.empty()) continue;
      property = any_of({of_option(field, is_in_list), property, placeholder()});
      if (!field.help.empty()) property["description"] = field.help;
      if (!field.required && !usual.is_null() && !usual.is_structured()) property["default"] = usual;
    }
    return properties;
  }

  /// Returns a reference to it. `write` is called only the first time, and may refer to it.
  Json define(const std::string& name, const std::function<Json()>& write) {
    if (!definitions.contains(name)) {
      definitions[name] = nullptr;
      const Json written = write();
      definitions[name] = written;
    }
    return {{"$ref", "#/$defs/" + name}};
  }

  Json definitions = Json::object();

 private:
  Json of_list(const Option& option, const List& list) {
    list.reset(1);
    const Option item = item_of(option, 0);
    // A layer may hold layers, so each kind of item is defined once, under the name of its first kind.
    const auto* section = std::get_if<Section>(&item.value);
    const std::string name(section != nullptr && section->kind ? section->kind->names.front() : "");
    const auto write = [&] { return of_option(item, true); };
    const Json each = name.empty() ? write() : define(name + "_or_another", write);
    std::vector<Json> forms{{{"type", "array"}, {"items", any_of({each, placeholder()})}}};
    if (list.takes_one) forms.push_back({{"not", of_type({"object", "array"})}, {"allOf", Json::array({each})}});
    if (const auto alone = number_of(option)) forms.push_back(of_option(*alone, true));
    return any_of(forms);
  }

  Json of_fields(const Section& section, bool is_in_list) {
    const Options fields = section.fields();
    Json map = closed_map(properties_of(fields, is_in_list));
    map["type"] = "object";
    for (const Option& field : fields) {
      const bool has_rivals = std::ranges::count(section.rivals, field.name) > 0;
      if (is_in_list && field.required && !has_rivals) map["required"].push_back(field.name);
    }
    return map;
  }

  /// Returns a reference to a definition, which is shared with any other that is the same.
  Json share(std::string_view name, const Json& schema) {
    for (int number = 1;; ++number) {
      const std::string key = number == 1 ? std::string(name) : fmt::format("{}_{}", name, number);
      if (!definitions.contains(key) || definitions[key] == schema) return define(key, [&] { return schema; });
    }
  }

  /// A kind is a bare name, the key above its options, or a value among them.
  Json of_section(const Section& section, bool is_in_list) {
    if (!section.kind) return of_fields(section, is_in_list);
    const Choice& kind = *section.kind;
    const std::string kind_key(kind_key_of(section));
    std::vector<Json> forms;
    for (std::size_t i = 0; i < kind.names.size(); ++i) {
      kind.set(i);
      const Json name = one_of({kind.names[i]});
      Json fields = of_fields(section, is_in_list);
      fields["properties"][kind_key] = any_of({name, of_type("null")});
      Json map = share(kind.names[i], fields);

      Json keyed = closed_map({{std::string(kind.names[i]), true}});
      keyed.update({{"type", "object"}, {"minProperties", 1}, {"maxProperties", 1}});
      const bool may_be_bare = !fields.contains("required");
      keyed["patternProperties"][pattern_for({kind.names[i]})] = may_be_bare ? any_of({map, of_type("null")}) : map;
      if (section.kind_key.empty()) map["required"].push_back(kind_key);
      forms.insert(forms.end(), {map, keyed});
      if (may_be_bare) forms.push_back(name);
    }
    return any_of(forms);
  }
};

}  // namespace

Json schema() {
  Writer writer;
  writer.definitions["placeholder"] = {{"type", "string"}, {"pattern", R"(\{\{.*\}\})"}};
  const auto for_task = [&](TaskType task) {
    Experiment experiment = with_defaults(Experiment{.task = task});
    Json map = closed_map(writer.properties_of(describe(experiment).fields(), false));
    map["properties"]["extends"] = {{"type", {"string", "null"}}, {"description", "A config to start from"}};
    sweep::SweepOptions options;
    map["properties"]["sweep"] = any_of({writer.of_option({"", describe(options)}, false), of_type("null")});
    map["properties"]["matrix"] = {{"type", {"object", "null"}},
                                   {"additionalProperties", of_type({"array", "object", "null"})},
                                   {"description", "For a sweep: lists, range, linspace or logspace, by key or name"}};
    return map;
  };
  const Json agent = writer.define("agent_config", [&] { return for_task(TaskType::agent); });
  const Json supervised = writer.define("supervised_config", [&] { return for_task(TaskType::classifier); });
  const auto has = [](const char* key, const Json& value) {
    return Json{{"required", Json::array({key})}, {"properties", {{key, value}}}};
  };
  const Json if_unnamed{
      {"if", has("extends", of_type("string"))}, {"then", any_of({agent, supervised})}, {"else", agent}};
  return {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
          {"title", "A Knurl config"},
          {"type", "object"},
          {"if", has("task", of_type("string"))},
          {"then", {{"if", has("task", one_of({"agent"}))}, {"then", agent}, {"else", supervised}}},
          {"else", if_unnamed},
          {"$defs", writer.definitions}};
}

}  // namespace knurl::config
