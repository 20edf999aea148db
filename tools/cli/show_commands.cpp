// `knurl play` and `knurl board`.
#include <fmt/format.h>

#include <csignal>
#include <iostream>
#include <numeric>
#include <thread>

#include "core/files.hpp"
#include "core/option.hpp"
#include "core/parts.hpp"
#include "runners/store/checkpoints/checkpoint_folder.hpp"
#include "runners/store/outputs.hpp"
#include "tools/board/board.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/stored_runs.hpp"
#include "tools/show/show.hpp"

namespace knurl::cli {
namespace {

namespace fs = std::filesystem;

show::PlayRequest request_of(const Arguments& arguments) {
  show::PlayRequest request{arguments.eval};
  request.eval.overrides = arguments.overrides;
  request.most_steps = arguments.show.steps.value_or(request.most_steps);
  if (request.most_steps < 1) {
    throw InputError(fmt::format("--steps: found {}; expected at least 1", request.most_steps));
  }
  return request;
}

void keep_fresh(const LocalRuns& runs, const std::stop_token& stop) {
  for (int tenths = 1; !stop.stop_requested(); ++tenths) {
    try {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      if (tenths % 100 == 0) runs.refresh();
    } catch (const std::exception& error) {
      std::cerr << "warning: " << error.what() << '\n';
    }
  }
}

}  // namespace

void play_command(const Arguments& arguments, Output& out) {
  const LocalRuns run(arguments.input, arguments.train.should_stop);
  if (arguments.show.is_human) {
    std::ignore = std::signal(SIGINT, SIG_DFL);  // It has nothing to save, and may be waiting for a line.
    const auto print = [&](const std::string& text) { arguments.json ? void(std::cerr << text) : out.print(text); };
    const double total =
        show::play_human(run.path(), request_of(arguments).eval, arguments.show.seat.value_or(0), std::cin, print);
    if (arguments.json) out.print(dump({{"return", total}}) + '\n');
    return;
  }
  const fs::path& file = arguments.show.out;
  if (file.empty() || arguments.show.seat) throw InputError("expected --out FILE.gif, or --human with any --seat");
  if (folded(file.extension().string()) != ".gif") {
    throw InputError(file.string() + ": expected a name that ends in .gif");
  }
  check_output(file, has_maker_mark);
  const std::unique_ptr<show::Gif> gif = show::make_gif();
  show::PlayRequest request = request_of(arguments);
  request.on_picture = [&](const Picture& picture) { gif->add(picture); };
  const show::Episode episode = show::play(run.path(), request);
  replace_file(file, {gif->finish()});

  const double total = std::accumulate(episode.rewards.begin(), episode.rewards.end(), 0.0);
  const Json result{{"out", absolute(file).lexically_normal().string()},
                    {"checkpoint", name_of(episode.checkpoint)},
                    {"step", episode.step},
                    {"episode_steps", episode.rewards.size()},
                    {"return", total},
                    {"ended", episode.has_ended}};
  out.print(arguments.json ? dump(result) + '\n'
                           : fmt::format("Wrote {} steps{} with a return of {:.6g} to {}\n", episode.rewards.size(),
                                         episode.has_ended ? "" : " (the limit of --steps)", total, file.string()));
}

void show_command(const Arguments& arguments, Output& out) {
  const show::PlayRequest request = request_of(arguments);
  out.print(dump(request.eval.split ? show::batch_json(arguments.input, request.eval)
                                    : show::episode_json(arguments.input, request)) +
            '\n');
}

void board_command(const Arguments& arguments, Output& out) {
  const fs::path part = parts_folder() / "board.so";
  if (!exists(part)) throw InputError("the board needs cpp-httplib, and Knurl was built without it");
  const auto serve = load_part<decltype(board::knurl_serve)>(part, "knurl_serve");
  const LocalRuns runs(arguments.input, arguments.train.should_stop, LocalRuns::Need::any_runs);
  if (!is_directory(runs.path())) {
    throw InputError(arguments.input.string() + " is no folder; make it, or name one that holds runs");
  }
  const std::optional<std::int64_t> port = arguments.show.port;
  if (port && (*port < 0 || *port > 65535)) {
    throw InputError(fmt::format("--port: found {}; expected 0 to 65535", *port));
  }
  std::jthread refreshing;
  if (runs.is_copy()) refreshing = std::jthread([&](const std::stop_token& stop) { keep_fresh(runs, stop); });
  board::Board board(runs.path(), fs::read_symlink("/proc/self/exe"), arguments.train.should_stop);
  const auto announce = [&](int bound) {
    const std::string url = fmt::format("http://127.0.0.1:{}/?token={}", bound, board.token());
    out.print(arguments.json ? dump({{"url", url}, {"port", bound}, {"token", board.token()}}) + '\n'
                             : fmt::format("The board is at {}\nCtrl-C ends it, and no run.\n", url));
  };
  serve({port ? std::optional(static_cast<int>(*port)) : std::nullopt, announce,
         [&](const board::Request& request) { return board.answer(request); }, arguments.train.should_stop});
}

}  // namespace knurl::cli
