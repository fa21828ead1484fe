#include "network/checkpoint.h"

#include <algorithm>

#include "core/report.h"

namespace q7 {

bool Checkpoint::has(std::string_view key) const {
  return std::ranges::find(entries, key, &Entry::key) != entries.end();
}

const Array* Checkpoint::find(std::string_view key) const {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  if (found == entries.end()) return nullptr;
  if (!found->opaque.empty())
    refuse(in_file(file), fmt::format("`{}` is {}, not a plain tensor", key, found->opaque),
           "save `model.state_dict()` with ordinary, dense tensors");
  return &found->array;
}

void Checkpoint::set(const std::string& key, Array array) {
  const auto found = std::ranges::find(entries, key, &Entry::key);
  Entry& entry = found == entries.end() ? entries.emplace_back() : *found;
  entry = {.key = key, .array = std::move(array)};
}

}  // namespace q7
