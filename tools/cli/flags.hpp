// Every command's flags and help.
#pragma once

#include <variant>

#include "tools/cli/commands.hpp"

namespace knurl::cli {

using Command = void (*)(const Arguments&, Output&);

/// The command to run; or an exit code, where it has printed help or an error.
[[nodiscard]] std::variant<Command, int> parse_flags(int count, char** words, Arguments& arguments);

}  // namespace knurl::cli
