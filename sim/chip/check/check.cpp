#include "chip/check/check.h"

namespace q7 {

void check_schedule(const RegisterState& registers, const Schedule& schedule, Findings& findings) {
  findings.halt_if_failed();
  check_counts(registers, schedule, findings);
  check_quadrants(registers, schedule, findings);
  findings.halt_if_failed();
  check_modelled(registers, schedule, findings);
  check_errata(registers, schedule, findings);
  check_targets(registers, schedule, findings);
  check_streams(registers, schedule, findings);
  findings.halt_if_failed();
}

}  // namespace q7
