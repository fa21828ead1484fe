// A firmware's ELF file, as it lies in flash.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "device/device.h"

namespace q7::board {

constexpr std::uint32_t kFlashAddress = 0x10000000;
constexpr std::uint32_t kSramAddress = 0x20000000;

struct Image {
  const Device* device = nullptr;
  std::string flash;
  std::uint32_t entry = 0;
  std::map<std::uint32_t, std::string> functions;  ///< By address.

  /// "in `main`"
  [[nodiscard]] std::string place_of(std::uint32_t address) const;
};

/// Throws Error unless the file was linked for this board.
Image load_image(const std::string& name, std::string_view elf);

}  // namespace q7::board
