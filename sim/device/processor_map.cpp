#include "device/processor_map.h"

#include "core/text.h"

namespace q7 {

std::vector<ProcessorMap> ProcessorMap::runs() const {
  std::vector<ProcessorMap> result;
  for (ProcessorMap rest = *this; !rest.empty(); rest.bits &= ~result.back().bits)
    result.push_back(
        {rest.bits & lowest_of(rest.lowest() + std::countr_one(rest.bits >> rest.lowest())).bits});
  return result;
}

std::string to_string(ProcessorMap map) {
  std::vector<std::string> runs;
  for (const ProcessorMap run : map.runs())
    runs.push_back(run.count() == 1 ? std::to_string(run.lowest())
                                    : fmt::format("{}-{}", run.lowest(), run.highest()));
  if (runs.empty()) return "no processor";
  return (map.count() == 1 ? "processor " : "processors ") + joined(runs, ", ");
}

}  // namespace q7
