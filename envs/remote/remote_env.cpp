#include "envs/remote/remote_env.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "envs/remote/handshake.hpp"
#include "envs/remote/link.hpp"
#include "envs/remote/shared_rows.hpp"

namespace knurl {
namespace {

using namespace remote;

/// A copy, counting from its part's first, and its seed.
using Resets = std::vector<std::pair<std::uint32_t, std::uint64_t>>;

/// One session, and the run of copies that it holds.
struct Part {
  std::unique_ptr<Link> link;
  std::size_t first = 0;
  std::size_t count = 0;
  std::unique_ptr<SharedRows> shared{};
  /// The latest that the server has made.
  Resets resets{};
  /// If it made them with its last step, to save a round trip: that part of its reply.
  const Value* early = nullptr;

  template <class Buffer>
  [[nodiscard]] auto rows_of(Buffer& buffer, std::size_t width) const {
    return std::span(buffer).subspan(first * width, count * width);
  }
};

Writer reset_request(const Part& part) {
  std::vector<std::uint32_t> copies;
  std::vector<std::uint64_t> seeds;
  for (const auto& [copy, seed] : part.resets) {
    copies.push_back(copy);
    seeds.push_back(seed);
  }
  return Writer().array("copies", copies).array("seeds", seeds).flag("shared", part.shared != nullptr);
}

std::string name_in_messages(const EnvOptions& options) {
  if (!options.connect.empty()) return options.connect;
  if (const auto source = python_source(options)) return source->name;
  return options.plugin.empty() ? options.id : options.plugin.string();
}

bool has_same_rows(const EnvSpec& one, const EnvSpec& other) {
  return one.signature() == other.signature() && one.has_masks == other.has_masks &&
         std::ranges::equal(one.observation.leaves(), other.observation.leaves(), {}, &Leaf::offset, &Leaf::offset);
}

/// Each call goes to every part before any reply is awaited, so that they all work at once.
class RemoteEnv final : public Env {
 public:
  RemoteEnv(EnvOptions options, bool guarded, std::function<bool()> should_stop)
      : options_(std::move(options)), guarded_(guarded), should_stop_(std::move(should_stop)) {}
  RemoteEnv(const RemoteEnv&) = delete;
  RemoteEnv& operator=(const RemoteEnv&) = delete;

  ~RemoteEnv() override {
    if (const auto problem = close_all()) std::cerr << "warning: " << *problem << '\n';
  }

  void close() override {
    if (const auto problem = close_all()) throw Error(*problem);
  }

  /// Apart from the constructor, so that the destructor also closes after a spec that is refused.
  void shake_hands() {
    spec_.id = name_in_messages(options_);
    add_parts(1, [&](EnvSpec spec) { spec_ = std::move(spec); });
  }

  [[nodiscard]] const EnvSpec& spec() const override { return spec_; }

  [[nodiscard]] std::string_view transport() const override {
    return std::ranges::all_of(parts_, [](const Part& part) { return part.shared != nullptr; }) ? "shared memory"
                                                                                                : "socket";
  }

  void open(std::size_t copies) override {
    add_parts(count_parts(copies) - 1, [&](const EnvSpec& spec) {
      if (!has_same_rows(spec, spec_)) throw Error("its spaces differ from one process to the next");
    });
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      parts_[i].first = i * copies / parts_.size();
      parts_[i].count = (i + 1) * copies / parts_.size() - parts_[i].first;
    }
    call(
        "start",
        [&](const Part& part) {
          return Writer().whole("copies", static_cast<std::int64_t>(part.count)).flag("share", may_share(part));
        },
        [&](Part& part, const Value& reply) {
          const Value* offer = may_share(part) ? reply.find("shared") : nullptr;
          if (offer != nullptr) part.shared = SharedRows::accept(*offer, part.count * spec_.observation.bytes());
        });
  }

  void reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds,
             Observations& observed) override {
    const auto ask = [&](Part& part) -> std::optional<Writer> {
      Resets wanted;
      auto i = static_cast<std::size_t>(std::ranges::lower_bound(copies, part.first) - copies.begin());
      for (; i < copies.size() && copies[i] < part.first + part.count; ++i) {
        wanted.emplace_back(copies[i] - part.first, seeds[i]);
      }
      if (part.early != nullptr && !part.resets.empty() && std::ranges::includes(wanted, part.resets)) {
        show_first(part, *std::exchange(part.early, nullptr), false, observed);
        std::erase_if(wanted, [&](const auto& one) { return std::ranges::binary_search(part.resets, one); });
      }
      if (wanted.empty()) return std::nullopt;
      part.resets = std::move(wanted);
      return reset_request(part);
    };
    call("reset", ask, [&](const Part& part, const Value& reply) { show_first(part, reply, true, observed); });
  }

  void set_next_seeds(std::span<const std::uint64_t> seeds) override { next_seeds_ = seeds; }

  void step(std::span<const std::uint8_t> actions, StepResult& result) override {
    const auto next_seeds = std::exchange(next_seeds_, {});
    const auto ask = [&](const Part& part) {
      Writer request;
      request.array("actions", part.rows_of(actions, spec_.action.bytes())).flag("shared", part.shared != nullptr);
      if (!next_seeds.empty()) request.array("next_seeds", part.rows_of(next_seeds, 1));
      return request;
    };
    call("step", ask, [&](Part& part, const Value& reply) {
      const auto observations = part.rows_of(result.next.observations, spec_.observation.bytes());
      std::ranges::copy(observations_in(part, reply, true, observations.size()), observations.begin());
      reply["rewards"].copy_to(part.rows_of(result.rewards, 1));
      reply["terminated"].copy_to(part.rows_of(result.terminated, 1));
      reply["truncated"].copy_to(part.rows_of(result.truncated, 1));
      // Masks that `open` did not announce are an error, as they would go unused.
      if (spec_.has_masks || reply.find("masks") != nullptr) {
        reply["masks"].copy_to(part.rows_of(result.next.masks, spec_.mask_bytes()));
      }
      if (!result.info.empty()) reply["info"].copy_to(part.rows_of(result.info, spec_.info_names.size()));

      part.early = next_seeds.empty() ? nullptr : reply.find("first");
      part.resets.clear();
      for (std::size_t copy = 0; part.early != nullptr && copy < part.count; ++copy) {
        if (result.has_ended(part.first + copy)) part.resets.emplace_back(copy, next_seeds[part.first + copy]);
      }
    });
  }

  void save(std::span<std::uint8_t> states) override {
    call(
        "save", [](const Part&) { return Writer(); },
        [&](const Part& part, const Value& reply) {
          reply["states"].copy_to(part.rows_of(states, spec_.state_bytes));
        });
  }

  void restore(std::span<const std::uint8_t> states) override {
    call(
        "restore", [&](const Part& part) { return Writer().array("states", part.rows_of(states, spec_.state_bytes)); },
        [](const Part&, const Value&) {});
  }

  [[nodiscard]] Picture render() override {
    Picture picture;
    call(
        "render", [](const Part& part) { return part.first == 0 ? std::optional(Writer()) : std::nullopt; },
        [&](const Part&, const Value& reply) {
          picture.width = static_cast<std::size_t>(reply["width"].whole(1, Picture::most_side));
          picture.height = static_cast<std::size_t>(reply["height"].whole(1, Picture::most_side));
          if (const auto rate = reply.count_at("steps_per_second", 1000)) {
            picture.steps_per_second = static_cast<std::size_t>(rate);
          }
          const auto pixels = reply["pixels"].bytes(3 * picture.width * picture.height);
          picture.pixels.assign(pixels.begin(), pixels.end());
        });
    return picture;
  }

  void judge(const GoalPairs& pairs) override {
    const auto ask = [&](const Part& part) -> std::optional<Writer> {
      if (part.first != 0) return std::nullopt;
      return Writer().array("achieved", pairs.achieved).array("desired", pairs.desired);
    };
    call("judge", ask, [&](const Part&, const Value& reply) {
      reply["rewards"].copy_to(pairs.rewards);
      reply["terminated"].copy_to(pairs.terminated);
    });
  }

 private:
  /// `request` may return nothing, for a part that has no work.
  void call(std::string_view name, const auto& request, const auto& take, std::size_t from = 0) try {
    asked_.clear();
    for (Part& part : std::span(parts_).subspan(from)) {
      std::optional<Writer> fields = request(part);
      if (!fields) continue;
      part.early = nullptr;
      part.link->send(name, std::move(*fields));
      asked_.push_back(&part);
    }
    for (Part* part : asked_) take(*part, part->link->receive());
  } catch (const OptionError&) {
    throw;
  } catch (const ProtocolError& error) {
    throw Error(fmt::format("{} broke the protocol in its reply to {}: {}", spec_.id, name, error.what()));
  } catch (const Error& error) {
    throw Error(fmt::format("{} failed in {}: {}", spec_.id, name, error.what()));
  }

  /// Returns the first failure. The others still get to close.
  std::optional<std::string> close_all() {
    std::optional<std::string> problem;
    for (const auto stage : {&Link::begin_closing, &Link::finish_closing}) {
      for (const Part& part : parts_) {
        try {
          std::invoke(stage, part.link);
        } catch (const std::exception& error) {
          if (!problem) problem = fmt::format("{} failed in close: {}", spec_.id, error.what());
        }
      }
    }
    parts_.clear();
    return problem;
  }

  void add_parts(std::size_t count, const auto& take_spec) {
    const std::size_t from = parts_.size();
    while (parts_.size() < from + count) {
      parts_.push_back({std::make_unique<Link>(context_, options_, guarded_, should_stop_)});
    }
    call(
        "open",
        [&](const Part& part) {
          // A worker has had its options since it started.
          return Writer()
              .settings("options", options_.connect.empty() ? Settings() : options_with_secrets(options_))
              .texts("log_info", options_.log_info)
              .number("timeout_seconds", part.link->timeout_seconds());
        },
        [&](const Part&, const Value& reply) { take_spec(read_spec(reply)); }, from);
  }

  [[nodiscard]] std::size_t count_parts(std::size_t copies) const {
    const std::size_t needed = spec_.max_copies == 0 ? 1 : (copies - 1) / spec_.max_copies + 1;
    return std::max(needed, std::min(copies, static_cast<std::size_t>(options_.workers.value_or(1))));
  }

  [[nodiscard]] bool may_share(const Part& part) const { return options_.shared_memory && part.link->is_local(); }

  static std::span<const std::uint8_t> observations_in(const Part& part, const Value& reply, bool may_be_shared,
                                                       std::size_t bytes) {
    return may_be_shared && part.shared ? part.shared->rows().first(bytes) : reply["observations"].bytes(bytes);
  }

  void show_first(const Part& part, const Value& reply, bool may_be_shared, Observations& observed) const {
    const Resets& copies = part.resets;
    const auto scatter = [&](std::span<const std::uint8_t> rows, std::vector<std::uint8_t>& buffer) {
      const std::size_t width = rows.size() / copies.size();
      for (std::size_t i = 0; i < copies.size(); ++i) {
        std::ranges::copy(row_of(rows, i, width), row_of(buffer, part.first + copies[i].first, width).begin());
      }
    };
    scatter(observations_in(part, reply, may_be_shared, copies.size() * spec_.observation.bytes()),
            observed.observations);
    if (spec_.has_masks) scatter(reply["masks"].bytes(copies.size() * spec_.mask_bytes()), observed.masks);
  }

  EnvOptions options_;
  bool guarded_;
  std::function<bool()> should_stop_;
  EnvSpec spec_;
  zmq::context_t context_;
  std::vector<Part> parts_;
  std::vector<Part*> asked_;
  std::span<const std::uint64_t> next_seeds_;
};

}  // namespace

std::unique_ptr<Env> make_remote_env(const EnvOptions& options, bool guarded,
                                     const std::function<bool()>& should_stop) {
  auto env = std::make_unique<RemoteEnv>(options, guarded, should_stop);
  env->shake_hands();
  return env;
}

}  // namespace knurl
