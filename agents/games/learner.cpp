#include "agents/games/learner.hpp"

#include <algorithm>

#include "agents/checks.hpp"
#include "agents/policy.hpp"

namespace knurl {
namespace {

template <class T>
void append_row_of(const std::vector<T>& from, std::size_t row, std::size_t width, std::vector<T>& to) {
  const std::span own = row_of(from, row, width);
  to.insert(to.end(), own.begin(), own.end());
}

template <class T>
void copy_row(const std::vector<T>& from, std::size_t row, std::size_t width, std::vector<T>& to, std::size_t place) {
  std::ranges::copy(row_of(from, row, width), row_of(to, place, width).begin());
}

}  // namespace

TeamLearner::TeamLearner(const EnvSpec& team, const DriverOptions& options, std::unique_ptr<ManagedAgent> given)
    : agent(std::move(given)),
      spec_(team),
      wrappers_(team, options.wrappers, options.form),
      rewards_(options.wrappers, options.copies, options.gamma, options.has_replay),
      defers_(options.has_replay && wrappers_.scales_on_replay()),
      seen_bytes_(wrappers_.observation().bytes()),
      mask_bytes_(team.has_masks ? wrappers_.actions().choices() : 0),
      action_size_(wrappers_.actions().width()),
      last_{std::vector<std::uint8_t>(options.copies * seen_bytes_),
            std::vector<std::uint8_t>(options.copies * mask_bytes_)},
      last_actions_(options.copies * action_size_) {
  wrappers_.open(options.copies);
  agent->after_sampling_replay = [this](Columns& batch) {
    rewards_.scale(batch.rewards());
    if (!defers_) return;
    wrappers_.scale(batch.observation_bytes());
    wrappers_.scale(batch.next_observation_bytes());
  };
}

Controller TeamLearner::controller() {
  return {[this](const Turns& turns, std::span<std::uint8_t> actions) { act(turns, actions); },
          [this](const Turns& turns) {
            show(turns);
            report(turns);
          }};
}

void TeamLearner::show(const Turns& turns) {
  shown_.observations.resize(turns.seats.size() * seen_bytes_);
  shown_.masks.resize(turns.seats.size() * mask_bytes_);
  for (std::size_t row = 0; row < turns.seats.size(); ++row) {
    if (turns.statuses[row] == Game::Status::waits || turns.statuses[row] == Game::Status::terminated) {
      copy_row(last_.observations, turns.seats[row], seen_bytes_, shown_.observations, row);
      copy_row(last_.masks, turns.seats[row], mask_bytes_, shown_.masks, row);
      continue;
    }
    wrappers_.observe({turns.seats[row], turns.is_first[row] != 0, true, defers_},
                      &turns.seen.observations[row * spec_.observation.bytes()],
                      row_of(shown_.observations, row, seen_bytes_));
    if (!spec_.has_masks) continue;
    const std::span own = row_of(turns.seen.masks, row, spec_.mask_bytes());
    const std::span mask = row_of(shown_.masks, row, mask_bytes_);
    spec_.action.has_legal(own) ? wrappers_.actions().mask(own, mask) : void(std::ranges::fill(mask, 1));
  }
}

void TeamLearner::report(const Turns& turns) {
  [](auto&... lists) { (lists.clear(), ...); }(seats_, numbers_, before_.observations, before_.masks, result_.rewards,
                                               result_.terminated, result_.truncated, result_.next.observations,
                                               result_.next.masks);
  for (std::size_t row = 0; row < turns.seats.size(); ++row) {
    if (turns.is_first[row] != 0) continue;
    const std::uint32_t seat = seats_.emplace_back(turns.seats[row]);
    const Game::Status status = turns.statuses[row];
    append_row_of(last_.observations, seat, seen_bytes_, before_.observations);
    append_row_of(last_.masks, seat, mask_bytes_, before_.masks);
    append_row_of(last_actions_, seat, action_size_, numbers_);
    append_row_of(shown_.observations, row, seen_bytes_, result_.next.observations);
    append_row_of(shown_.masks, row, mask_bytes_, result_.next.masks);
    result_.rewards.push_back(turns.rewards[row]);
    result_.terminated.push_back(status == Game::Status::terminated ? 1 : 0);
    result_.truncated.push_back(status == Game::Status::truncated || status == Game::Status::waits ? 1 : 0);
  }
  if (seats_.empty()) return;
  rewards_.shape(result_, seats_);
  agent->observe_in(seats_, {.observations = inputs_of(before_),
                             .actions = actions_for(seats_.size()),
                             .rewards = result_.rewards,
                             .next_observations = inputs_of(result_.next),
                             .terminated = result_.terminated,
                             .truncated = result_.truncated,
                             .next_masks = result_.next.masks,
                             .masks = before_.masks});
  agent->learn();  // A rollout that is full would lose a row for each that is added.
}

void TeamLearner::act(const Turns& turns, std::span<std::uint8_t> actions) {
  show(turns);
  report(turns);
  const std::size_t rows = turns.seats.size();
  for (std::size_t row = 0; row < rows; ++row) {
    copy_row(shown_.observations, row, seen_bytes_, last_.observations, turns.seats[row]);
    copy_row(shown_.masks, row, mask_bytes_, last_.masks, turns.seats[row]);
  }
  if (defers_) wrappers_.scale(shown_.observations);
  const WritableView chosen = actions_for(rows);
  agent->act_in(turns.seats, inputs_of(shown_), chosen, shown_.masks);
  wrappers_.actions().translate(chosen, actions);
  for (std::size_t i = 0; i < rows * action_size_; ++i) {
    last_actions_[turns.seats[i / action_size_] * action_size_ + i % action_size_] = number_in(chosen, i);
  }
}

WritableView TeamLearner::actions_for(std::size_t rows) {
  numbers_.resize(rows * action_size_);
  if (wrappers_.actions().form() == ActionForm::elements) return numbers_;
  choices_.assign(numbers_.begin(), numbers_.end());
  return choices_;
}

ArrayView TeamLearner::inputs_of(const Observations& rows) const {
  const DType type = wrappers_.observation().type;
  return {rows.observations.data(), rows.observations.size() / size_of(type), type};
}

void TeamLearner::cut_episodes() {
  agent->cut_episodes();
  rewards_.cut_episodes();
}

NamedArrays TeamLearner::weights() {
  NamedArrays arrays = agent->weights();
  arrays.merge(statistics_of(wrappers_));
  return arrays;
}

void TeamLearner::set_weights(const NamedArrays& weights) { agent->set_weights(take_statistics(weights, wrappers_)); }

void TeamLearner::persist(const Archive& archive) {
  agent->persist(archive.part("agent"));
  wrappers_.persist_statistics(archive.part("wrappers"));
  wrappers_.persist_history(archive.part("wrappers"));
  rewards_.persist(archive.part("rewards"));
  archive.array("observations", last_.observations);
  archive.masks("masks", last_.masks);
  archive.array("actions", last_actions_);
}

}  // namespace knurl
