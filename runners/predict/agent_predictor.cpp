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

    const std::size_t parts = own_action(0).size();
    for (std::size_t i = 0; i < parts; ++i) {
      columns.push_back({parts == 1 ? "prediction" : fmt::format("prediction_{}", i), "prediction"});
    }
    for (std::size_t choice = 0; choice < wrappers_.actions().size(); ++choice) {
      std::string name = "q";
      for (const double part : own_action(choice)) name += fmt::format("_{:.9g}", part);
      columns.push_back({name, "values"});
    }
  }

  [[nodiscard]] NamedArrays keep_statistics(NamedArrays arrays) override {
    return take_statistics(std::move(arrays), wrappers_);
  }

  [[nodiscard]] ArrayView read() override {
    const ArraySpec& frame = wrappers_.observation();
    batch_.resize(spec.batch_size * frame.bytes());
    std::size_t rows = 0;
    for (; rows < spec.batch_size && next_row(); ++rows) {
      read_numbers();
      carried.add_row(*source_);
      // A row of several observations is a whole stack. Otherwise the rows are one episode's steps.
      for (std::size_t at = 0; at < numbers_.size(); at += elements_) {
        lay_out(std::span(numbers_).subspan(at));
        const bool begins = std::exchange(begins_file_, false) || (at == 0 && numbers_.size() > elements_);
        wrappers_.observe({0, begins, false}, raw_.data(), row_of(batch_, rows, frame.bytes()));
      }
    }
    return {batch_.data(), rows * frame.elements, frame.type};
  }

  void answer(std::size_t /*row*/, std::span<const float> outputs, std::vector<Setting>& values) override {
    std::vector<float> own(outputs.begin(), outputs.begin() + static_cast<std::ptrdiff_t>(head_.outputs()));
    std::vector<float> action_values(head_.actions());
    head_.read(own, action_values);
    const bool is_box = env_.action.space().kind == Space::Kind::box;
    for (const double part :
         own_action(static_cast<std::size_t>(std::ranges::max_element(action_values) - action_values.begin()))) {
      is_box ? values.emplace_back(part) : values.emplace_back(static_cast<std::int64_t>(part));
    }
    for (const float value : action_values) values.emplace_back(double{value});
  }

 private:
  [[nodiscard]] std::vector<double> own_action(std::size_t choice) const {
    return wrappers_.actions().numbers_of(choice, env_.action);
  }

  bool next_row() {
    while (!source_ || !source_->next()) {
      if (source_) std::ranges::for_each(std::exchange(source_, nullptr)->notes, callbacks_.note);
      if (opened_ == input_.size()) return false;
      source_ = open_source(input_[opened_++], {&no_options_, {}, true});
      begins_file_ = true;
    }
    return true;
  }

  void read_numbers() {
    numbers_.clear();
    for (std::size_t i = 0; i < source_->cells.size(); ++i) {
      const Cell& cell = source_->cells[i];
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
  const ValueHead& head_ = policy_->head;
  Shards input_;
  LoadCallbacks callbacks_;
  DataOptions no_options_;
  std::unique_ptr<supervised::Source> source_;
  std::size_t opened_ = 0;
  bool begins_file_ = true;
  std::size_t elements_ = 0;
  std::vector<double> numbers_;
  std::vector<std::uint8_t> raw_;
  std::vector<std::uint8_t> batch_;
};

}  // namespace

std::unique_ptr<Predictor> make_agent_predictor(const Experiment& experiment, const SavedModel& saved, Shards input,
                                                const LoadCallbacks& callbacks) {
  return std::make_unique<AgentPredictor>(policy_of(saved, experiment), std::move(input), callbacks);
}

}  // namespace knurl
