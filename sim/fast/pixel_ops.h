// The operations without weights. Each writes a whole frame, padding included, so the one that
// comes last in a layer also prepares the input of its convolution.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fast/image.h"
#include "q7/layer.h"

namespace q7::fast {

void copy(const Image& source, const Frame& target);

/// Copies exactly the source's channels, and leaves the target's other bytes alone.
void insert(const Image& source, std::int8_t* target, std::int64_t target_pixel_step);

void combine(Elementwise operation, std::span<const Image> operands, const Frame& target);

class Pooler {
 public:
  explicit Pooler(const Pool& pool);

  void operator()(const Image& source, const Frame& target) const;

 private:
  Pool pool_;
  /// The average for each possible sum, from the lowest: faster than dividing.
  std::vector<std::int8_t> averages_;
};

}  // namespace q7::fast
