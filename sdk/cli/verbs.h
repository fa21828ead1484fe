// Runs a verb by its name. The executable prints the answer, and the Python package returns it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/held_inputs.h"
#include "cli/verb.h"

namespace q7::cli {

std::vector<Verb> all_verbs();

/// Those that a verb takes beside its own.
std::span<const Option> shared_options(const Verb& verb);

struct Answer {
  ExitStatus status = ExitStatus::done;
  std::string text;  ///< Empty after a refusal.
  std::string json;  ///< One object, with the diagnostics in it.
  std::vector<Diagnostic> diagnostics;
};

/// `words` start with the verb. A refusal is an answer too, not an exception.
Answer answer(const Words& words, const HeldInputs& held = {});

/// As a JSON list.
std::string diagnostics_json(const std::vector<Diagnostic>& diagnostics);

}  // namespace q7::cli
