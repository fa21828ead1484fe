#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "network/network.h"

namespace q7 {

/// Whether the layer's output is one score for each of several classes.
bool has_class_scores(const Layer& layer);

/// The one output with class scores. Throws Error.
const Layer& classifier_of(const Network& network);

/// The best `count` classes, best first. Among equal scores the lower class wins, as in argmax.
std::vector<int> top_classes(std::span<const std::int32_t> scores, int count);

class Accuracy {
 public:
  explicit Accuracy(int classes) : confusion_(classes, std::vector<std::int64_t>(classes)) {}

  void add(std::span<const std::int32_t> scores, int label);

  [[nodiscard]] std::int64_t samples() const { return samples_; }
  [[nodiscard]] std::int64_t top1_hits() const { return top1_hits_; }
  [[nodiscard]] std::int64_t top5_hits() const { return top5_hits_; }
  /// [label][predicted class]
  [[nodiscard]] const std::vector<std::vector<std::int64_t>>& confusion() const {
    return confusion_;
  }

 private:
  std::int64_t samples_ = 0;
  std::int64_t top1_hits_ = 0;
  std::int64_t top5_hits_ = 0;
  std::vector<std::vector<std::int64_t>> confusion_;
};

}  // namespace q7
