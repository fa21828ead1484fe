#include "cli/network_options.h"

#include <array>
#include <thread>

#include "core/layer.h"

namespace q7::cli {
namespace {

constexpr std::array<Option, 10> kNetworkOptions{{
    {"weights", "FILE", "the checkpoint: .pth.tar or .npz"},
    {"input", "FILE", "a sample or a batch: .npy, IDX, PNG or JPEG"},
    {"input-shape", "CxHxW", "the shape of one sample, before folding (CxL for 1-D data)"},
    {"fold", "N", "spread each NxN block of the input over channels"},
    {"device", "NAME", "max78000 (default) or max78002"},
    {"avg-pool-rounding", "", "round average pools instead of truncating them"},
    {"fifo", "", "feed the firmware's input through the FIFO (streaming implies it)"},
    {"overlap-data", "", "changes nothing: safe overlaps are always accepted, unsafe ones never"},
    {"overwrite", "", "write into a project folder that is not empty"},
    kJsonOption,
}};

std::optional<Shape> input_shape(const Arguments& arguments) {
  if (!arguments.has("input-shape")) return std::nullopt;
  std::vector<int> sizes = arguments.numbers("input-shape", "xX,", "3x32x32");
  if (sizes.size() > 3 ||
      element_count({sizes.begin(), sizes.end()}, kMaxTensorSize).value_or(0) == 0)
    arguments.refuse_value("input-shape",
                           "give channels, rows and columns of one sample, as in 3x32x32");
  sizes.resize(3, 1);
  return Shape{sizes[0], sizes[1], sizes[2]};
}

}  // namespace

std::span<const Option> network_options() { return kNetworkOptions; }

LoadRequest load_request(const Arguments& arguments) {
  if (!arguments.has(Arguments::kFile))
    refuse({}, "no network is named",
           "name its description after the verb: `q7 VERB NETWORK.yaml ...`");
  return {.description = arguments.text(Arguments::kFile),
          .weights = arguments.text("weights"),
          .input = arguments.text("input"),
          .input_shape = input_shape(arguments),
          .fold = arguments.count("fold", 1, 32).value_or(1),
          .device = arguments.has("device") ? &find_device(arguments.text("device")) : &kMax78000,
          .avg_pool_rounding = arguments.has("avg-pool-rounding"),
          .fifo = arguments.has("fifo"),
          .layers_without_bias = arguments.numbers("no-bias", ",", "0,1,2"),
          .held = arguments.held};
}

ConvertOptions convert_options(const Arguments& arguments, const Device& device) {
  ConvertOptions options{.device = &device};
  options.weight_bits = arguments.count("bits", 1, 8).value_or(options.weight_bits);
  if (!is_weight_width(options.weight_bits)) arguments.refuse_value("bits", "use 1, 2, 4 or 8");
  options.batch_norm_epsilon =
      arguments.non_negative("bn-epsilon").value_or(options.batch_norm_epsilon);
  return options;
}

EngineKind chosen_engine(const Arguments& arguments) {
  return arguments.has("engine") ? find_engine(arguments.text("engine")) : EngineKind::fast;
}

int thread_count(const Arguments& arguments) {
  return arguments.count("threads", 1, 1024)
      .value_or(static_cast<int>(std::thread::hardware_concurrency()));
}

LoadRequest planning_request(const Arguments& arguments) {
  LoadRequest request = load_request(arguments);
  request.allow_untrained = true;
  request.convert_floats = convert_options(arguments, *request.device);
  return request;
}

LoadRequest simulation_request(const Arguments& arguments) {
  LoadRequest request = load_request(arguments);
  request.input = arguments.required("input", "the data to run the network on");
  if (chosen_engine(arguments) == EngineKind::fake_quant)
    request.convert_floats = ConvertOptions{.device = request.device};
  return request;
}

}  // namespace q7::cli
