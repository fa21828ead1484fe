// What each layer's registers must satisfy on their own.
#include <algorithm>

#include "chip/memories.h"
#include "chip/schedule.h"

namespace q7 {
namespace {

constexpr std::string_view kGenerateAgain =
    "generate the firmware again, and call cnn_configure() after cnn_init()";
/// Sixteen passes of 64, twice over.
constexpr int kMostOutputs = 2048;

struct Subject {
  const Device& device;
  const LayerFields& f;
  const LayerRegisters& own;
  const DecodedLayer& layer;
  Findings& findings;

  void fail(std::string_view rule, const std::string& message,
            std::string_view help = kGenerateAgain) const {
    findings.add(rule, fmt::format("layer {}: {}", layer.index, message), std::string(help));
  }
};

void check_frame(const Subject& s) {
  const ScanShape& scan = s.layer.scan;
  if (std::min({scan.pooled.rows, scan.pooled.columns, scan.output().rows, scan.output().columns}) <
      1)
    s.fail("D9", fmt::format("its padded frame, {}x{}, leaves nothing for a {}x{} kernel",
                             scan.padded().rows, scan.padded().columns, scan.kernel.rows,
                             scan.kernel.columns));
  const Extent stated{s.own.get(s.f.kernel_rows) + 1, s.own.get(s.f.kernel_columns) + 1};
  if (s.f.kernel_rows.exists() && scan.convolves && stated != scan.kernel)
    s.fail("D9", fmt::format("LCTL gives a {}x{} kernel, but MODE a {}x{} one", stated.rows,
                             stated.columns, scan.kernel.rows, scan.kernel.columns));
}

void check_kernel_range(const Subject& s) {
  const KernelFetch& kernels = s.layer.kernels;
  const std::int64_t last = kernels.first + std::int64_t{kernels.count - 1} * kernels.bits;
  const int passes = s.layer.scan.passes;
  if (s.layer.processors.empty()) {
    s.fail("D9", "it is a convolution without a processor");
  } else if (kernels.count < 1 || kernels.count % passes != 0) {
    s.fail("D9", fmt::format("its {} do not divide among its {} passes",
                             counted(kernels.count, "kernel"), passes));
  } else if (!kernels.calcx4 && s.own.get(s.f.last_kernel) != last) {
    s.fail("D9", fmt::format("its kernel range ends at {:#x}, but {} from {:#x} end at {:#x}",
                             s.own.get(s.f.last_kernel), counted(kernels.count, "kernel"),
                             kernels.first, last));
  } else if (s.layer.scan.outputs > kMostOutputs ||
             s.layer.kernel_bytes() >
                 std::int64_t{kKernelWordBytes} * s.device.first_processor_kernel_words) {
    s.fail("D5",
           fmt::format("its {} for {} are more than a processor holds",
                       counted(kernels.count, "kernel"), counted(s.layer.scan.outputs, "output")));
  }
}

void check_line_buffer(const Subject& s) {
  const ScanShape& scan = s.layer.scan;
  if (scan.kernel.columns == 1) return;
  const int start = s.own.get(s.f.line_start);
  const int length = s.own.get(s.f.line_end) - start + 1;
  if (length != scan.output().columns) {
    s.fail("D10", fmt::format("TRAM gives a line buffer of {}, but its output has {}",
                              counted(length, "pixel"), counted(scan.output().columns, "column")));
  } else if (start + scan.passes * length > s.device.line_buffer_words) {
    s.fail("D10",
           fmt::format("its rows need the line buffer up to word {}; the {} has {}",
                       start + scan.passes * length, s.device.name, s.device.line_buffer_words),
           "use narrower data or fewer channels, or stream fewer layers");
  }
}

std::string_view unmodelled_in(const DecodedLayer& layer, const LayerRegisters& own,
                               const LayerFields& f) {
  constexpr std::uint32_t kUnknownControl = 0x1f | 1U << 10;
  const ScanShape& scan = layer.scan;
  if (!own.has(f.global_writes)) return "local writes (LCTL bit 11 clear)";
  if ((own[LayerRegister::lctl] & kUnknownControl) != 0) return "LCTL bits 4:0 and 10";
  if (scan.transposed && (scan.pool.window.area() > 1 || scan.pool.stride.area() > 1))
    return "pooling in a transposed convolution";
  if (layer.wide && (!scan.convolves || layer.activation != Activation::none))
    return "32-bit output with an activation, or without a convolution";
  if (layer.split_by_quadrant && layer.kernels.calcx4)
    return "calcx4 with the fast FIFO in all quadrants";
  return {};
}

std::string_view unmodelled_mode(const RegisterState& registers, const Schedule& schedule) {
  if (registers.mode(ctrl::kSnoop)) return "snooping (CTRL bit 7)";
  if (registers.mode(ctrl::kOneShot)) return "one-shot stepping (CTRL bit 8)";
  if (registers.mode(ctrl::kMlator)) return "the mlator (CTRL bits 18:16)";
  if (registers.mode(ctrl::kStreaming) && schedule.feeding.empty())
    return "streaming without a FIFO";
  if (registers.mode(ctrl::kFastFifo) && !registers.mode(ctrl::kFastFifoToAll) &&
      !schedule.feeding.empty() && schedule.feeding.back() > 0)
    return "the fast FIFO over several quadrants without CTRL bit 31";
  return {};
}

std::string_view stream_erratum(const DecodedLayer& layer, const DecodedLayer* previous,
                                bool ends_chain, const Errata& errata) {
  const ScanShape& scan = layer.scan;
  const bool at_stream = scan.streaming || (previous != nullptr && previous->scan.streaming);
  // On a single pixel, it is a linear layer, which works.
  if (at_stream && scan.convolves && !layer.conv1d && scan.kernel.area() == 1 && scan.in.area() > 1)
    return "a 1x1 convolution in or right after a stream";
  if (errata.unpadded_stream_end && ends_chain && scan.pad.area() == 0)
    return "a last streaming layer without padding";
  if (errata.streaming_passthrough && scan.streaming && !scan.convolves)
    return "a streaming layer without a convolution";
  return {};
}

std::string_view operand_erratum(const DecodedLayer& layer, const DecodedLayer* previous,
                                 const Errata& errata) {
  const ScanShape& scan = layer.scan;
  const bool has_bias = std::ranges::any_of(layer.biases, &std::optional<int>::has_value);
  if (errata.average_after_elementwise && scan.pool.window.area() > 1 &&
      scan.pool.kind == PoolKind::average && previous != nullptr && previous->scan.operands > 1)
    return "average pooling right after an element-wise layer";
  if (errata.elementwise_with_bias && scan.operands > 1 && has_bias &&
      layer.kind == LayerKind::convolution)
    return "an element-wise operation with a bias";
  if (scan.operands > 2 && !scan.pool_first) return "pooling after combining more than 2 operands";
  return {};
}

std::string_view multipass_erratum(const DecodedLayer& layer, const Errata& errata) {
  const ScanShape& scan = layer.scan;
  if (scan.passes == 1) return {};
  if (errata.multipass_elementwise && scan.operands > 1 && scan.operands * scan.passes > 4)
    return "an element-wise operation in several passes";
  if (errata.pooled_multipass_passthrough && !scan.convolves && scan.pool.window.area() > 1 &&
      scan.pooled.area() > 1)
    return "pooling in several passes without a convolution";
  if (errata.padded_multipass_conv1d && layer.conv1d && scan.pad.rows > 0)
    return "a padded conv1d in several passes";
  if (errata.multipass_read_gap && layer.steps.pixel > std::int64_t{scan.passes} * scan.operands)
    return "a read gap in several passes";
  return {};
}

}  // namespace

void check_counts(const RegisterState& registers, const Schedule& schedule, Findings& findings) {
  for (const DecodedLayer& layer : schedule.layers) {
    const Subject subject{*registers.device, registers.fields(), registers.of(layer.index), layer,
                          findings};
    if (subject.own == LayerRegisters{}) {
      subject.fail("D9", "it was never configured");
      return;
    }
    check_frame(subject);
    if (layer.kind == LayerKind::convolution) check_kernel_range(subject);
    check_line_buffer(subject);
  }
}

void check_modelled(const RegisterState& registers, const Schedule& schedule,
                    const Findings& findings) {
  if (const std::string_view mode = unmodelled_mode(registers, schedule); !mode.empty())
    findings.not_modelled(std::string(mode));
  for (const DecodedLayer& layer : schedule.layers) {
    const std::string_view feature =
        unmodelled_in(layer, registers.of(layer.index), registers.fields());
    if (!feature.empty())
      findings.not_modelled(fmt::format("{}, as in layer {}", feature, layer.index));
  }
}

void check_errata(const RegisterState& registers, const Schedule& schedule, Findings& findings) {
  const Errata& errata = registers.device->errata;
  for (std::size_t i = 0; i < schedule.layers.size(); ++i) {
    const DecodedLayer& layer = schedule.layers[i];
    const DecodedLayer* previous = i == 0 ? nullptr : &schedule.layers[i - 1];
    for (const std::string_view erratum :
         {stream_erratum(layer, previous, i + 1 == schedule.chain_length, errata),
          operand_erratum(layer, previous, errata), multipass_erratum(layer, errata)})
      if (!erratum.empty())
        findings.add("W4",
                     fmt::format("layer {}: the {} is thought to miscompute {}", layer.index,
                                 registers.device->name, erratum),
                     "the model gives the ideal result; `q7 generate` avoids this case");
  }
}

void check_targets(const RegisterState& registers, const Schedule& schedule, Findings& findings) {
  for (const DecodedLayer& layer : schedule.layers) {
    for (const std::optional<WriteTarget>& target : write_targets(registers, layer)) {
      if (!target) continue;
      const int quadrant = target->memory / kMemoriesPerQuadrant;
      if (quadrant >= kQuadrants) {
        findings.add("D5",
                     fmt::format("layer {} writes to data memory {}; the last is {}", layer.index,
                                 target->memory, kDataMemories - 1),
                     "check its output processors, which WPTR holds");
        break;
      }
      if (!registers.running.at(quadrant)) {
        findings.add(
            "D7",
            fmt::format("layer {} writes to {}, but quadrant {} is not running", layer.index,
                        describe_place(target->memory, target->base), quadrant),
            "start that quadrant too, or use other output processors");
        break;
      }
    }
  }
}

}  // namespace q7
