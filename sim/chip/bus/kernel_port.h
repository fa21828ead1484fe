// The bus's two ways into kernel memory.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "chip/findings.h"
#include "chip/run/memories.h"

namespace q7 {

class KernelPort {
 public:
  KernelPort(Memories& memories, Findings& findings) : memories_(memories), findings_(findings) {}

  /// An express load is a stream of bytes: its addresses only select the processor.
  void set_position(std::uint32_t offset);
  void stream(int processor, std::uint32_t value);

  /// Plain access gives each word 16 bytes: 8, 32 and 32 bits, and a write that commits them.
  void write(int processor, std::uint32_t offset, std::uint32_t value);
  [[nodiscard]] std::uint32_t read(int processor, std::uint32_t offset) const;

  /// From now on, any word may be loaded again without a warning.
  void forget_loads() {
    loaded_ = {};
    warned_ = false;
  }

 private:
  void commit(int processor, int word);

  Memories& memories_;
  Findings& findings_;
  std::optional<int> position_;
  std::array<std::uint8_t, kKernelWordBytes> pending_{};  ///< Most significant first.
  int pending_bytes_ = 0;
  std::array<std::vector<bool>, kProcessors> loaded_;
  bool warned_ = false;
};

}  // namespace q7
