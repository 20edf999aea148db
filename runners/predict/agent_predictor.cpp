// An agent's rows are the environment's own observations, by position, and pass through its wrappers.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "agents/play.hpp"
#include "agents/recipe.hpp"
#include "agents/value_head.hpp"
#include "runners/config/describe.hpp"
#include "runners/predict/predictor.hpp"
#include "runners/tasks/evaluator.hpp"
#include "runners/tasks/tasks.hpp"
#include "supervised/readers/words.hpp"

namespace knurl {
namespace {

using supervised::Cell;

class AgentPredictor final : public Predictor {
 public:
  AgentPredictor(std::unique_ptr<Policy> policy, Shards input, LoadCallbacks callbacks)
      : policy_(std::move(policy)),
        input_(std::move(input)),
        callbacks_(std::move(callbacks)),
        raw_(env_.observation.bytes()) {
    spec = policy_->net;
    signature = env_.signature();
    for (const Leaf& leaf : env_.observation.leaves()) elements_ += leaf.elements;
    // MNIST's labels are no part of an observation.
    for (supervised::Shard& shard : input_) shard.labels.clear();

    const std::size_t parts = wrappers_.actions().elements().size();
    for (std::size_t i = 0; i < parts; ++i) {
      columns.push_back({parts == 1 ? "prediction" : fmt::format("prediction_{}", i), "prediction"});
    }
    for (const auto& [choice, element] : labels_) {
      if (choice.empty()) continue;
      std::string name = std::holds_alternative<ValueHead>(policy_->head) ? "q" : "p";
      if (element) name += fmt::format("_{}", *element);
      for (const double part : choice) name += fmt::format("_{:.9g}", part);
      columns.push_back({name, "values"});
    }
    for (const Leaf& leaf : env_.observation.leaves()) {
      if (env_.has_masks && leaf.path == "['action_mask']" && leaf.elements == env_.mask_bytes()) mask_leaf_ = &leaf;
    }
  }

  [[nodiscard]] NamedArrays keep_statistics(NamedArrays arrays) override { return policy_->take_all_but_net(arrays); }

  [[nodiscard]] ArrayView read() override {
    const ArraySpec& frame = wrappers_.observation();
    batch_.resize(spec.batch_size * frame.bytes());
    std::size_t rows = 0;
    begins_.clear();
    for (; rows < spec.batch_size && next_row(); ++rows) {
      read_numbers();
      carried.add_row(*source_);
      begins_.push_back(begins_episode_);
      // A row of several observations is a whole stack. Otherwise the rows are one episode's steps.
      for (std::size_t at = 0; at < numbers_.size(); at += elements_) {
        lay_out(std::span(numbers_).subspan(at));
        const bool begins = std::exchange(begins_episode_, false) || (at == 0 && numbers_.size() > elements_);
        wrappers_.observe({0, begins, false}, raw_.data(), row_of(batch_, rows, frame.bytes()));
      }
      if (mask_leaf_ != nullptr) read_mask(rows);
    }
    return {batch_.data(), rows * frame.elements, frame.type};
  }

  void run(Estimator& net, ArrayView inputs, std::span<float> outputs) override {
    if (policy_->state.width() == 0) return net.predict(inputs, outputs);
    const ArraySpec& frame = wrappers_.observation();
    for (std::size_t row = 0; row < begins_.size(); ++row) {
      if (begins_[row]) policy_->begin_episode(0);
      net.predict({&batch_[row * frame.bytes()], frame.elements, frame.type},
                  row_of(outputs, row, outputs.size() / begins_.size()), nullptr, policy_->state.rows());
    }
  }

  void answer(std::size_t row, std::span<const float> outputs, std::vector<Setting>& values) override {
    const ActionMap& actions = wrappers_.actions();
    std::vector<float> own(outputs.begin(), outputs.end());
    std::vector<float> action(actions.width());
    policy_->decide(own, mask_leaf_ != nullptr ? &masks_[row * actions.choices()] : nullptr, action);
    const std::vector<double> numbers = actions.numbers_of(action);
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      actions.elements()[i].is_box ? values.emplace_back(numbers[i])
                                   : values.emplace_back(static_cast<std::int64_t>(numbers[i]));
    }
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      if (!labels_[i].choice.empty()) values.emplace_back(double{policy_->values()[i]});
    }
  }

 private:
  void read_mask(std::size_t row) {
    std::vector<std::uint8_t> own(mask_leaf_->elements);
    for (std::size_t i = 0; i < own.size(); ++i) own[i] = mask_leaf_->number(raw_.data(), i) != 0 ? 1 : 0;
    if (!env_.action.has_legal(own)) throw source_->error("its action_mask has no legal action");
    masks_.resize(spec.batch_size * wrappers_.actions().choices());
    wrappers_.actions().mask(own, row_of(masks_, row, wrappers_.actions().choices()));
  }

  bool next_row() {
    while (!source_ || !source_->next()) {
      if (source_) std::ranges::for_each(std::exchange(source_, nullptr)->notes, callbacks_.note);
      if (opened_ == input_.size()) return false;
      source_ = open_source(input_[opened_++], {&no_options_, {}, true});
      begins_episode_ = true;
    }
    return true;
  }

  void read_numbers() {
    numbers_.clear();
    for (std::size_t i = 0; i < source_->cells.size(); ++i) {
      const Cell& cell = source_->cells[i];
      if (source_->cells.size() == elements_ + 1 && folded(source_->columns[i]) == "episode") {
        std::string name = cell.kind == Cell::Kind::number ? fmt::to_string(cell.number) : std::string(cell.text);
        begins_episode_ |= name != episode_;
        episode_ = std::move(name);
        continue;
      }
      const auto number =
          cell.kind == Cell::Kind::number ? cell.number : supervised::parse_number(cell.text, source_->decimal);
      if (cell.kind == Cell::Kind::array) {
        supervised::visit_elements(
            cell.array, [&](auto elements) { numbers_.insert(numbers_.end(), elements.begin(), elements.end()); });
      } else if (number) {
        numbers_.push_back(*number);
      } else {
        throw source_->error(
            fmt::format("column {}: found {}; expected a number", quote(source_->columns[i]), quote(cell.text)));
      }
    }
    if (numbers_.size() == elements_ ||
        (wrappers_.stacks_frames() && numbers_.size() == wrappers_.observation().shape.front() * elements_)) {
      return;
    }
    throw source_->error(fmt::format("found {} numbers; expected a row to hold the {} of an observation, {}",
                                     numbers_.size(), elements_, in_words(env_.observation.space())));
  }

  void lay_out(std::span<const double> numbers) {
    for (const Leaf& leaf : env_.observation.leaves()) {
      for (std::size_t i = 0; i < leaf.elements; ++i) {
        const double number = numbers[i];
        const bool is_whole = leaf.space.type != DType::float32;
        const double most = leaf.space.type == DType::uint8 ? 255 : is_whole ? 0x1p31 - 1 : 3.4e38;
        if (!(number <= most && number >= (leaf.space.type == DType::uint8 ? 0 : -most)) ||
            (is_whole && number != std::trunc(number))) {
          throw source_->error(
              fmt::format("found {} {}; expected a finite {}", number, leaf.place(i), name_of(leaf.space.type)));
        }
        leaf.set(raw_.data(), i, number);
      }
      numbers = numbers.subspan(leaf.elements);
    }
    if (const auto problem = env_.observation.find_invalid(raw_.data())) {
      throw source_->error("the observation has " + *problem);
    }
  }

  std::unique_ptr<Policy> policy_;
  const EnvSpec& env_ = policy_->env;
  Wrappers& wrappers_ = policy_->wrappers;
  const std::vector<Policy::Label> labels_ = policy_->labels();
  /// Null unless observations hold the mask.
  const Leaf* mask_leaf_ = nullptr;
  std::vector<std::uint8_t> masks_;
  Shards input_;
  LoadCallbacks callbacks_;
  DataOptions no_options_;
  std::unique_ptr<supervised::Source> source_;
  std::size_t opened_ = 0;
  bool begins_episode_ = true;
  /// The last row's, if there is such a column.
  std::string episode_;
  /// For each row of the batch.
  std::vector<bool> begins_;
  std::size_t elements_ = 0;
  std::vector<double> numbers_;
  std::vector<std::uint8_t> raw_;
  std::vector<std::uint8_t> batch_;
};

}  // namespace

std::unique_ptr<Predictor> make_agent_predictor(const Experiment& experiment, const SavedModel& saved, Shards input,
                                                const LoadCallbacks& callbacks, bool samples) {
  std::unique_ptr<Policy> policy = policy_of(saved, experiment);
  if (samples) policy->sample_from(Random(experiment.seed, "predict"), "agent.type");
  return std::make_unique<AgentPredictor>(std::move(policy), std::move(input), callbacks);
}

}  // namespace knurl
