#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "affine/steps.h"

namespace q7::affine {
namespace {

QuantizedTensor project(const QuantizedTensor& input, const Attention::Projection& projection) {
  if (input.sizes.size() != 3 || input.values.empty())
    refuse_sizes("an input of attention is", input.sizes, "give length x batch x features");
  return linear(input, projection.weights, projection.output);
}

void require_mask(const std::optional<FloatTensor>& mask, const Dimensions& sizes) {
  if (!mask) return;
  require_valid(*mask);
  if (mask->sizes != sizes) refuse_sizes("a mask is", mask->sizes, "give " + to_string(sizes));
}

float mask_at(const std::optional<FloatTensor>& mask, std::int64_t row, std::int64_t key) {
  return mask ? mask->values[row * mask->sizes[1] + key] : 0;
}

void softmax(std::span<float> scores) {
  const float largest = std::ranges::max(scores);
  if (largest == -HUGE_VALF)
    refuse({}, "the masks hide every key from a query", "leave each query at least one key");
  for (float& score : scores) score = std::exp(score - largest);
  const float total = std::accumulate(scores.begin(), scores.end(), 0.0F);
  for (float& score : scores) score /= total;
}

/// One head's features of one item of the batch.
struct Head {
  std::int64_t item;
  std::int64_t index;
  std::int64_t width;

  template <class AnyTensor>
  [[nodiscard]] auto at(AnyTensor& tensor, std::int64_t position) const {
    const std::int64_t row = position * tensor.sizes[1] + item;
    return std::span(tensor.values).subspan(row * tensor.sizes[2] + index * width, width);
  }
};

struct Projected {
  FloatTensor queries;
  FloatTensor keys;
  FloatTensor values;
};

/// Adds to the context, and returns the probability of each key.
std::vector<float> attend_one(const Projected& inputs, const AttentionMasks& masks,
                              const Head& head, std::int64_t query, FloatTensor& context) {
  const std::span<const float> asked = head.at(inputs.queries, query);
  std::vector<float> shares(inputs.keys.sizes[0]);
  for (std::int64_t key = 0; key < std::ssize(shares); ++key)
    shares[key] =
        std::inner_product(asked.begin(), asked.end(), head.at(inputs.keys, key).begin(), 0.0F) +
        mask_at(masks.attention, query, key) + mask_at(masks.key_padding, head.item, key);
  softmax(shares);
  const std::span<float> sums = head.at(context, query);
  for (std::int64_t key = 0; key < std::ssize(shares); ++key)
    std::ranges::transform(sums, head.at(inputs.values, key), sums.begin(),
                           [&](float sum, float value) { return sum + shares[key] * value; });
  return shares;
}

}  // namespace

AttentionResult attend(const QuantizedTensor& query, const QuantizedTensor& key,
                       const QuantizedTensor& value, const Attention& attention,
                       const AttentionMasks& masks) {
  const QuantizedTensor queries = project(query, attention.query);
  const std::int64_t length = queries.sizes[0];
  const std::int64_t batch = queries.sizes[1];
  const std::int64_t features = queries.sizes[2];
  if (attention.heads < 1 || features == 0 || features % attention.heads != 0)
    refuse({}, fmt::format("{} features do not make {} heads", features, attention.heads),
           "use a number of heads that divides them");
  const std::int64_t width = features / attention.heads;
  const Projected inputs{
      dequantize(multiply_scalar(queries, std::pow(static_cast<double>(width), -0.5))),
      dequantize(project(key, attention.key)), dequantize(project(value, attention.value))};
  const std::int64_t keys = inputs.keys.sizes[0];
  for (const FloatTensor* tensor : {&inputs.keys, &inputs.values})
    if (tensor->sizes != Dimensions{keys, batch, features})
      refuse_sizes("the projected keys or values are", tensor->sizes,
                   "give both one length, and the batch and features of the queries");
  require_mask(masks.attention, {length, keys});
  require_mask(masks.key_padding, {batch, keys});

  FloatTensor context{queries.sizes, std::vector<float>(queries.values.size())};
  FloatTensor probabilities{.sizes = {batch, attention.heads, length, keys}};
  probabilities.values.reserve(checked_count(probabilities.sizes));
  for (std::int64_t item = 0; item < batch; ++item)
    for (std::int64_t head = 0; head < attention.heads; ++head)
      for (std::int64_t position = 0; position < length; ++position)
        std::ranges::copy(attend_one(inputs, masks, {item, head, width}, position, context),
                          std::back_inserter(probabilities.values));

  const QuantizedTensor levels = quantize(context, attention.context);
  return {project(levels, attention.output), levels,
          quantize(probabilities, attention.probabilities)};
}

}  // namespace q7::affine
