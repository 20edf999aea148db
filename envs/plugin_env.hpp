// The host's side of the plugin ABI.
#pragma once

#include <memory>

#include "envs/env.hpp"
#include "knurl/envs/plugin.h"

namespace knurl {

/// A plugin's function returned a failure.
class PluginFailure : public Error {
 public:
  PluginFailure(const std::string& where, std::string cause) : Error(where + ": " + cause), cause_(std::move(cause)) {}

  /// In the plugin's own words.
  [[nodiscard]] const std::string& cause() const { return cause_; }

 private:
  std::string cause_;
};

[[nodiscard]] std::unique_ptr<Env> make_plugin_env(const KnurlEnv& plugin, const Settings& options);

}  // namespace knurl
