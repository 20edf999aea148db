#include "envs/remote/session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/host.hpp"
#include "core/option.hpp"
#include "envs/plugin_env.hpp"
#include "envs/remote/handshake.hpp"
#include "envs/remote/limits.hpp"
#include "envs/remote/sockets.hpp"

namespace knurl::remote {

Writer Session::answer(std::string_view request) try {
  const Value fields = Value::decode(request);
  std::ignore = fields["version"].whole(protocol_version, protocol_version);
  number_ = fields["number"].whole(number_ + 1, number_ + 1);
  Writer reply;
  serve(fields, reply.whole("version", protocol_version).whole("number", number_));
  return reply;
} catch (const ProtocolError& error) {
  return error_reply(std::string("bad request: ") + error.what());
} catch (const OptionError& error) {
  return error_reply(error.problem(), error.key());
} catch (const PluginFailure& error) {
  return error_reply(error.cause());
} catch (const std::exception& error) {
  return error_reply(error.what());
}

void Session::serve(const Value& request, Writer& reply) {
  const std::string_view call = request["call"].text();
  const bool started = !live_.empty();
  if (call == "close") {
    env_.reset();
    live_.clear();
    closed_ = true;
  } else if (call == "open" && !env_) {
    open(request, reply);
  } else if (call == "start" && env_ && !started) {
    start(request, reply);
  } else if (call == "reset" && started) {
    reset(request, reply);
  } else if (call == "step" && started) {
    step(request, reply);
  } else if (call == "save" && started && env_->spec().plain_state) {
    std::vector<std::uint8_t> states(live_.size() * env_->spec().state_bytes);
    env_->save(states);
    reply.array("states", states);
  } else if (call == "restore" && started && env_->spec().plain_state) {
    env_->restore(request["states"].bytes(live_.size() * env_->spec().state_bytes));
    live_.assign(live_.size(), true);
  } else if (call == "render" && started && has_reset_first_ && env_->spec().renders) {
    const Picture picture = env_->render();
    reply.whole("width", static_cast<std::int64_t>(picture.width))
        .whole("height", static_cast<std::int64_t>(picture.height));
    reply.whole("steps_per_second", static_cast<std::int64_t>(picture.steps_per_second))
        .array("pixels", picture.pixels);
  } else if (call == "judge" && started && env_->spec().judges_goals) {
    judge(request, reply);
  } else {
    throw ProtocolError(fmt::format("the call {} is unknown, or out of order", quote(call)));
  }
}

void Session::open(const Value& request, Writer& reply) {
  if (const Value* options = request.find("options"); options != nullptr && !options->settings().empty()) {
    throw OptionError("env.options", "this server takes none from a client; give them to `knurl env serve`");
  }
  env_ = make_();
  write_spec(reply, env_->spec());
}

void Session::start(const Value& request, Writer& reply) {
  const EnvSpec& spec = env_->spec();
  const std::int64_t most = spec.max_copies > 0 ? static_cast<std::int64_t>(spec.max_copies) : most_copies;
  const auto copies = static_cast<std::size_t>(request["copies"].whole(1, std::min(most, most_copies)));
  require_memory("env.copies", "this many copies",
                 static_cast<double>(copies * (spec.state_bytes + 2 * (spec.observation.bytes() + spec.mask_bytes()))));
  env_->open(copies);
  result_ = StepResult(spec, copies);
  live_.resize(copies);
  if (request.flag_at("share")) shared_ = SharedRows::create(result_.next.observations.size());
  if (shared_) reply.map("shared", shared_->offer());
}

void Session::reset(const Value& request, Writer& reply) {
  const auto copies = request["copies"].array<std::uint32_t>();
  std::vector<std::uint64_t> seeds(copies.size());
  request["seeds"].copy_to(std::span(seeds));
  if (copies.empty() || copies.back() >= live_.size() ||
      std::ranges::adjacent_find(copies, std::greater_equal()) != copies.end()) {
    throw ProtocolError(fmt::format("'copies' must rise, and be below {}", live_.size()));
  }
  env_->reset(copies, seeds, result_.next);
  has_reset_first_ |= copies.front() == 0;

  Observations chosen;
  for (const std::uint32_t copy : copies) {
    live_[copy] = true;
    const auto observation = row_of(result_.next.observations, copy, env_->spec().observation.bytes());
    const auto mask = row_of(result_.next.masks, copy, env_->spec().mask_bytes());
    chosen.observations.insert(chosen.observations.end(), observation.begin(), observation.end());
    chosen.masks.insert(chosen.masks.end(), mask.begin(), mask.end());
  }
  show(request, chosen, reply);
}

void Session::step(const Value& request, Writer& reply) {
  const Layout& layout = env_->spec().action;
  std::vector<std::uint8_t> actions(live_.size() * layout.bytes());  // Aligned, as the message's bytes are not.
  request["actions"].copy_to(std::span(actions));
  // A plugin trusts its host in both of these.
  for (std::size_t copy = 0; copy < live_.size(); ++copy) {
    if (!live_[copy]) throw ProtocolError(fmt::format("copy {} needs a reset", copy));
    if (const auto bad = layout.find_invalid(&actions[copy * layout.bytes()])) {
      throw ProtocolError("an action of " + *bad);
    }
  }
  result_.clear();
  env_->step(actions, result_);
  for (std::size_t copy = 0; copy < live_.size(); ++copy) live_[copy] = !result_.has_ended(copy);
  show(request, result_.next, reply);
  reply.array("rewards", result_.rewards).array("info", result_.info);
  reply.array("terminated", result_.terminated).array("truncated", result_.truncated);
}

void Session::judge(const Value& request, Writer& reply) {
  const std::vector<Leaf>& leaves = env_->spec().observation.leaves();
  const auto goal = std::ranges::find(leaves, "desired_goal", &Leaf::name);
  const auto achieved = request["achieved"].array<float>();
  if (goal == leaves.end() || achieved.empty() || achieved.size() % goal->elements != 0) {
    throw ProtocolError("'achieved' must hold some whole goals");
  }
  std::vector<float> desired(achieved.size());
  request["desired"].copy_to(std::span(desired));
  std::vector<float> rewards(achieved.size() / goal->elements);
  std::vector<std::uint8_t> terminated(rewards.size());
  env_->judge({achieved, desired, rewards, terminated});
  reply.array("rewards", rewards).array("terminated", terminated);
}

void Session::show(const Value& request, const Observations& observed, Writer& reply) const {
  reply.array("masks", observed.masks);
  if (!request.flag_at("shared")) {
    reply.array("observations", observed.observations);
  } else if (shared_) {
    std::ranges::copy(observed.observations, shared_->rows().begin());
  } else {
    throw ProtocolError("'shared' is true, and no memory was offered");
  }
}

}  // namespace knurl::remote
