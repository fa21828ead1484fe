#pragma once

#include <cstddef>
#include <limits>

#include "encode/program.h"
#include "network/network.h"

namespace q7 {

/// Simulates `input`, and lays it and the results out as the accelerator holds them. The results
/// are those of the output layers and of the final layer, cut off after `max_words`.
KnownAnswer known_answer(const Network& network, const Program& program,
                         const Tensor<std::int8_t>& input,
                         std::size_t max_words = std::numeric_limits<std::size_t>::max());

}  // namespace q7
