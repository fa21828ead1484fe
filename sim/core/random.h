#pragma once

#include <cstdint>
#include <random>
#include <span>

namespace q7 {

/// Uniform inputs that are the same on every platform, which std's distributions are not.
class RandomInputs {
 public:
  explicit RandomInputs(std::uint64_t seed) : generator_(seed) {}

  void fill(std::span<std::int8_t> values) {
    for (std::int8_t& value : values) value = static_cast<std::int8_t>(generator_() >> 56);
  }

 private:
  std::mt19937_64 generator_;
};

}  // namespace q7
