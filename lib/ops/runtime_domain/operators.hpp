#pragma once

// ONNX Runtime's own operators, of the domain com.microsoft.

#include "ops/graph/composition.hpp"

namespace tensorop {

inline constexpr const char* runtime_group = "ONNX Runtime's";

/// The floats that its operators take.
inline std::vector<DType> model_float_types() {
  return {DType::f16, DType::bf16, DType::f32};
}

inline TensorSchema optional_tensor(std::string name, std::string help) {
  return {std::move(name), std::move(help), true};
}

/// The product of 8-bit integers less their zero points, times their scales, plus a bias, in f32. The
/// operands are in MatMulIntegerToFloat's order.
fusion::View scaled_integer_product(Parts& parts, const std::array<fusion::View, 7>& operands);

std::vector<OperatorSchema> block_weight_operators();
std::vector<OperatorSchema> float8_operators();
std::vector<OperatorSchema> dynamic_product_operators();
std::vector<OperatorSchema> fused_layer_operators();
std::vector<OperatorSchema> skip_normalization_operators();
std::vector<OperatorSchema> multi_head_operators();
std::vector<OperatorSchema> group_query_operators();
std::vector<OperatorSchema> expert_operators();

}  // namespace tensorop
