#include "families/map/formulas.hpp"

#include <fmt/core.h>

#include <cstdint>

#include "plan/launch_builder.hpp"

namespace tensorop {

std::string value_of(DType type, std::string_view bits) {
  switch (type) {
    case DType::f16:
      return fmt::format("f16_value({})", bits);
    case DType::bf16:
      return fmt::format("as_float(to_uint({}) << 16)", bits);
    case DType::f32:
      return fmt::format("as_float(to_uint({}))", bits);
    case DType::f64:
      return fmt::format("as_double({})", bits);
    case DType::i64:
      return fmt::format("as_long({})", bits);
    case DType::u64:
      return fmt::format("({})", bits);
    default:
      if (is_float(type)) return fmt::format("narrow_value(to_uint({}), {})", bits, type_number(type));
      if (!is_signed_integer(type)) return fmt::format("to_uint({})", bits);
      return fmt::format("(to_int(to_uint({0}) << {1}) >> {1})", bits, 32 - width_of(type));
  }
}

std::string real_literal(DType type, double number) {
  if (type == DType::f64) return fmt::format("({:.17e})", number);
  return fmt::format("({:.9e}f)", static_cast<float>(number));
}

std::string bits_of(DType type, std::string_view value) {
  switch (type) {
    case DType::f16:
      return fmt::format("f16_bits({})", value);
    case DType::bf16:
      return fmt::format("bf16_bits({})", value);
    case DType::f32:
      return fmt::format("as_uint({})", value);
    case DType::f64:
      return fmt::format("as_ulong({})", value);
    default:
      if (is_float(type)) return fmt::format("narrow_bits({}, {})", value, type_number(type));
      if (size_of(type) == 8) return fmt::format("to_bits({})", value);
      return fmt::format("(to_uint({}) & {:#x}u)", value, mask_of(type));
  }
}

}  // namespace tensorop
