// The Cortex-M4, with its flash and SRAM. This is the only user of Unicorn.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>

#include "board/image.h"

struct uc_struct;   // NOLINT(readability-identifier-naming): Unicorn's
struct uc_context;  // NOLINT(readability-identifier-naming)

namespace q7::board {

/// Why the firmware cannot go on. The message continues "the firmware ...".
struct Fault : std::exception {
  Fault(std::string cause, std::string way_out)
      : message(std::move(cause)), help(std::move(way_out)) {}

  std::string message;
  std::string help;
};

/// What lies on the bus. An exception from here ends `Cpu::run`.
class Peripherals {
 public:
  virtual ~Peripherals() = default;

  virtual std::uint32_t read(std::uint32_t address, unsigned bytes) = 0;
  virtual void write(std::uint32_t address, unsigned bytes, std::uint32_t value) = 0;
  /// Asked between instructions.
  [[nodiscard]] virtual bool needs_attention() const = 0;
};

class Cpu {
 public:
  enum class Stop { paused, asleep, left_interrupt };
  using Registers = std::array<std::uint32_t, 17>;

  Cpu(const Image& image, Peripherals& peripherals);
  Cpu(const Cpu&) = delete;
  Cpu& operator=(const Cpu&) = delete;
  ~Cpu();

  /// Pauses after so many jumps, or on jumping to `breakpoint`. Throws Fault.
  Stop run(int jumps, std::optional<std::uint32_t> breakpoint = std::nullopt);

  /// Calls the handler. `run` returns `left_interrupt` when it is back at the interrupted code.
  void enter_interrupt(std::uint32_t handler);
  [[nodiscard]] bool takes_interrupts() const;

  /// An estimate: one for each 16 bits of code that has run, and what `wait_until` adds.
  [[nodiscard]] std::int64_t cycles() const { return cycles_; }
  void wait_until(std::int64_t cycle) { cycles_ = std::max(cycles_, cycle); }
  void limit_stack(std::uint32_t lowest) { stack_limit_ = lowest; }

  /// Where it goes on, and the start of the code that ran last.
  [[nodiscard]] std::uint32_t next_address() const { return next_; }
  [[nodiscard]] std::uint32_t last_address() const { return block_; }
  [[nodiscard]] Registers registers() const;
  [[nodiscard]] const std::string& sram() const { return sram_; }

 private:
  void map_memories();
  void add_hooks();
  [[nodiscard]] std::uint32_t get(int reg) const;
  void set(int reg, std::uint32_t value);
  void enter_block(std::uint32_t address, std::uint32_t size);
  /// Unicorn is C, so an exception must not pass through it.
  template <class Action>
  void guarded(const Action& action) noexcept;

  Peripherals& peripherals_;
  std::string flash_;
  std::string sram_;
  uc_struct* engine_ = nullptr;
  uc_context* interrupted_ = nullptr;
  std::optional<std::uint32_t> resume_address_;  ///< While a handler runs.

  std::int64_t cycles_ = 0;
  std::uint32_t stack_limit_ = kSramAddress;
  std::uint32_t next_ = 0;
  std::uint32_t block_ = 0;
  std::uint32_t block_end_ = 0;
  int jumps_left_ = 0;
  std::optional<std::uint32_t> breakpoint_;
  bool paused_ = false;
  std::exception_ptr failure_;
};

}  // namespace q7::board
