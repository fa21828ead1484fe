#include "core/arithmetic.h"

#include <array>

#include <doctest/doctest.h>

#include "reference/operators.h"
#include "reference/reference_engine.h"
#include "support/networks.h"

namespace q7::test {
namespace {

using Values = std::vector<std::int32_t>;

Values run_once(const Network& network, const std::vector<std::int8_t>& input) {
  const auto engine = make_reference_engine(network);
  engine->run(input);
  return values_of(*engine, network, network.order.back());
}

TEST_CASE("outputs round half up, once, before the activation") {
  // The sum and the total shift; then the output with no activation, ReLU and Abs.
  const std::vector<std::array<int, 5>> rows{{64, 0, 1, 1, 1},    {-64, 0, 0, 0, 0},
                                             {-192, 0, -1, 0, 1}, {-193, 0, -2, 0, 2},
                                             {640, -1, 3, 3, 3},  {-20000, 0, -128, 0, 127},
                                             {-3, 9, -12, 0, 12}, {1 << 28, 15, 127, 127, 127}};
  for (const auto& row : rows) {
    CAPTURE(row[0]);
    CHECK(requantize(row[0], row[1], Activation::none) == row[2]);
    CHECK(requantize(row[0], row[1], Activation::relu) == row[3]);
    CHECK(requantize(row[0], row[1], Activation::abs) == row[4]);
  }
}

TEST_CASE("averages are symmetric about zero") {
  CHECK(average(5, 2, false) == 2);
  CHECK(average(-3, 2, false) == -1);
  CHECK(average(5, 2, true) == 3);
  CHECK(average(-3, 2, true) == -2);
  CHECK(average(-1, 4, true) == 0);
}

TEST_CASE("element-wise results are clipped once") {
  CHECK(run_once(build({"[{op: add, operands: 3}]", {3}}), {100, 100, -100}) == Values{100});
  CHECK(run_once(build({"[{op: sub}]", {2}}), {0, -128}) == Values{127});
  CHECK(run_once(build({"[{op: or}]", {2}}), {-128, 1}) == Values{-127});
  CHECK(run_once(build({"[{op: xor}]", {2}}), {-1, 5}) == Values{-6});
}

TEST_CASE("narrow weights raise the shift, and a wide output ignores it") {
  Convolution conv{.op = Operator::linear, .in_channels = 2, .out_channels = 1};
  const QuantizedParameters parameters{{7, -8}, {-3}, 4, -1};
  const Tensor<std::int8_t> input({2}, {100, -50});
  CHECK(simulate(conv, parameters, input).values()[0] == 45);
  conv.wide = true;
  CHECK(simulate(conv, parameters, input).values()[0] == 716);
}

TEST_CASE("a transposed convolution takes its kernel unmirrored") {
  const Convolution conv{Operator::conv_transpose2d, 1, 1, 3, 1, 1, false, Activation::none, true};
  CHECK(simulate(conv, {{1, 2, 3, 4, 5, 6, 7, 8, 9}}, {{1}, {2}}) ==
        Tensor<std::int32_t>({1, 2, 2}, {10, 12, 16, 18}));
}

TEST_CASE("simulate refuses arguments that do not fit together") {
  const Convolution conv{.in_channels = 2, .out_channels = 1};
  CHECK_MENTIONS(refusal([&] { simulate(conv, {{1}}, Tensor<std::int8_t>({2})); }),
                 "takes 2 weights");
  CHECK_MENTIONS(refusal([&] { simulate(conv, {{1, 1}}, Tensor<std::int8_t>({3})); }),
                 "takes 2 channels");
  CHECK_MENTIONS(refusal([&] { simulate(conv, {{1, 1}, {}, 8, 16}, Tensor<std::int8_t>({2})); }),
                 "output_shift");
}

TEST_CASE("cases in which the vendor's golden model is wrong or undefined") {
  SUBCASE("a 1-D average rounds") {
    Checkpoint identity;
    identity.set("w.weight", Array::of_floats({1, 1, 1}, std::array{2.0F}));
    const Network network =
        build("[{op: conv1d, kernel_size: 1, pad: 0, avg_pool: 2, output_shift: 6}]", identity,
              {1, 2}, kMax78000, true);
    CHECK(run_once(network, {1, 2}) == Values{2});
  }
  SUBCASE("a 1-D maximum dilates") {
    CHECK(run_once(build({"[{op: none, max_pool: 2, pool_dilation: 2}]", {1, 4}, {}, &kMax78002}),
                   {1, 2, 9, 3}) == Values{9, 3});
  }
  SUBCASE("a crop may leave the tail alone") {
    CHECK(run_once(build({"[{op: none, in_crop: [1, 0]}]", {1, 3}}), {1, 2, 3}) == Values{2, 3});
  }
  SUBCASE("sources laid end to end keep their channels apart") {
    const Network network =
        build({"[{op: none}, {op: none, in_sequences: [input, 0], in_dim: 4}]", {2, 2}});
    CHECK(run_once(network, {1, 2, 3, 4}) == Values{1, 2, 1, 2, 3, 4, 3, 4});
  }
  SUBCASE("one source gives its operands pixel by pixel") {
    CHECK(run_once(build({"[{op: sub, in_dim: 2}]", {1, 4}}), {9, 1, 7, 2}) == Values{8, 5});
  }
  SUBCASE("bypass sums the window") {
    const Network network =
        build({"[{op: conv1d, kernel_size: 2, pad: 0, bypass: true, out_channels: 1}]",
               {2, 3},
               {},
               &kMax78002});
    CHECK(run_once(network, {1, 2, 3, 10, 20, 30}) == Values{33, 55});
  }
}

}  // namespace
}  // namespace q7::test
