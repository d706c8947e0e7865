#pragma once

// Running a model's f32 nodes in a 16-bit type, and the other way round.

#include "model/host_calls.hpp"

namespace tensorop {

inline bool is_16_bit_float(const TensorInfo& info) {
  return is_float(info.dtype) && size_of(info.dtype) == 2;
}

/// The same operation with `to` for each input of the type `from`. Nothing for bookkeeping, where there is no
/// such input, and where the operator or a parameter's value needs that type.
std::optional<Operation> retyped(const Call& call, DType from, DType to);

}  // namespace tensorop
