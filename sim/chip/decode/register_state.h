// The accelerator's registers, as firmware has written them.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "device/device.h"
#include "device/registers.h"

namespace q7 {

/// One layer's registers in one quadrant.
struct LayerRegisters {
  std::array<std::uint32_t, kLayerRegisterCount> words{};

  std::uint32_t& operator[](LayerRegister reg) { return words.at(static_cast<int>(reg)); }
  std::uint32_t operator[](LayerRegister reg) const { return words.at(static_cast<int>(reg)); }
  /// A field that the device lacks is 0.
  [[nodiscard]] int get(const Field& field) const {
    return static_cast<int>(std::min<std::int64_t>(
        std::int64_t{(*this)[field.reg]} >> field.lsb & field.max(), kLargestValue));
  }
  [[nodiscard]] bool has(const Field& field) const { return get(field) != 0; }

  friend bool operator==(const LayerRegisters&, const LayerRegisters&) = default;

 private:
  /// Far above any sound count, and safe to multiply by 4.
  static constexpr int kLargestValue = 1 << 28;
};

struct QuadrantRegisters {
  std::uint32_t ctrl = 0;
  std::uint32_t sram = 0;
  std::uint32_t sequence = 0;  ///< LAYERS: the first and the final layer.
  std::uint32_t test = 0;
  std::vector<LayerRegisters> layers;  ///< FRAME, of which there is one, is among layer 0's.

  [[nodiscard]] int first_layer() const { return static_cast<int>(sequence >> 8 & 0xff); }
  [[nodiscard]] int final_layer() const { return static_cast<int>(sequence & 0xff); }
};

struct RegisterState {
  explicit RegisterState(const Device& chip) : device(&chip) {
    for (QuadrantRegisters& quadrant : quadrants) quadrant.layers.resize(chip.layers);
  }

  const Device* device;
  std::array<QuadrantRegisters, kQuadrants> quadrants;
  std::uint32_t fifo_ctrl = 0;
  std::uint32_t fast_fifo_ctrl = 0;
  std::uint32_t always_on = 0;
  /// Those that were told to run when quadrant 0 was last started.
  std::array<bool, kQuadrants> running{};

  [[nodiscard]] const LayerFields& fields() const { return device->registers->fields; }
  [[nodiscard]] const LayerRegisters& of(int layer, int quadrant = 0) const {
    return quadrants.at(quadrant).layers.at(layer);
  }
  /// Whether quadrant 0's CTRL has any of the bits.
  [[nodiscard]] bool mode(std::uint32_t bits) const { return (quadrants[0].ctrl & bits) != 0; }
};

}  // namespace q7
