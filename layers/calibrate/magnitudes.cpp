#include "calibrate/magnitudes.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "calibrate/source_keys.h"

namespace q7::calibration {
namespace {

void widen(ScaleGroup& group, double magnitude) {
  group.magnitude = std::max(group.magnitude, magnitude);
}

/// A bound on the layer's operands and their element-wise result. Which of the recorded scales
/// belongs to an addition is not stored.
double operand_bound(const Layer& layer, const std::map<int, double>& magnitudes) {
  double largest = 0;
  for (const int source : layer.input.sources) largest = std::max(largest, magnitudes.at(source));
  return largest * layer.input.operands;
}

}  // namespace

void observe_magnitudes(const SourceModel& model, const SourceEngine& engine, ScaleGroups& groups) {
  widen(groups.of(kNetworkInput), magnitude_of(engine.output(kNetworkInput).values()));
  for (const int number : model.network.order) {
    const Layer& layer = model.network.layers[number];
    const double magnitude = magnitude_of(engine.output(number).values());
    const double before_activation = magnitude_of(engine.before_activation(number).values());
    if (std::max(magnitude, before_activation) > 1e30)
      refuse(layer.id.where.start,
             fmt::format("{} overflows in the source model", layer.id.label()),
             "check the weights, and that the data is in the model's units");
    widen(groups.of(number), magnitude);
    widen(groups.read_by(layer), engine.combined_magnitude(number));
  }
}

void take_recorded_magnitudes(const SourceModel& model, const Checkpoint& checkpoint,
                              ScaleGroups& groups) {
  constexpr const char* kHelp = "give a few hundred typical inputs with `--calibrate FILE`";
  const std::optional<double> input = recorded_input_magnitude(checkpoint);
  if (!input) refuse(in_file(checkpoint.file), "it does not record the range of the input", kHelp);
  std::map<int, double> magnitudes{{kNetworkInput, *input}};
  widen(groups.of(kNetworkInput), *input);
  for (const int number : model.network.order) {
    const Layer& layer = model.network.layers[number];
    const SourceLayer& source = model.layers[number];
    if (layer.conv && !layer.wide() && !source.is_identity && !source.output_magnitude)
      refuse(in_file(checkpoint.file),
             fmt::format("it does not record the range of the output of {}", layer.id.label()),
             kHelp);
    const double operands = operand_bound(layer, magnitudes);
    magnitudes[number] = source.output_magnitude.value_or(operands);
    widen(groups.read_by(layer), operands);
    widen(groups.of(number), magnitudes[number]);
  }
}

}  // namespace q7::calibration
