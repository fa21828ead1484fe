#include "board/accelerator.h"

#include <algorithm>
#include <cmath>

#include "board/cpu.h"
#include "chip/replay.h"

namespace q7::board {
namespace {

/// The vendor's published timings exceed its cycle formulas by this, whatever the network.
constexpr int kInterruptMicroseconds = 6;

}  // namespace

BusTarget Accelerator::admit(std::uint32_t address, std::string_view verb) {
  const BusTarget target = decode_address(address, chip_.device());
  if (target.kind == BusTarget::Kind::nothing)
    throw Fault(
        fmt::format("{} {:#010x}, which is no register or memory that q7-board models on the {}",
                    verb, address, chip_.device().name),
        "check the address and the device; leave other peripherals out under `#ifndef Q7_BOARD`");
  std::string_view obstacle = power_.obstacle(target.quadrant);
  if (obstacle.empty() && target.kind == BusTarget::Kind::kernel &&
      !power_.kernels_powered(target.quadrant))
    obstacle = "has no power for its kernel memory";
  if (!obstacle.empty())
    throw Fault(fmt::format("{} {:#010x} while quadrant {} of the accelerator {}", verb, address,
                            target.quadrant, obstacle),
                "that can hang the chip: call cnn_enable() first, and again after cnn_disable()");
  if (target.kind == BusTarget::Kind::data && end_time_)
    chip_.findings().add("W5",
                         fmt::format("the firmware {} data memory while an inference runs", verb),
                         "wait until `cnn_time` is not 0, as cnn_wait() does");
  return target;
}

std::uint32_t Accelerator::read(std::uint32_t address, unsigned bytes) {
  if (const std::uint32_t* reg = power_.find_register(address)) return *reg;
  const BusTarget target = admit(address, "reads");
  if (bytes != kLanes)
    throw Fault(fmt::format("reads {} at {:#010x}", counted(bytes, "byte"), address),
                "the accelerator takes whole words only: read through a `volatile uint32_t *`");
  const std::uint32_t value = chip_.read(address);
  if (target.kind != BusTarget::Kind::data) return value;
  const DataWord& word =
      last_read_.emplace(address, chip_.data_word(address).value_or(DataWord{})).second;
  // Lanes that hold no channel are often undefined, but a result has at least one that does.
  if (std::ranges::none_of(word, &Origin::defined, &DataByte::origin) &&
      !std::exchange(warned_of_undefined_, true))
    chip_.findings().add("W6",
                         fmt::format("the firmware reads an undefined result at {:#010x}: {}",
                                     address, describe(word[0].origin)),
                         likely_cause(word[0].origin));
  if (recorder_ != nullptr) recorder_->read(chip_, address, value);
  return value;
}

void Accelerator::write(std::uint32_t address, unsigned bytes, std::uint32_t value,
                        std::int64_t now) {
  const bool was_started = chip_.started();
  if (std::uint32_t* reg = power_.find_register(address)) {
    *reg = value;
    switch_power();
  } else if (admit(address, "writes to"); bytes == kLanes) {
    if (recorder_ != nullptr) recorder_->write(address, value);
    chip_.write(address, value);
  } else if (bytes == 1) {
    if (recorder_ != nullptr) recorder_->write_byte(address, value);
    chip_.write_byte(address);
  } else {
    throw Fault(fmt::format("writes {} bytes to {:#010x}", bytes, address),
                "the accelerator takes whole words only: use memcpy32()");
  }
  schedule_end(was_started, now);
}

void Accelerator::switch_power() {
  power_.settle();
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant) {
    if (!power_.kernels_powered(quadrant)) chip_.lose_kernels(quadrant);
    if (!power_.logic_powered(quadrant)) chip_.lose_data_and_biases(quadrant);
    if (power_.logic_powered(quadrant) && !power_.in_reset(quadrant)) continue;
    chip_.reset_registers(quadrant);
    if (recorder_ != nullptr) recorder_->reset(quadrant);
  }
}

void Accelerator::schedule_end(bool was_started, std::int64_t now) {
  const Device& device = chip_.device();
  const double mhz = power_.accelerator_mhz();
  if (chip_.started() && !was_started) {
    started_at_ = now;
    duration_ =
        std::llround(static_cast<double>(chip_.schedule().cycles(device)) * device.cpu_mhz / mhz);
  }
  if (!chip_.can_finish() || mhz == 0) {
    end_time_.reset();
  } else if (!end_time_) {
    // Streaming layers work while the FIFO is fed; without them the work starts only now.
    const bool waited_for_frame =
        chip_.schedule().chain_length == 0 && !chip_.schedule().feeding.empty();
    end_time_ = (waited_for_frame ? now + duration_ : std::max(started_at_ + duration_, now)) +
                std::int64_t{kInterruptMicroseconds} * device.cpu_mhz;
  }
}

void Accelerator::finish() {
  if (chip_.started() && power_.accelerator_mhz() == 0)
    throw Fault("waits for an inference whose clock it has stopped",
                "keep the clock on until `cnn_time` is not 0");
  end_time_.reset();
  last_read_.reset();
  if (recorder_ != nullptr) recorder_->inference_ended();
  chip_.finish();
}

std::optional<Accelerator::DataRead> Accelerator::last_data_read() const {
  if (!last_read_) return std::nullopt;
  return DataRead{describe_word(chip_.device(), last_read_->first, last_read_->second),
                  last_read_->second};
}

}  // namespace q7::board
