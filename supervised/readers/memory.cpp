// A program's own data set, and arrays as one.
#include <fmt/format.h>

#include "core/option.hpp"
#include "supervised/readers/source.hpp"

namespace knurl::supervised {
namespace {

double first_of(ArrayView view) {
  return visit_elements(view, [](auto elements) { return static_cast<double>(elements[0]); });
}

class Memory final : public Source {
 public:
  explicit Memory(const Shard& shard) : name_(shard.path.string()), data_(shard.memory) {
    if (data_->size() == 0) throw InputError(name_ + ": it has no rows");
    for (const auto& [name, value] : data_->row(0)) columns.push_back(name);
    cells.resize(columns.size());
  }

  bool next() override {
    if (read_ == data_->size()) return false;
    row_ = data_->row(read_++);
    const Overloaded cell_of{
        [](double number) { return Cell{.kind = Cell::Kind::number, .number = number}; },
        [](const std::string& text) { return Cell{Cell::Kind::word, text}; },
        [](const Array& array) {
          return array.view().size() == 1
                     ? Cell{.kind = Cell::Kind::number, .number = first_of(array.view())}
                     : Cell{.kind = Cell::Kind::array, .array = array.view(), .shape = array.shape()};
        }};
    std::size_t known = 0;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto found = row_.find(columns[i]);
      cells[i] = found == row_.end() ? Cell() : std::visit(cell_of, found->second);
      known += found == row_.end() ? 0 : 1;
    }
    if (known < row_.size()) throw error("it has a column that row 0 lacks; give a missing value as NaN");
    return true;
  }

  [[nodiscard]] std::string place() const override {
    return fmt::format("{}: row {}", name_, std::max<std::size_t>(read_, 1) - 1);
  }

 private:
  std::string name_;
  std::shared_ptr<const DataSet> data_;
  DataRow row_;
  std::size_t read_ = 0;
};

class Columns final : public DataSet {
 public:
  explicit Columns(NamedArrays arrays) : arrays_(std::move(arrays)) {
    for (const auto& [name, array] : arrays_) {
      if (array.shape().empty()) throw InputError(fmt::format("array {} has no axis of rows", quote(name)));
      if (array.shape().front() == size()) continue;
      throw InputError(fmt::format("array {} has {} rows, and {} has {}", quote(name), array.shape().front(),
                                   quote(arrays_.begin()->first), size()));
    }
  }

  [[nodiscard]] std::size_t size() const override {
    return arrays_.empty() ? 0 : arrays_.begin()->second.shape().front();
  }

  [[nodiscard]] DataRow row(std::size_t index) const override {
    if (index >= size()) throw InputError(fmt::format("expected a row below {}, got {}", size(), index));
    DataRow values;
    for (const auto& [name, array] : arrays_) {
      const ArrayView all = array.view();
      const std::size_t width = all.size() / array.shape().front();
      const ArrayView one(all.bytes().data() + index * width * size_of(all.type()), width, all.type());
      values[name] = Array(one, Shape(array.shape().begin() + 1, array.shape().end()));
    }
    return values;
  }

 private:
  NamedArrays arrays_;
};

}  // namespace

std::unique_ptr<Source> open_memory(const Shard& shard) { return std::make_unique<Memory>(shard); }

}  // namespace knurl::supervised

std::shared_ptr<const knurl::DataSet> knurl::data_set_of(NamedArrays columns) {
  return std::make_shared<supervised::Columns>(std::move(columns));
}
