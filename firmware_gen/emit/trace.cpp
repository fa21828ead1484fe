#include "emit/trace.h"

#include <algorithm>
#include <iterator>

namespace q7 {
namespace {

using Commands = std::vector<TraceCommand>;
using Kind = TraceCommand::Kind;

void add_phase(std::string label, Commands& commands) {
  commands.push_back({.kind = Kind::phase, .label = std::move(label)});
}

void add_write(const Block& block, Commands& commands) {
  commands.push_back({Kind::write, block.address, 0, block.words});
}

void add_steps(std::span<const BusStep> steps, Commands& commands) {
  for (const BusStep& step : steps)
    commands.push_back({step.action == BusStep::Action::poll ? Kind::poll : Kind::write,
                        step.address,
                        step.value,
                        {step.value}});
}

void add_weights(const Program& program, Commands& commands) {
  add_phase("weights", commands);
  for (const Block& block : program.kernels) {
    commands.push_back({Kind::write8, block.address | 1, 0, {1}});
    add_write(block, commands);
  }
  add_phase("bias", commands);
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant) {
    Block block{program.device->registers->bias_address(quadrant)};
    for (const std::int8_t bias : program.biases.at(quadrant))
      block.words.push_back(static_cast<std::uint8_t>(bias));
    add_write(block, commands);
  }
}

void add_layers(const Program& program, Commands& commands) {
  const RegisterMap& map = *program.device->registers;
  add_phase("configure", commands);
  for (const LayerProgram& layer : program.layers)
    for (const int quadrant : program.quadrants)
      for (const RegisterWrite& reg : layer.writes)
        if ((reg.quadrants >> quadrant & 1) != 0)
          add_write({map.register_address(quadrant, layer.index, reg.reg), {reg.value}}, commands);
  add_steps(program.after_layers, commands);
}

void add_input(const Program& program, std::span<const Block> blocks, Commands& commands) {
  add_phase("input", commands);
  if (!program.fifo) {
    for (const Block& block : blocks) add_write(block, commands);
    return;
  }
  for (std::size_t word = 0; !blocks.empty() && word < blocks[0].words.size(); ++word)
    for (const Block& block : blocks) add_write({block.address, {block.words[word]}}, commands);
}

}  // namespace

Commands setup_commands(const Program& program) {
  Commands commands;
  add_phase("init", commands);
  add_steps(program.init, commands);
  for (const Block& block : program.cleared) add_write(block, commands);
  add_weights(program, commands);
  add_layers(program, commands);
  return commands;
}

Commands inference_commands(const Program& program, std::span<const Block> input) {
  Commands commands;
  if (!program.fifo) add_input(program, input, commands);
  add_phase("start", commands);
  add_steps(program.start, commands);
  if (program.fifo) add_input(program, input, commands);
  commands.push_back({Kind::wait});
  return commands;
}

Trace trace_of(const Program& program, const KnownAnswer& answer) {
  Trace trace{.device = program.device, .commands = setup_commands(program)};
  std::ranges::move(inference_commands(program, answer.input), std::back_inserter(trace.commands));
  add_phase("check", trace.commands);
  for (const auto& [mask, block] : answer.expected)
    trace.commands.push_back({Kind::expect, block.address, mask, block.words});
  return trace;
}

}  // namespace q7
