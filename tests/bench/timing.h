#pragma once

#include <algorithm>
#include <chrono>
#include <limits>

namespace q7::bench {

/// The shortest of several rounds is the one that other work disturbed least.
template <class Action>
double best_seconds(int rounds, Action action) {
  using Clock = std::chrono::steady_clock;
  double best = std::numeric_limits<double>::infinity();
  for (int round = 0; round < rounds; ++round) {
    const Clock::time_point start = Clock::now();
    action();
    best = std::min(best, std::chrono::duration<double>(Clock::now() - start).count());
  }
  return best;
}

}  // namespace q7::bench
