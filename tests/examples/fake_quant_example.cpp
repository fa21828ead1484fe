// A fake-quant layer gives exactly the accelerator's integers: 512 to 16 channels, 3x3, at every
// weight width, with no activation, with ReLU, and with a wide output.
#include <cstdio>
#include <random>

#include <q7/fake_quant.h>

namespace {

long count_differences(const q7::Convolution& conv, const q7::fake_quant::Parameters& parameters,
                       const q7::Tensor<std::int8_t>& input) {
  // What training computes, and what the accelerator does with the exported integers.
  const auto floats = q7::fake_quant::convolve(conv, parameters, q7::fake_quant::to_real(input));
  const auto integers = q7::simulate(conv, q7::fake_quant::quantize(parameters), input);

  const double scale = q7::fake_quant::output_scale(conv, parameters.weight_bits);
  long differences = 0;
  for (std::size_t i = 0; i < floats.values().size(); ++i)
    if (floats.values()[i] * scale != integers.values()[i]) ++differences;
  return differences;
}

}  // namespace

int main() try {
  const q7::Convolution plain{.in_channels = 512, .out_channels = 16, .kernel_size = 3};
  q7::Convolution relu = plain;
  relu.activation = q7::Activation::relu;
  q7::Convolution wide = plain;
  wide.wide = true;

  std::mt19937 random(1);
  q7::Tensor<std::int8_t> input({512, 8, 8});
  for (std::int8_t& value : input.values()) value = static_cast<std::int8_t>(random());
  q7::fake_quant::Parameters parameters{.weights = std::vector<float>(q7::weight_count(plain))};
  std::uniform_real_distribution<float> uniform(-0.015F, 0.015F);
  for (float& weight : parameters.weights) weight = uniform(random);

  long differences = 0;
  for (const int bits : {8, 4, 2, 1}) {
    parameters.weight_bits = bits;
    for (const q7::Convolution& conv : {plain, relu, wide})
      differences += count_differences(conv, parameters, input);
  }
  std::printf("%ld values differ\n", differences);
  return differences == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
