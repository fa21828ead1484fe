// The chip model on a board: behind its power switches, and taking time.
#pragma once

#include <cstdint>
#include <optional>

#include "board/power.h"
#include "board/recorder.h"
#include "chip/chip.h"

namespace q7::board {

/// Times are in cycles of the CPU. Accesses throw Fault, or what the chip's throw.
class Accelerator {
 public:
  /// `recorder` may be null.
  Accelerator(const Device& device, Recorder* recorder)
      : chip_(device), power_(device), recorder_(recorder) {}

  std::uint32_t read(std::uint32_t address, unsigned bytes);
  void write(std::uint32_t address, unsigned bytes, std::uint32_t value, std::int64_t now);

  /// When the inference ends, if nothing holds it up. Its results appear only then, so that
  /// firmware which does not wait for them fails.
  [[nodiscard]] std::optional<std::int64_t> end_time() const { return end_time_; }
  /// Ends the inference, or reports what it waits for.
  void finish();

  Chip& chip() { return chip_; }
  [[nodiscard]] const Chip& chip() const { return chip_; }
  /// The word of data memory that the CPU read last, as it was then.
  struct DataRead {
    std::string place;
    DataWord word;
  };
  [[nodiscard]] std::optional<DataRead> last_data_read() const;

 private:
  BusTarget admit(std::uint32_t address, std::string_view verb);
  void switch_power();
  void schedule_end(bool was_started, std::int64_t now);

  Chip chip_;
  Power power_;
  Recorder* recorder_;
  std::int64_t started_at_ = 0;
  std::int64_t duration_ = 0;
  std::optional<std::int64_t> end_time_;
  bool warned_of_undefined_ = false;
  std::optional<std::pair<std::uint32_t, DataWord>> last_read_;
};

}  // namespace q7::board
