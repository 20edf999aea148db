#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cmath>

#include "agents/play.hpp"
#include "runners/config/describe.hpp"
#include "runners/store/checkpoints/saved_model.hpp"
#include "runners/store/saved_config.hpp"
#include "runners/tasks/evaluator.hpp"
#include "runners/tasks/tasks.hpp"
#include "supervised/readers/picture.hpp"
#include "tools/show/show.hpp"

namespace knurl::show {
namespace {

/// Below the driver, which would have reset an episode before its last moment could be drawn.
class RenderingEnv final : public Env {
 public:
  RenderingEnv(std::unique_ptr<Env> env, const PlayRequest& request, Episode& episode)
      : env_(std::move(env)), request_(request), episode_(episode) {}

  [[nodiscard]] const EnvSpec& spec() const override { return env_->spec(); }
  void open(std::size_t copies) override { env_->open(copies); }
  void save(std::span<std::uint8_t> states) override { env_->save(states); }
  void restore(std::span<const std::uint8_t> states) override { env_->restore(states); }

  void reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds,
             Observations& observed) override {
    env_->reset(copies, seeds, observed);
    if (episode_.rewards.empty()) shoot();
  }

  void step(std::span<const std::uint8_t> actions, StepResult& result) override {
    env_->step(actions, result);
    episode_.rewards.push_back(result.rewards.front());
    shoot();
  }

 private:
  void shoot() {
    if (spec().renders) request_.on_picture(env_->render());
  }

  std::unique_ptr<Env> env_;
  const PlayRequest& request_;
  Episode& episode_;
};

std::unique_ptr<Evaluator> make_rendering_player(Experiment experiment, const PlayRequest& request, Episode& episode) {
  const auto open = [&] {
    return std::make_unique<Evaluator>(
        experiment, std::make_unique<RenderingEnv>(make_eval_env(experiment), request, episode), 1, LoadCallbacks());
  };
  experiment.env = evaluation_env(experiment);
  experiment.eval.env = {};
  if (experiment.env.gym.empty()) return open();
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
  const char* cure = !options.gym.empty() ? "it must take render_mode=\"rgb_array\""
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

void play_with(Evaluator& player, std::int64_t most_steps, Episode& episode) {
  EnvDriver& env = player.env;
  std::vector<float> action(env.wrappers().actions().width());
  while (!episode.has_ended && std::ssize(episode.rewards) < most_steps) {
    const Observations& observed = env.current();
    player.policy.act(env.observations(observed), observed.masks, action);
    Episode::Move move = move_of(player.policy, action, observed.masks);
    move.picture = episode.rewards.size();
    env.step(action);
    episode.moves.push_back(std::move(move));
    episode.has_ended = !env.ended().empty();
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
    const std::unique_ptr<Evaluator> player = make_rendering_player(experiment, request, episode);
    const EnvSpec& spec = player->env.spec();
    episode.render_error = render_error_of(spec, evaluation_env(experiment));
    if (request.needs_pictures && !spec.renders) throw InputError(episode.render_error);
    saved.give_weights(spec.signature(), [&](const NamedArrays& weights) { player->policy.set_weights(weights); });
    player->env.persist_statistics(Archive::restoring_from(saved.model.arrays));
    for (const Policy::Label& label : player->policy.labels()) {
      episode.labels.push_back(label_text(label, std::holds_alternative<ValueHead>(player->policy.head)));
    }
    const Random seeds(request.eval.seed.value_or(experiment.seed), "play");
    player->seed_policy(seeds);
    player->env.start(seeds);
    play_with(*player, request.most_steps, episode);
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
