#include <doctest/doctest.h>

#include "formats/arrays/npz.h"
#include "formats/checkpoint/checkpoint_file.h"
#include "q7/affine_file.h"
#include "support/cases.h"
#include "support/networks.h"
#include "support/scratch.h"

namespace q7::test {
namespace {

using affine::Type;

/// A recording has an affine tensor as `<key>:int`, `<key>:scales` and `<key>:zero_points`.
void check_holds_recorded_tensors(const std::string& file, const std::string& recording) {
  const Checkpoint checkpoint = read_checkpoint(data_path("affine/" + file));
  const std::map<std::string, Array> arrays = read_arrays(data_path("affine/" + recording));
  for (const auto& named : arrays) {
    const std::string& name = named.first;
    CAPTURE(name);
    const std::string key = name.substr(0, name.find(':'));
    if (name.ends_with(":int")) {
      const auto tensor = checkpoint.find_affine(key).value_or(affine::QuantizedTensor{});
      CHECK(tensor.sizes == named.second.dimensions);
      CHECK(std::ranges::equal(tensor.values, named.second.values()));
      CHECK(tensor.quantizer.scales == arrays.at(key + ":scales").values());
      CHECK(tensor.quantizer.zero_points == arrays.at(key + ":zero_points").values());
    } else if (name == key && name != "x" && name != "y") {
      REQUIRE(checkpoint.has(key));
      CHECK(checkpoint.find(key)->values() == named.second.values());
    }
  }
}

std::map<std::string, affine::QuantizedTensor> tensors_of_every_kind() {
  return {{"bytes", {{2}, {0, 255}, {Type::quint8, {0.1}, {3}}}},
          {"channels", {{1, 2}, {-128, 127}, {Type::qint8, {0.1, 0.3}, {0, -4}, 1}}},
          {"words", {{2}, {-2147483647 - 1, 2147483647}, {Type::qint32, {1e-7}, {-9}}}},
          {"nibbles", {{3, 1}, {15, 0, 9}, {Type::quint4x2, {0.5, 2, 3}, {1.5, -20, 0}, 0, true}}}};
}

void check_holds_every_kind(const std::string& path) {
  std::map<std::string, affine::QuantizedTensor> loaded;
  for (const auto& [key, tensor] : affine::load_state_dict(path))
    loaded[key] = std::get<affine::QuantizedTensor>(tensor);
  CHECK(loaded == tensors_of_every_kind());
}

TEST_CASE("PyTorch's quantized state dicts give every tensor") {
  check_holds_recorded_tensors("state-dict-static/model.pt", "state-dict-static/tensors.npz");
  check_holds_recorded_tensors("state-dict-dynamic/model.pt", "state-dict-dynamic/tensors.npz");
  check_holds_recorded_tensors("packed.pt", "packed.npz");
}

TEST_CASE("affine tensors come back from both formats as they were written") {
  std::vector<affine::NamedTensor> written;
  for (const auto& [key, tensor] : tensors_of_every_kind()) written.push_back({key, tensor});
  const Scratch scratch;
  for (const char* name : {"affine-1.npz", "affine-1.pth.tar"}) {
    affine::save_state_dict(written, scratch / name);
    check_holds_every_kind(scratch / name);
  }
}

TEST_CASE("affine checkpoints of format 1 give their values") {
  check_holds_every_kind(data_path("formats/affine-1.npz"));
  check_holds_every_kind(data_path("formats/affine-1.pth.tar"));
}

TEST_CASE("an affine tensor is never taken for the accelerator's integers") {
  const Checkpoint checkpoint = read_checkpoint(data_path("affine/state-dict-static/model.pt"));
  CHECK_MENTIONS(refusal([&] { static_cast<void>(checkpoint.find("conv1.weight")); }),
                 "`q7 quantize`");
}

TEST_CASE("an affine tensor whose parts do not fit is refused") {
  const Scratch scratch;
  const auto fault = [&](const std::vector<NamedArray>& arrays) {
    OutputFiles files({});
    write_npz(arrays, scratch / "a.npz", files);
    files.commit();
    return refusal([&] { read_checkpoint(scratch / "a.npz"); });
  };
  const Array sixteen{ElementType::uint8, {1}, "\x10"};
  const NamedArray scale{"w:scales", Array::of_float(1)};
  const NamedArray zero{"w:zero_points", {ElementType::uint8, {1}, "\1"}};
  CHECK(fault({{"w:quint8", sixteen}, scale, zero}) == "accepted");
  CHECK_MENTIONS(fault({{"w:quint8", sixteen}, scale}), "not followed by its scales");
  CHECK_MENTIONS(fault({{"w:quint4x2", sixteen}, scale, zero}), "not of its type");
  CHECK_MENTIONS(fault({{"w:quint8", sixteen}, {"w:scales", Array::of_float(0)}, zero}), "scale 0");
}

}  // namespace
}  // namespace q7::test
