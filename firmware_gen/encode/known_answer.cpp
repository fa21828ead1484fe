#include "encode/known_answer.h"

#include <algorithm>
#include <map>

#include "fast/fast_engine.h"

namespace q7 {
namespace {

std::uint32_t in_lane(std::int32_t value, int lane) {
  return static_cast<std::uint32_t>(value & 0xff) << (8 * lane);
}

struct MaskedWord {
  std::uint32_t mask = 0;
  std::uint32_t value = 0;
};

void add_output(const Program& program, const DataLayout& layout,
                std::span<const std::int32_t> values, std::map<std::uint32_t, MaskedWord>& words) {
  for (std::int64_t i = 0; i < layout.shape.size(); ++i) {
    const DataPosition position = layout.locate(i);
    MaskedWord& word = words[program.address_of(position.memory, position.word)];
    word.mask |= layout.wide ? ~0U : in_lane(-1, position.lane);
    word.value |=
        layout.wide ? static_cast<std::uint32_t>(values[i]) : in_lane(values[i], position.lane);
  }
}

/// Sorted by mask, then by address, so that runs of words share one mask.
std::vector<Expectation> as_blocks(const std::map<std::uint32_t, MaskedWord>& words) {
  std::vector<std::pair<std::uint32_t, MaskedWord>> sorted(words.begin(), words.end());
  std::ranges::stable_sort(sorted, {}, [](const auto& entry) { return entry.second.mask; });
  std::vector<Expectation> blocks;
  std::uint32_t next_address = 0;
  for (const auto& [address, word] : sorted) {
    if (address != next_address || word.mask != blocks.back().mask)
      blocks.push_back({word.mask, {address}});
    blocks.back().block.words.push_back(word.value);
    next_address = address + kWordBytes;
  }
  return blocks;
}

}  // namespace

std::vector<Block> input_blocks(const Program& program, std::span<const std::int8_t> input) {
  const DataLayout& layout = program.input;
  std::array<std::size_t, kDataMemories> block_of{};
  std::vector<Block> blocks;
  for (const MemoryLanes& lanes : lanes_of(layout.map)) {
    block_of.at(lanes.memory) = blocks.size();
    blocks.push_back({program.input_address(static_cast<int>(blocks.size())),
                      std::vector<std::uint32_t>(layout.end_word() - layout.first_word)});
  }
  for (std::int64_t i = 0; i < layout.shape.size(); ++i) {
    const DataPosition position = layout.locate(i);
    blocks[block_of.at(position.memory)].words[position.word - layout.first_word] |=
        in_lane(input[i], position.lane);
  }
  return blocks;
}

KnownAnswer known_answer(const Network& network, const Program& program,
                         const Tensor<std::int8_t>& input) {
  const std::unique_ptr<Engine> engine = make_fast_engine(network);
  engine->run(input.values());
  std::map<std::uint32_t, MaskedWord> words;
  const auto expect = [&](int layer, const DataLayout& layout) {
    std::vector<std::int32_t> values(layout.shape.size());
    engine->read(layer, values);
    add_output(program, layout, values, words);
  };
  for (std::size_t i = 0; i < network.outputs.size(); ++i)
    expect(network.outputs[i], program.outputs[i].layout);
  expect(network.order.back(), program.final_layer.layout);
  return {input_blocks(program, input.values()), as_blocks(words)};
}

}  // namespace q7
