// The exceptions that Knurl throws.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace knurl {

/// A failure while running. The program exits 1.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bad usage, config or data. The program exits 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A mistake in one option. `key` is its dotted path in a config, such as `agent.gamma`.
class OptionError : public InputError {
 public:
  OptionError(std::string key, std::string problem)
      : InputError(key + ": " + problem), key_(std::move(key)), problem_(std::move(problem)) {}

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  std::string key_;
  std::string problem_;
};

}  // namespace knurl
