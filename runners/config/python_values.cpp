#include "runners/config/python_values.hpp"

#include <algorithm>
#include <charconv>

#include "core/words.hpp"
#include "runners/config/scalars.hpp"

namespace knurl::config {
namespace {

Json python_word(const std::string& word) { return Json::object({{word_key, word}}); }

std::optional<std::int64_t> in_other_base(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  if (!text.starts_with("0x") && !text.starts_with("0b")) return std::nullopt;
  const std::string digits = replaced(std::string(text.substr(2)), "_", "");
  std::int64_t number = 0;
  const auto [end, failure] =
      std::from_chars(digits.data(), digits.data() + digits.size(), number, text[1] == 'x' ? 16 : 2);
  if (failure != std::errc() || end != digits.data() + digits.size() || number < 0) return std::nullopt;
  return is_negative ? -number : number;
}

Json python_scalar(const std::string& text, bool is_quoted) {
  if (is_quoted) return text;
  const std::string word = folded(text);
  if (const auto flag = as_flag(text); flag && word.size() == text.size()) return *flag;
  if (word == ".inf" || word == "+.inf") return python_word(".inf");
  if (word == "-.inf" || word == ".nan") return python_word(word);
  if (const auto number = in_other_base(text)) return *number;
  return std::visit([](const auto& held) { return Json(held); }, as_setting(text));
}

}  // namespace

Json python_value(const Node& node) {
  if (node.is(Node::Kind::null)) return python_word("null");
  if (node.is(Node::Kind::scalar)) return python_scalar(node.text, node.quoted);
  if (node.is(Node::Kind::list)) {
    Json items = Json::array();
    for (const Node& child : node.children) items.push_back(python_value(child));
    return node.is_tuple ? Json::object({{tuple_key, items}}) : items;
  }
  Json pairs = Json::array();
  for (const Node& child : node.children) {
    pairs.push_back(Json::array({python_scalar(child.key, child.has_quoted_key), python_value(child)}));
  }
  if (!std::ranges::all_of(pairs, [](const Json& pair) { return pair[0].is_string(); })) {
    return Json::object({{pairs_key, pairs}});
  }
  Json map = Json::object();
  for (const Json& pair : pairs) map[pair[0].get<std::string>()] = pair[1];
  return map;
}

std::optional<Setting> plain_setting(const Json& value) {
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_string()) return value.get<std::string>();
  return std::nullopt;
}

}  // namespace knurl::config
