#include "fast/fast_engine.h"

#include <algorithm>
#include <map>
#include <optional>

#include "fast/conv_plan.h"
#include "fast/pixel_ops.h"
#include "fast/transpose.h"

namespace q7::fast {
namespace {

/// What is constant about a layer, and so shared between threads.
struct LayerPlan {
  const Layer* layer;
  Pooler pool;
  std::optional<ConvPlan> conv;
};

using Plan = std::vector<LayerPlan>;

Plan make_plan(const Network& network, const Kernel& kernel) {
  std::vector<bool> output_is_non_negative(network.layers.size());
  Plan plan;
  for (const int number : network.order) {
    const Layer& layer = network.layers[number];
    const bool subtracts = layer.input.operands > 1 && layer.elementwise == Elementwise::sub;
    const bool non_negative =
        !subtracts && std::ranges::all_of(layer.input.sources, [&](int source) {
          return source >= 0 && output_is_non_negative[source];
        });
    plan.push_back({&layer, Pooler(layer.pool)});
    if (layer.conv) plan.back().conv.emplace(layer, *layer.conv, non_negative, kernel);
    output_is_non_negative[number] =
        layer.conv ? layer.conv->activation != Activation::none : non_negative;
  }
  return plan;
}

Frame frame_of(const Image& image) {
  return {image.data, FrameLayout::unpadded(image.shape, image.pixel_step)};
}

/// The memory that one thread's run of a layer uses.
struct Step {
  const LayerPlan* plan = nullptr;
  std::vector<Image> parts;  ///< The sources, if they must be copied together into `joined`.
  Image joined;
  std::vector<Image> operands;
  std::vector<Image> between;  ///< Between pooling and the element-wise operation, in either order.
  Frame prepared;              ///< The convolution's input, or a passthrough's output.
  Image output;
};

class FastEngine final : public Engine {
 public:
  FastEngine(const Network& network, std::shared_ptr<const Plan> plan)
      : network_(network), plan_(std::move(plan)) {}

  void run(std::span<const std::int8_t> input) override {
    if (steps_.empty()) allocate();
    to_channels_last(input, images_.at(kNetworkInput));
    for (const Step& step : steps_) {
      join(step);
      prepare(step);
      if (step.plan->conv) step.plan->conv->run(step.prepared.data, step.output.data);
      if (const std::optional<int> position = step.plan->layer->buffer_position) {
        const Image& buffer = images_.at(kDataBuffer);
        insert(step.output, buffer.data + *position * buffer.pixel_step, buffer.pixel_step);
      }
    }
  }

  void read(int layer, std::span<std::int32_t> output) const override {
    to_channels_first(images_.at(layer), network_.layers[layer].wide(), output);
  }

  [[nodiscard]] std::unique_ptr<Engine> spawn() const override {
    return std::make_unique<FastEngine>(network_, plan_);
  }

 private:
  static void join(const Step& step) {
    const bool by_channel = step.plan->layer->input.join == Along::channels;
    std::int64_t offset = 0;
    for (const Image& part : step.parts) {
      insert(part, step.joined.data + offset, step.joined.pixel_step);
      offset += by_channel ? part.shape.channels : part.shape.pixels() * step.joined.pixel_step;
    }
  }

  static void prepare(const Step& step) {
    const Layer& layer = *step.plan->layer;
    const Pooler& pool = step.plan->pool;
    if (step.operands.size() == 1) {
      layer.pools() ? pool(step.operands[0], step.prepared) : copy(step.operands[0], step.prepared);
    } else if (!layer.pools()) {
      combine(layer.elementwise, step.operands, step.prepared);
    } else if (layer.pool_first) {
      for (std::size_t i = 0; i < step.operands.size(); ++i)
        pool(step.operands[i], frame_of(step.between[i]));
      combine(layer.elementwise, step.between, step.prepared);
    } else {
      combine(layer.elementwise, step.operands, frame_of(step.between[0]));
      pool(step.between[0], step.prepared);
    }
  }

  /// On the first run, so that an engine that only spawns others costs no memory.
  void allocate() {
    images_[kNetworkInput] = new_image(network_.input, input_pixel_step(network_.input.channels));
    images_[kDataBuffer] = new_image(network_.shape_of(kDataBuffer));
    std::int64_t frame_bytes = 0;
    for (const LayerPlan& plan : *plan_)
      if (plan.conv) frame_bytes = std::max(frame_bytes, plan.conv->frame().bytes);
    std::int8_t* const shared_frame = buffers_.emplace_back(frame_bytes).data();
    for (const LayerPlan& plan : *plan_) steps_.push_back(new_step(plan, shared_frame));
  }

  Image new_image(const Shape& shape, std::int64_t pixel_step, int value_bytes = 1) {
    return {buffers_.emplace_back(shape.pixels() * pixel_step * value_bytes).data(), shape,
            pixel_step};
  }

  Image new_image(const Shape& shape) {
    return new_image(shape, output_pixel_step(shape.channels));
  }

  Step new_step(const LayerPlan& plan, std::int8_t* shared_frame) {
    const Layer& layer = *plan.layer;
    Step step{.plan = &plan};
    find_operands(layer.input, step);
    if (layer.input.operands > 1 && layer.pools())
      for (int i = 0; i < (layer.pool_first ? layer.input.operands : 1); ++i)
        step.between.push_back(new_image(layer.pool_first ? layer.pooled : layer.input.shape));
    step.output = images_[layer.id.number] =
        new_image(layer.output, output_pixel_step(layer.output.channels), layer.wide() ? 4 : 1);
    step.prepared = plan.conv ? Frame{shared_frame, plan.conv->frame()} : frame_of(step.output);
    return step;
  }

  /// Cropping, reshaping and splitting are only views. Sources are copied only to join them.
  void find_operands(const Gather& gather, Step& step) {
    std::vector<Image> sources;
    sources.reserve(gather.sources.size());
    for (const int source : gather.sources) sources.push_back(images_.at(source));
    const bool one_source_each = std::ssize(sources) == gather.operands;
    if (sources.size() > 1 && !one_source_each) {
      step.joined = new_image(gather.joined);
      step.parts = std::exchange(sources, {step.joined});
    }
    for (std::int64_t operand = 0; operand < gather.operands; ++operand) {
      Image view = sources[one_source_each ? operand : 0];
      view.shape = gather.shape;
      view.data += gather.first_pixel * view.pixel_step;
      if (gather.split == Along::pixels) {
        view.data += operand * view.pixel_step;
        view.pixel_step *= gather.operands;
      } else if (!one_source_each) {
        view.data += operand * gather.shape.channels;
      }
      step.operands.push_back(view);
    }
  }

  const Network& network_;
  std::shared_ptr<const Plan> plan_;
  std::vector<Buffer> buffers_;
  std::map<int, Image> images_;  ///< By source.
  std::vector<Step> steps_;
};

}  // namespace
}  // namespace q7::fast

namespace q7 {

std::unique_ptr<Engine> make_fast_engine(const Network& network, const fast::Kernel& kernel) {
  return std::make_unique<fast::FastEngine>(
      network, std::make_shared<const fast::Plan>(fast::make_plan(network, kernel)));
}

}  // namespace q7
