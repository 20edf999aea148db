// Dates, as tables spell them.
#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace knurl::supervised {

/// Days since 2000; the day of the month; the month and its fraction; the weekday, from Monday; and the hour.
inline constexpr std::size_t calendar_size = 5;

struct Date {
  /// Since 1970, in UTC if it names a zone.
  double seconds;
  /// By its own clock.
  std::array<float, calendar_size> calendar;
};

/// 2024-07-18 or 2024-07; or with the year last, 18.07.2024 or 7/18/2024. A time may follow, with a zone, AM or PM.
[[nodiscard]] std::optional<Date> parse_date(std::string_view text, bool is_day_first);

}  // namespace knurl::supervised
