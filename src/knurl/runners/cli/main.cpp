// The command line: flags, streams and exit codes.
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>

#include "knurl/runners/cli/commands.hpp"
#include "knurl/runners/cli/signals.hpp"
#include "knurl/runners/config/scalars.hpp"

namespace knurl::cli {
namespace {

using Command = std::string (*)(const Arguments&);

/// Sends whatever an environment prints to stderr, and returns the real stdout.
std::FILE* reserve_stdout() {
  const int copy = dup(STDOUT_FILENO);
  std::FILE* real = copy < 0 ? nullptr : fdopen(copy, "w");
  if (real == nullptr || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) throw Error("stdout or stderr is closed");
  return real;
}

/// Read as a config reads it: CLI11 would take 010 for 8.
void add_whole_number(CLI::App& app, const std::string& flag, std::optional<std::int64_t>& number,
                      const std::string& help) {
  const auto store = [flag, &number](const std::string& text) {
    number = config::as_whole_number(text);
    if (!number) throw CLI::ValidationError(flag, "found '" + text + "'; expected a whole number");
  };
  app.add_option_function<std::string>(flag, store, help)->type_name("N");
}

void add_common(CLI::App& app, const std::string& input, const std::string& input_help, Arguments& arguments) {
  const auto store = [&arguments](const std::string& text) { arguments.input = text; };
  app.add_option_function<std::string>(input, store, input_help)->required()->type_name("");
  app.add_option("overrides", arguments.overrides, "Settings to replace, by dotted path")->type_name("KEY=VALUE");
  app.add_flag("--json", arguments.json, "Print the result as one JSON object");
  Verbosity& verbosity = arguments.train.verbosity;
  app.add_flag_callback("-q,--quiet", [&verbosity] { verbosity = Verbosity::quiet; }, "Log nothing but errors");
  app.add_flag_callback("-v,--verbose", [&verbosity] { verbosity = Verbosity::verbose; }, "Log every summary");
}

void add_commands(CLI::App& app, Arguments& arguments, Command& command) {
  CLI::App& train = *app.add_subcommand("train", "Train what a config describes");
  add_common(train, "config", "A YAML or JSON file", arguments);
  const auto store_out = [&arguments](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError("--out", "found nothing; expected a folder");
    arguments.train.out = text;
  };
  train.add_option_function<std::string>("--out", store_out, "The run folder; by default, one under runs/")
      ->type_name("RUN");
  train.add_flag("--restart", arguments.train.restart, "Replace the run that is already there");
  train.footer("Example: knurl train configs/cartpole.yaml seed=3 optimizer.learning_rate=1e-3");
  train.callback([&] {
    catch_signals();
    arguments.train.should_stop = [] { return caught_signal() != 0; };
    command = train_command;
  });

  CLI::App& eval = *app.add_subcommand("eval", "Score a run's checkpoint");
  add_common(eval, "run", "A run folder", arguments);
  const auto store_checkpoint = [&arguments](const std::string& name) {
    arguments.eval.checkpoint = name == "best" ? Checkpoint::best : Checkpoint::last;
  };
  eval.add_option_function<std::string>("--checkpoint", store_checkpoint,
                                        "By default best, or last if there is no best")
      ->check(CLI::IsMember({"best", "last"}));
  add_whole_number(eval, "--episodes", arguments.eval.episodes, "By default, the run's eval.episodes");
  add_whole_number(eval, "--seed", arguments.eval.seed, "By default, the run's seed");
  eval.footer("Example: knurl eval runs/cartpole --episodes 100 env.options.length=1.0");
  eval.callback([&] { command = eval_command; });

  CLI::App& check = *app.add_subcommand("config", "Work with configs")
                         ->require_subcommand(1)
                         ->add_subcommand("check", "Validate a config; print every setting and the net's shapes");
  add_common(check, "config", "A YAML or JSON file", arguments);
  check.footer("Example: knurl config check configs/cartpole.yaml net.layers.0.dense.units=128");
  check.callback([&] { command = config_check_command; });
}

int run(int count, char** words) {
  CLI::App app("Knurl: fast reinforcement learning from one YAML file", "knurl");
  app.set_version_flag("--version", "knurl " KNURL_VERSION);
  app.footer("Example: knurl train configs/cartpole.yaml");
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    return "error: " + std::string(error.what()) + "\n\n" + failed->help();
  });
  Arguments arguments;
  Command command = nullptr;
  add_commands(app, arguments, command);
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (command == nullptr) {
    std::cerr << app.help();
    return 2;
  }

  std::FILE* out = reserve_stdout();
  const std::string text = command(arguments);
  const bool written = std::fputs(text.c_str(), out) >= 0 && std::fclose(out) == 0;
  if (caught_signal() != 0) return 128 + caught_signal();
  if (!written) throw Error("cannot write to stdout");
  return 0;
}

}  // namespace
}  // namespace knurl::cli

int main(int count, char** words) {
  try {
    return knurl::cli::run(count, words);
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return dynamic_cast<const knurl::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
