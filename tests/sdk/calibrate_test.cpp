#include <cmath>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "support/cases.h"
#include "support/networks.h"
#include "support/scratch.h"

namespace q7::test {
namespace {

using nlohmann::json;
using Command = std::vector<std::string>;

const std::string kImages = Q7_SOURCE_DIR "/configs/samples/images.idx.gz";
const std::string kLabels = Q7_SOURCE_DIR "/configs/samples/labels.idx.gz";
const Command kNormalisation{"--pixel-mean", "0.286", "--pixel-std", "0.353"};

Command on_model(const std::string& verb, const std::string& weights) {
  return {verb, data_path("calibrate/network.yaml"), "--weights", weights, "--json"};
}

Command quantize_model(const std::string& name) {
  return on_model("quantize", data_path("calibrate/" + name)) + Command{"--output", "q.npz"};
}

json answer_of(const Scratch& scratch, const Command& command) {
  const Finished finished = scratch.q7(command);
  REQUIRE_MESSAGE(finished.status == 0, finished.err);
  return json::parse(finished.out);
}

double pytorch_top1() {
  return json::parse(read_file(data_path("calibrate/pytorch.json")))["top1"];
}

TEST_CASE("a float model keeps its accuracy, and other verbs then scale their input") {
  const Scratch scratch;
  const json result = answer_of(
      scratch,
      quantize_model("float.pt") + kNormalisation +
          Command{"--calibrate", kImages, "--calibration-samples", "16", "--labels", kLabels});
  CHECK(result["top1_before"].get<double>() == doctest::Approx(pytorch_top1()));
  CHECK(result["top1_after"].get<double>() > pytorch_top1() - 0.025);
  CHECK(result["input_scale"].get<double>() == doctest::Approx((1 - 0.286) / 0.353 / 127));
  CHECK(result["outputs"][0]["error"].get<double>() < 0.03);
  const Command evaluate =
      on_model("eval", "q.npz") + Command{"--input", kImages, "--labels", kLabels};
  CHECK(answer_of(scratch, evaluate)["top1"] == result["top1_after"]);
}

TEST_CASE("an affine model converts without data") {
  const Scratch scratch;
  const json result = answer_of(scratch, quantize_model("affine.pt") + kNormalisation +
                                             Command{"--input", kImages, "--labels", kLabels});
  CHECK(result["calibration_samples"] == 0);
  CHECK(result["top1_after"].get<double>() > pytorch_top1() - 0.035);
}

TEST_CASE("calibration's options are never ignored") {
  const Scratch scratch;
  const auto fault = [&](const Command& options) {
    const Finished finished = scratch.q7(quantize_model("float.pt") + options);
    CHECK(finished.status == 2);
    return finished.out;
  };
  CHECK_MENTIONS(fault({"--labels", kLabels}), "belongs to calibration");
  CHECK_MENTIONS(fault({"--calibrate", kImages, "--pixel-mean", "1,2"}), "has 1 channel");
  CHECK_MENTIONS(fault({"--calibrate", kImages, "--pixel-std", "0"}), "not positive");
  CHECK_MENTIONS(fault(Command{"--calibrate", data_path("formats/input.npy")} + kNormalisation),
                 "holds no pixels");
  CHECK(scratch.names().empty());
}

}  // namespace
}  // namespace q7::test
