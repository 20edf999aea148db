#include "supervised/readers/dates.hpp"

#include <algorithm>
#include <chrono>

namespace knurl::supervised {
namespace {

class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : rest_(text) {}

  /// -1 unless it has so many digits.
  int number(std::size_t least, std::size_t most) {
    const std::size_t digits = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    if (digits < least || digits > most) return -1;
    int value = 0;
    for (const char digit : rest_.substr(0, std::min<std::size_t>(digits, 9))) value = 10 * value + digit - '0';
    rest_.remove_prefix(digits);
    return value;
  }

  bool skip(std::string_view letters) {
    const bool is_there = !rest_.empty() && letters.find(rest_.front()) != std::string_view::npos;
    rest_.remove_prefix(is_there ? 1 : 0);
    return is_there;
  }

  /// Seconds, with any fraction; or -1.
  double seconds() {
    const int whole = number(2, 2);
    double fraction = 0;
    if (skip(".")) {
      for (double unit = 0.1; !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9';
           unit /= 10, rest_.remove_prefix(1)) {
        fraction += unit * (rest_[0] - '0');
      }
    }
    return whole < 0 ? -1 : whole + fraction;
  }

  /// What ends a time: it changes the hour, or gives the minutes that its zone is ahead.
  bool ending(int& hour, int& zone) {
    skip(" ");
    if (rest_ == "AM" || rest_ == "PM" || rest_ == "am" || rest_ == "pm") {
      hour = hour < 1 || hour > 12 ? -1 : hour % 12 + (skip("Pp") ? 12 : 0);
      return true;
    }
    const int sign = rest_.starts_with('-') ? -1 : 1;
    if (!skip("+-")) return rest_.empty() || rest_ == "Z" || rest_ == "UTC";
    const int both = number(4, 4);
    const int hours = both >= 0 ? both / 100 : number(2, 2);
    const int minutes = both >= 0 ? both % 100 : skip(":") ? number(2, 2) : 0;
    zone = sign * (60 * hours + minutes);
    return hours >= 0 && minutes >= 0 && rest_.empty();
  }

  [[nodiscard]] bool has_ended() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

}  // namespace

std::optional<Date> parse_date(std::string_view text, bool is_day_first) {
  DateScanner in(text);
  int year = in.number(4, 4);
  const int first = year < 0 ? in.number(1, 2) : year;
  const int second = in.skip("-/.") ? in.number(1, 2) : -1;
  const bool is_month = in.has_ended() && text.size() == 7 && text[4] == '-';
  const int third = is_month ? 1 : !in.skip("-/.") ? -1 : year < 0 ? in.number(4, 4) : in.number(1, 2);
  const int month = year >= 0 || is_day_first ? second : first;
  const int day = year >= 0 ? third : is_day_first ? first : second;
  year = year >= 0 ? year : third;
  if (std::min({first, second, third}) < 1) return std::nullopt;

  int hour = 0;
  int minute = 0;
  int zone = 0;
  double seconds = 0;
  if (!in.has_ended()) {
    hour = in.skip(" T") ? in.number(1, 2) : -1;
    minute = in.skip(":") ? in.number(2, 2) : -1;
    if (in.skip(":")) seconds = in.seconds();
    if (!in.ending(hour, zone) || hour < 0 || hour > 23 || minute < 0 || minute > 59 || seconds < 0)
      return std::nullopt;
  }
  using namespace std::chrono;
  const year_month_day date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  const auto days = sys_days(date).time_since_epoch().count();
  return Date{static_cast<double>((days * 24 + hour) * 60 + minute - zone) * 60 + seconds,
              {static_cast<float>(days - 10'957), static_cast<float>(day),
               static_cast<float>(month) + static_cast<float>(day - 1) / 32,
               static_cast<float>(weekday(sys_days(date)).iso_encoding() - 1),
               static_cast<float>(hour) + static_cast<float>(minute) / 64}};
}

}  // namespace knurl::supervised
