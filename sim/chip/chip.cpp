#include "chip/chip.h"

#include <algorithm>

#include "chip/check/check.h"

namespace q7 {
namespace {

using Kind = BusTarget::Kind;

/// Four times the largest frame: firmware that pushes more is in a loop.
constexpr std::size_t kMostFifoWords = std::size_t{1} << 24;

template <class Memory>
std::span<Memory> share_of(std::vector<Memory>& memories, int quadrant) {
  const std::size_t count = memories.size() / kQuadrants;
  return std::span(memories).subspan(quadrant * count, count);
}

}  // namespace

BusTarget Chip::target_of(std::uint32_t address, std::string_view access) {
  const BusTarget target = decode_address(address, device());
  if (target.kind == Kind::nothing || address % kLanes != 0)
    findings().halt("D5",
                    fmt::format("{} {:#010x}, which is no word of the {}'s accelerator", access,
                                address, device().name),
                    "check the address, and that the firmware was generated for this device");
  if (target.kind == Kind::mlator) findings().not_modelled("the mlator");
  return target;
}

std::uint32_t* Chip::plain_register(const BusTarget& target) {
  RegisterState& registers = machine_.registers;
  QuadrantRegisters& quadrant = registers.quadrants.at(target.quadrant);
  switch (target.kind) {
    case Kind::fifo_ctrl:
      return &registers.fifo_ctrl;
    case Kind::fast_fifo_ctrl:
      return &registers.fast_fifo_ctrl;
    case Kind::always_on:
      return &registers.always_on;
    case Kind::layer_register:
      return &quadrant.layers[target.unit][target.reg];
    case Kind::quadrant_register:
      return std::array{&quadrant.ctrl, &quadrant.sram, &quadrant.sequence, &quadrant.test}.at(
          target.offset / kLanes);
    default:
      return nullptr;
  }
}

std::uint32_t Chip::read(std::uint32_t address) {
  const BusTarget target = target_of(address, "the CPU reads");
  const int word = static_cast<int>(target.offset / kLanes);
  if (target.kind == Kind::data) return machine_.memories.data[target.unit].load(word);
  if (target.kind == Kind::kernel) return kernel_port_.read(target.unit, target.offset);
  if (target.kind == Kind::bias)
    return machine_.memories.biases[target.unit].at(word).value_or(undefined_content(word));
  // Among the rest is FIFO_STAT: the model's FIFOs are never full.
  const std::uint32_t* reg = plain_register(target);
  return reg != nullptr ? *reg : 0;
}

void Chip::write(std::uint32_t address, std::uint32_t value) {
  const BusTarget target = target_of(address, "the CPU writes");
  const int word = static_cast<int>(target.offset / kLanes);
  switch (target.kind) {
    case Kind::data:
      machine_.memories.data[target.unit].store(word, value);
      break;
    case Kind::kernel:
      write_kernel(target, value);
      break;
    case Kind::bias:
      machine_.memories.biases[target.unit].store(word, static_cast<std::uint8_t>(value));
      break;
    case Kind::fifo_data:
    case Kind::fast_fifo_data:
      write_fifo(target, value);
      break;
    case Kind::snoop:
      if (value != 0) findings().not_modelled("snooping");
      break;
    default:
      write_register(target, value);
  }
}

void Chip::write_kernel(const BusTarget& target, std::uint32_t value) {
  if ((registers().quadrants.at(target.quadrant).ctrl & ctrl::kExpressLoad) != 0) {
    kernel_port_.stream(target.unit, value);
  } else {
    kernel_port_.write(target.unit, target.offset, value);
  }
}

void Chip::write_fifo(const BusTarget& target, std::uint32_t value) {
  const bool to_all = target.kind == Kind::fast_fifo_data && registers().mode(ctrl::kFastFifoToAll);
  for (int fifo = target.unit; fifo <= (to_all ? kQuadrants - 1 : target.unit); ++fifo)
    push(fifo, value);
}

void Chip::write_register(const BusTarget& target, std::uint32_t value) {
  const bool of_quadrant = target.kind == Kind::quadrant_register;
  if (of_quadrant && target.offset == quadrant_register::kCtrl) {
    write_ctrl(target.quadrant, value);
  } else if (of_quadrant && target.offset == quadrant_register::kTest) {
    self_test(target.quadrant, value);
  } else if (std::uint32_t* reg = plain_register(target)) {
    *reg = value;
  }
}

void Chip::write_byte(std::uint32_t address) {
  const BusTarget target = decode_address(address, device());
  if (target.kind != Kind::kernel)
    findings().halt("D5", fmt::format("the CPU writes a single byte to {:#010x}", address),
                    "the accelerator takes whole words only: use memcpy32(), not memcpy()");
  kernel_port_.set_position(target.offset);
}

void Chip::push(int fifo, std::uint32_t value) {
  std::vector<std::uint32_t>& words = machine_.fifos.at(fifo);
  if (words.size() == kMostFifoWords)
    findings().halt("D8",
                    fmt::format("FIFO {} is given {} words that nothing takes", fifo, words.size()),
                    "call cnn_start() before feeding each frame");
  words.push_back(value);
}

void Chip::write_ctrl(int quadrant, std::uint32_t value) {
  std::uint32_t& reg = machine_.registers.quadrants.at(quadrant).ctrl;
  const bool starts = quadrant == 0 && (~reg & value & ctrl::kRun) != 0;
  // Software can clear the done bit, but not set it.
  reg = value & (reg | ~ctrl::kDone);
  if (starts) start();
}

void Chip::start() {
  constexpr std::uint32_t kRunning = ctrl::kRun | ctrl::kClocks;
  RegisterState& registers = machine_.registers;
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant)
    registers.running.at(quadrant) = (registers.quadrants.at(quadrant).ctrl & kRunning) == kRunning;
  if (!registers.running[0])
    findings().halt("D11", "quadrant 0 is started with its clocks off",
                    "call cnn_init(), then cnn_start()");
  machine_.latched = registers;
  schedule_ = decode_schedule(registers, findings());
  check_schedule(registers, schedule_, findings());
  if (const std::int64_t cycles = schedule_.cycles(device()); cycles > most_cycles_)
    findings().not_modelled(fmt::format("an inference of more than {} cycles; this one takes {}",
                                        most_cycles_, cycles));
  started_ = true;
}

void Chip::self_test(int quadrant, std::uint32_t command) {
  QuadrantRegisters& registers = machine_.registers.quadrants.at(quadrant);
  Memories& memories = machine_.memories;
  const auto tests = [&](self_test::Memory memory) {
    if ((command & self_test::run(memory)) == 0) return false;
    registers.test |= self_test::done(memory);
    return true;
  };
  registers.test = command;
  if (tests(self_test::Memory::data))
    std::ranges::for_each(share_of(memories.data, quadrant), &DataMemory::zero);
  if (tests(self_test::Memory::kernel))
    std::ranges::for_each(share_of(memories.kernels, quadrant), &ByteMemory::zero);
  if (tests(self_test::Memory::bias)) memories.biases[quadrant].zero();
  tests(self_test::Memory::line_buffer);
  if (!device().register_clear || (command & self_test::kClear) == 0) return;
  std::ranges::fill(registers.layers, LayerRegisters{});
  if ((command & self_test::kClearBias) != 0) memories.biases[quadrant].zero();
  registers.test |= self_test::kClearDone;
}

bool Chip::can_finish() const {
  return started_ && registers().mode(ctrl::kRun) &&
         std::ranges::all_of(schedule_.feeding, [&](int fifo) {
           return std::ssize(machine_.fifos.at(fifo)) >= schedule_.frame_words;
         });
}

void Chip::check_fifo_levels() {
  for (int fifo = 0; fifo < kQuadrants; ++fifo) {
    const std::int64_t given = std::ssize(machine_.fifos.at(fifo));
    const int wanted = std::ranges::count(schedule_.feeding, fifo) > 0 ? schedule_.frame_words : 0;
    if (given == wanted) continue;
    findings().add("D8",
                   fmt::format("FIFO {} was given {}, but layer {} takes {} from it", fifo,
                               counted(given, "word"), schedule_.layers.front().index, wanted),
                   given < wanted
                       ? "silicon would wait for ever: feed a whole frame to every FIFO"
                       : "the rest would shift the next frame: feed one frame for each start");
  }
  findings().halt_if_failed();
}

void Chip::finish() {
  if (!started_ || !registers().mode(ctrl::kRun))
    findings().halt("D11", "the firmware waits for an inference that is not running",
                    started_ ? "call cnn_continue() after cnn_stop()" : "call cnn_start() first");
  check_fifo_levels();
  started_ = false;
  fingerprints_ = run_inference(schedule_, machine_);
  kernel_port_.forget_loads();
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant)
    if (registers().running.at(quadrant))
      machine_.registers.quadrants.at(quadrant).ctrl |= ctrl::kDone;
}

void Chip::reset_registers(int quadrant) {
  machine_.registers.quadrants.at(quadrant) = {.layers =
                                                   std::vector<LayerRegisters>(device().layers)};
  machine_.fifos.at(quadrant).clear();
  kernel_port_.forget_loads();
  if (registers().running.at(quadrant)) started_ = false;
}

void Chip::lose_data_and_biases(int quadrant) {
  std::ranges::for_each(share_of(machine_.memories.data, quadrant), &DataMemory::lose);
  machine_.memories.biases[quadrant].lose();
}

void Chip::lose_kernels(int quadrant) {
  std::ranges::for_each(share_of(machine_.memories.kernels, quadrant), &ByteMemory::lose);
}

std::optional<DataWord> Chip::data_word(std::uint32_t address) {
  const BusTarget target = decode_address(address, device());
  if (target.kind != Kind::data) return std::nullopt;
  return machine_.memories.data[target.unit][target.offset / kLanes];
}

}  // namespace q7
