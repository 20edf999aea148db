// Adding to the text of a C header. In what it is given, @ stands for the header's prefix.
#pragma once

#include <fmt/format.h>

#include <set>
#include <span>
#include <string>

#include "runners/export/portable.hpp"

namespace knurl::c {

/// An expression for a pointer to floats.
using Name = std::string;

class Source {
 public:
  // Each adds a constant array, and returns its name.
  Name reals(std::span<const float> values);
  Name wholes(std::span<const std::int64_t> values);
  Name texts(std::span<const std::string> values);

  /// Declares that many floats in the function.
  Name buffer(std::size_t size);
  /// Adds a line to the function.
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    body += "  " + fmt::format(format, std::forward<Arguments>(arguments)...) + "\n";
  }
  /// The name of one of the routines, which the header will then have.
  Name routine(const std::string& name);
  /// `rows` runs of `width` floats, each `stride` after the one before.
  void copy(const Name& to, std::size_t to_stride, const Name& from, std::size_t from_stride, std::size_t rows,
            std::size_t width);
  void copy(const Name& to, const Name& from, std::size_t size) { copy(to, 0, from, 0, 1, size); }

  std::string constants;
  std::string routines;
  std::string body;
  std::size_t stack_floats = 0;

 private:
  Name table(std::string_view type, const std::vector<std::string>& items);

  std::set<std::string> used_routines_;
  std::size_t names_ = 0;
};

[[nodiscard]] std::string literal(float number);
/// Of letters, digits and single underscores between them. It may be empty, or begin with a digit.
[[nodiscard]] std::string plain_word(std::string_view text);

struct Routine {
  std::vector<std::string> needs;
  std::string_view code;
};
[[nodiscard]] const Routine& find_routine(const std::string& name);

/// `x` stays as it is.
[[nodiscard]] Name add_steps(Source& source, std::span<const portable::Step> steps, Name x);
[[nodiscard]] Name add_net(Source& source, const portable::Model& model, const Name& row);

}  // namespace knurl::c
