#include "device/processor_map.h"

#include "core/text.h"

namespace q7 {

std::string to_string(ProcessorMap map) {
  std::vector<std::string> runs;
  for (ProcessorMap rest = map; !rest.empty();) {
    const int first = rest.lowest();
    const int end = first + std::countr_one(rest.bits >> first);
    runs.push_back(end - first == 1 ? std::to_string(first) : fmt::format("{}-{}", first, end - 1));
    rest.bits &= ~ProcessorMap::lowest_of(end).bits;
  }
  if (runs.empty()) return "no processor";
  return (map.count() == 1 ? "processor " : "processors ") + joined(runs, ", ");
}

}  // namespace q7
