// The sizes and ranges in a layer's registers must agree with one another.
#include <algorithm>

#include "chip/check/check.h"

namespace q7 {
namespace {

constexpr std::string_view kGenerateAgain =
    "generate the firmware again, and call cnn_configure() after cnn_init()";
/// Sixteen passes of 64, twice over.
constexpr int kMostOutputs = 2048;

class CountRules {
 public:
  CountRules(const RegisterState& registers, const DecodedLayer& layer, Findings& findings)
      : device_(*registers.device),
        fields_(registers.fields()),
        own_(registers.of(layer.index)),
        layer_(layer),
        findings_(findings) {}

  void check() const {
    check_frame();
    if (layer_.kind == LayerKind::convolution) check_kernel_range();
    check_line_buffer();
  }

 private:
  void fail(std::string_view rule, const std::string& message,
            std::string_view help = kGenerateAgain) const {
    findings_.add(rule, fmt::format("layer {}: {}", layer_.index, message), std::string(help));
  }

  void check_frame() const {
    const ScanShape& scan = layer_.scan;
    if (std::min(
            {scan.pooled.rows, scan.pooled.columns, scan.output().rows, scan.output().columns}) < 1)
      fail("D9", fmt::format("its padded frame, {}x{}, leaves nothing for a {}x{} kernel",
                             scan.padded().rows, scan.padded().columns, scan.kernel.rows,
                             scan.kernel.columns));
    const Extent stated{own_.get(fields_.kernel_rows) + 1, own_.get(fields_.kernel_columns) + 1};
    if (fields_.kernel_rows.exists() && scan.convolves && stated != scan.kernel)
      fail("D9", fmt::format("LCTL gives a {}x{} kernel, but MODE a {}x{} one", stated.rows,
                             stated.columns, scan.kernel.rows, scan.kernel.columns));
  }

  void check_kernel_range() const {
    const KernelFetch& kernels = layer_.kernels;
    const std::int64_t last = kernels.first + std::int64_t{kernels.count - 1} * kernels.bits;
    const int passes = layer_.scan.passes;
    if (layer_.processors.empty()) {
      fail("D9", "it is a convolution without a processor");
    } else if (kernels.count < 1 || kernels.count % passes != 0) {
      fail("D9", fmt::format("its {} do not divide among its {} passes",
                             counted(kernels.count, "kernel"), passes));
    } else if (!kernels.calcx4 && own_.get(fields_.last_kernel) != last) {
      fail("D9", fmt::format("its kernel range ends at {:#x}, but {} from {:#x} end at {:#x}",
                             own_.get(fields_.last_kernel), counted(kernels.count, "kernel"),
                             kernels.first, last));
    } else if (layer_.scan.outputs > kMostOutputs ||
               layer_.kernel_bytes() >
                   std::int64_t{kKernelWordBytes} * device_.first_processor_kernel_words) {
      fail("D5",
           fmt::format("its {} for {} are more than a processor holds",
                       counted(kernels.count, "kernel"), counted(layer_.scan.outputs, "output")));
    }
  }

  void check_line_buffer() const {
    const ScanShape& scan = layer_.scan;
    if (scan.kernel.columns == 1) return;
    const int start = own_.get(fields_.line_start);
    const int length = own_.get(fields_.line_end) - start + 1;
    if (length != scan.output().columns) {
      fail("D10", fmt::format("TRAM gives a line buffer of {}, but its output has {}",
                              counted(length, "pixel"), counted(scan.output().columns, "column")));
    } else if (start + scan.passes * length > device_.line_buffer_words) {
      fail("D10",
           fmt::format("its rows need the line buffer up to word {}; the {} has {}",
                       start + scan.passes * length, device_.name, device_.line_buffer_words),
           "use narrower data or fewer channels, or stream fewer layers");
    }
  }

  const Device& device_;
  const LayerFields& fields_;
  const LayerRegisters& own_;
  const DecodedLayer& layer_;
  Findings& findings_;
};

}  // namespace

void check_counts(const RegisterState& registers, const Schedule& schedule, Findings& findings) {
  for (const DecodedLayer& layer : schedule.layers) {
    if (registers.of(layer.index) == LayerRegisters{}) {
      findings.add("D9", fmt::format("layer {}: it was never configured", layer.index),
                   std::string(kGenerateAgain));
      return;
    }
    CountRules(registers, layer, findings).check();
  }
}

}  // namespace q7
