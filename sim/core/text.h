#pragma once

#include <string>
#include <string_view>

#include <fmt/core.h>

namespace q7 {

/// ASCII only, so that the result does not depend on the locale.
inline std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& letter : result)
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  return result;
}

/// Users' text with its control characters blanked, so that it cannot steer a terminal.
inline std::string printable(std::string_view text) {
  std::string result(text);
  for (char& letter : result)
    if (static_cast<unsigned char>(letter) < 0x20 || letter == 0x7f) letter = ' ';
  return result;
}

template <class Range>
std::string joined(const Range& items, std::string_view separator) {
  std::string result;
  std::string_view before;
  for (const auto& item : items) {
    result += fmt::format("{}{}", before, item);
    before = separator;
  }
  return result;
}

}  // namespace q7
