#include "encode/sequences.h"

#include <algorithm>
#include <array>

namespace q7 {
namespace {

using namespace quadrant_register;

constexpr std::uint32_t kIdle = ctrl::kExpressLoad | ctrl::kClocks;

class Sequence {
 public:
  explicit Sequence(const HardwareNetwork& hardware) : hardware_(hardware) {}

  void add(BusStep step) { steps_.push_back(std::move(step)); }

  void write(int quadrant, std::uint32_t reg, std::uint32_t value, std::string_view note,
             BusStep::Action action = BusStep::Action::write) {
    add({hardware_.device().registers->quadrant_address(quadrant) + reg, value,
         fmt::format("quadrant {}: {}", quadrant, note), action});
  }

  void write_all(std::uint32_t reg, std::uint32_t value, std::string_view note,
                 BusStep::Action action = BusStep::Action::write) {
    for (const int quadrant : hardware_.quadrants) write(quadrant, reg, value, note, action);
  }

  void self_test(std::uint32_t command, std::uint32_t done, std::string_view note) {
    write_all(kTest, command, note);
    write_all(kTest, done, "until done", BusStep::Action::poll);
    write_all(kTest, 0, "end the self-test");
  }

  std::vector<BusStep> take() { return std::move(steps_); }

 private:
  const HardwareNetwork& hardware_;
  std::vector<BusStep> steps_;
};

void zero_every_memory(Sequence& sequence) {
  constexpr std::array<std::string_view, 4> kMemories{"data", "kernel", "line buffer", "bias"};
  for (int i = 0; i < std::ssize(kMemories); ++i) {
    const auto memory = static_cast<self_test::Memory>(i);
    sequence.self_test(self_test::run(memory), self_test::done(memory),
                       fmt::format("zero the {} memory", kMemories.at(i)));
  }
}

void clear_registers(const HardwareNetwork& hardware, Sequence& sequence) {
  const bool has_bias = std::ranges::any_of(hardware.layers, [](const HardwareLayer& hw) {
    return hw.convolves() && !hw.layer->parameters->bias.empty();
  });
  sequence.self_test(
      self_test::kClearRegisters | (has_bias ? self_test::kClearBias : 0), self_test::kClearDone,
      has_bias ? "clear the layer registers and biases" : "clear the layer registers");
}

std::uint32_t fifo_bit(const HardwareNetwork& hardware) {
  return hardware.fifo ? ctrl::kFifoInput : 0;
}

std::uint32_t run_settings(const HardwareNetwork& hardware) {
  std::uint32_t value = kIdle | fifo_bit(hardware);
  if (hardware.fifo) value |= ctrl::kWaitForMaster;
  if (hardware.network->avg_pool_rounding) value |= ctrl::kRoundAverage;
  if (hardware.streams()) value |= ctrl::kStreaming | ctrl::kRingBuffers;
  if (hardware.streams() && hardware.layers.front().place.chw &&
      hardware.device().scan_style == ScanStyle::address_steps)
    value |= ctrl::kChwStream;
  if (std::ranges::any_of(hardware.layers,
                          [](const HardwareLayer& hw) { return hw.layer->binary_weights; }))
    value |= ctrl::kBinaryWeights;
  return value;
}

}  // namespace

std::vector<BusStep> init_sequence(const HardwareNetwork& hardware, bool zero_memories) {
  Sequence sequence(hardware);
  const bool clears = hardware.device().register_clear;
  if (clears) sequence.write_all(kCtrl, ctrl::kClocks, "clocks on");
  sequence.add({kAlwaysOnAddress, 0, "no wait states, nothing powered down"});
  if (clears) {
    sequence.write_all(kSram, kSramTiming, "memory timing");
    clear_registers(hardware, sequence);
  }
  for (const int quadrant : hardware.quadrants) {
    sequence.write(quadrant, kCtrl, kIdle | fifo_bit(hardware), "stopped, express kernel load");
    if (!clears) sequence.write(quadrant, kSram, kSramTiming, "memory timing");
    if (const int last = hardware.layers.back().index; last > 0)
      sequence.write(quadrant, kLayers, last, "final layer");
  }
  if (zero_memories) zero_every_memory(sequence);
  return sequence.take();
}

std::vector<BusStep> fifo_sequence(const HardwareNetwork& hardware) {
  if (!hardware.fifo) return {};
  std::uint32_t value = fifo::kThresholds | (hardware.device().coupled_fifos ? fifo::kCoupled : 0);
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant)
    if (!hardware.layers.front().place.inputs.in_quadrant(quadrant).empty())
      value |= fifo::enable(quadrant);
  return {{fifo::kCtrlAddress, value, "enable the input FIFOs"}};
}

std::vector<BusStep> start_sequence(const HardwareNetwork& hardware) {
  Sequence sequence(hardware);
  const std::uint32_t settings = run_settings(hardware);
  for (const int quadrant : hardware.quadrants)
    sequence.write(quadrant, kCtrl,
                   settings | ctrl::kWaitForMaster | (quadrant == 0 ? 0 : ctrl::kRun),
                   quadrant == 0 ? "ready" : "run when quadrant 0 does");
  sequence.write(0, kCtrl, settings | ctrl::kRun, "run");
  return sequence.take();
}

std::uint32_t acknowledged_bits(const HardwareNetwork& hardware) {
  return ctrl::kDone | ctrl::kRun | (hardware.streams() ? ctrl::kStreaming : 0);
}

}  // namespace q7
