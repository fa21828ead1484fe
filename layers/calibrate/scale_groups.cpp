#include "calibrate/scale_groups.h"

#include <algorithm>
#include <numeric>

namespace q7::calibration {

ScaleGroups::ScaleGroups(const SourceModel& model)
    : leaders_(model.layers.size() + 1), groups_(leaders_.size()) {
  std::iota(leaders_.begin(), leaders_.end(), 0);
  for (const Layer& layer : model.network.layers) {
    const int number = layer.id.number;
    const int first_source = layer.input.sources[0];
    for (const int source : layer.input.sources) join(source, first_source);
    if (const std::optional<int> owner = model.layers[number].owner) {
      join(first_source, model.network.layers[*owner].input.sources[0]);
      join(number, *owner);
    } else if (!layer.wide()) {
      join(number, first_source);
    }
  }
  for (const Layer& layer : model.network.layers) {
    if (layer.conv) ++of(layer.id.number).writers;
    if (layer.input.operands > 1) ++read_by(layer).writers;
  }
}

void ScaleGroups::join(int one, int other) {
  std::ranges::replace(leaders_, leader_of(one), leader_of(other));
}

}  // namespace q7::calibration
