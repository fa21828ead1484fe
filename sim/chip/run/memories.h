// The accelerator's memories. Every byte knows whether it is defined, and if not, why.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "device/device.h"

namespace q7 {

/// The byte that an undefined value stems from.
struct Origin {
  enum class Cause : std::uint8_t {
    none,  ///< The value is defined.
    unwritten_data,
    data_past_end,
    idle_lane,  ///< A layer wrote other lanes of its word.
    unloaded_kernel,
    unloaded_bias
  };
  static constexpr std::uint8_t kNoLayer = 0xff;

  Cause cause = Cause::none;
  std::uint8_t unit = 0;  ///< The data memory, processor or quadrant.
  std::uint8_t reader = kNoLayer;
  std::uint8_t spoiler = kNoLayer;  ///< For an idle lane.
  std::int32_t byte = 0;

  [[nodiscard]] bool defined() const { return cause == Cause::none; }
};

/// "layer 2 reads word 7 of the kernel memory of processor 3, which was never loaded"
std::string describe(const Origin& origin);
/// What usually leads to it.
std::string likely_cause(const Origin& origin);

/// The bus, or one execution of one layer.
struct Writer {
  static constexpr std::uint32_t kNobody = 0;
  static constexpr std::uint32_t kBus = 1;

  std::uint32_t execution : 24 = kNobody;
  std::uint32_t layer : 8 = Origin::kNoLayer;

  friend bool operator==(const Writer&, const Writer&) = default;
};

std::string describe(const Writer& writer);

struct DataByte {
  std::int8_t value = 0;
  Writer writer;
  Origin origin;
};

using DataWord = std::array<DataByte, kLanes>;

/// Fixed for its place and never 0, so that firmware which relies on it fails its own test.
std::int8_t undefined_content(std::int64_t place);

/// "offset 0x0010 of data memory 1 (processors 4-7)"
std::string describe_place(int memory, std::int64_t word);

/// Memories take room only as far as they are used.
class DataMemory {
 public:
  DataMemory(int number, int words) : number_(number), size_(words) {}

  [[nodiscard]] int size() const { return size_; }
  /// `word` is below `size()`.
  DataWord& operator[](std::int64_t word) {
    if (word >= std::ssize(words_)) grow(word + 1);
    return words_[word];
  }
  void store(std::int64_t word, std::uint32_t value);
  std::uint32_t load(std::int64_t word);
  void zero();
  void lose() { words_.clear(); }

 private:
  void grow(std::int64_t words);

  int number_;
  int size_;
  std::vector<DataWord> words_;
};

/// A kernel or bias memory.
class ByteMemory {
 public:
  explicit ByteMemory(int bytes) : size_(bytes) {}

  [[nodiscard]] int size() const { return size_; }
  /// Nothing if it was never loaded, or lies past the end.
  [[nodiscard]] std::optional<std::uint8_t> at(std::int64_t index) const {
    if (index >= std::ssize(bytes_)) return std::nullopt;
    return bytes_[index];
  }
  void store(int index, std::uint8_t value);
  void zero() { bytes_.assign(size_, 0); }
  void lose() { bytes_.clear(); }

 private:
  int size_;
  std::vector<std::optional<std::uint8_t>> bytes_;
};

struct Memories {
  explicit Memories(const Device& device);

  std::vector<DataMemory> data;
  std::vector<ByteMemory> kernels;  ///< By processor; nine bytes a word, least significant first.
  std::vector<ByteMemory> biases;   ///< By quadrant.
};

}  // namespace q7
