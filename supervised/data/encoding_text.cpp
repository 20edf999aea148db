// An encoding as JSON. docs/checkpoints.md describes it; checkpoints hold it, so keys may be added but never changed.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "supervised/data/encoding.hpp"
#include "supervised/readers/limits.hpp"
#include "supervised/readers/source.hpp"

namespace knurl::supervised {
namespace {

using nlohmann::json;

constexpr std::array roles{"feature", "target", "box", "extra"};
constexpr std::array kinds{"number", "category", "array", "picture", "date"};

void require(bool holds) {
  if (!holds) throw InputError("its description of the data is damaged");
}

template <class Enum>
Enum choice_from(const json& name, const auto& names) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  require(found != names.end());
  return static_cast<Enum>(found - names.begin());
}

json json_of(const Field& field) {
  json entry{{"name", field.name},
             {"role", roles.at(static_cast<std::size_t>(field.role))},
             {"kind", kinds.at(static_cast<std::size_t>(field.kind))},
             {"shape", field.shape},
             {"bytes", field.is_bytes},
             {"flags", field.is_flag},
             {"numbered", field.is_numbered},
             {"values", field.vocabulary.values()},
             {"counts", field.counts},
             {"fill", field.fill},
             {"mean", field.mean},
             {"deviation", field.deviation},
             {"transforms", field.steps_text}};
  if (field.ids) entry["ids"] = *field.ids;
  for (const Ramp& ramp : field.ramps) {
    entry["ramps"].push_back({ramp.source, ramp.center, ramp.gain, ramp.low, ramp.high});
  }
  if (field.marks_missing) entry["marks_missing"] = true;
  if (field.least_scale > 0) entry["least_scale"] = field.least_scale;
  if (field.horizon > 0) entry["horizon"] = field.horizon;
  return entry;
}

Field field_from(const json& entry) {
  Field field{.name = entry.at("name"),
              .role = choice_from<Field::Role>(entry.at("role"), roles),
              .kind = choice_from<Field::Kind>(entry.at("kind"), kinds),
              .shape = entry.at("shape").get<Shape>(),
              .is_bytes = entry.at("bytes"),
              .is_flag = entry.at("flags"),
              .vocabulary = Vocabulary(entry.at("values").get<std::vector<std::string>>()),
              .is_numbered = entry.at("numbered"),
              .counts = entry.at("counts").get<std::vector<double>>(),
              .fill = entry.at("fill").get<std::vector<double>>(),
              .mean = entry.at("mean").get<std::vector<double>>(),
              .deviation = entry.at("deviation").get<std::vector<double>>(),
              .steps_text = entry.at("transforms")};
  if (entry.contains("ids")) field.ids = entry.at("ids").get<std::size_t>();
  const std::size_t elements = checked_elements(field.shape);
  for (const json& ramp : entry.value("ramps", json::array())) {
    const Ramp& added = field.ramps.emplace_back(Ramp{ramp.at(0), ramp.at(1), ramp.at(2), ramp.at(3), ramp.at(4)});
    require(added.source < elements && added.low <= added.high);
  }
  field.marks_missing = entry.value("marks_missing", false);
  field.least_scale = entry.value("least_scale", 0.0);
  field.horizon = entry.value("horizon", std::size_t{0});
  require((field.ramps.empty() || field.ramps.size() >= elements) && (!field.marks_missing || field.fill.size() == 1));
  require(!field.shape.empty() && (field.is_array() || elements == 1) && field.mean.size() == field.deviation.size());
  for (const std::size_t size : {field.fill.size(), field.mean.size()}) {
    require(size == 0 || size == field.shape.back());
  }
  require(field.counts.size() == field.vocabulary.size() &&
          (field.kind == Field::Kind::category) != field.counts.empty());
  return field;
}

}  // namespace

std::string to_text(const Encoding& encoding) {
  json fields = json::array();
  for (const Field& field : encoding.fields) fields.push_back(json_of(field));
  const SplitRecord& split = encoding.split;
  return json{{"fields", fields},
              {"format", encoding.format},
              {"window", encoding.window},
              {"time", encoding.time},
              {"series", encoding.series},
              {"day_first", encoding.is_day_first},
              {"skips_totals", encoding.skips_totals},
              {"one_hot", encoding.is_one_hot},
              {"split",
               {{"seed", split.seed},
                {"validation", split.fractions[1]},
                {"test", split.fractions[2]},
                {"rows", split.rows},
                {"avoided", split.avoided},
                {"hash", std::to_string(split.hash)}}}}
      .dump();
}

Encoding encoding_from(const std::string& text) {
  Encoding encoding;
  try {
    const json all = json::parse(text);
    const json& split = all.at("split");
    encoding.window = all.at("window");
    encoding.is_one_hot = all.at("one_hot");
    encoding.split = {split.at("seed"),
                      {0, split.at("validation").get<double>(), split.at("test").get<double>()},
                      split.at("rows"),
                      std::stoull(split.at("hash").get<std::string>()),
                      split.value("avoided", std::size_t{0})};
    encoding.format = all.value("format", 2);
    encoding.time = all.value("time", "");
    encoding.series = all.value("series", "");
    encoding.is_day_first = all.value("day_first", false);
    encoding.skips_totals = all.value("skips_totals", false);
    for (const json& entry : all.at("fields")) encoding.fields.push_back(field_from(entry));
  } catch (const std::exception&) {
    require(false);
  }
  require(std::ranges::is_sorted(encoding.fields, {}, &Field::role) && !encoding.features().empty());
  const std::size_t box = packed_size(encoding.with(Field::Role::box));
  require(encoding.window <= most_elements && (box == 0 || box == 4));
  for (const double fraction : encoding.split.fractions) require(fraction >= 0 && fraction < 1);
  return encoding;
}

}  // namespace knurl::supervised
