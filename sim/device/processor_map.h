#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "device/device.h"

namespace q7 {

/// A set of processors; bit p is processor p. Channels go to its members from the lowest up.
struct ProcessorMap {
  std::uint64_t bits = 0;

  static constexpr ProcessorMap lowest_of(int count) {
    return {count >= kProcessors ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1};
  }

  [[nodiscard]] constexpr bool empty() const { return bits == 0; }
  [[nodiscard]] constexpr int count() const { return std::popcount(bits); }
  [[nodiscard]] constexpr int lowest() const { return std::countr_zero(bits); }
  [[nodiscard]] constexpr int highest() const { return kProcessors - 1 - std::countl_zero(bits); }
  [[nodiscard]] constexpr bool has(int processor) const { return (bits >> processor & 1) != 0; }
  [[nodiscard]] constexpr bool is_contiguous() const {
    return empty() || highest() - lowest() + 1 == count();
  }

  /// The members in one quadrant, numbered from its first processor.
  [[nodiscard]] constexpr ProcessorMap in_quadrant(int quadrant) const {
    return {bits >> (quadrant * kProcessorsPerQuadrant) & 0xffff};
  }

  /// The most members in any quadrant.
  [[nodiscard]] constexpr int busiest_quadrant() const {
    int most = 0;
    for (int quadrant = 0; quadrant < kQuadrants; ++quadrant)
      most = std::max(most, in_quadrant(quadrant).count());
    return most;
  }

  [[nodiscard]] constexpr bool uses_memory(int memory) const {
    return (bits >> (memory * kLanes) & 0xf) != 0;
  }

  [[nodiscard]] std::vector<int> members() const {
    std::vector<int> result;
    for (std::uint64_t rest = bits; rest != 0; rest &= rest - 1)
      result.push_back(std::countr_zero(rest));
    return result;
  }

  /// Its groups of adjacent processors.
  [[nodiscard]] std::vector<ProcessorMap> runs() const;

  friend constexpr bool operator==(const ProcessorMap&, const ProcessorMap&) = default;
};

/// "processors 0-3, 8"
std::string to_string(ProcessorMap map);

}  // namespace q7
