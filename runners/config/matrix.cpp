#include "runners/config/matrix.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "runners/config/describe.hpp"
#include "runners/config/merge.hpp"
#include "runners/config/read.hpp"

namespace knurl::config {
namespace {

using Kind = Node::Kind;

Node take(Node& tree, const std::string& key) {
  const Node* found = tree.find(key);
  Node node = found != nullptr ? *found : Node{.place = tree.place, .key = key};
  std::erase_if(tree.children, [&](const Node& child) { return child.key == key; });
  return node;
}

/// Short, as it names a folder.
std::string rounded(double number) {
  const bool is_whole = std::abs(number - std::round(number)) <= 1e-9 * std::abs(number) && std::abs(number) < 1e15;
  return is_whole ? fmt::format("{:.0f}", number + 0.0) : fmt::format("{:.6g}", number);
}

std::vector<std::string> range_of(const Node& rule, const std::string& key) {
  std::int64_t from = 0;
  std::int64_t to = 0;
  std::int64_t step = 1;
  constexpr Range exact = at_least(-1e15).up_to(1e15);
  const Options fields{
      {"from", &from, "", exact}, {"to", &to, "", exact}, {"step", &step, "", at_least(1).up_to(1e15)}};
  read_valid(rule, rule.is(Kind::map) ? Option{"", Section{[&] { return Options(fields); }}} : fields[1], key);
  std::vector<std::string> numbers;
  for (; from < to && numbers.size() <= most_members; from += step) numbers.push_back(std::to_string(from));
  return numbers;
}

std::vector<std::string> spread_of(const Node& rule, const std::string& key) {
  const bool is_log = rule.key == "logspace";
  std::optional<double> from;
  std::optional<double> to;
  std::optional<std::int64_t> count;
  const Range ends = is_log ? above(0) : Range();
  const Options fields{
      {"from", &from, "", ends}, {"to", &to, "", ends}, {"count", &count, "", at_least(1).up_to(most_members)}};
  read_valid(rule, {"", Section{[&] { return Options(fields); }}}, key);
  if (!from || !to || !count) throw rule.place.error(key, "expected all of from, to and count");
  std::vector<std::string> numbers;
  for (std::int64_t i = 0; i < *count; ++i) {
    const double share = i == 0 ? 0 : static_cast<double>(i) / static_cast<double>(*count - 1);
    const double between = std::lerp(*from, *to, share);
    const bool is_zero = std::abs(between) < 1e-12 * std::min(std::abs(*from), std::abs(*to));
    numbers.push_back(rounded(is_log ? *from * std::pow(*to / *from, share) : is_zero ? 0 : between));
  }
  return numbers;
}

Axis axis_of(const Node& entry) {
  const std::string key = "matrix." + entry.key;
  Axis axis{entry.key, entry.place};
  const Node* rule = entry.is(Kind::map) && entry.children.size() == 1 ? &entry.children.front() : nullptr;
  if (entry.is(Kind::list)) {
    axis.values = entry.children;
  } else if (rule != nullptr && (rule->key == "range" || rule->key == "linspace" || rule->key == "logspace")) {
    for (const std::string& text : (rule->key == "range" ? range_of : spread_of)(*rule, join_key(key, rule->key))) {
      axis.values.push_back({.kind = Kind::scalar, .place = entry.place, .text = text});
    }
  } else {
    throw entry.place.error(key, fmt::format("found {}; expected a list, or one of range, linspace and logspace. Write "
                                             "a path as one key, with dots",
                                             entry.summary()));
  }
  if (axis.values.empty()) throw entry.place.error(key, "it is empty; expected at least one value");
  if (axis.values.size() > most_members) {
    throw entry.place.error(key, fmt::format("it has more values than the limit of {}", most_members));
  }
  return axis;
}

/// Replaces each "{{ name }}" by what `find` gives for it. One that stands alone keeps its value's type.
void fill(Node& node, const std::function<const Node&(const std::string&, const Place&)>& find) {
  for (Node& child : node.children) fill(child, find);
  std::string& text = node.text;
  for (std::size_t open = 0; (open = text.find("{{", open)) != std::string::npos;) {
    const std::size_t close = text.find("}}", open);
    if (close == std::string::npos) return;
    const std::size_t first = text.find_first_not_of(' ', open + 2);
    const std::string name = text.substr(first, std::max(text.find_last_not_of(' ', close - 1) + 1, first) - first);
    Node value = find(name, node.place);
    if (open == 0 && close + 2 == text.size()) {
      value.key = node.key;
      node = std::move(value);
      return;
    }
    if (!value.is(Kind::scalar)) {
      throw node.place.error(node.key,
                             fmt::format("{} is {}, which cannot be part of a text", quote(name), value.summary()));
    }
    text.replace(open, close + 2 - open, value.text);
    open += value.text.size();
  }
}

}  // namespace

Matrix::Matrix(const std::filesystem::path& file, const std::vector<std::string>& overrides)
    : tree_(load_tree(file)), matrix_(take(tree_, "matrix")), sweep_(take(tree_, "sweep")) {
  for (const std::string& text : overrides) {
    if (sets(text, "matrix")) override_matrix(text);
  }
  if (!matrix_.is(Kind::map) && !matrix_.is(Kind::null)) {
    throw matrix_.place.error("matrix", "found " + matrix_.summary() + "; expected a map, such as {seed: [1, 2]}");
  }
  for (const Node& entry : matrix_.children) {
    if (!entry.is(Kind::null) || entry.blank) axes_.push_back(axis_of(entry));
  }
  Node holder{.kind = Kind::map, .children = {sweep_}};
  for (const std::string& text : overrides) {
    if (sets(text, "sweep")) {
      apply_override(holder, text, {"", Section{[] { return Options(); }}});
    } else if (!sets(text, "matrix")) {
      override_config(text);
    }
  }
  sweep_ = holder.children.front();
  if (!axes_.empty()) match_placeholders();
}

void Matrix::override_matrix(const std::string& text) {
  Node value = parse_override(text);
  if (value.key == "matrix") return void(matrix_ = std::move(value));
  value.key.erase(0, std::string_view("matrix.").size());
  if (matrix_.is(Kind::null)) matrix_ = {.kind = Kind::map, .place = value.place};
  Node* old = matrix_.find(value.key);
  (old != nullptr ? *old : matrix_.children.emplace_back()) = std::move(value);
}

void Matrix::override_config(const std::string& text) {
  const Node value = parse_override(text);
  for (Axis& axis : axes_) {
    if (text.find("{{") != std::string::npos) break;
    if (value.key == axis.key) return void(axis.values = {value});
    if (value.key.starts_with(axis.key + ".")) return late_overrides_.push_back(text);
  }
  Experiment spare;
  apply_override(tree_, value, {"", describe(spare)});
}

void Matrix::match_placeholders() {
  std::vector<std::string> names(axes_.size());
  std::ranges::transform(axes_, names.begin(), &Axis::key);
  std::set<std::string> used;
  Node trial = tree_;
  fill(trial, [&](const std::string& name, const Place& place) -> const Node& {
    const auto axis = std::ranges::find(axes_, name, &Axis::key);
    if (axis == axes_.end()) {
      throw place.error("", fmt::format("the matrix has no {}; {}", quote(name), suggest_among(name, names)));
    }
    used.insert(name);
    return axis->values.front();
  });

  Experiment spare;
  const Options fields = describe(spare).fields();
  for (Axis& axis : axes_) {
    const std::string root = axis.key.substr(0, axis.key.find('.'));
    const auto field = std::ranges::find(fields, root, &Option::name);
    if (field == fields.end() && !used.contains(axis.key)) {
      throw axis.place.error("matrix." + axis.key,
                             fmt::format(R"(it is no setting, and nothing outside the matrix holds "{{{{ {} }}}}"; {})",
                                         axis.key, suggest(root, names_of(fields))));
    }
    // In `env: {id: "{{ env }}"}`, the name is not the section.
    const bool is_shadowed = field != fields.end() && root == axis.key && used.contains(root) && section_of(*field);
    axis.is_setting = field != fields.end() && !is_shadowed;
  }
}

Config Matrix::member(std::span<const std::size_t> choices) const {
  Node tree = tree_;
  if (axes_.empty()) return {tree, {}};
  fill(tree, [&](const std::string& name, const Place&) -> const Node& {
    const auto axis = std::ranges::find(axes_, name, &Axis::key);
    return axis->values.at(choices[static_cast<std::size_t>(axis - axes_.begin())]);
  });
  std::vector<Node> settings;
  for (std::size_t i = 0; i < axes_.size(); ++i) {
    if (axes_[i].is_setting) settings.emplace_back(axes_[i].values.at(choices[i])).key = axes_[i].key;
  }
  // A section comes before any key of it, which it would replace.
  std::ranges::stable_sort(settings, {}, [](const Node& value) { return std::ranges::count(value.key, '.'); });
  for (const Node& value : settings) {
    Experiment spare;
    apply_override(tree, value, {"", describe(spare)});
  }
  return {std::move(tree), late_overrides_};
}

std::string text_of(const Node& value) {
  if (value.children.empty()) return value.is(Kind::scalar) ? value.text : value.is(Kind::null) ? "null" : "none";
  std::vector<std::string> parts;
  parts.reserve(value.children.size());
  for (const Node& child : value.children) {
    parts.push_back((value.is(Kind::map) ? child.key + "=" : "") + text_of(child));
  }
  return fmt::to_string(fmt::join(parts, "_"));
}

}  // namespace knurl::config
