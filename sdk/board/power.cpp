#include "board/power.h"

namespace q7::board {
namespace {

constexpr std::uint32_t kGcr = 0x40000000;
constexpr std::uint32_t kGcfr = 0x40005800;
constexpr std::uint32_t kAcceleratorClock = 1U << 25;
constexpr std::uint32_t kPllEnabled = 1;
constexpr std::uint32_t kPllReady = 2;
constexpr double kSecondaryOscillatorMhz = 60;

}  // namespace

std::uint32_t* Power::find_register(std::uint32_t address) {
  switch (address) {
    case kGcr + 0x10:
      return device_.pll ? &pll_ : nullptr;
    case kGcr + 0x18:
      return &dividers_;
    case kGcr + 0x24:
      return &stopped_clocks_;
    case kGcfr:
      return &logic_;
    case kGcfr + 4:
      return &kernels_;
    case kGcfr + 8:
      return &isolation_;
    case kGcfr + 12:
      return &reset_;
    default:
      return nullptr;
  }
}

void Power::settle() { pll_ = (pll_ & ~kPllReady) | ((pll_ & kPllEnabled) != 0 ? kPllReady : 0); }

std::string_view Power::obstacle(int quadrant) const {
  if (!logic_powered(quadrant)) return "has no power";
  if ((isolation_ >> quadrant & 1) != 0) return "is isolated";
  if (in_reset(quadrant)) return "is held in reset";
  return accelerator_mhz() > 0 ? "" : "has no clock";
}

double Power::accelerator_mhz() const {
  constexpr std::array<int, 8> kDividers{2, 4, 8, 16, 1, 1, 1, 1};
  if ((stopped_clocks_ & kAcceleratorClock) != 0) return 0;
  const double from_pll = (pll_ & kPllReady) != 0 ? device_.accelerator_mhz : 0;
  const std::array<double, 4> sources{device_.cpu_mhz / 2.0, kSecondaryOscillatorMhz, 0, from_pll};
  return sources.at(dividers_ >> 17 & (device_.pll ? 3 : 1)) / kDividers.at(dividers_ >> 14 & 7);
}

}  // namespace q7::board
