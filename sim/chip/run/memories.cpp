#include "chip/run/memories.h"

#include <algorithm>

#include <fmt/core.h>

namespace q7 {
namespace {

using enum Origin::Cause;

std::string describe_byte(const Origin& origin) {
  const auto data = [&] {
    return fmt::format("lane {} at {}", origin.byte % kLanes,
                       describe_place(origin.unit, origin.byte / kLanes));
  };
  switch (origin.cause) {
    case unwritten_data:
      return data() + ", which was never written";
    case data_past_end:
      return data() + ", which is past the memory's end";
    case idle_lane:
      return fmt::format("{}, which is lost since layer {} wrote other lanes of that word", data(),
                         origin.spoiler);
    case unloaded_kernel:
      return fmt::format("word {} of the kernel memory of processor {}, which was never loaded",
                         origin.byte / kKernelWordBytes, origin.unit);
    case unloaded_bias:
      return fmt::format("entry {} of the bias memory of quadrant {}, which was never loaded",
                         origin.byte, origin.unit);
    case none:
      break;
  }
  return "a defined value";
}

}  // namespace

std::string describe(const Origin& origin) {
  if (origin.reader == Origin::kNoLayer) return "it is " + describe_byte(origin);
  return fmt::format("layer {} reads {}", origin.reader, describe_byte(origin));
}

std::string likely_cause(const Origin& origin) {
  switch (origin.cause) {
    case unloaded_kernel:
      return "load the weights after cnn_init(), from the weights.h that belongs to this cnn.c";
    case unloaded_bias:
      return "call cnn_load_bias() after cnn_init(), with the weights.h that belongs to this cnn.c";
    case idle_lane:
      return "give tensors that are needed at the same time separate words: start each at a "
             "processor that is a multiple of 4";
    default:
      return origin.reader == Origin::kNoLayer
                 ? "check the offset and the processors of the layer that should write there"
                 : "check that the input was loaded and any data buffer zeroed, and that the "
                   "layer's offset and processors match those of its source";
  }
}

std::string describe(const Writer& writer) {
  if (writer.execution == Writer::kNobody) return "nobody";
  return writer.execution == Writer::kBus ? "the CPU" : fmt::format("layer {}", +writer.layer);
}

std::int8_t undefined_content(std::int64_t place) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  return static_cast<std::int8_t>((static_cast<std::uint64_t>(place + 1) * kGoldenRatio >> 56) | 1);
}

std::string describe_place(int memory, std::int64_t word) {
  return fmt::format("offset {:#06x} of data memory {} (processors {}-{})", word * kLanes, memory,
                     memory * kLanes, memory * kLanes + kLanes - 1);
}

void DataMemory::store(std::int64_t word, std::uint32_t value) {
  for (int lane = 0; lane < kLanes; ++lane)
    (*this)[word][lane] = {static_cast<std::int8_t>(value >> (8 * lane)), {Writer::kBus}};
}

std::uint32_t DataMemory::load(std::int64_t word) {
  std::uint32_t value = 0;
  for (int lane = 0; lane < kLanes; ++lane)
    value |= std::uint32_t{static_cast<std::uint8_t>((*this)[word][lane].value)} << (8 * lane);
  return value;
}

void DataMemory::zero() {
  for (int word = 0; word < size_; ++word) store(word, 0);
}

void DataMemory::grow(std::int64_t words) {
  words_.reserve(size_);
  while (std::ssize(words_) < words) {
    const auto first = static_cast<std::int32_t>(words_.size() * kLanes);
    DataWord& word = words_.emplace_back();
    for (int lane = 0; lane < kLanes; ++lane)
      word[lane] = {
          .value = undefined_content(std::int64_t{first + lane} * kDataMemories + number_),
          .origin = {.cause = unwritten_data,
                     .unit = static_cast<std::uint8_t>(number_),
                     .byte = first + lane}};
  }
}

void ByteMemory::store(int index, std::uint8_t value) {
  if (index >= std::ssize(bytes_)) bytes_.resize(std::min(2 * index + 1, size_));
  bytes_[index] = value;
}

Memories::Memories(const Device& device) : biases(kQuadrants, ByteMemory(device.bias_entries)) {
  for (int memory = 0; memory < kDataMemories; ++memory)
    data.emplace_back(memory, device.data_memory_bytes / kLanes);
  for (int processor = 0; processor < kProcessors; ++processor)
    kernels.emplace_back(device.kernel_words_of(processor) * kKernelWordBytes);
}

}  // namespace q7
