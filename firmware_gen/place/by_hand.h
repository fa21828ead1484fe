#pragma once

#include "network/network.h"
#include "place/placement.h"

namespace q7 {

/// The placement that the description writes out, with the vendor's defaults for the keys that it
/// omits. Throws Error if a layer has no `processors`.
Placement placement_by_hand(const Network& network, bool fifo, Report& report);

}  // namespace q7
