// A placement, put back into the description's own terms.
#pragma once

#include <string>
#include <vector>

#include "place/place.h"

namespace q7 {

/// With the inserted layers, every placement key, and the sizes that the vendor's tool cannot
/// infer.
Description placed_description(const Description& original, const PlacedNetwork& placed);

struct VendorNeeds {
  std::vector<std::string> options;
  /// What that tool refuses or gets wrong in this network.
  std::vector<std::string> obstacles;
};

VendorNeeds vendor_needs(const PlacedNetwork& placed);

}  // namespace q7
