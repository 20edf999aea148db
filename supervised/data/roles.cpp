#include "supervised/data/roles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/option.hpp"
#include "supervised/readers/dates.hpp"
#include "supervised/readers/picture.hpp"

namespace knurl::supervised {
namespace {

using Names = std::vector<std::string>;
using Places = std::vector<std::size_t>;
using Role = Field::Role;

const Names usual_targets{"label", "target", "class"};

class Chooser {
 public:
  explicit Chooser(Corpus& corpus) : recipe_(corpus.recipe()), data_(recipe_.data) {
    const Shard& first = corpus.shards(DataSplit::train).front();
    ReadRequest request{&data_, data_.target};
    for (const Names& names : {data_.features, data_.ignore, data_.categories, data_.box}) {
      request.expected.insert(request.expected.end(), names.begin(), names.end());
    }
    file_ = first.path.string();
    source_ = open_source(first, request);
  }

  std::vector<Field> choose(const LoadCallbacks& callbacks) {
    const Places targets = find_targets();
    const Places box = recipe_.task == TaskType::detector ? find_box() : Places();
    const Places extras = find_extras(targets);
    std::ignore = find_all(data_.categories, "data.categories");

    // A window may look back at earlier values of the target.
    std::set<std::size_t> answers(box.begin(), box.end());
    if (!data_.window || data_.horizon == 0) {
      for (const Places& places : {targets, extras}) answers.insert(places.begin(), places.end());
    }
    const Places features =
        data_.features.empty() ? usual_features(answers, callbacks) : find_all(data_.features, "data.features");
    if (features.empty()) {
      throw OptionError("data.features", fmt::format("{} has no column left to be a feature", file_));
    }

    std::vector<Field> fields;
    for (const std::size_t column : features) {
      if (answers.contains(column)) {
        throw OptionError("data.features", fmt::format("found {}, which is also a target", quote(columns()[column])));
      }
      fields.push_back({columns()[column], Role::feature});
    }
    if (!data_.horizons.empty() && recipe_.task != TaskType::regressor) {
      throw OptionError("data.horizon", "only a regressor takes a list");
    }
    const bool has_flags = recipe_.has_classes() && targets.size() > 1;
    for (const std::size_t column : targets) {
      const Field target{.name = columns()[column], .role = Role::target, .is_flag = has_flags};
      if (data_.horizons.empty()) fields.push_back(target);
      for (const std::int64_t horizon : data_.horizons) {
        fields.emplace_back(target).horizon = static_cast<std::size_t>(horizon);
      }
    }
    for (const std::size_t column : box) fields.push_back({columns()[column], Role::box});
    for (const std::size_t column : extras) fields.push_back({columns()[column], Role::extra});
    return fields;
  }

 private:
  [[nodiscard]] const Names& columns() const { return source_->columns; }

  [[nodiscard]] Places find_all(const Names& names, const std::string& key) const {
    Places places;
    for (const std::string& name : names) {
      const std::optional<std::size_t> place = find_column(columns(), name);
      if (!place) {
        throw OptionError(key,
                          fmt::format("{} has no column {}; {}", file_, quote(name), suggest_among(name, columns())));
      }
      if (std::ranges::count(places, *place) > 0) throw OptionError(key, fmt::format("found {} twice", quote(name)));
      places.push_back(*place);
    }
    return places;
  }

  [[nodiscard]] Places find_any(const Names& names) const {
    Places places;
    for (const std::string& name : names) {
      if (const auto place = find_column(columns(), name)) places.push_back(*place);
    }
    return places;
  }

  [[nodiscard]] Places find_targets() const {
    if (recipe_.task == TaskType::autoencoder) return {};
    if (!data_.target.empty()) return find_all(data_.target, "data.target");
    if (source_->is_positional) return {columns().size() - 1};
    Places found = find_any(usual_targets);
    if (found.size() == 1) return found;
    const bool is_bare = columns() == Names{"features"} || columns() == Names{"image"};
    throw OptionError("data.target",
                      fmt::format("is missing, and {} does not tell; {}", file_,
                                  is_bare ? "expected a file of targets in data.labels, or a column's number"
                                          : suggest_among("", columns())));
  }

  [[nodiscard]] Places find_box() const {
    if (!data_.box.empty()) return find_all(data_.box, "data.box");
    const bool has_sizes = data_.box_format == DataOptions::BoxFormat::xywh;
    const Names usual = has_sizes ? Names{"x", "y", "width", "height"} : Names{"xmin", "ymin", "xmax", "ymax"};
    const Places whole = find_any({"box", "bbox"});
    return whole.size() == 1 ? whole : find_all(usual, "data.box");
  }

  [[nodiscard]] Places find_extras(const Places& targets) const {
    Places extras;
    for (std::size_t i = 0; i < recipe_.objectives.size(); ++i) {
      const std::string& name = recipe_.objectives[i].target;
      if (name.empty() || name == "input" || (name == "box" && recipe_.task == TaskType::detector)) continue;
      const std::size_t column = find_all({name}, fmt::format("objectives.{}.target", i)).front();
      if (std::ranges::count(targets, column) + std::ranges::count(extras, column) == 0) extras.push_back(column);
    }
    return extras;
  }

  [[nodiscard]] Places usual_features(std::set<std::size_t> left_out, const LoadCallbacks& callbacks) const {
    for (const std::size_t column : find_all(data_.ignore, "data.ignore")) left_out.insert(column);
    if (recipe_.task == TaskType::autoencoder) {
      for (const std::size_t column : find_all(data_.target, "data.target")) left_out.insert(column);
    }
    // Labels come with the pictures, whatever the task.
    for (const std::size_t column : find_any({"label", "coarse_label"})) {
      const bool is_cifar = std::ranges::count(columns(), "coarse_label") > 0;
      if (recipe_.task == TaskType::autoencoder || is_cifar) left_out.insert(column);
    }
    // A count of steps only grows, so no forecast could use it.
    if (const auto time = find_column(columns(), data_.time); time && !data_.time.empty() && source_->next() &&
                                                              !parse_date(source_->cells[*time].text, true) &&
                                                              !parse_date(source_->cells[*time].text, false)) {
      left_out.insert(*time);
    }
    const bool only_pictures = recipe_.task == TaskType::detector && source_->next();
    Places features;
    for (std::size_t column = 0; column < columns().size(); ++column) {
      const Cell& cell = source_->cells[column];
      const bool is_picture =
          cell.kind == Cell::Kind::array || cell.kind == Cell::Kind::bytes || names_a_picture(cell.text);
      if (columns()[column].empty() || columns()[column] == "Unnamed: 0") {  // As pandas saves its index.
        callbacks.note(fmt::format("{}: column {} has no name, and is not used", file_, column + 1));
      } else if (!left_out.contains(column) && (is_picture || !only_pictures)) {
        features.push_back(column);
      }
    }
    return features;
  }

  const Recipe& recipe_;
  const DataOptions& data_;
  std::string file_;
  std::unique_ptr<Source> source_;
};

}  // namespace

std::vector<Field> choose_fields(Corpus& corpus) { return Chooser(corpus).choose(corpus.callbacks()); }

}  // namespace knurl::supervised
