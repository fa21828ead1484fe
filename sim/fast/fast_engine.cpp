#include "fast/fast_engine.h"

#include "fast/plan.h"
#include "fast/transpose.h"

namespace q7::fast {
namespace {

class FastEngine final : public Engine {
 public:
  FastEngine(const Network& network, std::shared_ptr<const Plan> plan)
      : network_(network), plan_(std::move(plan)) {}

  void run(std::span<const std::int8_t> input) override {
    if (memory_.data() == nullptr) allocate();
    to_channels_last(input, plan_->images.at(kNetworkInput), memory_.data());
    for (const Step& step : plan_->steps) step(memory_.data(), scratch_.data());
  }

  void read(int layer, std::span<std::int32_t> output) const override {
    if (memory_.data() == nullptr) allocate();
    if (const auto step = plan_->on_demand.find(layer); step != plan_->on_demand.end())
      step->second(memory_.data(), scratch_.data());
    to_channels_first(plan_->images.at(layer), memory_.data(), network_.layers[layer].wide(),
                      output);
  }

  [[nodiscard]] std::unique_ptr<Engine> spawn() const override {
    return std::make_unique<FastEngine>(network_, plan_);
  }

 private:
  /// On first use, so that an engine that only spawns others costs no memory.
  void allocate() const {
    scratch_ = Buffer(plan_->scratch_bytes);
    memory_ = Buffer(plan_->memory_bytes);
    for (const Plan::Fill& fill : plan_->fills)
      std::memset(memory_.data() + fill.start, fill.byte, fill.bytes);
  }

  const Network& network_;
  std::shared_ptr<const Plan> plan_;
  mutable Buffer memory_;
  mutable Buffer scratch_;
};

}  // namespace
}  // namespace q7::fast

namespace q7 {

std::unique_ptr<Engine> make_fast_engine(const Network& network, const fast::Kernel& kernel) {
  return std::make_unique<fast::FastEngine>(
      network, std::make_shared<const fast::Plan>(fast::make_plan(network, kernel)));
}

}  // namespace q7
