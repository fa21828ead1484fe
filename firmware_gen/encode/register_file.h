#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "encode/program.h"

namespace q7 {

/// One layer's registers in one quadrant, filled field by field.
class RegisterFile {
 public:
  struct Overflow {
    Field field;
    std::int64_t value;
  };

  /// A field that the device lacks takes only 0.
  void set(const Field& field, std::int64_t value);
  void flag(const Field& field, bool on = true) { set(field, on ? 1 : 0); }

  /// The first value that did not fit.
  [[nodiscard]] const std::optional<Overflow>& overflow() const { return overflow_; }

  /// Adds the registers that are not 0 to `writes`, joining other quadrants' equal ones.
  void merge_into(std::vector<RegisterWrite>& writes, int quadrant) const;

 private:
  std::array<std::uint32_t, kLayerRegisterCount> values_{};
  std::array<std::string, kLayerRegisterCount> fields_;
  std::optional<Overflow> overflow_;
};

}  // namespace q7
