#include "supervised/data/corpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "supervised/data/totals.hpp"
#include "supervised/describe.hpp"
#include "supervised/download/named.hpp"
#include "supervised/readers/limits.hpp"
#include "supervised/readers/paths.hpp"
#include "supervised/readers/picture.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

namespace fs = std::filesystem;
using Format = DataOptions::Format;

const HeldOutRows& held_out(const DataOptions& data, DataSplit split) {
  return split == DataSplit::test ? data.test : data.validation;
}

std::shared_ptr<const DataSet> set_for(const DataSets& sets, DataSplit split) {
  return std::array{sets.train, sets.validation, sets.test}.at(static_cast<std::size_t>(split));
}

/// Only a single label makes one: rows with several have too many combinations.
std::string stratum_of(const Cursor& cursor, TaskType task) {
  const std::span<const Field> fields = cursor.fields();
  const auto target = std::ranges::lower_bound(fields, Field::Role::target, {}, &Field::role);
  if ((task != TaskType::classifier && task != TaskType::detector) || cursor.options().window ||
      target == fields.end() || target->is_flag) {
    return "";
  }
  const auto index = static_cast<std::size_t>(target - fields.begin());
  return cursor.is_missing(index) || cursor.cell(index).kind == Cell::Kind::array ? ""
                                                                                  : lower_case(cursor.label(index));
}

/// A sum, as a model may hold its fields in another order than the file.
std::uint64_t hash_of(const Cursor& cursor) {
  std::uint64_t sum = 0;
  for (std::size_t field = 0; field < cursor.fields().size(); ++field) {
    const Cell& cell = cursor.cell(field);
    const std::span<const std::byte> bytes = cell.array.bytes();
    sum += cell.kind == Cell::Kind::missing ? 0
           : cell.kind == Cell::Kind::number
               ? stable_hash({reinterpret_cast<const char*>(&cell.number), sizeof(double)})
           : cell.kind == Cell::Kind::array ? stable_hash({reinterpret_cast<const char*>(bytes.data()), bytes.size()})
                                            : stable_hash(cell.text);
  }
  return sum;
}

}  // namespace

const DataSets* Corpus::own_sets() const {
  const auto found = recipe_.extensions.data_sets.find(recipe_.data.dataset);
  return found == recipe_.extensions.data_sets.end() || !recipe_.data.train.empty() ? nullptr : &found->second;
}

bool Corpus::has_shards(DataSplit split) const {
  const HeldOutRows& rows = held_out(recipe_.data, split);
  if (split == DataSplit::train || !rows.files.empty()) return true;
  if (rows.fraction || !recipe_.data.train.empty()) return false;
  return own_sets() != nullptr ? set_for(*own_sets(), split) != nullptr : split == DataSplit::test;
}

SplitRecord Corpus::planned_split() const {
  const DataOptions& data = recipe_.data;
  return {recipe_.seed,
          {0, has_shards(DataSplit::validation) ? 0 : data.validation.fraction.value_or(usual_validation),
           has_shards(DataSplit::test) ? 0 : data.test.fraction.value_or(0)}};
}

const std::vector<Shard>& Corpus::shards(DataSplit split) {
  std::vector<Shard>& found = shards_.at(static_cast<std::size_t>(split));
  if (found.empty()) found = find(split);
  return found;
}

std::vector<Shard> Corpus::find(DataSplit split) const {
  const DataOptions& data = recipe_.data;
  const bool trains = split == DataSplit::train;
  const std::vector<std::string>& files = trains ? data.train : held_out(data, split).files;
  if (files.empty() && own_sets() == nullptr) return find_named(data, split, callbacks_);
  if (files.empty()) {
    const auto set = set_for(*own_sets(), split);
    if (!set) throw OptionError("data.dataset", "this program's data set has no training rows");
    return {{fmt::format("data set {}, {}", quote(data.dataset), name_of(split)), {}, set}};
  }
  try {
    std::vector<Shard> shards = find_shards(files, trains ? data.labels : held_out(data, split).labels);
    for (Shard& shard : shards) {
      // A folder could be read twice, but a pipe cannot.
      if (!is_directory(shard.path) && !is_regular_file(shard.path)) {
        throw InputError(shard.path.string() + ": it is no regular file, and training reads its data several times");
      }
      if (recipe_.task == TaskType::detector && is_directory(shard.path)) use_table_of_boxes(shard);
    }
    return shards;
  } catch (const InputError& error) {
    throw OptionError(fmt::format("data.{}", name_of(split)), error.what());
  }
}

void Corpus::use_table_of_boxes(Shard& shard) const {
  const fs::path folder = shard.path;
  std::vector<fs::path> tables;
  std::set<fs::path> unlisted;
  for (const fs::path& file : files_under(folder)) {
    const Format format = format_of(file);
    if (format == Format::csv || format == Format::tsv || format == Format::jsonl) tables.push_back(file);
    if (format == Format::images) unlisted.insert(file.lexically_normal());
  }
  if (tables.size() != 1) {
    throw InputError(
        fmt::format("{}: it holds {} tables; expected one of boxes, or name that table in the folder's place",
                    folder.string(), tables.size()));
  }
  shard = {.path = tables.front(), .format = format_of(tables.front())};
  for (const auto table = open_source(shard, {&recipe_.data}); table->next();) {
    for (const Cell& cell : table->cells) {
      if (cell.kind == Cell::Kind::word && names_a_picture(cell.text)) {
        unlisted.erase((table->folder / cell.text).lexically_normal());
      }
    }
  }
  if (unlisted.empty()) return;
  callbacks_.note(fmt::format("warning: pictures with no row in {} are not used: {}, such as {}", shard.path.string(),
                              unlisted.size(), unlisted.begin()->string()));
}

Splitter Corpus::count(Encoding& encoding, const std::function<void(Cursor&)>& on_row) {
  const std::vector<Shard>& all = shards(DataSplit::train);
  Cursor cursor(all, encoding.fields, {&recipe_.data}, quiet_callbacks());
  Strata strata;
  std::size_t rows = 0;
  std::uint64_t hash = 0;
  TotalFinder totals;
  const auto target = static_cast<std::size_t>(std::ranges::find(encoding.fields, Field::Role::target, &Field::role) -
                                               encoding.fields.begin());
  for (; cursor.next(); ++rows) {
    if (on_row) on_row(cursor);
    if (recipe_.task == TaskType::regressor && totals.is_total(cursor, target)) {
      callbacks_.note(
          fmt::format("warning: {}: column {} is the sum of the rows above; if this row is a total, remove it",
                      cursor.source().place(), quote(encoding.fields[target].name)));
    }
    hash = hash * 0x100000001b3 + hash_of(cursor);
    ++strata[stratum_of(cursor, recipe_.task)];
    if (strata.size() > most_classes) {
      throw cursor.source().error(
          fmt::format("found more than the limit of {} classes; is this a regressor's target?", most_classes));
    }
  }
  text_bytes_ = cursor.text_bytes();
  const std::string name = all.front().path.string() + (all.size() > 1 ? " and the other files" : "");
  if (rows == 0) {
    throw InputError(name + (cursor.dropped() > 0 ? ": every row has a missing value" : ": it has no rows"));
  }

  SplitRecord& record = encoding.split;
  const bool is_shared = record.fractions[1] + record.fractions[2] > 0;
  if (is_shared && record.rows > 0 && (record.rows != rows || record.hash != hash)) {
    throw InputError(name +
                     ": its rows or their order have changed since training, so the split cannot be repeated; give "
                     "rows to score as data.test=FILE, or to train on in a new run with net.init_from");
  }
  record.rows = rows;
  record.hash = hash;
  return is_shared ? Splitter(strata, record, encoding.window > 0) : Splitter(DataSplit::train);
}

void Corpus::warn_of_shared_files() {
  std::map<fs::path, DataSplit> owners;
  for (const DataSplit split : all_splits) {
    for (const Shard& shard : has_shards(split) ? shards(split) : std::vector<Shard>()) {
      if (shard.memory) continue;
      for (fs::path path = weakly_canonical(shard.path); path.has_relative_path(); path = path.parent_path()) {
        const auto owner = owners.find(path);
        if (owner == owners.end() || owner->second == split) continue;
        callbacks_.note(fmt::format("warning: {} is in both data.{} and data.{}, so the scores are too good",
                                    shard.path.string(), name_of(owner->second), name_of(split)));
        return;
      }
      owners.emplace(weakly_canonical(shard.path), split);
    }
  }
}

DataSplit deal(Splitter& splitter, const Cursor& cursor, TaskType task) {
  const auto split = splitter.next(splitter.strata() > 0 ? stratum_of(cursor, task) : "");
  if (!split) throw cursor.source().error("the data has changed since it was first read");
  return *split;
}

}  // namespace knurl::supervised
