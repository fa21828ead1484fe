// Runs firmware on an emulated Cortex-M4 with the chip model on its bus.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "board/image.h"
#include "board/recorder.h"

namespace q7::board {

constexpr double kDefaultSeconds = 10;
/// Computing is slow to emulate, so an endless loop that counts would take a minute to get there.
constexpr double kDefaultQuietSeconds = 1;
/// The firmware's clock counts microseconds in 32 bits.
constexpr double kMostSeconds = 3600;

struct RunSettings {
  std::string name;  ///< Of the firmware, for messages.
  double time_limit_seconds = 0;
  /// For a stretch in which the CPU only computes or reads, and no inference runs.
  double quiet_limit_seconds = 0;
  std::function<void(char)> print;
  Recorder* recorder = nullptr;
};

/// The firmware passed if there is no error among the diagnostics. Throws Error if it uses a
/// feature of the accelerator that is not modelled.
std::vector<Diagnostic> run_firmware(const Image& image, const RunSettings& settings);

}  // namespace q7::board
