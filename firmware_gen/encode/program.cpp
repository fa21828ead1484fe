#include "encode/program.h"

namespace q7 {

std::uint32_t Program::input_address(int port) const {
  if (fifo) return fifo::kDataAddress + port * kWordBytes;
  return address_of(lanes_of(input.map)[port].memory, input.first_word);
}

std::uint32_t Program::address_of(int memory, std::int64_t word) const {
  return device->registers->data_address(memory) + static_cast<std::uint32_t>(word * kWordBytes);
}

}  // namespace q7
