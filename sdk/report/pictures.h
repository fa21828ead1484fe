// The report's pictures, as SVG. A layer has the same colour in all of them.
#pragma once

#include <string>

#include "report/activations.h"
#include "report/fit.h"

namespace q7 {

/// Of the layer table, which the graph stands beside. Its first row is the input.
constexpr int kRowHeight = 36;

std::string draw_graph(const Fit& fit);
std::string draw_cycles(const Fit& fit);
std::string draw_weight_memory(const Fit& fit);
std::string draw_data_memory(const Fit& fit);
std::string draw_histogram(const Activations& values, int step);

}  // namespace q7
