// The tensors of one inference, for every plain walk through a network.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "network/network.h"

namespace q7 {

/// Holds the input, each layer's output and the data buffer, and makes operands from them.
template <class T>
class TensorStore {
 public:
  explicit TensorStore(const Network& network) : tensors_(network.layers.size() + kFirstLayer) {
    (*this)[kDataBuffer] = Tensor<T>(network.shape_of(kDataBuffer));
  }

  Tensor<T>& operator[](int source) { return tensors_[source + kFirstLayer]; }
  const Tensor<T>& operator[](int source) const { return tensors_[source + kFirstLayer]; }

  [[nodiscard]] std::vector<Tensor<T>> operands(const Gather& gather) const {
    const Tensor<T> joined = join(gather);
    const bool by_pixel = gather.split == Along::pixels;
    const int step = by_pixel ? gather.operands : 1;
    std::vector<Tensor<T>> result(gather.operands, Tensor<T>(gather.shape));
    for (int operand = 0; operand < gather.operands; ++operand) {
      T* target = result[operand].values().data();
      for (int channel = 0; channel < gather.shape.channels; ++channel) {
        const T* source = by_pixel ? &joined(channel, 0, 0) + operand
                                   : &joined(operand * gather.shape.channels + channel, 0, 0);
        for (std::int64_t pixel = 0; pixel < gather.shape.pixels(); ++pixel)
          *target++ = source[gather.first_pixel + pixel * step];
      }
    }
    return result;
  }

  void store(const Layer& layer, Tensor<T> output) {
    if (layer.buffer_position)
      for (int channel = 0; channel < layer.output.channels; ++channel)
        std::copy_n(&output(channel, 0, 0), layer.output.pixels(),
                    &(*this)[kDataBuffer](channel, *layer.buffer_position, 0));
    (*this)[layer.id.number] = std::move(output);
  }

 private:
  static constexpr int kFirstLayer = -kDataBuffer;

  [[nodiscard]] Tensor<T> join(const Gather& gather) const {
    Tensor<T> joined(gather.joined);
    T* start = joined.values().data();
    for (const int source : gather.sources) {
      const Tensor<T>& part = (*this)[source];
      const Shape& shape = part.shape();
      for (int channel = 0; channel < shape.channels; ++channel)
        std::copy_n(&part(channel, 0, 0), shape.pixels(), start + channel * gather.joined.pixels());
      start += gather.join == Along::channels ? shape.size() : shape.pixels();
    }
    return joined;
  }

  std::vector<Tensor<T>> tensors_;
};

}  // namespace q7
