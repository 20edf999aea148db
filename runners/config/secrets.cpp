#include "runners/config/secrets.hpp"

#include <algorithm>
#include <array>

#include "core/words.hpp"
#include "runners/config/write.hpp"

namespace knurl::config {
namespace {

/// An address with a password, or an environment's option whose name says so.
bool is_secret(const std::string& key, const std::string& text) {
  if (const std::size_t scheme = text.find("://"); scheme != std::string::npos) {
    const std::string host = text.substr(scheme + 3, text.find('/', scheme + 3) - scheme - 3);
    if (host.find('@') != std::string::npos && host.find(':') < host.find('@')) return true;
  }
  if (key.find("options.") == std::string::npos) return false;
  const std::string name = replaced(folded(key.substr(key.rfind('.') + 1)), "-", "");
  constexpr std::array endings{"apikey",     "accesskey",   "secretkey", "privatekey",   "licensekey", "licencekey",
                               "authkey",    "token",       "secret",    "password",     "passwd",     "passphrase",
                               "credential", "credentials", "auth",      "authorization"};
  return name == "key" || std::ranges::any_of(endings, [&](const char* ending) { return name.ends_with(ending); });
}

}  // namespace

bool holds_secret(const std::string& key, const Node& value) {
  if (value.is(Node::Kind::scalar)) return is_secret(key, value.text);
  return std::ranges::any_of(value.children,
                             [&](const Node& child) { return holds_secret(join_key(key, child.key), child); });
}

bool holds_secret(const Experiment& experiment) {
  const Json settings = to_json(experiment);
  return without_secrets(settings) != settings;
}

Json without_secrets(Json settings, const std::string& key) {
  if (settings.is_structured()) {
    for (const auto& item : settings.items()) {
      item.value() = without_secrets(std::move(item.value()), settings.is_object() ? join_key(key, item.key()) : key);
    }
  } else if (!settings.is_null() && !settings.is_boolean() &&
             is_secret(key, settings.is_string() ? settings.get<std::string>() : "")) {
    return "(hidden)";
  }
  return settings;
}

}  // namespace knurl::config
