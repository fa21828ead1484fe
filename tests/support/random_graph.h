#pragma once

#include "support/networks.h"

namespace q7::test {

/// An unplaced description of a graph with every kind of join, and the input that it takes. It
/// gives `out_channels`, so that it needs no checkpoint.
Recipe random_graph(Random& random);

}  // namespace q7::test
