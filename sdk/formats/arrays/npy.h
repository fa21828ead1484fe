// NumPy's file of one array.
#pragma once

#include <string>
#include <string_view>

#include "core/array.h"

namespace q7 {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// `origin` stands for the file in messages.
Array parse_npy(std::string_view bytes, const std::string& origin);

/// What goes before the row-major, little-endian elements. NumPy has no bfloat16.
std::string npy_header(ElementType type, const Dimensions& dimensions);

}  // namespace q7
