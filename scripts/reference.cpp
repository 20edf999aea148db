// Prints docs/reference.md from the options' descriptions.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "agents/recipe.hpp"
#include "envs/describe.hpp"
#include "nets/describe.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/sweep_options.hpp"
#include "runners/config/write.hpp"
#include "supervised/describe.hpp"

namespace knurl {
namespace {

std::string default_of(const Option& option) {
  if (option.required) return "required";
  const Json value = config::to_json(option);
  if (value.is_null() || std::holds_alternative<List>(option.value)) return "";
  std::string text = dump(value);
  std::erase(text, '"');
  for (std::size_t at = 0; value.is_structured() && (at = text.find_first_of(":,", at)) != std::string::npos;) {
    text.insert(++at, 1, ' ');
  }
  return "`" + text + "`";
}

struct Line {
  std::string key;
  std::string rest;
  /// The kinds that have it.
  std::vector<std::string_view> kinds{};
};

void add_line(std::vector<Line>& lines, const Option& option, std::string_view kind) {
  const Line line{std::string(option.name),
                  fmt::format("{} | {} | {}", default_of(option), expectation(option), option.help)};
  auto same =
      std::ranges::find_if(lines, [&](const Line& old) { return old.key == line.key && old.rest == line.rest; });
  if (same == lines.end()) same = lines.insert(same, line);
  same->kinds.push_back(kind);
}

void print_section(std::string_view title, const Section& section) {
  const std::vector<std::string_view> kinds = section.kind ? section.kind->names : std::vector<std::string_view>{""};
  std::vector<Line> lines;
  if (section.kind && !section.kind_key.empty()) {
    for (const std::string_view kind : kinds) add_line(lines, {section.kind_key, *section.kind, "The kind"}, kind);
  }
  for (std::size_t index = 0; index < kinds.size(); ++index) {
    if (section.kind) section.kind->set(index);
    for (const Option& field : section.fields()) {
      if (!std::holds_alternative<Section>(field.value) || !field.help.empty()) add_line(lines, field, kinds[index]);
    }
  }

  std::cout << fmt::format("\n## {}\n\n", title);
  if (section.kind && section.kind_key.empty()) std::cout << fmt::format("One of: {}.\n\n", fmt::join(kinds, ", "));
  std::cout << "| Key | Default | Takes | Is |\n|---|---|---|---|\n";
  for (const Line& line : lines) {
    const std::string only = line.kinds.size() < kinds.size() ? fmt::format(" ({})", fmt::join(line.kinds, ", ")) : "";
    std::cout << fmt::format("| `{}`{} | {} |\n", line.key, only, line.rest);
  }
}

void print_reference() {
  std::cout
      << "# Config reference\n\n"
         "`make docs` writes this page from the options' descriptions. [Configs](config.md) explains the syntax.\n"
         "A key with names after it belongs to those kinds alone.\n";
  Experiment experiment = with_defaults(Experiment{});
  const Section root = describe(experiment);
  print_section("Top level", root);
  for (const Option& field : root.fields()) {
    if (const auto* section = std::get_if<Section>(&field.value)) print_section(field.name, *section);
    if (ReturnDistribution kind; field.name == "agent") print_section("A distribution", describe(kind));
    if (Wrapper wrapper; field.name == "env") print_section("A wrapper", describe(wrapper));
    if (CurriculumStage stage; field.name == "env") {
      print_section("A curriculum's stage", describe(stage, experiment.env));
    }
    if (DataTransform transform; field.name == "data") print_section("A transform", describe(transform));
    if (Augmentation change; field.name == "data") print_section("An augmentation", describe(change));
    if (Layer layer; field.name == "net") print_section("A layer", describe(layer));
    if (MetricOptions metric; field.name == "metrics") print_section("A metric", describe(metric));
    if (ObjectiveOptions objective; field.name == "objectives") print_section("An objective", describe(objective));
    if (ExportOptions one; field.name == "exports") print_section("An export", describe(one));
  }
  sweep::SweepOptions options;
  print_section("sweep", describe(options));
  print_section("sweep.kubernetes", describe(options.kubernetes));
}

}  // namespace
}  // namespace knurl

int main() { knurl::print_reference(); }
