// The microcontroller's switches for the accelerator: power, isolation, reset and clock.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "device/device.h"

namespace q7::board {

class Power {
 public:
  explicit Power(const Device& device) : device_(device) {}

  /// Null if none of its registers lies there.
  std::uint32_t* find_register(std::uint32_t address);
  /// Updates the status bits after a write.
  void settle();

  [[nodiscard]] bool logic_powered(int quadrant) const { return (logic_ >> quadrant & 1) != 0; }
  [[nodiscard]] bool kernels_powered(int quadrant) const { return (kernels_ >> quadrant & 1) != 0; }
  [[nodiscard]] bool in_reset(int quadrant) const { return (reset_ >> quadrant & 1) != 0; }
  /// Why the quadrant does not answer, as in "has no power"; empty if it does.
  [[nodiscard]] std::string_view obstacle(int quadrant) const;
  /// 0 while its clock stands still.
  [[nodiscard]] double accelerator_mhz() const;

 private:
  const Device& device_;
  std::uint32_t logic_ = 0;
  std::uint32_t kernels_ = 0;
  std::uint32_t isolation_ = 0xf;
  std::uint32_t reset_ = 0;
  std::uint32_t pll_ = 0;
  std::uint32_t dividers_ = 0;
  std::uint32_t stopped_clocks_ = ~0U;
};

}  // namespace q7::board
