#pragma once

#include <memory>

#include "engine/engine.h"
#include "fast/kernels.h"
#include "network/network.h"

namespace q7 {

/// Packs the weights once and allocates all it needs; an inference then allocates nothing.
std::unique_ptr<Engine> make_fast_engine(
    const Network& network, const fast::Kernel& kernel = fast::kernels_for_this_cpu().front());

}  // namespace q7
