#include <fmt/format.h>

#include <deque>
#include <thread>

#include "core/files.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/steering.hpp"
#include "runners/train/hooks/hooks.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::milliseconds look_period{50};
constexpr std::chrono::seconds publishing_period{1};
constexpr std::size_t most_replies = 16;

/// It pauses between a step and that step's evaluation, so that "evaluate now" gives the step its one line of metrics.
class SteeringHook final : public Hook {
 public:
  explicit SteeringHook(TrainingRun& run) : run_(run), knobs_(run.task.knobs()), listens_(run.team.size() == 1) {
    for (const Knob& knob : knobs_) {
      originals_.push_back(std::visit([](auto* value) { return Schedule(*value); }, knob.value));
    }
  }
  SteeringHook(const SteeringHook&) = delete;
  SteeringHook& operator=(const SteeringHook&) = delete;
  ~SteeringHook() override {
    try {
      remove_files();
    } catch (const Error&) {
      return;  // They have gone with the folder.
    }
  }

  /// Edits past the checkpoint are made again at their own steps, so a killed run ends as it would have.
  void on_start(Training& /*run*/) override {
    undo_edits_of_changed_settings();
    for (const Json& edit : steering::read_edits(run_.folder())) {
      if (edit.value("action", Json()) == "set") earlier_.push_back(edit);
    }
    repeat_edits();
    remove_files();
    if (listens_) publish();
  }

  void on_step(Training& /*run*/) override {
    repeat_edits();
    if (listens_ && !run_.record.end && (is_paused_ || Clock::now() >= looked_ + look_period)) listen();
  }

  void on_step_end(Training& /*run*/) override {
    if (std::exchange(pauses_after_evaluating_, false) && !run_.record.end) listen();
  }

 private:
  /// A setting that the user has just changed would otherwise be ignored.
  void undo_edits_of_changed_settings() {
    if (run_.changes.empty()) return;
    // A config numbers its objectives, where a knob names them.
    const auto section_of = [](const std::string& key) {
      return key.starts_with("objectives.") ? "objectives." + key.substr(key.find('.', key.find('.') + 1) + 1) : key;
    };
    for (Json edit : run_.team.leads() ? steering::read_edits(run_.folder()) : std::vector<Json>()) {
      const auto is_its = [&](const std::string& line) {
        return section_of(line).starts_with(section_of(edit["key"]));
      };
      if (!edit["key"].is_string() || edit["value"].is_null() || std::ranges::none_of(run_.changes, is_its)) continue;
      edit.update({{"step", std::max(edit["step"].get<std::int64_t>(), run_.step())}, {"value", nullptr}});
      steering::append_line(edits_file(run_.folder()), edit);
    }
    std::ignore = run_.team.any(true);  // The others read the file only now.
  }

  void repeat_edits() {
    for (; !earlier_.empty() && earlier_.front()["step"] <= run_.step(); earlier_.pop_front()) {
      try {
        set(earlier_.front());
      } catch (const InputError& error) {
        run_.warn(fmt::format("{}: {}", edits_file(run_.folder()).string(), error.what()));
      }
    }
  }

  void listen() {
    const Clock::time_point began = Clock::now();
    bool must_publish = is_paused_ || began >= published_ + publishing_period;
    bool has_waited = false;
    for (bool goes_on = false; !goes_on;) {
      std::ranges::move(steering::read_lines(requests_file(run_.folder()), offset_), std::back_inserter(requests_));
      for (; !requests_.empty() && !goes_on; requests_.pop_front()) {
        goes_on = answer(requests_.front());
        must_publish = true;
      }
      if (std::exchange(must_publish, false)) publish();
      goes_on = goes_on || !is_paused_ || run_.is_asked_to_stop();
      if (!goes_on) std::this_thread::sleep_for(look_period / 5);
      has_waited |= !goes_on;
    }
    looked_ = Clock::now();
    if (has_waited) run_.exclude_pause(looked_ - began);
  }

  /// Returns whether the loop must go on to do it. A request that is refused changes nothing.
  bool answer(const Json& request) {
    const Json action = request.value("action", Json());
    Json edit{{"step", run_.step()}, {"action", action}};
    Json reply{{"id", request.value("id", Json())}, {"step", run_.step()}};
    bool goes_on = false;
    try {
      if (action == "set") {
        edit.update({{"key", request.value("key", Json())}, {"value", request.value("value", Json(""))}});
      }
      goes_on = perform(edit);
      steering::append_line(edits_file(run_.folder()), edit);
    } catch (const InputError& error) {
      reply["error"] = error.what();
    }
    if (replies_.size() == most_replies) replies_.pop_front();
    replies_.push_back(reply);
    return goes_on;
  }

  bool perform(const Json& edit) {
    const Json& action = edit["action"];
    if (action == "set") {
      set(edit);
    } else if (action == "pause" || action == "resume") {
      is_paused_ = action == "pause";
      run_.progress.note(fmt::format("Step {}: {} from the board", run_.step(), is_paused_ ? "paused" : "going on,"));
    } else if (action == "step") {
      return is_paused_ = true;
    } else if (action == "save") {
      run_.save_last();
    } else if (action == "evaluate") {
      if (run_.task.plan().evaluate_every == 0) throw InputError("this run has no evaluations");
      if (run_.evaluated == run_.step()) return false;
      pauses_after_evaluating_ = is_paused_;
      return run_.wants_evaluation = true;
    } else if (action == "stop") {
      return run_.wants_stop = true;
    } else {
      throw InputError("expected an action among: set, pause, resume, step, save, evaluate, stop");
    }
    return false;
  }

  void set(const Json& edit) {
    const Json value = edit.value("value", Json(""));
    const auto knob =
        std::ranges::find_if(knobs_, [&](const Knob& one) { return edit.value("key", Json()) == one.key; });
    if (knob == knobs_.end()) {
      throw InputError(fmt::format("{:.200} cannot be edited", dump(edit.value("key", Json()))));
    }
    if (!value.is_number() && !value.is_null()) throw OptionError(knob->key, "expected a number");
    Schedule wanted = originals_[static_cast<std::size_t>(knob - knobs_.begin())];
    if (value.is_number()) validate({"", &wanted.emplace<double>(value.get<double>()), "", knob->range}, knob->key);
    std::visit(Overloaded{[&](double* number) { *number = std::get<double>(wanted); },
                          [&](Schedule* schedule) { *schedule = wanted; }},
               knob->value);
    is_edited_[knob->key] = value.is_number();
    run_.progress.note(fmt::format("Step {}: {} is {}, from the board", dump(edit["step"]), knob->key,
                                   value.is_null() ? "the config's again" : dump(value)));
  }

  void publish() {
    published_ = Clock::now();
    Json knobs = Json::array();
    for (const Knob& knob : knobs_) {
      const double value = std::visit([&](auto* held) { return value_at(Schedule(*held), run_.step()); }, knob.value);
      knobs.push_back({{"key", knob.key}, {"value", value}, {"edited", is_edited_[knob.key]}});
    }
    const Json live{{"step", run_.step()},     {"seconds", run_.seconds()},
                    {"budget", run_.budget()}, {"paused", is_paused_},
                    {"knobs", knobs},          {"replies", replies_}};
    // Not synced, as it means nothing after a crash. Nor is failing to write it a reason to stop training.
    const fs::path file = live_file(run_.folder());
    const std::string partial = file.string() + ".partial";  // Only the process that has the run's lock writes it.
    std::ofstream(partial) << dump(live) << '\n';
    std::rename(partial.c_str(), file.c_str());
  }

  void remove_files() const {
    if (!run_.team.leads()) return;
    for (const fs::path& file : {live_file(run_.folder()), requests_file(run_.folder())}) std::remove(file.c_str());
  }

  TrainingRun& run_;
  std::vector<Knob> knobs_;
  std::vector<Schedule> originals_;
  std::map<std::string, bool> is_edited_;
  bool listens_;
  std::deque<Json> earlier_;
  std::deque<Json> requests_;
  std::deque<Json> replies_;
  std::streamoff offset_ = 0;
  bool is_paused_ = false;
  bool pauses_after_evaluating_ = false;
  Clock::time_point looked_{};
  Clock::time_point published_{};
};

}  // namespace

std::unique_ptr<Hook> make_steering_hook(TrainingRun& run) { return std::make_unique<SteeringHook>(run); }

}  // namespace knurl
