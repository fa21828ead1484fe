// Stores a layer's results, one output pixel at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "chip/decode/write_targets.h"
#include "chip/findings.h"
#include "chip/run/datapath.h"

namespace q7 {

/// Sees each defined result as it is stored. `word` is as if no ring wrapped it.
using StoreObserver =
    std::function<void(int layer, int memory, std::int64_t word, int lane, std::int32_t value)>;

class OutputStage {
 public:
  /// `ring` is that of the streaming layer which reads this one, or 0.
  OutputStage(const DecodedLayer& layer, std::vector<std::optional<WriteTarget>> targets, int ring,
              Writer self, Memories& memories, Findings& findings, const StoreObserver& observer);

  void write_pixel(const Datapath& datapath, const KernelWindow& window);

  /// Counted before a ring wraps them.
  [[nodiscard]] std::int64_t words_written() const { return pixels_ * layer_.pixel_distance; }
  [[nodiscard]] std::uint32_t checksum() const { return checksum_.value; }

 private:
  [[nodiscard]] std::int64_t word_of(const WriteTarget& target) const;
  void store(const WriteTarget& target, const Result& result);
  void spoil(const WriteTarget& lane);

  const DecodedLayer& layer_;
  std::vector<std::optional<WriteTarget>> targets_;
  /// Lanes that get no result, in words that get one. Whether they keep their contents is unknown.
  std::vector<WriteTarget> idle_lanes_;
  int ring_;
  Writer self_;
  Memories& memories_;
  Findings& findings_;
  const StoreObserver& observer_;
  std::int64_t pixels_ = 0;
  Checksum checksum_;
};

}  // namespace q7
