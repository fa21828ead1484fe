#pragma once

#include <memory>

#include "engine/engine.h"
#include "network/network.h"

namespace q7 {

/// The definition of what a network computes. Slow on purpose: nothing in it is tuned.
std::unique_ptr<Engine> make_reference_engine(const Network& network);

}  // namespace q7
