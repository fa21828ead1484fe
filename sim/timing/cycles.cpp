#include "timing/cycles.h"

#include "core/math.h"

namespace q7 {
namespace {

/// The cycles that it takes to fetch one pixel.
struct Fetch {
  explicit Fetch(const ScanShape& scan)
      : passes(!scan.convolves && scan.pool.window.area() > 1 ? 2 * scan.passes - 1 : scan.passes) {
    const std::int64_t window = scan.pool.window.area();
    if (combines_first(scan)) {
      padding = 2 * passes;
      data = passes * (scan.operands * window + 1);
      repeats = passes;
    } else {
      padding = 2 * passes * scan.operands;
      data = passes * scan.operands * (window + 1);
    }
  }

  static bool combines_first(const ScanShape& scan) {
    return scan.operands > 1 && !scan.pool_first;
  }

  std::int64_t passes;
  std::int64_t padding = 0;
  std::int64_t data = 0;
  std::int64_t repeats = 1;
};

/// A row either only fills the line buffer, or also produces output.
std::int64_t convolution_cycles(const ScanShape& scan) {
  const Fetch fetch(scan);
  const Extent frame = scan.scanned();
  const Extent pad = scan.pad;
  const std::int64_t width = scan.output().columns;
  const auto filling = [&](std::int64_t pixel) {
    return (fetch.padding + 1) * 2 * pad.columns + fetch.repeats * frame.columns * (pixel + 1);
  };
  const auto working = [&](std::int64_t pixel) {
    return pad.columns * (2 * fetch.padding + 1) +
           fetch.repeats * ((scan.kernel.columns - 1 - pad.columns) * (pixel + 1) +
                            (width - pad.columns) * pixel) +
           fetch.passes * width * scan.outputs + (fetch.passes == 1 && scan.outputs == 1 ? 1 : 0);
  };
  const int filling_rows = scan.kernel.rows - 1 - pad.rows;
  std::int64_t cycles = pad.rows * (filling(fetch.padding) + working(fetch.padding)) +
                        filling_rows * filling(fetch.data) +
                        (frame.rows - filling_rows) * working(fetch.data) +
                        (scan.long_flatten ? 1 : 0);
  if (Fetch::combines_first(scan))
    cycles += std::int64_t{scan.first_kernel_word} *
              ((scan.padded().rows - scan.kernel.columns + 1) * pad.columns +
               (scan.padded().columns - scan.kernel.rows + 1) * pad.rows - pad.area());
  return cycles;
}

std::int64_t passthrough_cycles(const ScanShape& scan) {
  const Fetch fetch(scan);
  return scan.pooled.area() * (fetch.data + fetch.passes * scan.outputs);
}

}  // namespace

std::int64_t layer_cycles(const ScanShape& scan, const Device& device) {
  std::int64_t cycles = scan.convolves ? convolution_cycles(scan) : passthrough_cycles(scan);
  // The vendor guesses that interleaving costs half as much again.
  if (scan.streaming) cycles = ceil_div(3 * cycles, 2);
  return cycles + std::int64_t{device.pipeline_cycles_per_pixel} * scan.padded().area();
}

}  // namespace q7
