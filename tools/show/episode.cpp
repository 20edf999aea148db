#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>

#include "agents/play.hpp"
#include "envs/forwarding_env.hpp"
#include "runners/config/describe.hpp"
#include "runners/store/checkpoints/saved_model.hpp"
#include "runners/store/saved_config.hpp"
#include "runners/tasks/game_evaluator.hpp"
#include "runners/tasks/tasks.hpp"
#include "supervised/readers/picture.hpp"
#include "tools/show/show.hpp"

namespace knurl::show {
namespace {

/// Below the driver, which would have reset an episode before its last moment could be drawn.
class RenderingEnv final : public ForwardingEnv {
 public:
  RenderingEnv(std::unique_ptr<Env>&& env, const PlayRequest& request, Episode& episode)
      : ForwardingEnv(env->spec(), std::move(env)), request_(request), episode_(episode) {}

  void reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds,
             Observations& observed) override {
    ForwardingEnv::reset(copies, seeds, observed);
    if (is_recording && episode_.rewards.empty()) shoot();
  }

  void step(std::span<const std::uint8_t> actions, StepResult& result) override {
    ForwardingEnv::step(actions, result);
    if (!is_recording) return;
    episode_.rewards.push_back(result.rewards.front());
    shoot();
  }

  /// With these, a server would reset before the last picture too.
  void set_next_seeds(std::span<const std::uint64_t> /*seeds*/) override {}

  /// An evaluator may first try a game with random moves.
  bool is_recording = false;

 private:
  void shoot() {
    if (spec().renders) request_.on_picture(render());
  }

  const PlayRequest& request_;
  Episode& episode_;
};

std::unique_ptr<Env> make_rendering_env(Experiment experiment) {
  const auto open = [&] { return make_eval_env(experiment); };
  experiment.env = evaluation_env(experiment);
  experiment.eval.env = {};
  if (!python_source(experiment.env)) return open();
  try {
    experiment.env.options["render_mode"] = "rgb_array";
    return open();
  } catch (const OptionError& error) {
    if (error.key() != "env.options.render_mode") throw;
    experiment.env.options.erase("render_mode");
    return open();
  }
}

std::string render_error_of(const EnvSpec& spec, const EnvOptions& options) {
  if (spec.renders) return "";
  const char* cure = !options.open_spiel.empty() ? "OpenSpiel has no pictures"
                     : python_source(options)    ? "it must take render_mode=\"rgb_array\""
                     : !options.connect.empty()
                         ? "its server must offer that; for Gymnasium, serve it with env.options.render_mode=rgb_array"
                         : "its plugin needs the rendering extension, which docs/plugins.md describes";
  return fmt::format("{} cannot render: {}", spec.id, cure);
}

std::string label_text(const Policy::Label& label, bool is_q) {
  std::string element = label.element ? fmt::format("action {}", *label.element) : "action";
  if (label.choice.empty()) return element;
  const std::string choice = fmt::format("{:.4g}", fmt::join(label.choice, " "));
  return is_q ? fmt::format("Q({})", choice) : fmt::format("P({} = {})", element, choice);
}

Episode::Move move_of(const Policy& policy, std::span<const float> action, std::span<const std::uint8_t> mask) {
  const ActionMap& actions = policy.wrappers.actions();
  Episode::Move move{{policy.values().begin(), policy.values().end()}, {}, 0};
  for (std::size_t i = 0, first = 0; i < action.size(); ++i) {
    const std::size_t count = actions.form() == ActionForm::list ? actions.choices() : actions.elements()[i].count;
    move.chosen.push_back(first + (count > 0 ? static_cast<std::size_t>(action[i]) : 0));
    if (count == 0) move.values[first] = action[i];
    for (std::size_t choice = 0; choice < count && !mask.empty(); ++choice, mask = mask.subspan(1)) {
      if (mask.front() == 0) move.values[first + choice] = NAN;
    }
    first += std::max<std::size_t>(count, 1);
  }
  return move;
}

void add_labels(const Policy& policy, Episode& episode) {
  for (const Policy::Label& label : policy.labels()) {
    episode.labels.push_back(label_text(label, std::holds_alternative<ValueHead>(policy.head)));
  }
}

void play_with(Evaluator& player, const NamedArrays& weights, const Random& seeds, std::int64_t most_steps,
               Episode& episode) {
  EnvDriver& env = player.env;
  player.policy.set_weights(weights);
  add_labels(player.policy, episode);
  player.seed_policy(seeds);
  const Chooser choose = chooser_of(player.policy, env);
  const Stepper step = stepper_of(
      [&](std::span<float> action) {
        choose(action);
        episode.moves.emplace_back(move_of(player.policy, action, env.current().masks)).picture =
            episode.rewards.size();
      },
      env);
  env.start(seeds);
  while (!episode.has_ended && std::ssize(episode.rewards) < most_steps) episode.has_ended = !step().empty();
}

/// From the side that an evaluation plays first. Of several who move at once, it shows the last one's values.
void play_with(GameEvaluator& player, const NamedArrays& weights, const Random& seeds, std::int64_t most_steps,
               Episode& episode) {
  Match& match = player.match;
  const Side& side = player.first_side();
  const std::size_t team = match.game.team_of(side.front());
  player.set_weights(weights);
  PolicyController& own = player.policies[team];
  add_labels(*own.policy, episode);
  match.controllers[team].front().act = [&](const Turns& turns, std::span<std::uint8_t> actions) {
    own.act(turns, actions);
    const auto last_row = [&](const auto& rows) { return std::span(rows).last(rows.size() / turns.seats.size()); };
    episode.moves.emplace_back(move_of(*own.policy, last_row(own.chosen), last_row(own.shown.masks))).picture =
        episode.rewards.size();
  };
  player.begin(seeds);
  player.env.start(seeds);
  while (!episode.has_ended && std::ssize(episode.rewards) < most_steps) {
    match.step();
    episode.rewards.back() = 0;
    for (const std::size_t seat : side) {
      episode.rewards.back() +=
          match.game.reward(player.env.result().next.observations.data(), seat) / static_cast<float>(side.size());
    }
    episode.has_ended = !player.env.ended().empty();
  }
}

}  // namespace

Episode play(const std::filesystem::path& run, const PlayRequest& request) {
  Episode episode;
  use_saved_config(run, request.eval.overrides, request.eval.extensions, [&](const Experiment& experiment) {
    if (experiment.task != TaskType::agent) {
      throw InputError(run.string() + " is no agent, so it has no episodes; see knurl predict");
    }
    const SavedModel saved(run, request.eval.checkpoint);
    std::tie(episode.checkpoint, episode.step) = std::tie(saved.checkpoint, saved.step);
    auto env = std::make_unique<RenderingEnv>(make_rendering_env(experiment), request, episode);
    RenderingEnv& camera = *env;
    const EnvSpec spec = env->spec();
    episode.render_error = render_error_of(spec, evaluation_env(experiment));
    if (request.needs_pictures && !spec.renders) throw InputError(episode.render_error);
    NamedArrays weights;
    saved.give_weights(spec.signature(), [&](const NamedArrays& given) { weights = given; });
    const auto record = [&](auto&& player) {
      camera.is_recording = true;
      play_with(player, weights, Random(request.eval.seed.value_or(experiment.seed), "play"), request.most_steps,
                episode);
    };
    spec.is_game() ? record(GameEvaluator(experiment, std::move(env), 1, {}))
                   : record(Evaluator(experiment, std::move(env), 1, {}));
  });
  return episode;
}

Json episode_json(const std::filesystem::path& run, PlayRequest request) {
  std::vector<std::string> pictures;
  std::size_t rate = Picture::usual_rate;
  request.needs_pictures = false;
  request.on_picture = [&](const Picture& picture) {
    pictures.push_back(data_url(picture.pixels, picture.width));
    rate = picture.steps_per_second;
  };
  const Episode episode = play(run, request);
  Json moves = Json::array();
  for (const auto& [values, chosen, picture] : episode.moves) {
    moves.push_back({{"values", values}, {"chosen", chosen}, {"picture", picture}});
  }
  return {{"checkpoint", name_of(episode.checkpoint)},
          {"step", episode.step},
          {"render_error", episode.render_error},
          {"labels", episode.labels},
          {"moves", moves},
          {"rewards", episode.rewards},
          {"ended", episode.has_ended},
          {"rate", rate},
          {"pictures", pictures}};
}

std::string data_url(std::span<const std::uint8_t> pixels, std::size_t width) {
  namespace iterators = boost::archive::iterators;
  using Base64 = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  const std::string png = supervised::encode_png(pixels, width);
  return "data:image/png;base64," + std::string(Base64(png.data()), Base64(png.data() + png.size())) +
         std::string((3 - png.size() % 3) % 3, '=');
}

}  // namespace knurl::show
