#pragma once

// Tensors and their elements as JSON.

#include <string>
#include <string_view>

#include "io/source.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// Opens {"dtype": "f32", "shape": [2], "data": [1, "nan"]}.
TensorSource open_inline(std::string_view text);

/// Refuses anything but a list of whole numbers that are 0 or more.
Shape extents_from_json(const Json& list, const std::string& what);

/// An element's exact value; NaN and the infinities as "nan", "inf" and "-inf".
Json element_json(DType type, Bits bits);

/// {"dtype": "f32", "shape": [2, 3]}, or null for an input that is left out.
Json tensor_json(const TensorInfo& info);

}  // namespace tensorop
