#include "chip/run/output_stage.h"

#include <map>
#include <tuple>

namespace q7 {
namespace {

std::vector<WriteTarget> idle_lanes(std::span<const std::optional<WriteTarget>> targets) {
  std::map<std::tuple<int, int, std::int64_t>, unsigned> used;
  for (const std::optional<WriteTarget>& target : targets)
    if (target) used[{target->memory, target->base, target->offset}] |= 1U << target->lane;
  std::vector<WriteTarget> idle;
  for (const auto& [word, lanes] : used)
    for (int lane = 0; lane < kLanes; ++lane)
      if ((lanes >> lane & 1) == 0)
        idle.push_back({std::get<0>(word), std::get<1>(word), std::get<2>(word), lane});
  return idle;
}

}  // namespace

OutputStage::OutputStage(const DecodedLayer& layer, std::vector<std::optional<WriteTarget>> targets,
                         int ring, Writer self, Memories& memories, Findings& findings,
                         const StoreObserver& observer)
    : layer_(layer),
      targets_(std::move(targets)),
      ring_(ring),
      self_(self),
      memories_(memories),
      findings_(findings),
      observer_(observer) {
  if (!layer.wide) idle_lanes_ = idle_lanes(targets_);
}

void OutputStage::write_pixel(const Datapath& datapath, const KernelWindow& window) {
  for (const WriteTarget& lane : idle_lanes_) spoil(lane);
  for (std::size_t i = 0; i < targets_.size(); ++i)
    if (const std::optional<WriteTarget>& target = targets_[i])
      store(*target, datapath.compute(i, window));
  ++pixels_;
}

std::int64_t OutputStage::word_of(const WriteTarget& target) const {
  const std::int64_t offset = target.offset + words_written();
  const std::int64_t word = target.base + (ring_ > 0 ? offset % ring_ : offset);
  if (word >= memories_.data[target.memory].size())
    findings_.halt("D5",
                   fmt::format("layer {} writes output pixel {} to {}, past the memory's end",
                               layer_.index, pixels_, describe_place(target.memory, word)),
                   "lower its `out_offset`, or make the output smaller");
  return word;
}

void OutputStage::store(const WriteTarget& target, const Result& result) {
  const std::int64_t word = word_of(target);
  DataWord& bytes = memories_.data[target.memory][word];
  const bool defined = result.origin.defined();
  for (int i = 0; i < (layer_.wide ? kLanes : 1); ++i)
    bytes[target.lane + i] = {defined ? static_cast<std::int8_t>(result.value >> (8 * i))
                                      : undefined_content(word * kLanes + target.lane + i),
                              self_, result.origin};
  if (!defined) return;
  checksum_.add(result.value);
  if (observer_)
    observer_(layer_.index, target.memory, target.base + target.offset + words_written(),
              target.lane, result.value);
}

void OutputStage::spoil(const WriteTarget& lane) {
  const std::int64_t word = word_of(lane);
  memories_.data[lane.memory][word][lane.lane].origin = {
      .cause = Origin::Cause::idle_lane,
      .unit = static_cast<std::uint8_t>(lane.memory),
      .spoiler = static_cast<std::uint8_t>(layer_.index),
      .byte = static_cast<std::int32_t>(word * kLanes + lane.lane)};
}

}  // namespace q7
