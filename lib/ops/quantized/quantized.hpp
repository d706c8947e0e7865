#pragma once

// What the files of quantised operators share.

#include <string_view>

#include "ops/common.hpp"

namespace tensorop {

inline std::vector<DType> byte_types() {
  return {DType::i8, DType::u8};
}

/// The float types that f32 holds.
inline std::vector<DType> scale_types() {
  return {DType::f16, DType::bf16, DType::f32};
}

/// Refuses an input that is given, and is not one element of an allowed type.
inline void require_scalar(std::string_view name, const Operation& operation, int input,
                           const std::vector<DType>& allowed) {
  if (!operation.has_input(input)) return;
  const TensorInfo& given = operation.inputs[input];
  require_among(name, given.dtype, allowed);
  if (given.elements() != 1) throw bad_input("{} is {}; wanted one element", name, describe(given));
}

/// One of the inputs, or an absent tensor.
inline Tensor given_or_absent(std::span<const Tensor> inputs, int input) {
  return input >= 0 && input < std::ssize(inputs) ? inputs[input] : Tensor(TensorInfo::none());
}

}  // namespace tensorop
