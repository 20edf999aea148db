// An option whose default depends on other options, or on the data.
#pragma once

#include <concepts>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

namespace knurl {
namespace detail {

template <class T>
struct Scalar {
  T value;

  Scalar(T initial) : value(initial) {}
  operator T&() { return value; }
  operator const T&() const { return value; }
};

template <class T>
using Holder = std::conditional_t<std::is_class_v<T>, T, Scalar<T>>;

template <class T>
struct ItemOf {
  struct Type {};
};

template <class T>
struct ItemOf<std::vector<T>> {
  using Type = T;
};

}  // namespace detail

/// Read and assign it as a T. Until you assign or change it, Knurl may choose its value.
template <class T>
class Defaulted : public detail::Holder<T> {
 public:
  Defaulted() : Defaulted(T{}) {}
  Defaulted(T given) : detail::Holder<T>(std::move(given)) {}
  Defaulted(std::initializer_list<typename detail::ItemOf<T>::Type> items) : Defaulted(T(items)) {}

  template <class Other>
    requires(std::is_class_v<T> && !std::derived_from<Other, T> && std::convertible_to<Other, T>)
  Defaulted(Other given) : Defaulted(T(std::move(given))) {}

  [[nodiscard]] static Defaulted to(T usual) {
    Defaulted option(usual);
    option.default_ = std::move(usual);
    option.is_given_ = false;
    return option;
  }

  [[nodiscard]] T& get() { return *this; }
  [[nodiscard]] const T& get() const { return *this; }
  [[nodiscard]] bool is_given() const { return is_given_ || !(get() == default_); }

  /// Changes nothing if the option is given.
  void default_to(T usual) {
    if (!is_given()) *this = to(std::move(usual));
  }

  void set_given() { is_given_ = true; }

 private:
  T default_{};
  bool is_given_ = true;
};

}  // namespace knurl
