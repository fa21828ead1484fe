// What the fuzzer feeds. The tests replay `inputs/<target>/` through the same functions.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace q7::fuzz {

struct Target {
  std::string_view name;
  /// Throws Error to refuse the bytes. Any other exception, and CheckFailed, is q7's own fault.
  void (*read)(std::string_view bytes);
  /// Inputs to start from, made from tests/data and configs. The first one is accepted.
  std::vector<std::string> (*seeds)();
};

std::span<const Target> targets();

/// Whether the bytes are accepted. Throws for a fault of q7, such as a refusal without a way out.
bool accepts(const Target& target, std::string_view bytes);

}  // namespace q7::fuzz
