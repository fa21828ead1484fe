// libFuzzer's entry points: q7_fuzz --target=NAME [--seed-into=FOLDER] [libFuzzer's arguments]
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <fstream>

#include <fmt/core.h>

#include "fuzz/targets.h"

namespace {

const q7::fuzz::Target* chosen = nullptr;

/// libFuzzer passes over the arguments that start with two dashes.
std::string_view value_of(std::string_view option, std::span<char*> arguments) {
  for (const std::string_view argument : arguments)
    if (argument.starts_with(option)) return argument.substr(option.size());
  return {};
}

[[noreturn]] void list_targets(int status) {
  for (const q7::fuzz::Target& target : q7::fuzz::targets()) fmt::print("{}\n", target.name);
  std::exit(status);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-non-const-parameter): libFuzzer's
extern "C" int LLVMFuzzerInitialize(int* count, char*** words) {
  const std::span<char*> arguments(*words, *count);
  const std::string_view name = value_of("--target=", arguments);
  const auto found = std::ranges::find(q7::fuzz::targets(), name, &q7::fuzz::Target::name);
  if (found == q7::fuzz::targets().end()) list_targets(name.empty() ? 0 : 2);
  chosen = &*found;

  const std::string_view folder = value_of("--seed-into=", arguments);
  if (folder.empty()) return 0;
  for (int number = 0; const std::string& seed : chosen->seeds())
    std::ofstream(fmt::format("{}/seed-{}", folder, number++), std::ios::binary) << seed;
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t count) {
  q7::fuzz::accepts(*chosen, {reinterpret_cast<const char*>(bytes), count});
  return 0;
}
// NOLINTEND(readability-identifier-naming,readability-non-const-parameter)
