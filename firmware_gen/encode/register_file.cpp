#include "encode/register_file.h"

#include <algorithm>

#include <fmt/core.h>

namespace q7 {

void RegisterFile::set(const Field& field, std::int64_t value) {
  if (value == 0) return;
  if (value < 0 || value > field.max()) {
    if (!overflow_) overflow_ = {field, value};
    return;
  }
  const int reg = static_cast<int>(field.reg);
  values_.at(reg) |= static_cast<std::uint32_t>(value) << field.lsb;
  std::string& text = fields_.at(reg);
  text += fmt::format("{}{}", text.empty() ? "" : ", ", field.name);
  if (field.width == 1) return;
  const bool is_mask_or_address =
      field.reg == LayerRegister::enable ||
      (field.reg >= LayerRegister::wptr && field.reg <= LayerRegister::rptr);
  text += is_mask_or_address ? fmt::format(" {:#x}", value) : fmt::format(" {}", value);
}

void RegisterFile::merge_into(std::vector<RegisterWrite>& writes, int quadrant) const {
  for (int index = 0; index < kLayerRegisterCount; ++index) {
    if (values_.at(index) == 0) continue;
    const auto reg = static_cast<LayerRegister>(index);
    auto write = std::ranges::find_if(writes, [&](const RegisterWrite& other) {
      return other.reg > reg || (other.reg == reg && other.value == values_.at(index));
    });
    if (write == writes.end() || write->reg != reg)
      write = writes.insert(write, {reg, 0, values_.at(index), fields_.at(index)});
    write->quadrants |= 1U << quadrant;
  }
}

}  // namespace q7
