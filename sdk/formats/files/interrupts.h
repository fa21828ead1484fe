// Lets Ctrl-C wait until temporary files are gone.
#pragma once

namespace q7 {

/// For an executable to call first. A library leaves signals to its host, and holds do nothing.
void watch_interrupts();

/// While one exists, a signal that would end the process waits, and ends it when the last is gone.
/// A second signal waits too: `timeout`, for one, sends two.
class InterruptHold {
 public:
  InterruptHold();
  InterruptHold(const InterruptHold&) = delete;
  InterruptHold& operator=(const InterruptHold&) = delete;
  ~InterruptHold();
};

/// Throws Error if a signal waits, so that destructors clean up and release their holds.
void throw_if_interrupted();

}  // namespace q7
