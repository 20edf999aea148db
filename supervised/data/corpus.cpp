#include "supervised/data/corpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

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

/// Unless it is asked for, there is no test split of under ten rows.
constexpr double usual_test = 0.1;
constexpr std::size_t least_rows_for_test = 100;

const HeldOutRows& held_out(const DataOptions& data, DataSplit split) {
  return split == DataSplit::test ? data.test : data.validation;
}

std::shared_ptr<const DataSet> set_for(const DataSets& sets, DataSplit split) {
  return std::array{sets.train, sets.validation, sets.test}.at(static_cast<std::size_t>(split));
}

/// Only a single label makes one: rows with several have too many combinations.
std::string class_of(const Cursor& cursor, TaskType task) {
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

Stratum stratum_of(const Cursor& cursor, TaskType task, const Encoding& encoding) {
  // With no times to cut at, each series is cut at the same fractions.
  const bool is_by_series = encoding.window > 0 && encoding.format >= 3 && encoding.time.empty();
  Stratum stratum{is_by_series ? cursor.path().string() + '/' + cursor.series() : class_of(cursor, task),
                  Exposure::unseen};
  for (const SeenRows& seen : std::span(encoding.seen).first(std::min(encoding.split.avoided, encoding.seen.size()))) {
    if (const auto hash = cursor.hash_of(seen.columns)) stratum.second = std::max(stratum.second, seen.find(*hash));
  }
  return stratum;
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path inside = weakly_canonical(path).lexically_relative(weakly_canonical(folder));
  return !inside.empty() && *inside.begin() != "..";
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
  const double validation = has_shards(DataSplit::validation) ? 0 : data.validation.fraction.value_or(usual_validation);
  // The rows that choose the best checkpoint would flatter it.
  const bool chooses = (has_shards(DataSplit::validation) || validation > 0) && validation < 0.8;
  return {recipe_.seed,
          {0, validation, has_shards(DataSplit::test) ? 0 : data.test.fraction.value_or(chooses ? usual_test : 0)}};
}

const std::vector<Shard>& Corpus::shards(DataSplit split) {
  std::vector<Shard>& found = shards_.at(static_cast<std::size_t>(split));
  if (!found.empty()) return found;
  found = find(split);
  for (const DataSplit owner : all_splits) {
    if (separates_files && owner > split) leave_out(split, owner);
  }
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
  callbacks_.warn(fmt::format("pictures with no row in {} are not used: {}, such as {}", shard.path.string(),
                              unlisted.size(), unlisted.begin()->string()));
}

Splitter Corpus::count(Encoding& encoding, const std::function<void(Cursor&)>& on_row) {
  const std::vector<Shard>& all = shards(DataSplit::train);
  Cursor cursor(all, encoding.fields, encoding.request(recipe_.data), quiet_callbacks());
  Strata strata;
  std::size_t rows = 0;
  std::uint64_t hash = 0;
  std::vector<double> times;
  for (; cursor.next(); ++rows) {
    if (on_row) on_row(cursor);
    if (const auto time = cursor.time()) times.push_back(*time);
    hash = hash * 0x100000001b3 + hash_of(cursor);
    ++strata[stratum_of(cursor, recipe_.task, encoding)];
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
  if (record.rows == 0 && !recipe_.data.test.fraction) {
    std::size_t unseen = 0;
    for (const auto& [stratum, count] : strata) unseen += stratum.second == Exposure::unseen ? count : 0;
    if (rows < std::max(least_rows_for_test, 3 * strata.size()) || unseen < least_rows_for_test / 20) {
      record.fractions[2] = 0;
    }
  }
  const bool is_shared = record.fractions[1] + record.fractions[2] > 0;
  if (is_shared && record.rows > 0 && (record.rows != rows || record.hash != hash)) {
    throw InputError(name +
                     ": its rows or their order have changed since training, so the split cannot be repeated; give "
                     "rows to score as data.test=FILE, or to train on in a new run with net.init_from");
  }
  record.rows = rows;
  record.hash = hash;
  if (is_shared && !times.empty()) return {std::move(times), record};
  return is_shared ? Splitter(strata, record, encoding.window > 0) : Splitter(DataSplit::train);
}

void Corpus::leave_out(DataSplit from, DataSplit owner) {
  if (held_out(recipe_.data, owner).files.empty()) return;
  std::vector<Shard>& own = shards_.at(static_cast<std::size_t>(from));
  std::set<fs::path> theirs;
  for (const Shard& shard : shards(owner)) theirs.insert(weakly_canonical(shard.path));
  const std::size_t removed = std::erase_if(own, [&](const Shard& shard) {
    for (fs::path path = weakly_canonical(shard.path); !shard.memory && path.has_relative_path();
         path = path.parent_path()) {
      if (theirs.contains(path)) return true;
    }
    return false;
  });
  if (own.empty()) {
    throw OptionError(
        fmt::format("data.{}", name_of(owner)),
        fmt::format("it has all of data.{}, so its score would be too good; give other files, or a fraction",
                    name_of(from)));
  }
  if (removed > 0) {
    callbacks_.note(
        fmt::format("Files of data.{} that are left out of data.{}: {}", name_of(owner), name_of(from), removed));
  }
  for (Shard& shard : own) {
    if (!is_directory(shard.path)) continue;
    std::ranges::copy_if(theirs, std::back_inserter(shard.excluded),
                         [&](const fs::path& path) { return is_inside(path, shard.path); });
  }
}

DataSplit assign_split(Splitter& splitter, const Cursor& cursor, TaskType task, const Encoding& encoding) {
  if (splitter.cuts_by_time()) return splitter.at(cursor.time().value(), stratum_of(cursor, task, encoding).second);
  const auto split = splitter.next(splitter.strata() > 0 ? stratum_of(cursor, task, encoding) : Stratum());
  if (!split) throw cursor.source().error("the data has changed since it was first read");
  return *split;
}

}  // namespace knurl::supervised
