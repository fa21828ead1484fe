#include <algorithm>
#include <array>

#include "check/check.h"
#include "core/layer.h"
#include "core/math.h"

namespace q7 {
namespace {

constexpr int kMaxFlattenPasses = 256;
constexpr std::int64_t kMaxInputWords = std::int64_t{1} << 21;

struct Subject {
  const HardwareNetwork& hardware;
  const HardwareLayer& hw;
  const LayerPlacement& place;
  const Device& device;
  LayerReport report;

  [[nodiscard]] bool is_first() const { return &hw == &hardware.layers.front(); }
  [[nodiscard]] bool feeds_stream() const {
    return &hw != &hardware.layers.back() && std::next(&hw)->place.streaming;
  }
};

void offsets_are_whole_words(const Subject& s) {
  const auto check = [&](std::string_view key, int offset) {
    if (offset % kWordBytes != 0 && s.hw.layer->id.where.has(key))
      s.report.error(key, "`{}` {:#06x} is not a multiple of 4", key, offset)
          .help("data memory is addressed in words; use {:#06x}", round_up(offset, kWordBytes));
  };
  check("in_offset", s.place.in_offset);
  check("out_offset", s.place.out_offset);
}

void device_has_the_features(const Subject& s) {
  const auto require = [&](bool used, bool present, std::string_view key) {
    if (used && !present)
      s.report.error(key, "the {} has no `{}`", s.device.name, key)
          .help("drop the key, or use `--device max78002`");
  };
  require(s.place.read_gap > 0, s.device.read_gap, "read_gap");
  require(s.place.calcx4, s.device.speed_ups, "calcx4");
  require(s.place.readahead, s.device.speed_ups, "readahead");
  require(s.place.tcalc && !s.place.readahead, s.device.speed_ups, "tcalc");
}

void chw_is_a_plain_first_layer(const Subject& s) {
  if (!s.place.chw) return;
  const Gather& input = s.hw.layer->input;
  if (!s.is_first()) {
    s.report.error("data_format", "only the first layer can read CHW: every layer writes HWC")
        .help("drop `data_format`");
  } else if (input.operands > 1 || input.first_pixel > 0 || s.place.read_gap > 0) {
    s.report.error("data_format", "CHW input has no operands, `in_crop` or `read_gap`")
        .help("use `data_format: hwc`");
  } else if (std::ssize(lanes_of(s.place.inputs)) != s.hw.in_channels()) {
    s.report.error("processors", "CHW input needs a data memory for each channel")
        .help("use processors 0, 4, 8, ... (0x...111), or `data_format: hwc`");
  }
}

void check_fit(const Subject& s, const DataLayout& layout, std::string_view what,
               std::string_view key, int offset) {
  const std::int64_t size = (layout.end_word() - layout.first_word) * kWordBytes;
  const std::int64_t excess = layout.end_word() * kWordBytes - s.device.data_memory_bytes;
  if (size > s.device.data_memory_bytes) {
    s.report
        .error(key, "its {}, {}, takes {} bytes of a {}-byte data memory", what,
               to_string(layout.shape), size, s.device.data_memory_bytes)
        .help("stream the first layers (`streaming: true`), or shrink or fold the data");
  } else if (excess > 0) {
    s.report
        .error(key,
               "its {} takes {} bytes from `{}` {:#06x}, past the end of the {}-byte data memory",
               what, size, key, offset, s.device.data_memory_bytes)
        .help("lower `{}` to {:#06x} or less", key, offset - excess);
  } else if (layout.first_word < 0) {
    const std::int64_t needed = offset - layout.first_word * kWordBytes;
    s.report.error(key, "its {} starts {} bytes in front of `{}`", what, needed, key)
        .help("raise `{}` to {:#06x} or more", key, needed);
  }
}

void data_fits_memory(const Subject& s) {
  // What a later layer reads was written before, so it is checked where it is written.
  if (s.is_first() && !s.place.streaming)
    check_fit(s, s.hardware.input_layout(), "input", "in_offset", s.place.in_offset);
  if (!s.feeds_stream())
    check_fit(s, s.hw.written_layout(), "output", "out_offset", s.place.out_offset);
  if (std::int64_t{s.hw.in.area()} * s.hw.in_passes.count >= kMaxInputWords)
    s.report.error("operation", "its input has {} or more words in a data memory", kMaxInputWords)
        .help("shrink the input");
}

void write_increment_fits(const Subject& s) {
  const int passes = s.hw.convolves() ? s.hw.out_passes.count : 1;
  if (passes * (s.place.write_gap + 1) > s.device.max_write_increment)
    s.report
        .error("write_gap", "with `write_gap: {}` its pixels lie {} words apart; the {} steps {}",
               s.place.write_gap, passes * (s.place.write_gap + 1), s.device.name,
               s.device.max_write_increment)
        .help("use fewer operands or channels");
}

void read_gap_is_single_pass(const Subject& s) {
  if (s.place.read_gap == 0) return;
  const bool erratum = s.device.errata.multipass_read_gap && s.hw.in_passes.count > 1;
  if (erratum || s.hw.flattened_pixels() > 1)
    s.report
        .error("read_gap", "`read_gap` works neither with more than 64 channels nor with `flatten`")
        .help("read a copy of the data that was written without `write_gap`");
}

/// Uneven gaps would need the "local" write mode, which even the vendor has never tested.
void output_gaps_are_even(const Subject& s) {
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant) {
    const std::vector<int> members = s.place.outputs.in_quadrant(quadrant).members();
    for (std::size_t i = 2; i < members.size(); ++i) {
      if (members[i] - members[i - 1] == members[1] - members[0]) continue;
      s.report
          .error("output_processors", "its output processors, {:#018x}, have uneven gaps",
                 s.place.outputs.bits)
          .help("use adjacent processors within each quadrant of 16");
      return;
    }
  }
}

void passthrough_stays_in_its_quadrants(const Subject& s) {
  if (s.hw.convolves()) return;
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant) {
    const ProcessorMap outputs = s.place.outputs.in_quadrant(quadrant);
    const int inputs = s.place.inputs.in_quadrant(quadrant).count();
    if (outputs.count() == inputs &&
        (outputs.empty() || (outputs.is_contiguous() && outputs.lowest() % kLanes == 0)))
      continue;
    s.report
        .error("output_processors",
               "without a convolution, quadrant {} can only write its {} to as many adjacent "
               "processors of its own, starting at a multiple of 4; the output map is {:#018x}",
               quadrant, counted(inputs, "channel"), s.place.outputs.bits)
        .help("change `output_processors`, or move the data with a 1x1 identity convolution");
    return;
  }
}

/// Each quadrant writes its own results, side by side from its write pointer.
bool depthwise_reaches_outputs(const HardwareLayer& hw) {
  std::vector<int> reached;
  for (int quadrant = 0; quadrant < kQuadrants; ++quadrant)
    for (int rank = 0; rank < hw.place.inputs.in_quadrant(quadrant).count(); ++rank)
      reached.push_back(hw.write_memory(quadrant) * kLanes + rank);
  return reached == hw.place.outputs.members();
}

void depthwise_maps_are_aligned(const Subject& s) {
  const HardwareLayer& hw = s.hw;
  if (hw.kind != LayerKind::depthwise) return;
  if (s.place.outputs.lowest() % kLanes != 0 ||
      (!hw.broadcasts() && !depthwise_reaches_outputs(hw)))
    s.report
        .error("output_processors", "a depthwise layer cannot write from {:#018x} to {:#018x}",
               s.place.inputs.bits, s.place.outputs.bits)
        .help("use adjacent processors on both sides, starting at multiples of 4");
  if (!s.place.bias_quadrants.empty())
    s.report.error("bias_group", "a depthwise bias lies with its processors")
        .help("drop `bias_group`");
}

/// In these layouts the vendor's registers put results or biases on top of one another, and
/// nothing shows what the hardware would want instead.
void moving_depthwise_is_simple(const Subject& s) {
  const HardwareLayer& hw = s.hw;
  if (hw.kind != LayerKind::depthwise || hw.broadcasts()) return;
  const auto refuse_if = [&](bool faulty, std::string_view what) {
    if (faulty)
      s.report.error("output_processors", "{} needs equal input and output processors", what)
          .help("make `output_processors` equal to `processors`");
  };
  refuse_if(hw.busiest_quadrant() > kLanes && (hw.layer->wide() || hw.conv1d || hw.transposed),
            "with more than 4 processors in a quadrant, a wide, 1-D or transposed depthwise layer");
  const ProcessorMap highest =
      s.place.inputs.in_quadrant(s.place.inputs.highest() / kProcessorsPerQuadrant);
  refuse_if(hw.layer->has_nonzero_bias() && hw.in_passes.count > 1 &&
                highest.count() < kProcessorsPerQuadrant,
            "with a bias and a partly used quadrant, a depthwise layer of more than 64 channels");
}

void flatten_is_a_short_sum(const Subject& s) {
  const HardwareLayer& hw = s.hw;
  if (!hw.layer->flatten) return;
  if (hw.in_passes.count * hw.flattened_pixels() > kMaxFlattenPasses)
    s.report
        .error("flatten", "`flatten` reads {} pixels in {} passes; the product may be {} at most",
               hw.flattened_pixels(), hw.in_passes.count, kMaxFlattenPasses)
        .help("pool in a layer before this one");
  if (hw.kernel.area() > 1 || hw.layer->pools() || hw.layer->bypass)
    s.report.error("flatten", "`flatten` needs a 1x1 kernel, with no `pool_stride` or `bypass`")
        .help("use `operation: linear`, and drop those keys");
}

void rewritten_layers_do_not_pool(const Subject& s) {
  if ((s.hw.transposed || s.hw.folded) && s.hw.layer->pools())
    s.report
        .error(pool_key(s.hw.pool), "the accelerator cannot pool in a {}",
               s.hw.transposed ? "transposed convolution" : "conv1d with a long dilation")
        .help("pool in a layer of its own before this one, with `operation: none`");
}

void folded_layer_is_plain(const Subject& s) {
  if (s.hw.folded && (s.place.streaming || s.place.readahead))
    s.report.error("dilation", "a conv1d with a long dilation has no `streaming` or `readahead`")
        .help("drop the key, or lower `dilation`");
}

void bypass_is_single_pass(const Subject& s) {
  if (s.hw.layer->bypass && (s.hw.in_passes.count > 1 || s.hw.out_passes.count > 1 ||
                             s.hw.outputs_per_pass() != s.hw.out_channels()))
    s.report.error("bypass", "`bypass` takes at most 64 channels, written to adjacent processors")
        .help("start `output_processors` at a multiple of 4, or store weights of 1 instead");
}

/// Each of the four kernel banks must hold a quarter of the outputs, in whole words.
void calcx4_splits_evenly(const Subject& s) {
  const HardwareLayer& hw = s.hw;
  if (!s.place.calcx4) return;
  const bool plain = hw.kind == LayerKind::convolution && hw.stores_kernels() &&
                     hw.kernel.area() == kKernelWordBytes &&
                     hw.outputs_per_pass() == hw.out_passes.processors;
  if (!plain || hw.out_channels() % 4 != 0 ||
      hw.out_channels() / 4 * hw.in_passes.count * hw.weight_bits % 8 != 0)
    s.report
        .error("calcx4",
               "`calcx4` needs a full 3x3 convolution whose output channels fill whole data "
               "memories, and four kernel banks, evenly")
        .help("drop `calcx4`");
}

void readahead_uses_two_banks(const Subject& s) {
  if (!s.place.readahead || s.place.streaming || (s.place.inputs.bits & s.place.outputs.bits) == 0)
    return;
  const auto bank = [](std::int64_t word) { return word * kWordBytes / kReadaheadBankBytes; };
  const DataLayout in = s.hw.input_layout();
  const DataLayout out = s.hw.output_layout();
  if (bank(in.first_word) == bank(out.first_word) ||
      bank(in.end_word() - 1) == bank(out.end_word() - 1))
    s.report
        .error("readahead",
               "with `readahead`, its input and output neither start nor end in the "
               "same 16 KiB of data memory")
        .help("move `out_offset`, or drop `readahead`");
}

void line_buffer_fits(const Subject& s) {
  const HardwareLayer& hw = s.hw;
  const int words = hw.stream.line_buffer_start + hw.in_passes.count * hw.line_length();
  if (hw.kernel.columns > 1 && words > s.device.line_buffer_words)
    s.report
        .error("operation", "its rows need {} words of line buffer; the {} has {}", words,
               s.device.name, s.device.line_buffer_words)
        .help("use narrower data or fewer channels{}",
              s.place.streaming ? ", or stream fewer layers" : "");
}

void bias_lies_in_a_used_quadrant(const Subject& s) {
  for (const int quadrant : s.place.bias_quadrants)
    if (std::ranges::count(s.hardware.quadrants, quadrant) == 0)
      s.report.error("bias_group", "`bias_group` names quadrant {}, which no layer uses", quadrant)
          .help("drop `bias_group`");
}

void warn_of_untested_lanes(const Subject& s) {
  const HardwareLayer& hw = s.hw;
  if (hw.kind == LayerKind::convolution && s.place.outputs.lowest() % kLanes != 0 &&
      (hw.weight_bits < 8 || hw.layer->wide() || hw.out_passes.count > 1))
    s.report
        .warning("output_processors",
                 "its first output processor is no multiple of 4; with narrow weights, wide "
                 "output or more than 64 channels, no vendor firmware confirms this layout")
        .help("start the output at processor {}", round_down(s.place.outputs.lowest(), kLanes));
}

void warn_of_ragged_join(const Subject& s) {
  const Gather& input = s.hw.layer->input;
  const auto is_ragged = [&](int source) {
    return s.hardware.network->shape_of(source).channels % kLanes != 0;
  };
  if (input.join == Along::channels && input.operands == 1 &&
      std::any_of(input.sources.begin(), input.sources.end() - 1, is_ragged))
    s.report
        .warning("in_sequences",
                 "it stacks a source whose channel count is no multiple of 4, which the vendor's "
                 "manual forbids")
        .help(
            "it works on the chip model; check the known-answer test on a board, or train with a "
            "multiple of 4");
}

constexpr std::array kRules{offsets_are_whole_words,    device_has_the_features,
                            chw_is_a_plain_first_layer, data_fits_memory,
                            write_increment_fits,       read_gap_is_single_pass,
                            output_gaps_are_even,       passthrough_stays_in_its_quadrants,
                            depthwise_maps_are_aligned, moving_depthwise_is_simple,
                            flatten_is_a_short_sum,     rewritten_layers_do_not_pool,
                            folded_layer_is_plain,      bypass_is_single_pass,
                            calcx4_splits_evenly,       readahead_uses_two_banks,
                            line_buffer_fits,           bias_lies_in_a_used_quadrant,
                            warn_of_untested_lanes,     warn_of_ragged_join};

void check_master_is_used(const HardwareNetwork& hardware, Report& report) {
  if (hardware.quadrants.front() == 0) return;
  LayerReport(hardware.layers.front().layer->id, report)
      .error("processors", "no layer uses quadrant 0, which leads the others")
      .help("move a layer to processors 0 to 15");
}

void check_inserted_layers_fit(const HardwareNetwork& hardware, Report& report) {
  const HardwareLayer& last = *hardware.in_number_order().back();
  if (last.index < hardware.device().layers) return;
  LayerReport(last.layer->id, report)
      .error("operation",
             "with the layers that average pooling inserts it is number {}; the {} holds {}",
             last.index + 1, hardware.device().name, hardware.device().layers)
      .help("use fewer layers, or no `avg_pool` right after an element-wise layer");
}

void check_region(const DataLayout& layout, int offset, const KeyLocations& where,
                  const Device& device, Report& report) {
  if (offset % kWordBytes != 0 || layout.end_word() * kWordBytes > device.data_memory_bytes)
    report
        .error(where.at("offset"),
               "{} bytes at `offset` {:#06x} are not whole words of the {}-byte data memory",
               (layout.end_word() - layout.first_word) * kWordBytes, offset,
               device.data_memory_bytes)
        .help("use a multiple of 4 that leaves room for the data");
}

void check_regions(const HardwareNetwork& hardware, Report& report) {
  const Network& network = *hardware.network;
  if (network.data_buffer && hardware.data_buffer)
    check_region(*hardware.data_buffer, network.data_buffer->offset.value_or(0),
                 network.data_buffer->where, hardware.device(), report);
  for (const UnloadRegion& region : network.unload) {
    check_region(layout_of(region), region.offset, region.where, hardware.device(), report);
    for (int quadrant = 0; quadrant < kQuadrants; ++quadrant)
      if (!region.processors.in_quadrant(quadrant).empty() &&
          std::ranges::count(hardware.quadrants, quadrant) == 0)
        report
            .error(region.where.at("processors"),
                   "the `unload` region lies in quadrant {}, which is not powered", quadrant)
            .help("name processors that a layer writes to");
  }
}

}  // namespace

void check_placement_rules(const HardwareNetwork& hardware, Report& report) {
  for (const HardwareLayer& hw : hardware.layers) {
    const Subject subject{hardware, hw, hw.place, hardware.device(),
                          LayerReport(hw.layer->id, report)};
    for (const auto rule : kRules) rule(subject);
  }
  check_master_is_used(hardware, report);
  check_inserted_layers_fit(hardware, report);
  check_regions(hardware, report);
}

}  // namespace q7
