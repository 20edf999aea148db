#include "tools/board/board.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "core/child.hpp"
#include "core/files.hpp"
#include "core/parts.hpp"
#include "core/random.hpp"
#include "runners/store/checkpoints/checkpoint_folder.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/steering.hpp"
#include "runners/tasks/progress.hpp"

namespace knurl::board {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds reply_time{3};
constexpr std::chrono::seconds showing_time{120};
constexpr std::size_t most_page_bytes = 1 << 20;

Reply as_json(const Json& json, int status = 200) { return {status, "application/json", dump(json)}; }
Reply refusal(int status, const std::string& cause) { return as_json({{"error", cause}}, status); }

/// Any other name is some site's own, pointed at this machine. The port may differ, as through an SSH tunnel.
bool is_loopback(std::string host) {
  const std::size_t colon = host.find_last_not_of("0123456789");
  if (colon != std::string::npos && host[colon] == ':') host.erase(colon);
  return host == "127.0.0.1" || host == "localhost" || host == "[::1]";
}

/// In a time that does not tell how much of it is right.
bool is_same(std::string_view given, std::string_view secret) {
  int differences = given.size() == secret.size() ? 0 : 1;
  for (std::size_t i = 0; i < std::min(given.size(), secret.size()); ++i) differences |= given[i] ^ secret[i];
  return differences == 0;
}

Reply page_file(const std::string& path) {
  const std::map<std::string, std::string> types{
      {".html", "text/html"}, {".css", "text/css"}, {".js", "text/javascript"}};
  for (const fs::path& file : fs::directory_iterator(parts_folder() / "board")) {
    if ("/" + file.filename().string() != (path == "/" ? "/index.html" : path) || !types.contains(file.extension())) {
      continue;
    }
    return {200, types.at(file.extension()) + "; charset=utf-8", read_file(file, most_page_bytes)};
  }
  return refusal(404, "there is no such page");
}

}  // namespace

Board::Board(const fs::path& root, fs::path program, std::function<bool()> should_stop)
    : catalog_(root), program_(std::move(program)), should_stop_(std::move(should_stop)), token_(random_token()) {}

Reply Board::answer(const Request& request) try {
  if (!is_loopback(request.host)) return refusal(403, "the Host must be localhost or 127.0.0.1");
  if (!request.is_post && !request.path.starts_with("/api/")) return page_file(request.path);
  if (request.is_post && request.origin != "http://" + request.host) {
    return refusal(403, "the Origin must be the board's own");
  }
  if (!is_same(request.token, token_)) {
    return refusal(403, "this needs the token: open the address that knurl board printed");
  }
  return request.is_post ? post(request) : get(request);
} catch (const InputError& error) {
  return refusal(400, error.what());
} catch (const std::exception& error) {
  return refusal(500, error.what());
}

Reply Board::get(const Request& request) {
  auto query = request.query;
  if (request.path == "/api/runs") return as_json(catalog_.list());
  if (request.path == "/api/run") return as_json(catalog_.run(query["id"]));
  return refusal(404, "there is no such page");
}

Reply Board::post(const Request& request) {
  if (request.path == "/api/compare") return compare(request);
  if (request.path != "/api/steer" && request.path != "/api/show") return refusal(404, "there is no such action");
  const Json wish = parse_shallow(request.body);
  if (!wish.contains("id") || !wish["id"].is_string()) throw InputError("expected a JSON object with a run's id");
  const auto [run, task] = catalog_.find(wish["id"]);
  return request.path == "/api/steer" ? as_json(steer(run, wish))
                                      : Reply{200, "application/json", show(run, task, wish)};
}

/// It changes nothing, but a thousand ids do not fit in an address.
Reply Board::compare(const Request& request) try {
  const Json wish = parse_shallow(request.body);
  return as_json(catalog_.compare(wish.at("ids"), {wish.value("metrics", std::vector<std::string>()),
                                                   wish.value("time", false), wish.value("apart", false)}));
} catch (const Json::exception&) {
  throw InputError("expected a JSON object with a list of runs' ids");
}

Json Board::steer(const fs::path& run, const Json& wish) const {
  if (read_live(run).is_null()) throw InputError("it is not training, or trains on several ranks");
  Json request = wish;
  request["id"] = random_token();
  steering::append_line(requests_file(run), request);
  for (const auto deadline = Clock::now() + reply_time; Clock::now() < deadline;) {
    Json live = read_live(run);
    if (live.is_null() && wish.value("action", Json()) == "stop") return Json::object();
    if (live.is_null()) throw InputError("training ended first");
    for (const Json& reply : live["replies"]) {
      if (reply.at("id") != request["id"]) continue;
      if (reply.contains("error")) throw InputError(reply["error"].get<std::string>());
      return {{"step", reply.at("step")}};
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return {{"waits", true}};
}

std::string Board::show(const fs::path& run, TaskType task, const Json& wish) {
  const Checkpoint latest =
      CheckpointFolder(run, Checkpoint::best).time() > CheckpointFolder(run, Checkpoint::last).time()
          ? Checkpoint::best
          : Checkpoint::last;
  if (!CheckpointFolder(run, latest).is_filled()) throw InputError("it has no checkpoint yet");
  std::vector<std::string> command{program_, "show", run, "--checkpoint", std::string(name_of(latest))};
  if (task != TaskType::agent) {
    command.insert(command.end(), {"--split", wish.value("split", Json()) == "train" ? "train" : "validation"});
  } else if (wish.value("seed", Json()).is_number_unsigned()) {
    command.insert(command.end(), {"--seed", dump(wish["seed"])});
  }
  const std::scoped_lock lock(showing_);
  const auto deadline = Clock::now() + showing_time;
  const auto [end, printed] = run_to_end(command, "", [&] { return should_stop_() || Clock::now() > deadline; });
  // An environment may print too.
  const std::size_t start = printed.rfind(end.status == 0 ? R"({"checkpoint":)" : "error: ");
  if (start == std::string::npos) throw Error("the process that runs the model " + end.words);
  if (end.status != 0) throw InputError(printed.substr(printed.find(' ', start) + 1));
  return printed.substr(start, printed.find('\n', start) - start);
}

}  // namespace knurl::board
