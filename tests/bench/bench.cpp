// Times every engine and kernel on one network, as ratios to the reference engine.
//
// usage: q7_bench NETWORK.yaml WEIGHTS INPUT [DEVICE]
#include <algorithm>
#include <chrono>

#include "api/load.h"
#include "core/layer.h"
#include "core/random.h"
#include "fast/fast_engine.h"

namespace q7 {
namespace {

/// The best of several rounds, which is the least disturbed by other work.
double inputs_per_second(Engine& engine, std::span<const std::int8_t> input) {
  using Clock = std::chrono::steady_clock;
  double best = 0;
  for (int round = 0; round < 5; ++round) {
    const Clock::time_point start = Clock::now();
    std::chrono::duration<double> elapsed{};
    int done = 0;
    for (; elapsed.count() < 0.1; ++done, elapsed = Clock::now() - start) engine.run(input);
    best = std::max(best, done / elapsed.count());
  }
  return best;
}

double products_of(const Network& network) {
  double products = 0;
  for (const Layer& layer : network.layers) {
    if (!layer.conv) continue;
    const bool transposed = layer.conv->op == Operator::conv_transpose2d;
    products += static_cast<double>(weight_count(*layer.conv) *
                                    (transposed ? layer.pooled : layer.output).pixels());
  }
  return products;
}

void bench(const LoadRequest& request) {
  Report report;
  const LoadedNetwork loaded = load_network(request, report);
  std::vector<std::int8_t> input(loaded.network.input.size());
  RandomInputs(0).fill(input);

  fmt::print("{}, one thread\n{:<18}{:>10}{:>9}{:>13}\n", request.description, "engine", "inputs/s",
             "GMAC/s", "x reference");
  double reference = 0;
  const auto measure = [&](std::string_view name, Engine& engine) {
    const double rate = inputs_per_second(engine, input);
    if (reference == 0) reference = rate;
    fmt::print("{:<18}{:>10.0f}{:>9.1f}{:>13.1f}\n", name, rate,
               rate * products_of(loaded.network) / 1e9, rate / reference);
  };
  for (const EngineKind kind : {EngineKind::reference, EngineKind::fake_quant, EngineKind::chip})
    measure(to_string(kind), *loaded.make_engine(kind, report));
  for (const fast::Kernel& kernel : fast::kernels_for_this_cpu())
    measure(fmt::format("fast, {}", kernel.name), *make_fast_engine(loaded.network, kernel));
}

}  // namespace
}  // namespace q7

int main(int argc, char** argv) try {
  if (argc < 4)
    q7::refuse({}, "too few arguments", "usage: q7_bench NETWORK.yaml WEIGHTS INPUT [DEVICE]");
  const q7::Device& device = argc > 4 ? q7::find_device(argv[4]) : q7::kMax78000;
  q7::bench({.description = argv[1],
             .weights = argv[2],
             .input = argv[3],
             .device = &device,
             .convert_floats = q7::ConvertOptions{.device = &device}});
  return 0;
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 2;
}
