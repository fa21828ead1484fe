// What lies at a bus address.
#pragma once

#include <cstdint>

#include "device/device.h"
#include "device/registers.h"

namespace q7 {

struct BusTarget {
  enum class Kind {
    nothing,
    fifo_ctrl,
    fast_fifo_ctrl,
    fifo_status,
    fifo_data,
    fast_fifo_data,
    always_on,
    quadrant_register,
    layer_register,
    mlator,
    snoop,
    bias,
    line_buffer,
    kernel,
    data
  };

  Kind kind = Kind::nothing;
  int quadrant = 0;          ///< What all quadrants share counts as quadrant 0's.
  int unit = 0;              ///< The FIFO, layer, processor or data memory.
  std::uint32_t offset = 0;  ///< In bytes, within the memory or among the quadrant registers.
  LayerRegister reg = LayerRegister::next;
};

BusTarget decode_address(std::uint32_t address, const Device& device);

}  // namespace q7
