// A member's Task. The CPU's own task holds its state between launches, and so evaluates, logs and saves it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runners/population/binding.hpp"
#include "runners/population/population.hpp"

namespace knurl::population {
namespace {

std::unique_ptr<Task> make_on_cpu(Experiment& experiment, const TaskSetting& setting) {
  const RunOptions run = std::exchange(experiment.run, on_cpu(experiment.run));
  std::unique_ptr<Task> task = knurl::make_task(experiment, setting);
  experiment.run = run;
  return task;
}

class MemberTask final : public Task {
 public:
  MemberTask(Population& population, std::size_t index, Experiment& experiment, const TaskSetting& setting)
      : population_(population),
        index_(index),
        task_(make_on_cpu(experiment, setting)),
        own_(experiment, task_->plan().env.value()),
        plan_(task_->plan()),
        on_device_(population.gpu, population.staging, *task_),
        member_(bind_member(own_, population.first_copy(index), on_device_)),
        // A run notices a signal only between launches.
        most_due_(std::clamp<std::int64_t>(16'384 / plan_.stride, 1, 1000)) {
    const MemberPlan& planned = population.plans[index];
    if (own_.spaces.copies != planned.spaces.copies || own_.row_floats() > planned.row_floats() ||
        own_.is_ppo != planned.is_ppo) {
      throw Error("its settings have changed since the sweep began");
    }
    on_device_.place("env.states", population.states_of(index));
    scheduled_ = share(member_.scheduled, static_cast<std::size_t>(most_due_ * plan_.stride + 1));
    failure_ = share(member_.failure, 1);
    const Gpu& gpu = population.gpu;
    plan_.backend = {Backend::fused, fmt::format("a population, on cuda:{} ({})", gpu.index(), gpu.name()), &gpu};
  }
  MemberTask(const MemberTask&) = delete;
  MemberTask& operator=(const MemberTask&) = delete;
  ~MemberTask() override { population_.leave(index_); }

  [[nodiscard]] const TaskPlan& plan() const override { return plan_; }
  [[nodiscard]] std::int64_t steps() const override { return task_->steps() + due_ * plan_.stride; }
  /// As of the last launch.
  [[nodiscard]] std::int64_t updates() const override { return task_->updates(); }

  void advance() override {
    if (++due_ == most_due_) catch_up();
  }

  [[nodiscard]] Metrics take_metrics() override { return catch_up().take_metrics(); }
  [[nodiscard]] std::optional<Metrics> evaluate(const Random& random,
                                                const std::function<bool()>& should_stop) override {
    return catch_up().evaluate(random, should_stop);
  }
  [[nodiscard]] NamedArrays weights() override { return catch_up().weights(); }
  void set_weights(const NamedArrays& weights) override { catch_up().set_weights(weights); }
  [[nodiscard]] NamedArrays gradients() override { return {}; }
  [[nodiscard]] std::map<std::string, ImageGrid> pictures() override { return {}; }
  [[nodiscard]] std::vector<Knob> knobs() override { return {}; }

  void persist(const Archive& archive) override {
    catch_up();
    if (!archive.restoring() && has_rows_) on_device_.download_rows();
    task_->persist(archive);
    if (archive.restoring()) has_rows_ = false;
  }

 private:
  /// Points to the GPU's copy, and returns the host's.
  template <class T>
  std::remove_const_t<T>* share(T*& on_device, std::size_t count) {
    const Staging::Place place = population_.staging.take(count * sizeof(T));
    on_device = reinterpret_cast<T*>(place.device);
    return reinterpret_cast<std::remove_const_t<T>*>(place.host);
  }

  Task& catch_up() {
    if (due_ == 0) return *task_;
    member_.first_step = task_->steps();
    member_.steps_to_take = static_cast<int>(due_);
    for (std::int64_t i = 0; i <= due_ * plan_.stride; ++i) {
      scheduled_[i] = scheduled_at(own_.experiment, member_.first_step + i);
    }
    on_device_.stage(!std::exchange(has_rows_, true));
    population_.take_steps(index_, member_);
    if (*failure_ != cuda::Failure::none) {
      const std::array what{"", "an observation", "a reward", "an output of the net", "the loss"};
      throw Error(fmt::format(
          "{} was not finite, at some step since {}; try a lower learning rate, or run.device=cpu for the details",
          what.at(static_cast<std::size_t>(*failure_)), task_->steps()));
    }
    on_device_.restore();
    due_ = 0;
    return *task_;
  }

  Population& population_;
  std::size_t index_;
  std::unique_ptr<Task> task_;
  MemberPlan own_;
  TaskPlan plan_;
  DeviceState on_device_;
  cuda::Member member_;
  cuda::Scheduled* scheduled_ = nullptr;
  cuda::Failure* failure_ = nullptr;
  /// Steps of each copy that have been counted, and not yet taken.
  std::int64_t due_ = 0;
  std::int64_t most_due_;
  /// Whether the GPU has the newest rows of the replay or the rollout.
  bool has_rows_ = false;
};

double distance(const NamedArrays& one, const NamedArrays& other) {
  double squares = 0;
  for (const auto& [name, array] : one) {
    if (array.view().type() != DType::float32) continue;
    const std::span ours = array.view().as<float>();
    const std::span theirs = other.at(name).view().as<float>();
    for (std::size_t i = 0; i < ours.size(); ++i) squares += std::pow(ours[i] - theirs[i], 2);
  }
  return std::sqrt(squares);
}

}  // namespace

std::unique_ptr<Task> Population::make_task(std::size_t index, Experiment& experiment, const TaskSetting& setting) {
  return std::make_unique<MemberTask>(*this, index, experiment, setting);
}

/// Rounding grows with each update, so there are few. The rate is one that any net is stable at.
void check_against_cpu(const Gpu& gpu, const MemberPlan& plan) {
  constexpr std::int64_t steps = 8;
  constexpr double most_share = 0.02;
  Experiment brief = plan.experiment;
  brief.eval.every_steps = 0;
  brief.train.stop_at.reset();
  brief.train.patience = std::optional<std::int64_t>();
  brief.optimizer.learning_rate = Schedule(1e-4);
  brief.agent.warmup_steps = (steps - 2) * brief.env.copies;
  brief.agent.learn_every_steps = brief.env.copies;
  brief.agent.updates_per_learn = 2;
  if (!plan.is_ppo) brief.agent.n_step = std::min<std::int64_t>(brief.agent.n_step, 3);
  brief.agent.rollout_steps = steps;
  brief.agent.passes = 2;
  brief.agent.target_kl.reset();

  const std::unique_ptr<Task> on_cpu = make_on_cpu(brief, {});
  Population alone(gpu, {MemberPlan(brief, plan.env)});
  const std::unique_ptr<Task> on_gpu = alone.make_task(0, brief, {});
  const NamedArrays first = on_cpu->weights();
  for (std::int64_t step = 0; step < steps; ++step) {
    on_cpu->advance();
    on_gpu->advance();
  }
  const NamedArrays found = on_gpu->weights();
  const NamedArrays expected = on_cpu->weights();
  if (on_gpu->updates() == on_cpu->updates() && distance(expected, found) <= most_share * distance(expected, first)) {
    return;
  }
  throw Error(
      fmt::format("{} and the CPU disagree: after {} updates that moved the weights by {:.3g}, they are {:.3g} apart. "
                  "Nothing was trained; use run.device=cpu",
                  gpu.name(), on_cpu->updates(), distance(expected, first), distance(expected, found)));
}

}  // namespace knurl::population
