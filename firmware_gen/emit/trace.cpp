#include "emit/trace.h"

#include <span>

#include "core/text.h"
#include "emit/hex.h"

namespace q7 {
namespace {

constexpr std::size_t kWordsPerLine = 64;

class TracePrinter {
 public:
  explicit TracePrinter(const Program& program)
      : program_(program),
        text_(fmt::format("# q7 bus trace 1\ndevice {}\n", lower_case(program.device->name))) {}

  std::string print(const KnownAnswer& answer) && {
    phase("init");
    steps(program_.init);
    for (const Block& block : program_.cleared) write(block);
    weights();
    biases();
    configure();
    if (!program_.fifo) input(answer.input);
    phase("start");
    steps(program_.start);
    if (program_.fifo) input(answer.input);
    text_ += "wait\n";
    phase("check");
    for (const Expectation& expected : answer.expected)
      lines("expect", expected.block, fmt::format(" {:08x}", expected.mask));
    return std::move(text_);
  }

 private:
  void phase(std::string_view name) { text_ += fmt::format("phase {}\n", name); }

  void write(std::uint32_t address, std::uint32_t value) {
    text_ += fmt::format("write {:08x} {:08x}\n", address, value);
  }

  void write(const Block& block) { lines("write", block, ""); }

  void lines(std::string_view command, const Block& block, std::string_view mask) {
    for (std::size_t i = 0; i < block.words.size(); ++i) {
      if (i % kWordsPerLine == 0)
        text_ += fmt::format("{} {:08x}{}", command, block.address + i * kWordBytes, mask);
      text_ += ' ';
      append_hex(text_, block.words[i]);
      if ((i + 1) % kWordsPerLine == 0 || i + 1 == block.words.size()) text_ += '\n';
    }
  }

  void steps(std::span<const BusStep> sequence) {
    for (const BusStep& step : sequence) {
      if (step.action == BusStep::Action::poll) {
        text_ += fmt::format("poll {0:08x} {1:08x} {1:08x}\n", step.address, step.value);
      } else {
        write(step.address, step.value);
      }
    }
  }

  void weights() {
    phase("weights");
    for (const Block& block : program_.kernels) {
      text_ += fmt::format("write8 {:08x} 01\n", block.address | 1);
      write(block);
    }
  }

  void biases() {
    phase("bias");
    for (int quadrant = 0; quadrant < kQuadrants; ++quadrant) {
      Block block{program_.device->registers->bias_address(quadrant)};
      for (const std::int8_t bias : program_.biases.at(quadrant))
        block.words.push_back(static_cast<std::uint8_t>(bias));
      write(block);
    }
  }

  void configure() {
    phase("configure");
    for (const LayerProgram& layer : program_.layers)
      for (const int quadrant : program_.quadrants)
        for (const RegisterWrite& reg : layer.writes)
          if ((reg.quadrants >> quadrant & 1) != 0)
            write(program_.device->registers->register_address(quadrant, layer.index, reg.reg),
                  reg.value);
    steps(program_.after_layers);
  }

  void input(std::span<const Block> blocks) {
    phase("input");
    if (!program_.fifo) {
      for (const Block& block : blocks) write(block);
      return;
    }
    for (std::size_t word = 0; !blocks.empty() && word < blocks[0].words.size(); ++word)
      for (const Block& block : blocks) write(block.address, block.words[word]);
  }

  const Program& program_;
  std::string text_;
};

}  // namespace

std::string print_trace(const Program& program, const KnownAnswer& answer) {
  return TracePrinter(program).print(answer);
}

}  // namespace q7
