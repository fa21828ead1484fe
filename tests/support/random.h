#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

namespace q7::test {

class Random {
 public:
  explicit Random(unsigned seed) : generator_(seed) {}

  int between(int lowest, int highest) {
    return lowest + static_cast<int>(generator_() % (highest - lowest + 1));
  }
  bool one_in(int count) { return between(1, count) == 1; }
  template <class T>
  T pick(std::initializer_list<T> options) {
    return std::data(options)[between(0, static_cast<int>(options.size()) - 1)];
  }

  /// Uniform, or only the two extremes, or only the lowest: sums overflow first there.
  std::vector<std::int8_t> values(std::int64_t count, int bits = 8) {
    const int lowest = -(1 << (bits - 1));
    const int highest = -lowest - 1;
    const int style = between(0, 9);
    std::vector<std::int8_t> result(count, static_cast<std::int8_t>(lowest));
    if (style == 0) return result;
    for (std::int8_t& value : result)
      value =
          static_cast<std::int8_t>(style < 3 ? pick({lowest, highest}) : between(lowest, highest));
    return result;
  }

 private:
  std::mt19937 generator_;
};

}  // namespace q7::test
