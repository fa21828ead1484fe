#include "engine/compare.h"

#include <algorithm>

namespace q7 {

void Comparison::add(std::int64_t sample, int layer, const Shape& shape,
                     std::span<const Opinion> opinions) {
  values_compared += shape.size();
  for (std::int64_t i = 0; i < shape.size(); ++i) {
    const auto agrees = [&](const Opinion& other) {
      return other.values[i] == opinions[0].values[i];
    };
    if (std::ranges::all_of(opinions, agrees)) continue;
    ++mismatches;
    if (first_mismatch) continue;
    Mismatch& mismatch =
        first_mismatch.emplace(Mismatch{.sample = sample,
                                        .layer = layer,
                                        .channel = static_cast<int>(i / shape.pixels()),
                                        .row = static_cast<int>(i % shape.pixels() / shape.columns),
                                        .column = static_cast<int>(i % shape.columns)});
    for (const Opinion& opinion : opinions)
      mismatch.values.emplace_back(opinion.source, opinion.values[i]);
  }
}

}  // namespace q7
