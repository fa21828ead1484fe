// Adds layers that only move data. None of them changes a value of the network.
#pragma once

#include <vector>

#include "network/network.h"

namespace q7 {

/// Inserts a copy of one of the reader's sources just before it, and makes it read that instead.
/// Every later layer's number grows by one.
void insert_copy(Network& network, int reader, int position);

/// Turns an inserted copy into a 1x1 convolution, which can write to any processors.
void convolve_copy(Layer& copy);

/// Rewires layers until the hardware can gather each one's operands, given the right offsets.
void simplify_gathers(Network& network);

/// The layers that read `source`, in the order they run.
std::vector<const Layer*> readers_of(const Network& network, int source);

/// Where each source of a channel join starts among its reader's processors, and in which pass.
struct JoinPosition {
  int processor = 0;
  int pass = 0;
};
std::vector<JoinPosition> join_positions(const Network& network, const Gather& gather);

}  // namespace q7
