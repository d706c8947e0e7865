#include "tensor/dtype.hpp"

namespace tensorop {

std::optional<DType> parse_dtype(std::string_view name) {
  for (const DType type : all_dtypes) {
    if (name == name_of(type) || name == traits_of(type).numpy_name) return type;
  }
  return std::nullopt;
}

std::optional<DType> from_onnx_type(std::int64_t number) {
  for (const DType type : all_dtypes) {
    if (number == traits_of(type).onnx_number) return type;
  }
  return std::nullopt;
}

}  // namespace tensorop
