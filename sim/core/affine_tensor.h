// What makes an affine tensor valid, and how its integers are stored.
#pragma once

#include <string>
#include <string_view>

#include "core/array.h"
#include "q7/affine_tensor.h"

namespace q7::affine {

/// Why `quantizer` cannot describe a tensor of these sizes. Empty if it can.
std::string fault_of(const Quantizer& quantizer, const Dimensions& sizes);

// These throw Error.
void require_valid(const Quantizer& quantizer, const Dimensions& sizes);
void require_valid(const QuantizedTensor& tensor);
void require_valid(const FloatTensor& tensor);

/// In an Array, a 4-bit value takes a whole byte.
ElementType element_type_of(Type type);
Array integers_of(const QuantizedTensor& tensor);
QuantizedTensor tensor_of(const Array& integers, const Quantizer& quantizer);

/// Two values to a byte, the first in the low half. Rows are not padded.
std::string pack_nibbles(std::string_view values);
std::string unpack_nibbles(std::string_view bytes);

}  // namespace q7::affine
