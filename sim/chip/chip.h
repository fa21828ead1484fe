// The register-level model of the accelerator. It knows only what the bus tells it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "chip/bus/address.h"
#include "chip/bus/kernel_port.h"
#include "chip/run/inference.h"

namespace q7 {

/// Over a hundred times what large networks take. Faulty registers can ask for days of computing.
constexpr std::int64_t kMaxInferenceCycles = 1'000'000'000;

/// Any access may throw FirmwareFault, or Error for a feature that is not modelled.
class Chip {
 public:
  explicit Chip(const Device& device, std::int64_t most_cycles = kMaxInferenceCycles)
      : machine_(device), most_cycles_(most_cycles) {}
  Chip(const Chip&) = delete;
  Chip& operator=(const Chip&) = delete;
  ~Chip() = default;

  std::uint32_t read(std::uint32_t address);
  void write(std::uint32_t address, std::uint32_t value);
  void write_byte(std::uint32_t address);

  /// An inference is one indivisible action. It can happen once it is started and has its input.
  [[nodiscard]] bool started() const { return started_; }
  [[nodiscard]] bool can_finish() const;
  /// Runs it and raises the interrupt, or reports what it would wait for.
  void finish();
  [[nodiscard]] bool interrupt_pending() const { return machine_.registers.mode(ctrl::kDone); }

  /// What the power and reset lines do to a quadrant.
  void reset_registers(int quadrant);
  void lose_data_and_biases(int quadrant);
  void lose_kernels(int quadrant);

  /// The word at a bus address, if that is in data memory.
  std::optional<DataWord> data_word(std::uint32_t address);
  void observe_stores(StoreObserver observer) { machine_.observer = std::move(observer); }

  [[nodiscard]] const Device& device() const { return *machine_.registers.device; }
  [[nodiscard]] const RegisterState& registers() const { return machine_.registers; }
  Findings& findings() { return machine_.findings; }
  /// Of the last start, and of the last inference.
  [[nodiscard]] const RegisterState& latched_registers() const { return machine_.latched; }
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const std::vector<Fingerprint>& fingerprints() const { return fingerprints_; }

 private:
  BusTarget target_of(std::uint32_t address, std::string_view access);
  /// For the registers that read back as written.
  std::uint32_t* plain_register(const BusTarget& target);
  void write_kernel(const BusTarget& target, std::uint32_t value);
  void write_fifo(const BusTarget& target, std::uint32_t value);
  void write_register(const BusTarget& target, std::uint32_t value);
  void write_ctrl(int quadrant, std::uint32_t value);
  void start();
  void self_test(int quadrant, std::uint32_t command);
  void push(int fifo, std::uint32_t value);
  void check_fifo_levels();

  Machine machine_;
  std::int64_t most_cycles_;
  KernelPort kernel_port_{machine_.memories, machine_.findings};
  Schedule schedule_;
  std::vector<Fingerprint> fingerprints_;
  bool started_ = false;
};

}  // namespace q7
