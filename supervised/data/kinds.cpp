// What each field holds, from its first values.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/option.hpp"
#include "nets/plan.hpp"
#include "supervised/data/roles.hpp"
#include "supervised/data/survey.hpp"
#include "supervised/readers/limits.hpp"
#include "supervised/readers/picture.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

using Role = Field::Role;

constexpr std::size_t values_to_see = 2000;
constexpr std::size_t arrays_to_see = 200;

struct Votes {
  std::size_t numbers = 0;
  std::size_t texts = 0;
  std::size_t arrays = 0;
  bool are_files = false;
  bool are_bytes = true;
  Shape shape{};
  /// Numbers that are 1 more than the one before.
  std::size_t successors = 0;
  double last = NAN;

  [[nodiscard]] std::size_t total() const { return numbers + texts + arrays; }

  void add(Cursor& cursor, std::size_t field, bool is_category) {
    if (total() >= values_to_see || arrays >= arrays_to_see || cursor.is_missing(field)) return;
    const Cell& cell = cursor.cell(field);
    const bool is_file = cell.kind == Cell::Kind::word && !is_category && names_a_picture(cell.text);
    if (cell.kind == Cell::Kind::array || cell.kind == Cell::Kind::bytes || is_file) {
      const Elements array = cursor.raw_array(field, 0);
      const bool adds_color = shape.size() == 3 && array.shape.size() == 3 && array.shape[2] == 3 && shape[2] == 1;
      if (arrays++ == 0) shape = array.shape;
      if (adds_color) shape[2] = 3;
      are_files = is_file;
      are_bytes = are_bytes && array.is_bytes;
    } else if (cell.kind == Cell::Kind::number || parse_number(cell.text, DataOptions::Decimal::automatic) ||
               looks_numeric(cell.text)) {
      ++numbers;
      const double number = cell.kind == Cell::Kind::number
                                ? cell.number
                                : parse_number(cell.text, DataOptions::Decimal::point).value_or(NAN);
      successors += std::exchange(last, number) + 1 == number ? 1 : 0;
    } else {
      ++texts;
    }
  }
};

/// A few texts among numbers are mistakes, which are reported when they are read as numbers.
void decide(Field& field, const Votes& votes, const Recipe& recipe) {
  const DataOptions& data = recipe.data;
  const bool is_label = field.role == Role::target && recipe.has_classes();
  if (votes.arrays > 0 && votes.arrays >= votes.texts) {
    field.kind = votes.are_files ? Field::Kind::picture : Field::Kind::array;
    field.shape = votes.shape;
    field.is_bytes = votes.are_bytes;
    field.is_flag = is_label;
  } else if (is_label && !field.is_flag) {
    field.kind = Field::Kind::category;
    const bool are_numbers = votes.numbers >= votes.texts;
    const bool has_text_names =
        std::ranges::any_of(data.class_names, [](const std::string& name) { return !looks_numeric(name); });
    field.is_numbered = are_numbers && (data.class_names.empty() ? data.classes.has_value() : has_text_names);
  } else if (field.role == Role::feature || field.role == Role::extra) {
    if (votes.texts > votes.numbers || find_column(data.categories, field.name) ||
        column_key(field.name) == column_key(data.series)) {
      field.kind = Field::Kind::category;
    }
  }
}

/// A feature that an embedding reads holds ids. `comes_first` is whether the first of the layers is given it.
void mark_ids(Field& feature, const std::vector<Layer>& layers, bool comes_first) {
  for (const Layer& layer : layers) {
    const std::vector<std::string> sources = inputs_of(layer);
    const bool is_read = sources.empty() ? comes_first : find_column(sources, feature.name).has_value();
    if (const auto* block = std::get_if<Residual>(&layer)) mark_ids(feature, block->layers, is_read);
    if (const auto* embedding = std::get_if<Embedding>(&layer); embedding != nullptr && is_read) {
      feature.ids = static_cast<std::size_t>(embedding->count.value_or(0));
    }
    comes_first = false;
  }
}

void apply_resizes(std::vector<Field>& fields) {
  for (Field& field : fields) {
    for (const DataTransform& step : field.steps) {
      const auto* size = std::get_if<ResizePictures>(&step);
      if (size == nullptr) continue;
      field.shape[0] = static_cast<std::size_t>(size->height);
      field.shape[1] = static_cast<std::size_t>(size->width);
    }
  }
}

void check_shapes(const Encoding& encoding, const Recipe& recipe, const std::vector<Votes>& votes) {
  const Shape given(recipe.data.shape.begin(), recipe.data.shape.end());
  const auto has_it = [&](const Votes& one) { return one.arrays > 0 && elements_in(one.shape) == elements_in(given); };
  if (!given.empty() && std::ranges::none_of(votes, has_it)) {
    throw OptionError("data.shape", fmt::format("found {}, and no feature is an array of that many numbers", given));
  }
  if (encoding.packed_inputs() > most_elements) {
    throw OptionError("data",
                      fmt::format("an input has {} numbers; the limit is {}", encoding.packed_inputs(), most_elements));
  }
  if (recipe.task != TaskType::detector) return;
  if (const std::size_t numbers = packed_size(encoding.with(Role::box)); numbers != 4) {
    throw OptionError("data.box", fmt::format("found {} numbers; expected 4", numbers));
  }
  const auto is_picture = [](const Field& field) { return field.shape.size() >= 2; };
  if (std::ranges::count_if(encoding.features(), is_picture) != 1 || encoding.with(Role::target).front().is_flag) {
    throw OptionError("data", "a detector needs one picture among its features, and one label");
  }
}

}  // namespace

Splitter find_kinds(Corpus& corpus, Encoding& encoding) {
  const Recipe& recipe = corpus.recipe();
  encoding = {.fields = choose_fields(corpus),
              .window = static_cast<std::size_t>(recipe.data.window.value_or(0)),
              .split = corpus.planned_split()};
  std::vector<Field>& fields = encoding.fields;
  encoding.skips_totals = recipe.task == TaskType::regressor && encoding.window == 0;
  for (Field& field : fields) {
    if (field.role == Role::feature) mark_ids(field, recipe.net.layers, true);
  }
  survey_texts(corpus, encoding);
  std::vector<Votes> votes(fields.size());
  std::vector<bool> is_category;
  is_category.reserve(fields.size());
  for (const Field& field : fields) is_category.push_back(find_column(recipe.data.categories, field.name).has_value());

  std::set<std::filesystem::path> boxed;
  Splitter splitter = corpus.count(encoding, [&](Cursor& cursor) {
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (fields[i].kind != Field::Kind::date) votes[i].add(cursor, i, is_category[i]);
      if (recipe.task != TaskType::detector || !votes[i].are_files || cursor.is_missing(i)) continue;
      if (boxed.insert(cursor.source().folder / cursor.cell(i).text).second) continue;
      throw cursor.error(
          i, fmt::format("found {} again; a detector takes one box for each picture", quote(cursor.cell(i).text)));
    }
  });

  for (std::size_t i = 0; i < fields.size(); ++i) decide(fields[i], votes[i], recipe);
  for (std::size_t i = 0; i < encoding.features().size(); ++i) {
    if (votes[i].numbers < 20 || votes[i].successors + 1 < votes[i].numbers) continue;
    corpus.callbacks().warn(
        fmt::format("column {} counts the rows; if it is an id, add it to data.ignore", quote(fields[i].name)));
  }
  encoding.bind(recipe.data.transforms);
  apply_resizes(fields);
  check_shapes(encoding, recipe, votes);
  return splitter;
}

}  // namespace knurl::supervised
