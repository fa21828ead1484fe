#include "emit/project_data.h"

#include <algorithm>
#include <span>

#include "core/hex.h"
#include "core/layer.h"
#include "core/text.h"
#include "emit/footprint.h"

namespace q7 {
namespace {

using Items = std::vector<TemplateData>;

std::string hex(std::uint32_t value) { return fmt::format("{:#010x}", value); }
std::string number(std::int64_t value) { return std::to_string(value); }

/// Keeps only what can neither end a comment nor continue a line, in C or in make.
std::string comment(std::string_view text) {
  constexpr std::string_view kSafe = " _-+.,:;()[]<>=";
  std::string result(text);
  for (char& letter : result) {
    const bool alphanumeric =
        (letter >= '0' && letter <= '9') || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
    if (!alphanumeric && kSafe.find(letter) == std::string_view::npos) letter = '_';
  }
  return result;
}

/// The lines of an initialiser inside a macro.
std::string macro_lines(std::span<const std::uint32_t> values, int digits = 8) {
  const std::size_t per_line = digits == 8 ? 8 : 16;
  std::string text;
  text.reserve(values.size() * (digits + 5));
  for (std::size_t i = 0; i < values.size(); ++i) {
    text += i % per_line == 0 ? "  0x" : " 0x";
    append_hex(text, values[i], digits);
    text += ',';
    if (i + 1 == values.size()) break;
    if ((i + 1) % per_line == 0) text += " \\\n";
  }
  return text;
}

TemplateData block_item(const Block& block) {
  return {{{"address", hex(block.address)},
           {"count", number(std::ssize(block.words))},
           {"words", macro_lines(block.words)}}};
}

Items step_items(std::span<const BusStep> steps) {
  Items items;
  for (const BusStep& step : steps)
    items.push_back({{{"action", step.action == BusStep::Action::poll ? "POLL" : "WRITE"},
                      {"address", hex(step.address)},
                      {"value", hex(step.value)},
                      {"note", step.note}}});
  return items;
}

void add_device(const Program& program, TemplateData& data) {
  const RegisterMap& map = *program.device->registers;
  unsigned quadrants = 0;
  for (const int quadrant : program.quadrants) quadrants |= 1U << quadrant;
  data.values.insert({{"device", std::string(program.device->name)},
                      {"device_lower", lower_case(program.device->name)},
                      {"quadrant_mask", fmt::format("{:#x}", quadrants)},
                      {"first_quadrant", hex(map.first_quadrant)},
                      {"quadrant_step", hex(map.quadrant_step)},
                      {"bias_memory", hex(map.bias_memory)},
                      {"kernel_memory_step", hex(map.kernel_memory_step)},
                      {"fifo_status", hex(fifo::kStatusAddress)},
                      {"run_bit", hex(ctrl::kRun)},
                      {"acknowledge", hex(program.acknowledge)}});
  data.flag("pll", program.device->pll);
  for (int reg = 0; reg < kLayerRegisterCount; ++reg) {
    const RegisterPlace& place = map.places.at(reg);
    if (place.offset == 0) continue;
    data.sections["registers"].push_back(
        {{{"name", std::string(to_string(static_cast<LayerRegister>(reg)))},
          {"offset", fmt::format("{:#08x}", place.offset)},
          {"step", fmt::format("{:#x}", place.layer_step)}}});
  }
}

void add_layers(const Program& program, TemplateData& data) {
  constexpr std::size_t kLongestName = 12;
  for (const LayerProgram& layer : program.layers) {
    TemplateData item{{{"index", number(layer.index)}, {"layer_title", comment(layer.title)}}};
    for (const RegisterWrite& write : layer.writes)
      item.sections["writes"].push_back(
          {{{"name", std::string(to_string(write.reg))},
            {"padding", std::string(kLongestName - to_string(write.reg).size(), ' ')},
            {"quadrants", fmt::format("{:#x}", write.quadrants)},
            {"value", hex(write.value)},
            {"fields", write.fields}}});
    data.sections["layers"].push_back(std::move(item));
  }
}

void add_sequences(const Program& program, TemplateData& data) {
  data.sections["init"] = step_items(program.init);
  data.sections["after_layers"] = step_items(program.after_layers);
  data.sections["start"] = step_items(program.start);
  Items& cleared = data.sections["cleared"];
  for (const Block& block : program.cleared) cleared.push_back(block_item(block));
  data.flag("has_buffer", !program.cleared.empty());
}

void add_weights(const Program& program, TemplateData& data) {
  Items& kernels = data.sections["kernels"];
  for (const Block& block : program.kernels) kernels.push_back(block_item(block));
  Items& biases = data.sections["biases"];
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant) {
    const std::vector<std::int8_t>& entries = program.biases.at(quadrant);
    if (entries.empty()) continue;
    const std::vector<std::uint32_t> values(entries.begin(), entries.end());
    biases.push_back({{{"quadrant", number(quadrant)}, {"bytes", macro_lines(values, 2)}}});
  }
  data.flag("has_bias", !biases.empty());
}

TemplateData layout_item(const Program& program, const DataLayout& layout) {
  TemplateData item{{{"channels", number(layout.shape.channels)},
                     {"height", number(layout.shape.rows)},
                     {"width", number(layout.shape.columns)},
                     {"size", number(layout.shape.size())},
                     {"pixels", number(layout.shape.pixels())},
                     {"shape", to_string(layout.shape)},
                     {"operands", number(layout.operands)},
                     {"per_pass", number(layout.map.count())},
                     {"pixel_words", number(layout.pixel_words)},
                     {"pass_words", number(layout.pass_words)},
                     {"bits", layout.wide ? "32" : "8"}}};
  for (const MemoryLanes& lanes : lanes_of(layout.map))
    item.sections["memories"].push_back(
        {{{"address", hex(program.address_of(lanes.memory, layout.first_word))},
          {"lanes", joined(lanes.channels, ", ")}}});
  return item;
}

void add_input(const Program& program, TemplateData& data) {
  TemplateData input = layout_item(program, program.input);
  Items& memories = input.sections["memories"];
  for (int port = 0; port < std::ssize(memories); ++port)
    memories[port].values["address"] = hex(program.input_address(port));
  data.sections["input"] = {input};
  data.flag("fifo", program.fifo);
  data.flag("chw", program.input.chw);
}

/// The regions that `cnn_unload` copies follow the outputs in one table, unless they are the same.
void add_outputs(const Program& program, TemplateData& data) {
  const auto item_of = [&](const ProgramOutput& output, std::size_t index) {
    TemplateData item = layout_item(program, output.layout);
    item.values.insert({{"index", std::to_string(index)}, {"output_title", comment(output.title)}});
    return item;
  };
  Items& outputs = data.sections["outputs"];
  for (const ProgramOutput& output : program.outputs)
    outputs.push_back(item_of(output, outputs.size()));
  Items& regions = data.sections["regions"] = outputs;
  for (const ProgramOutput& region : program.unload_regions)
    regions.push_back(item_of(region, regions.size()));
  data.values.insert(
      {{"output_count", std::to_string(outputs.size())},
       {"first_unloaded", std::to_string(regions.size() - program.unloaded().size())},
       {"final_size", number(program.final_layer.layout.shape.size())},
       {"unload_words", number(unload_words(program))}});
}

/// The vendor's name for a block of sample data: its FIFO, or its first processor.
int sample_number(const Program& program, int port) {
  if (program.fifo) return port;
  return program.input.chw ? program.input.processors[port]
                           : lanes_of(program.input.map)[port].memory * kLanes;
}

void add_test(const Program& program, const KnownAnswer& answer, TemplateData& data) {
  Items& samples = data.sections["samples"];
  for (const Block& block : answer.input) {
    const int port = static_cast<int>(samples.size());
    samples.push_back(block_item(block));
    samples.back().values.insert(
        {{"port", number(port)}, {"number", number(sample_number(program, port))}});
    data.values["sample_words"] = number(std::ssize(block.words));
  }
  Items& expected = data.sections["expected"];
  for (const Expectation& expectation : answer.expected) {
    expected.push_back(block_item(expectation.block));
    expected.back().values["mask"] = hex(expectation.mask);
  }
  Items& fingerprints = data.sections["fingerprints"];
  for (const Fingerprint& fingerprint : answer.fingerprints)
    fingerprints.push_back(
        {{{"words", macro_lines(std::bit_cast<FingerprintWords>(fingerprint))}}});
}

void add_options(const Program& program, const ProjectOptions& options, TemplateData& data) {
  data.values.insert({{"title", comment(options.title)}, {"board", options.board}});
  data.sections["timer"] = options.timer ? Items{{{{"number", number(*options.timer)}}}} : Items{};
  data.sections["boost"] =
      options.boost
          ? Items{{{{"port", number(options.boost->port)}, {"pin", number(options.boost->pin)}}}}
          : Items{};
  data.flag("known_answer_test", options.known_answer_test);
  data.flag("unload", options.unload);
  Items& softmax = data.sections["softmax"];
  if (!options.softmax) return;
  const ProgramOutput& output = program.unloaded().front();
  softmax.push_back({{{"classes", number(output.layout.shape.size())},
                      {"shift", number(8 - output.weight_bits)}}});
  softmax.back().flag("wide", output.layout.wide);
}

}  // namespace

TemplateData project_data(const Program& program, const KnownAnswer& answer,
                          const ProjectOptions& options) {
  TemplateData data;
  add_device(program, data);
  add_sequences(program, data);
  add_weights(program, data);
  add_layers(program, data);
  add_input(program, data);
  add_outputs(program, data);
  add_test(program, answer, data);
  add_options(program, options, data);
  return data;
}

}  // namespace q7
