#pragma once

#include <type_traits>

namespace q7 {

/// For a non-negative value and a positive divisor.
template <class T>
constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

template <class T>
constexpr T round_down(T value, std::type_identity_t<T> multiple) {
  return value / multiple * multiple;
}

}  // namespace q7
