#include "chip/findings.h"

namespace q7 {

void Findings::add(std::string_view rule, const std::string& message, const std::string& help) {
  const Severity severity = rule.starts_with('W') ? Severity::warning : Severity::error;
  failed_ = failed_ || severity == Severity::error;
  if (!messages_.insert(message).second) return;
  diagnostics_.push_back(
      {severity, where_, rule.empty() ? message : fmt::format("{} [{}]", message, rule), help});
}

void Findings::halt(std::string_view rule, const std::string& message, const std::string& help) {
  add(rule, message, help);
  throw FirmwareFault();
}

void Findings::halt_if_failed() const {
  if (failed_) throw FirmwareFault();
}

void Findings::not_modelled(const std::string& feature) const {
  refuse(where_, fmt::format("the chip model does not cover {}", feature),
         "generate the firmware without that feature, or test it on a board");
}

}  // namespace q7
