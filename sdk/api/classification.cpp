#include "api/classification.h"

#include <algorithm>
#include <numeric>

namespace q7 {

bool has_class_scores(const Layer& layer) {
  return layer.output.pixels() == 1 && layer.output.channels > 1;
}

std::vector<int> top_classes(std::span<const std::int32_t> scores, int count) {
  std::vector<int> classes(scores.size());
  std::iota(classes.begin(), classes.end(), 0);
  const auto end = classes.begin() + std::min<std::ptrdiff_t>(count, std::ssize(classes));
  std::partial_sort(classes.begin(), end, classes.end(), [&](int a, int b) {
    return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
  });
  classes.erase(end, classes.end());
  return classes;
}

void Accuracy::add(std::span<const std::int32_t> scores, int label) {
  const std::vector<int> best = top_classes(scores, 5);
  ++samples_;
  if (best[0] == label) ++top1_hits_;
  top5_hits_ += std::ranges::count(best, label);
  ++confusion_[label][best[0]];
}

}  // namespace q7
