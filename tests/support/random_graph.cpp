#include "support/random_graph.h"

#include <algorithm>

#include "core/text.h"

namespace q7::test {
namespace {

/// Proposes layers at random, and keeps those that the device's limits on single layers allow.
class GraphMaker {
 public:
  explicit GraphMaker(Random& random) : random_(random) {
    recipe_.device = random.one_in(2) ? &kMax78000 : &kMax78002;
    // Now and then the frames are so large that they need overlap or streaming.
    large_ = random.one_in(25);
    const int side =
        recipe_.device == &kMax78000 ? random.between(60, 110) : random.between(100, 160);
    recipe_.input = large_ ? Shape{random.between(1, 6), side, side}
                           : Shape{channels(), random.between(2, 12),
                                   random.one_in(4) ? 1 : random.between(2, 8)};
    if (recipe_.input.columns == 1) recipe_.input.rows *= 4;
    shapes_.push_back(recipe_.input);
  }

  Recipe make() && {
    const int count = random_.between(1, large_ ? 4 : 9);
    while (std::ssize(layers_) < count) propose(std::ssize(layers_) + 1 == count);
    return std::move(recipe_);
  }

 private:
  int channels() {
    if (large_) return random_.pick({4, 8, 8, 36});
    if (random_.one_in(8)) return random_.pick({36, 48, 64, 64, 72, 100, 128, 192});
    return random_.one_in(3) ? random_.between(1, 20) : random_.pick({4, 8, 16});
  }

  [[nodiscard]] const Shape& shape_of(int source) const { return shapes_[source + 1]; }

  int any_source() {
    const int last = static_cast<int>(layers_.size()) - 1;
    return random_.one_in(3) ? random_.between(kNetworkInput, last) : last;
  }

  /// The first and some others that `fit` it.
  std::vector<int> partners(int first, bool (*fit)(const Shape&, const Shape&)) {
    std::vector<int> candidates;
    for (int source = kNetworkInput; source < std::ssize(layers_); ++source)
      if (fit(shape_of(first), shape_of(source)) && (source != first || random_.one_in(5)))
        candidates.push_back(source);
    std::vector<int> sources{first};
    for (int more = random_.pick({1, 1, 1, 2, 3}); more > 0 && !candidates.empty(); --more) {
      const auto chosen =
          candidates.begin() + random_.between(0, static_cast<int>(candidates.size()) - 1);
      sources.insert(sources.begin() + random_.between(0, static_cast<int>(sources.size())),
                     *chosen);
      candidates.erase(chosen);
    }
    return sources;
  }

  /// Leaves the shape that the layer reads in `shape`.
  std::string gather(Shape& shape) {
    std::vector<int> sources{any_source()};
    shape = shape_of(sources[0]);
    const int kind = random_.between(0, 11);
    std::string keys;
    if (kind < 3) {
      sources = partners(sources[0], [](const Shape& a, const Shape& b) { return a == b; });
      if (sources.size() == 1) shape.channels /= 2;
      keys = fmt::format("eltwise: {}, operands: {}, ", random_.pick({"add", "add", "sub", "xor"}),
                         std::max<std::size_t>(sources.size(), 2));
    } else if (kind < 6) {
      sources = partners(sources[0], [](const Shape& a, const Shape& b) {
        return a.rows == b.rows && a.columns == b.columns;
      });
      shape.channels = 0;
      for (const int source : sources) shape.channels += shape_of(source).channels;
    } else if (kind == 6) {
      sources = partners(sources[0], [](const Shape& a, const Shape& b) {
        return a.channels == b.channels && a.columns == b.columns;
      });
      shape.rows = 0;
      for (const int source : sources) shape.rows += shape_of(source).rows;
      keys = fmt::format("in_dim: [{}, {}], ", shape.rows, shape.columns);
    } else if (kind == 7 && random_.one_in(3)) {
      shape.rows /= 2;
      keys = fmt::format("eltwise: add, in_dim: [{}, {}], ", shape.rows, shape.columns);
    }
    if (kind != 6 && random_.one_in(10))
      keys += fmt::format("in_crop: [{}, {}], ", random_.between(0, 2), random_.between(0, 1));
    return fmt::format("in_sequences: [{}], {}", joined(sources, ", "), keys);
  }

  std::string operation(const Shape& in) {
    const int kind = random_.between(0, 11);
    if (kind < 3) return "op: none";
    const int outputs = random_.one_in(2) ? shape_of(any_source()).channels : channels();
    const std::string weights =
        fmt::format("quantization: {}, activate: {}", random_.pick({8, 8, 8, 4, 2, 1}),
                    random_.pick({"none", "relu", "abs"}));
    const std::string full = fmt::format("{}, out_channels: {}", weights, outputs);
    if (kind == 3)
      return fmt::format("op: conv2d, groups: {0}, out_channels: {0}, {1}", in.channels, weights);
    if (kind == 4 && random_.one_in(2)) return "op: linear, flatten: true, " + full;
    if (kind == 5 && !large_) return "op: convtranspose2d, " + full;
    if (kind < 8) return "op: conv2d, kernel_size: 1x1, pad: 0, " + full;
    if (in.columns > 1)
      return fmt::format("op: conv2d, pad: {}, {}", random_.pick({1, 1, 1, 0, 2}), full);
    return fmt::format("op: conv1d, kernel_size: {}, pad: {}, dilation: {}, {}",
                       random_.pick({2, 3, 3, 5}), random_.between(0, 1),
                       random_.pick({1, 1, 2, 5, 9}), full);
  }

  void propose(bool last) {
    Shape in;
    std::string keys = gather(in);
    keys += operation(in);
    // The hardware cannot pool in a transposed or folded layer, wherever it is placed.
    const bool can_pool = keys.find("transpose") == std::string::npos &&
                          keys.find("dilation: 5") == std::string::npos &&
                          keys.find("dilation: 9") == std::string::npos;
    if (can_pool && random_.one_in(large_ ? 2 : 5))
      keys +=
          fmt::format(", {}_pool: 2, pool_stride: {}, pool_first: {}", random_.pick({"max", "avg"}),
                      random_.pick({1, 2, 2}), !random_.one_in(4));
    if (last && random_.one_in(2)) keys += ", output_width: 32";
    if (last || random_.one_in(8)) keys += ", output: true";

    layers_.push_back(fmt::format("{{{}}}", keys));
    recipe_.yaml = fmt::format("[{}]", joined(layers_, ",\n  "));
    if (refusal([&] { shapes_.push_back(build_untrained(recipe_).final_layer().output); }) !=
        "accepted")
      layers_.pop_back();
  }

  Random& random_;
  Recipe recipe_;
  bool large_ = false;
  std::vector<std::string> layers_;
  std::vector<Shape> shapes_;  ///< The input's, then each layer's.
};

}  // namespace

Recipe random_graph(Random& random) { return GraphMaker(random).make(); }

}  // namespace q7::test
