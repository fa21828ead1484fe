#include "encode/program.h"

namespace q7 {

std::uint32_t Program::input_address(int port) const {
  if (fifo) return fifo::kDataAddress + port * kWordBytes;
  return address_of(lanes_of(input.map)[port].memory, input.first_word);
}

std::uint32_t Program::address_of(int memory, std::int64_t word) const {
  return device->registers->data_address(memory) + static_cast<std::uint32_t>(word * kWordBytes);
}

void KnownAnswer::check_at_most(std::size_t words) {
  for (Expectation& expectation : expected) {
    std::vector<std::uint32_t>& own = expectation.block.words;
    own.resize(std::min(own.size(), words));
    words -= own.size();
  }
  std::erase_if(expected, [](const Expectation& emptied) { return emptied.block.words.empty(); });
}

}  // namespace q7
