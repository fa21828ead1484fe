#pragma once

#include <cstddef>

#include "lower/hardware_layer.h"

namespace q7 {

/// For the layer at `position` in the order of execution. No document says how the stream
/// counters work, so these are the values of the vendor's firmware, exactly.
StreamSettings stream_settings(const HardwareNetwork& hardware, std::size_t position);

/// The words that each FIFO carries.
int frame_words(const HardwareLayer& first);

}  // namespace q7
