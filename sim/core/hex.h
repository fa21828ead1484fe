#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace q7 {

/// Appends the low `digits` hexadecimal digits. Bulk data is too long for a formatting call each.
inline void append_hex(std::string& text, std::uint32_t value, int digits = 8) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  for (int shift = 4 * (digits - 1); shift >= 0; shift -= 4) text += kDigits[value >> shift & 0xf];
}

}  // namespace q7
