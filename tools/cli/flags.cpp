#include "tools/cli/flags.hpp"

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "core/files.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/scalars.hpp"
#include "runners/export/export.hpp"
#include "tools/cli/signals.hpp"

namespace knurl::cli {
namespace {

/// Read as a config reads it: CLI11 would take 010 for 8.
void add_whole_number(CLI::App& app, const std::string& flag, std::optional<std::int64_t>& number,
                      const std::string& help) {
  const auto store = [flag, &number](const std::string& text) {
    number = config::as_whole_number(text);
    if (!number) throw CLI::ValidationError(flag, "found '" + text + "'; expected a whole number");
  };
  app.add_option_function<std::string>(flag, store, help)->type_name("N");
}

void add_flags(CLI::App& app, Arguments& arguments) {
  app.add_flag("--json", arguments.json, "Print the result as one JSON object");
  Verbosity& verbosity = arguments.train.verbosity;
  app.add_flag_callback("-q,--quiet", [&verbosity] { verbosity = Verbosity::quiet; }, "Log nothing but errors");
  app.add_flag_callback("-v,--verbose", [&verbosity] { verbosity = Verbosity::verbose; }, "Log every summary");
}

auto store_in(std::filesystem::path& path) {
  return [&path](const std::string& text) { path = text.starts_with("~/") ? path_from({}, text).string() : text; };
}

void add_input(CLI::App& app, const std::string& input, const std::string& help, Arguments& arguments) {
  app.add_option_function<std::string>(input, store_in(arguments.input), help)->required()->type_name("");
  add_flags(app, arguments);
}

void add_overrides(CLI::App& app, Arguments& arguments) {
  app.add_option("overrides", arguments.overrides, "Settings to replace, by dotted path")->type_name("KEY=VALUE");
}

void add_common(CLI::App& app, const std::string& input, const std::string& help, Arguments& arguments) {
  add_input(app, input, help, arguments);
  add_overrides(app, arguments);
}

void add_checkpoint(CLI::App& app, Arguments& arguments) {
  const auto store = [&arguments](const std::string& name) {
    arguments.eval.checkpoint = name == "best" ? Checkpoint::best : Checkpoint::last;
  };
  app.add_option_function<std::string>("--checkpoint", store, "By default best, or last if there is no best")
      ->check(CLI::IsMember({"best", "last"}));
}

void add_split(CLI::App& app, Arguments& arguments) {
  const auto store = [&arguments](const std::string& name) {
    arguments.eval.split = name == "train"  ? DataSplit::train
                           : name == "test" ? DataSplit::test
                                            : DataSplit::validation;
  };
  app.add_option_function<std::string>("--split", store, "The rows to score; by default test, if there are any")
      ->check(CLI::IsMember({"train", "validation", "test"}));
}

void add_out(CLI::App& app, const std::string& help, const std::string& type, Arguments& arguments) {
  const auto store = [&arguments](const std::string& text) {
    if (text.empty()) throw CLI::ValidationError("--out", "found nothing; expected a folder");
    store_in(arguments.train.out)(text);
  };
  app.add_option_function<std::string>("--out", store, help)->type_name(type);
}

void add_predict(CLI::App& app, Arguments& arguments, Command& command) {
  CLI::App& predict = *app.add_subcommand("predict", "Write a run's answer for each row of a file, as CSV");
  PredictArguments& own = arguments.predict;
  add_input(predict, "run", "A run folder", arguments);
  predict.add_option_function<std::string>("input", store_in(own.input), "A table, array, picture, folder or glob")
      ->required()
      ->type_name("");
  add_overrides(predict, arguments);
  predict.add_option_function<std::string>("--out", store_in(own.out), "By default, stdout")->type_name("FILE");
  predict.add_option("--outputs", own.outputs, "Outputs, layers, or columns of the input; with commas between")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("NAMES");
  predict.add_flag("--sample", own.sample, "Draw PPO's or SAC's actions from the policy, in place of the best");
  predict.add_flag("--raw", own.raw, "Put no ' before text that a spreadsheet would run as a formula");
  add_checkpoint(predict, arguments);
  predict.footer("Example: knurl predict runs/penguins new.csv --out answers.csv --outputs id,prediction");
  predict.callback([&] { command = predict_command; });
}

void add_export(CLI::App& app, Arguments& arguments, Command& command) {
  CLI::App& ship = *app.add_subcommand("export", "Write a run's model as ONNX, safetensors or a C header");
  add_common(ship, "run", "A run folder", arguments);
  ExportRequest& own = arguments.exported;
  const auto store_format = [&own](const std::string& name) {
    const Choice format = describe(own.format);
    format.set(find_name(name, format.names).value());
  };
  const CLI::Option* format =
      ship.add_option_function<std::string>("--format", store_format, "By default, as the file's ending says")
          ->check(CLI::IsMember({"onnx", "safetensors", "c"}));
  ship.add_option_function<std::string>("--out", store_in(own.out), "The file to write")->required()->type_name("FILE");
  ship.add_option("--prefix", own.prefix, "For C: what begins each name; by default, the file's name")
      ->type_name("NAME");
  add_checkpoint(ship, arguments);
  ship.footer("Example: knurl export runs/cartpole --format c --out policy.h");
  ship.callback([&own, &command, format] {
    const std::optional<ExportFormat> meant = format->empty() ? format_of(own.out) : own.format;
    if (!meant) throw CLI::ValidationError("--format", "is needed, unless --out ends in .onnx, .safetensors or .h");
    own.format = *meant;
    command = export_command;
  });
}

void add_config_commands(CLI::App& app, Arguments& arguments, Command& command) {
  CLI::App& config = *app.add_subcommand("config", "Work with configs")->require_subcommand(1);
  config.footer("Example: knurl config check configs/cartpole.yaml");

  CLI::App& check = *config.add_subcommand("check", "Validate a config; print every setting and the net's shapes");
  add_common(check, "config", "A YAML or JSON file", arguments);
  check.footer("Example: knurl config check configs/cartpole.yaml net.layers.0.dense.units=128");
  check.callback([&] { command = config_check_command; });

  CLI::App& schema = *config.add_subcommand("schema", "Print the JSON Schema of configs, for an editor");
  add_flags(schema, arguments);
  schema.footer("Example: knurl config schema > knurl.schema.json");
  schema.callback([&] { command = config_schema_command; });
}

void stop_on_signals(Arguments& arguments) {
  catch_signals();
  arguments.train.should_stop = [] { return caught_signal() != 0; };
}

void add_sweep(CLI::App& app, Arguments& arguments, Command& command) {
  CLI::App& sweep = *app.add_subcommand("sweep", "Train every run of a config's matrix; again, to finish what is left");
  SweepArguments& own = arguments.sweep;
  add_common(sweep, "config", "A YAML or JSON file", arguments);
  add_out(sweep, "The folder of the runs; by default, one under runs/", "DIR", arguments);
  add_whole_number(sweep, "--jobs", own.jobs, "Runs at a time; by default, as many as there are cores for");
  add_whole_number(sweep, "--ranks", own.ranks, "Makes each run an MPI job of so many");
  add_whole_number(sweep, "--index", own.index, "Train only this run, counting from 0");
  sweep.add_option("--on", own.on, "Submit it to a cluster")->check(CLI::IsMember({"slurm", "kubernetes"}));
  sweep.add_flag("--dry-run", own.is_dry_run, "Check every run, and print their names or what would be submitted");
  sweep.add_flag("--restart", arguments.train.restart, "Replace the runs that are already there");
  for (const char* flag : {"--ranks", "--on", "--dry-run"}) sweep.get_option("--index")->excludes(flag);
  sweep.footer("Example: knurl sweep configs/cartpole.yaml 'matrix={agent.n_step: [1, 30], seed: {range: 10}}'");
  sweep.callback([&] {
    stop_on_signals(arguments);
    command = sweep_command;
  });
}

void add_compare(CLI::App& app, Arguments& arguments, Command& command) {
  CLI::App& compare = *app.add_subcommand("compare", "Group runs by their settings, and score each group over seeds");
  CompareArguments& own = arguments.compare;
  const auto store = [&own](const std::vector<std::string>& names) {
    own.request.folders = {names.begin(), names.end()};
  };
  compare.add_option_function<std::vector<std::string>>("folders", store, "Runs, or folders of them")
      ->required()
      ->type_name("DIR");
  add_flags(compare, arguments);
  compare.add_flag("--csv", own.csv, "Print it as CSV")->excludes("--json");
  compare.add_option_function<std::string>("--svg", store_in(own.svg), "Also draw the learning curves")
      ->type_name("FILE");
  compare.add_option("--metric", own.request.metric, "By default, eval.best_by")->type_name("NAME");
  compare.add_option("--goal", own.request.goal, "The score to count steps to; by default, train.stop_at")
      ->type_name("X");
  compare.footer("Example: knurl compare runs/cartpole-sweep --goal 475 --svg curves.svg");
  compare.callback([&] { command = compare_command; });
}

void add_show_commands(CLI::App& app, Arguments& arguments, Command& command) {
  ShowArguments& own = arguments.show;
  CLI::App& play = *app.add_subcommand("play", "Record an agent's episode as a GIF, or play a game against it");
  CLI::App& show = *app.add_subcommand("show", "For the board alone")->group("");
  for (CLI::App* one : {&play, &show}) {
    add_common(*one, "run", "A run folder", arguments);
    add_checkpoint(*one, arguments);
    add_whole_number(*one, "--seed", arguments.eval.seed, "Chooses the episode; by default, the run's seed");
  }
  CLI::Option* out =
      play.add_option_function<std::string>("--out", store_in(own.out), "The file to write")->type_name("FILE.gif");
  add_whole_number(play, "--steps", own.steps, "The most to record; by default 1,000");
  play.add_flag("--human", own.is_human, "Play in this terminal, in place of recording")->excludes(out);
  add_whole_number(play, "--seat", own.seat, "With --human: the player that you are, counting from 0");
  play.footer("Example: knurl play runs/cartpole --out cartpole.gif");
  play.callback([&] { command = play_command; });
  add_split(show, arguments);
  show.callback([&] { command = show_command; });

  CLI::App& board = *app.add_subcommand("board", "Watch and steer runs in a browser");
  add_input(board, "folder", "A run, or a folder of them", arguments);
  add_whole_number(board, "--port", own.port, "On 127.0.0.1; by default 8642, or any if that is taken");
  board.footer("Example: knurl board runs");
  board.callback([&] {
    stop_on_signals(arguments);
    std::signal(SIGPIPE, SIG_IGN);  // A browser may leave at any time.
    command = board_command;
  });
}

void add_env_serve(CLI::App& env, Arguments& arguments, Command& command) {
  CLI::App& serve = *env.add_subcommand("serve", "Serve an environment to trainers that use env.connect");
  add_common(serve, "id", "A Gymnasium id, module:Id or file.py:function; or a plugin's path, or a config", arguments);
  remote::ServerOptions& server = arguments.env.server;
  serve.add_option("--bind", server.address, "Any address but loopback needs --key and --allow")
      ->type_name("ADDRESS")
      ->capture_default_str();
  serve.add_option_function<std::string>("--key", store_in(server.key), "The server's secret key")->type_name("FILE");
  serve.add_option("--allow", arguments.env.allowed, "A file of clients' public keys; it may be given again")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_whole_number(serve, "--max-sessions", arguments.env.sessions, "Each is a process; by default 64");
  serve.footer("Example: knurl env serve FrozenLake-v1 env.options.is_slippery=false");
  serve.callback([&] {
    catch_signals();
    command = env_serve_command;
  });

  CLI::App& keys = *env.add_subcommand("keys", "Make a key pair for a server or client: NAME.key and NAME.pub");
  add_input(keys, "name", "The files' path, less the ending", arguments);
  keys.footer("Example: knurl env keys server");
  keys.callback([&] { command = env_keys_command; });
}

void add_env_commands(CLI::App& app, Arguments& arguments, Command& command) {
  CLI::App& env = *app.add_subcommand("env", "Write, check, time and serve environments")->require_subcommand(1);
  env.footer("Example: knurl env new my_game --lang c");
  const std::string any_env = "A bundled id, a plugin's path, gym:ID, a server's address, or a config";

  CLI::App& list = *env.add_subcommand("list", "List the bundled environments");
  add_flags(list, arguments);
  list.footer("Example: knurl env list");
  list.callback([&] { command = env_list_command; });

  CLI::App& make = *env.add_subcommand("new", "Write a folder with a small game, ready to build and train");
  add_input(make, "name", "The new folder", arguments);
  make.add_option("--lang", arguments.env.language, "Its language")
      ->check(CLI::IsMember({"c", "cpp", "rust"}))
      ->capture_default_str();
  make.add_option("--actions", arguments.env.actions, "Its kind of action")
      ->check(CLI::IsMember({"discrete", "continuous"}))
      ->capture_default_str();
  make.add_option("--players", arguments.env.players, "With 2, they take turns")
      ->check(CLI::IsMember({1, 2}))
      ->capture_default_str();
  make.footer("Example: knurl env new my_game --lang rust --actions continuous");
  make.callback([&] { command = env_new_command; });

  CLI::App& check = *env.add_subcommand("check", "Test an environment for the faults that spoil training");
  add_common(check, "env", any_env, arguments);
  add_whole_number(check, "--steps", arguments.env.steps, "In each trial; by default 1,000, or as many as take 3 s");
  check.footer("Example: knurl env check my_game/build/libmy_game.so");
  check.callback([&] { command = env_check_command; });

  CLI::App& bench = *env.add_subcommand("bench", "Count an environment's steps a second, under random actions");
  add_common(bench, "env", any_env, arguments);
  add_whole_number(bench, "--copies", arguments.env.copies, "By default, env.copies");
  bench.add_option("--seconds", arguments.env.seconds, "How long to step")
      ->check(CLI::Range(0.001, 86'400.0))
      ->capture_default_str();
  bench.footer("Example: knurl env bench gym:CartPole-v1 --copies 16 env.workers=2");
  bench.callback([&] { command = env_bench_command; });

  add_env_serve(env, arguments, command);
}

void add_commands(CLI::App& app, Arguments& arguments, Command& command) {
  CLI::App& train = *app.add_subcommand("train", "Train what a config describes; the same command again resumes");
  add_common(train, "config", "A YAML or JSON file, or a run folder to go on with", arguments);
  add_out(train, "The run folder; by default, one under runs/", "RUN", arguments);
  train.add_flag("--restart", arguments.train.restart,
                 "Replace the run that is already there, in place of resuming it");
  train.footer("Example: knurl train configs/cartpole.yaml seed=3 optimizer.learning_rate=1e-3");
  train.callback([&] {
    stop_on_signals(arguments);
    command = train_command;
  });

  CLI::App& eval = *app.add_subcommand("eval", "Score a run's checkpoint");
  add_common(eval, "run", "A run folder; or with --policy, a config", arguments);
  add_checkpoint(eval, arguments);
  add_split(eval, arguments);
  add_whole_number(eval, "--episodes", arguments.eval.episodes, "By default, the run's eval.episodes");
  add_whole_number(eval, "--seed", arguments.eval.seed, "By default, the run's seed");
  CLI::Option* watch =
      eval.add_flag("--watch", arguments.watch, "Score each new checkpoint, by default last, until training ends");
  eval.add_option("--policy", arguments.eval.policy,
                  "Score a baseline on the same episodes: random, or file.py:function")
      ->type_name("POLICY")
      ->excludes(watch)
      ->excludes("--checkpoint");
  eval.add_option_function<std::string>("--record", store_in(arguments.eval.record),
                                        "Write the episodes' steps, for agent.demonstrations")
      ->type_name("FILE")
      ->excludes(watch);
  eval.add_option_function<std::string>("--episodes-out", store_in(arguments.episodes_out),
                                        "Write a row for each episode, as CSV")
      ->type_name("FILE")
      ->excludes(watch);
  eval.footer("Example: knurl eval runs/cartpole --episodes 100 env.options.length=1.0");
  eval.callback([&] {
    if (arguments.watch) stop_on_signals(arguments);
    command = eval_command;
  });

  add_predict(app, arguments, command);
  add_export(app, arguments, command);
  add_sweep(app, arguments, command);
  add_compare(app, arguments, command);
  add_show_commands(app, arguments, command);
  add_config_commands(app, arguments, command);
  add_env_commands(app, arguments, command);
}

}  // namespace

std::variant<Command, int> parse_flags(int count, char** words, Arguments& arguments) {
  CLI::App app("Knurl: fast reinforcement and supervised learning from one YAML file", "knurl");
  app.set_version_flag("--version", "knurl " KNURL_VERSION);
  app.footer("Example: knurl train configs/cartpole.yaml");
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    return "error: " + std::string(error.what()) + "\n\n" + failed->help();
  });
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
  return command;
}

}  // namespace knurl::cli
