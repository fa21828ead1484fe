// How long the accelerator takes, by the vendor's formulas for the MAX78000.
#pragma once

#include <cstdint>

#include "device/device.h"
#include "timing/scan_shape.h"

namespace q7 {

/// An inference takes this beside its layers.
constexpr int kStartCycles = 1;
/// What the vendor allows for one 32-bit access of the CPU to the accelerator.
constexpr int kBusWriteNanoseconds = 280;
constexpr int kBusReadNanoseconds = 230;

/// An estimate for a streaming layer, and on a device with a pipeline.
std::int64_t layer_cycles(const ScanShape& scan, const Device& device);

}  // namespace q7
