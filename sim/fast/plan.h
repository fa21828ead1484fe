// A network as a list of steps on one block of memory. It is constant, so threads share it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "fast/image.h"
#include "fast/panel.h"
#include "network/network.h"

namespace q7::fast {

using Step = std::function<void(std::int8_t* memory, std::int8_t* scratch)>;

struct Plan {
  struct Fill {
    std::int64_t start;
    std::int64_t bytes;
    std::uint8_t byte;
  };

  std::int64_t memory_bytes = 0;
  std::int64_t scratch_bytes = 0;
  std::vector<Fill> fills;  ///< What makes zeroed memory mean 0 throughout.
  std::vector<Step> steps;
  std::map<int, Image> images;  ///< By source.
  /// An inference stores only the pooled outputs of these layers. Their step here stores them all.
  std::map<int, Step> on_demand;
};

Plan make_plan(const Network& network, const Kernel& kernel);

}  // namespace q7::fast
