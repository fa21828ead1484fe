// Lets several networks live in one firmware.
#pragma once

#include <string>
#include <string_view>

namespace q7 {

/// What names in C are made of.
constexpr std::string_view kWordLetters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

/// Renames a network's own symbols and files, so that the templates can stay plain C.
std::string with_prefix(std::string_view text, const std::string& prefix);

}  // namespace q7
