// yaml-cpp's own tree keeps a repeated key and has no limits, so this one is built from its parser's events.
#include "runners/config/parse.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <utility>

#include "core/option.hpp"
#include "runners/config/scalars.hpp"
#include "runners/config/text.hpp"

namespace knurl::config {
namespace {

using Kind = Node::Kind;

constexpr std::string_view tab_problem = "found a tab in the indentation; YAML indents with spaces only";

class Builder final : public YAML::EventHandler {
 public:
  Builder(std::shared_ptr<const Source> source, const std::string& text)
      : source_(std::move(source)), tab_lines_(lines_indented_by_tab(text)), root_{.place = {source_}} {}

  Node take() { return std::move(root_); }

  /// yaml-cpp seldom says that a tab is what it stumbled on.
  [[nodiscard]] InputError syntax_error(const YAML::Exception& error, const std::string& text) const {
    const Place place = at(error.mark);
    if (error.msg == YAML::ErrorMsg::DOC_IN_SCALAR) {
      const Node* key = pending_key();
      return (key != nullptr ? key->place : place).error(path(), "found a quote that is never closed");
    }
    for (const int line : {place.line, place.line - 1}) {  // It often notices a line late.
      const std::string cause = invisible_cause(text, line);
      if (!cause.empty()) return Place{source_, line}.error("", cause);
    }
    const bool in_brackets = !open_.empty() && !open_.back().indented;
    const auto tab = tab_lines_.upper_bound(place.line + 1);
    if (!in_brackets && tab != tab_lines_.begin() && *std::prev(tab) >= place.line - 1) {
      return Place{source_, *std::prev(tab)}.error("", tab_problem);
    }
    if (in_brackets) {
      return open_.back().node.place.error(
          path(), fmt::format("this is not valid YAML: {} by line {}; check commas and closing brackets", error.msg,
                              place.line));
    }
    return place.error("", fmt::format("this is not valid YAML: {}; check the indentation and quotes", error.msg));
  }

  /// At a stray comma, yaml-cpp would start empty documents for ever.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(document_start_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray character");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const Node* key = pending_key();
    if (key != nullptr && !open_.back().indented && !key->quoted && as_number(key->text)) {
      throw key->place.error(path(), "found a comma inside a number; write it as 1.5 or 100_000");
    }
    // Where no value is written, the mark is at what follows, which is indented no further than the key.
    add({.place = at(mark), .blank = key != nullptr && open_.back().indented && mark.column <= scalar_column_}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    check_tag(mark, tag);
    scalar_column_ = mark.column;
    add({.kind = Kind::scalar, .place = at(mark), .text = value, .quoted = tag == "!" || tag.ends_with(":str")},
        anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end()) throw at(mark).error(path(), "this alias is inside the value that it stands for");
    Node copy = found->second;
    copy.place = at(mark);
    for (const Node& child : copy.children) count_all(child, open_.size() + 1, copy.place);
    add(std::move(copy), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(Kind::list, mark, tag, anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(Kind::map, mark, tag, anchor, style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Open {
    Node node;
    YAML::anchor_t anchor;
    bool indented;
    std::optional<Node> key{};
    std::map<std::string, int> key_lines{};
  };

  [[nodiscard]] Place at(const YAML::Mark& mark) const { return {source_, std::max(mark.line, 0) + 1}; }

  /// The key whose value comes next, if any.
  [[nodiscard]] const Node* pending_key() const {
    if (open_.empty()) return nullptr;
    const std::optional<Node>& key = open_.back().key;
    return key ? &*key : nullptr;
  }

  [[nodiscard]] std::string path() const {
    std::string dotted;
    for (const Open& level : open_) {
      if (level.node.is(Kind::list)) dotted = join_key(dotted, std::to_string(level.node.children.size()));
      if (level.key) dotted = join_key(dotted, level.key->text);
    }
    return dotted;
  }

  void check_tag(const YAML::Mark& mark, const std::string& tag) const {
    for (const char* known : {"str", "int", "float", "bool", "map", "seq", "python/tuple"}) {
      if (tag == fmt::format("tag:yaml.org,2002:{}", known)) return;
    }
    if (tag.size() > 1) throw at(mark).error(path(), fmt::format("found the tag {}; configs have no tags", quote(tag)));
  }

  void count(const Node& node, std::size_t depth, const Place& place) {
    bytes_ += node.key.size() + node.text.size();
    if (depth > most_depth) throw place.error("", fmt::format("it is nested deeper than the limit of {}", most_depth));
    if (++values_ > most_values || bytes_ > 4 * most_bytes) {
      throw place.error("", fmt::format("with its aliases written out, it is past the limit of {} values or {} bytes",
                                        most_values, 4 * most_bytes));
    }
  }

  void count_all(const Node& node, std::size_t depth, const Place& place) {
    count(node, depth, place);
    for (const Node& child : node.children) count_all(child, depth + 1, place);
  }

  void open(Kind kind, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    check_tag(mark, tag);
    Node node{.kind = kind, .place = at(mark), .is_tuple = tag.ends_with("python/tuple")};
    count(node, open_.size() + 1, node.place);
    open_.push_back({std::move(node), anchor, style != YAML::EmitterStyle::Flow});
  }

  void close() {
    Open done = std::move(open_.back());
    open_.pop_back();
    if (const Node* merge_key = done.node.find("<<")) {
      Node inherited = *merge_key;
      std::erase_if(done.node.children, [](const Node& child) { return child.key == "<<"; });
      for (Node& map : inherited.is(Kind::list) ? inherited.children : std::vector{inherited}) {
        if (!map.is(Kind::map)) {
          throw map.place.error(join_key(path(), "<<"), "found " + map.summary() + "; expected a map");
        }
        for (Node& entry : map.children) {
          if (done.key_lines.emplace(entry.key, 0).second) done.node.children.push_back(std::move(entry));
        }
      }
    }
    attach(std::move(done.node), done.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    count(node, open_.size(), node.place);
    if (!open_.empty() && open_.back().indented && !node.is(Kind::null) && tab_lines_.contains(node.place.line)) {
      throw node.place.error("", tab_problem);
    }
    attach(std::move(node), anchor);
  }

  void attach(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_.insert_or_assign(anchor, node);
    if (open_.empty()) {
      if (node.is(Kind::null)) return;
      if (!root_.is(Kind::null)) throw node.place.error("", "found a second document; a config is one");
      root_ = std::move(node);
      return;
    }
    Open& parent = open_.back();
    if (parent.node.is(Kind::list)) {
      parent.node.children.push_back(std::move(node));
    } else if (parent.key) {
      node.key = parent.key->text;
      node.has_quoted_key = parent.key->quoted;
      node.place = parent.key->place;
      parent.key.reset();
      parent.node.children.push_back(std::move(node));
    } else {
      if (!node.is(Kind::scalar)) {
        const char* hint = node.is(Kind::map) ? R"(. A placeholder needs quotes: "{{ name }}")" : "";
        throw node.place.error(path(), "found " + node.summary() + " as a key; expected a name" + hint);
      }
      const auto [first, is_new] = parent.key_lines.emplace(node.text, node.place.line);
      if (!is_new) {
        throw node.place.error(
            join_key(path(), node.text),
            fmt::format("it is given twice, on line {} and line {}; keep one", first->second, node.place.line));
      }
      parent.key = std::move(node);
    }
  }

  std::shared_ptr<const Source> source_;
  std::set<int> tab_lines_;
  Node root_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  int document_start_ = -1;
  int scalar_column_ = 0;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace

Node parse(const std::string& text, Source source) {
  Builder builder(std::make_shared<const Source>(std::move(source)), text);
  std::istringstream stream(for_yaml_cpp(text));
  try {
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(builder)) {
    }
  } catch (const YAML::Exception& error) {
    throw builder.syntax_error(error, text);
  }
  return builder.take();
}

}  // namespace knurl::config
