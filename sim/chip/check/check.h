// Checks a schedule before it runs, with one file for each check.
#pragma once

#include "chip/decode/schedule.h"

namespace q7 {

// Silicon needs fields that the model could compute without, so these check them.
void check_modelled(const RegisterState& registers, const Schedule& schedule,
                    const Findings& findings);
void check_quadrants(const RegisterState& registers, const Schedule& schedule, Findings& findings);
void check_counts(const RegisterState& registers, const Schedule& schedule, Findings& findings);
void check_errata(const RegisterState& registers, const Schedule& schedule, Findings& findings);
/// The counts must be sound for these two.
void check_targets(const RegisterState& registers, const Schedule& schedule, Findings& findings);
void check_streams(const RegisterState& registers, const Schedule& schedule, Findings& findings);

/// All of the above. Throws FirmwareFault if the layers cannot run.
void check_schedule(const RegisterState& registers, const Schedule& schedule, Findings& findings);

}  // namespace q7
