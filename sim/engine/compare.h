// Compares several computations of a network, value by value.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "q7/tensor.h"

namespace q7 {

/// What one engine, or a user's array, says a layer's output is. Doubles, so that a user's
/// fraction is a difference too.
struct Opinion {
  std::string source;
  std::vector<double> values;
};

struct Mismatch {
  std::int64_t sample = 0;
  int layer = 0;
  int channel = 0;
  int row = 0;
  int column = 0;
  std::vector<std::pair<std::string, double>> values;  ///< By source.
};

struct Comparison {
  std::int64_t values_compared = 0;
  std::int64_t mismatches = 0;  ///< Positions at which anything disagrees.
  std::optional<Mismatch> first_mismatch;

  void add(std::int64_t sample, int layer, const Shape& shape, std::span<const Opinion> opinions);
};

}  // namespace q7
