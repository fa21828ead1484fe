// How large the values of each group of tensors get.
#pragma once

#include "calibrate/scale_groups.h"
#include "calibrate/source_engine.h"

namespace q7::calibration {

/// Takes in the engine's last run. Throws Error if a value is not finite.
void observe_magnitudes(const SourceModel& model, const SourceEngine& engine, ScaleGroups& groups);

/// From the scales of an affine model. Throws Error if one is missing.
void take_recorded_magnitudes(const SourceModel& model, const Checkpoint& checkpoint,
                              ScaleGroups& groups);

}  // namespace q7::calibration
