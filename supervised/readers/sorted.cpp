// Another source's rows, oldest first.
#include <algorithm>
#include <deque>
#include <map>

#include "supervised/readers/source.hpp"

namespace knurl::supervised {
namespace {

class SortedRows final : public Source {
 public:
  SortedRows(Source& rows, std::optional<std::size_t> series, const std::function<double(const Source&)>& time_of) {
    std::map<std::pair<std::string, double>, std::vector<std::size_t>> members;
    std::vector<double> times;
    while (rows.next()) {
      const Cell name = series ? rows.cells[*series] : Cell();
      members[{std::string(name.text), name.number}].push_back(times.size());
      times.push_back(time_of(rows));
      places_.push_back(rows.place());
      for (const Cell& cell : rows.cells) keep(cell);
    }
    static_cast<Source&>(*this) = rows;
    order_.resize(times.size());
    for (const auto& [name, places] : members) {
      std::vector<std::size_t> sorted = places;
      std::ranges::stable_sort(sorted, {}, [&](std::size_t row) { return times[row]; });
      for (std::size_t i = 0; i < places.size(); ++i) order_[places[i]] = sorted[i];
    }
  }

  bool next() override {
    if (read_ == order_.size()) return false;
    row_ = order_[read_++];
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Kept& kept = kept_[row_ * cells.size() + i];
      cells[i] =
          kept.kind == Cell::Kind::array
              ? Cell{.kind = kept.kind, .array = arrays_[kept.begin].view(), .shape = arrays_[kept.begin].shape()}
              : Cell{kept.kind, std::string_view(text_).substr(kept.begin, kept.size), kept.number};
    }
    return true;
  }

  [[nodiscard]] std::string place() const override { return places_.at(row_); }

 private:
  struct Kept {
    double number;
    /// In `text_`, or among `arrays_`.
    std::size_t begin;
    std::size_t size;
    Cell::Kind kind;
  };

  void keep(const Cell& cell) {
    const bool is_array = cell.kind == Cell::Kind::array;
    kept_.push_back({cell.number, is_array ? arrays_.size() : text_.size(), cell.text.size(), cell.kind});
    text_ += cell.text;
    if (is_array) arrays_.emplace_back(cell.array, cell.shape);
  }

  std::deque<Kept> kept_;
  std::string text_;
  std::vector<Array> arrays_;
  std::vector<std::string> places_;
  std::vector<std::size_t> order_;
  std::size_t read_ = 0;
  std::size_t row_ = 0;
};

}  // namespace

std::unique_ptr<Source> in_time_order(std::unique_ptr<Source> rows, std::optional<std::size_t> series,
                                      const std::function<double(const Source&)>& time_of) {
  return std::make_unique<SortedRows>(*rows, series, time_of);
}

}  // namespace knurl::supervised
