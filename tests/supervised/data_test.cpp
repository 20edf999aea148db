#include <algorithm>
#include <numeric>
#include <set>

#include "knurl/knurl.hpp"
#include "runners/tasks/task.hpp"
#include "supervised/data/batch.hpp"
#include "supervised/data/feed.hpp"
#include "supervised/data/survey.hpp"
#include "support/backends.hpp"
#include "support/catch.hpp"
#include "support/temporary_folder.hpp"

using namespace knurl;
using namespace knurl::supervised;

namespace {

/// Row i has the input i, and the label i % 2.
Experiment counting_rows(std::size_t rows) {
  std::vector<float> inputs(rows);
  std::vector<std::int64_t> labels(rows);
  std::iota(inputs.begin(), inputs.end(), 0.0F);
  for (std::size_t i = 0; i < rows; ++i) labels[i] = static_cast<std::int64_t>(i % 2);
  Experiment experiment{.task = TaskType::classifier};
  experiment.extensions.data_sets["rows"].train = data_set_of({{"x", {inputs, {rows}}}, {"label", {labels, {rows}}}});
  experiment.data.dataset = "rows";
  experiment.run.threads = 1;
  return experiment;
}

std::vector<float> inputs_of(Pass& pass) {
  std::vector<float> inputs;
  for (std::array<float, 2> example{}; pass.next(example);) inputs.push_back(example[0]);
  return inputs;
}

}  // namespace

TEST_CASE("a split has exact sizes, keeps each class's share, and leaves each class a training row") {
  Random random(0, "classes");
  for (int round = 0; round < 200; ++round) {
    Strata strata{{{"large", Exposure::unseen}, 100 + random.below(100)}};
    for (std::size_t i = random.below(8); i > 0; --i)
      strata[{std::to_string(i), Exposure::unseen}] = 1 + random.below(30);
    SplitRecord record{round, {0, 0.3 * random.uniform() + 0.01, 0.3 * random.uniform() + 0.01}};
    for (const auto& [name, rows] : strata) record.rows += rows;
    Splitter splitter(strata, record, false);
    std::array<double, 3> totals{};
    for (const auto& [name, rows] : strata) {
      std::array<double, 3> counts{};
      for (std::size_t row = 0; row < rows; ++row) ++counts.at(static_cast<std::size_t>(splitter.next(name).value()));
      REQUIRE(counts[0] >= 1);
      REQUIRE(!splitter.next(name));
      for (std::size_t split = 1; split < 3; ++split) {
        REQUIRE(std::abs(counts[split] - record.fractions[split] * static_cast<double>(rows)) < 2);
        totals[split] += counts[split];
      }
    }
    for (std::size_t split = 1; split < 3; ++split) {
      REQUIRE(totals[split] == std::round(record.fractions[split] * static_cast<double>(record.rows)));
    }
  }
}

TEST_CASE("the splits share no row, and each epoch has every training row once, in a new order") {
  const Experiment experiment = counting_rows(1000);  // The first 256 are bytes, so a store must widen.
  Recipe recipe{.data = experiment.data, .extensions = experiment.extensions};
  recipe.data.test.fraction = 0.2;
  recipe.data.stream = GENERATE(DataOptions::Stream::never, DataOptions::Stream::always);
  recipe.data.shuffle_buffer = 100;
  Corpus corpus(recipe, {});
  Encoding encoding;
  const Splitter splitter = find_kinds(corpus, encoding);
  fit_statistics(corpus, splitter, encoding);
  Feed feed(corpus, encoding, splitter);
  feed.load();

  std::multiset<float> all;
  for (const DataSplit split : {DataSplit::train, DataSplit::validation, DataSplit::test}) {
    for (const float input : inputs_of(*feed.in_order(split))) all.insert(input);
  }
  CHECK(all.size() == 1000);
  CHECK(std::set(all.begin(), all.end()).size() == 1000);
  std::vector<float> first = inputs_of(*feed.shuffled(Random(0, "first")));
  CHECK(first != inputs_of(*feed.shuffled(Random(0, "second"))));
  std::ranges::sort(first);
  CHECK(first == inputs_of(*feed.in_order(DataSplit::train)));
}

TEST_CASE("a box moves with its picture, and never leaves it") {
  constexpr std::size_t height = 6;
  constexpr std::size_t width = 10;
  const Encoding encoding{.fields = {{"image", Field::Role::feature, Field::Kind::array, {height, width, 2}},
                                     {"box", Field::Role::box, Field::Kind::array, {4}}}};
  Batch batch(encoding, {}, {FlipLeftRight{}, RandomCrop{3}, FlipUpDown{}});
  const auto paint = [](std::span<const float> box) {
    std::vector<float> picture;
    for (float y = 0.5F; picture.size() < height * width * 2; ++y) {
      for (std::size_t column = 0; column < width; ++column) {
        const float x = static_cast<float>(column) + 0.5F;
        const bool is_inside = x > box[0] * width && x < box[2] * width && y > box[1] * height && y < box[3] * height;
        picture.insert(picture.end(), {is_inside ? 1.0F : 0, is_inside ? 2.0F : 0});
      }
    }
    return picture;
  };
  Random random(0, "moves");
  std::set<std::vector<float>> seen;
  for (std::size_t row = 0; row < 500; ++row) {
    std::vector box{0.1F, 0.0F, 0.4F, 2.0F / height};
    std::vector<float> example = paint(box);
    example.insert(example.end(), box.begin(), box.end());
    batch.add(example, &random);
    std::ranges::transform(batch.truths_of(row), box.begin(), [](float side) { return side / box_spread + 0.5F; });
    const std::vector picture(batch.inputs_of(row).begin(), batch.inputs_of(row).end());
    REQUIRE(picture == paint(box));
    REQUIRE(std::ranges::count(picture, 1.0F) == 6);
    seen.insert(picture);
  }
  CHECK(seen.size() == 8 * 5);
}

TEST_CASE("a supervised task that is saved and restored ends as one that never stopped") {
  Experiment experiment = counting_rows(50);
  experiment.train.batch_size = 8;
  experiment.data.augment = {GaussianNoise{}};
  experiment.data.stream = GENERATE(DataOptions::Stream::never, DataOptions::Stream::always);
  if (GENERATE(from_range(test::backends())) == Backend::torch) {
    experiment.net.layers = {Dense{4}, BatchNorm{}, Dropout{}};
  }
  const auto whole = make_task(experiment);
  auto task = make_task(experiment);
  for (const std::int64_t stop : {2, 6, 15, 20}) {
    NamedArrays state;
    task->persist(Archive::saving_to(state));
    task = make_task(experiment);
    task->persist(Archive::restoring_from(state));
    for (; task->steps() < stop; task->advance()) whole->advance();
  }
  CHECK(task->weights() == whole->weights());
  CHECK(task->take_metrics() == whole->take_metrics());
}

TEST_CASE("arrays in memory train, score and predict") {
  Experiment experiment = counting_rows(40);
  experiment.extensions.data_sets["rows"].test = counting_rows(7).extensions.data_sets["rows"].train;
  experiment.train.epochs = 10;
  const test::TemporaryFolder folder;
  const Result result = train(experiment, {.out = folder / "run", .verbosity = Verbosity::quiet});
  CHECK(result.steps == 10);
  CHECK(result.metrics.at("rows") == 7);
  CHECK(evaluate(folder / "run", {.extensions = experiment.extensions}).metrics == result.metrics);
  const Predictions answers = predict(folder / "run", {.rows = data_set_of({{"x", {std::vector{1, 2, 3}, {3}}}})});
  CHECK(answers.columns == std::vector<std::string>{"prediction", "p_0", "p_1"});
  CHECK(answers.rows.size() == 3);
  CHECK_THROWS_WITH(data_set_of({{"x", {std::vector{1, 2}, {2}}}, {"y", {std::vector{1}, {1}}}}),
                    says("'y' has 1 rows"));
}
