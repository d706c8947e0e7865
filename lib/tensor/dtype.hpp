#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace tensorop {

enum class DType { f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean };

inline constexpr std::array all_dtypes{DType::f16, DType::bf16, DType::f32,    DType::f64, DType::i8,
                                       DType::i16, DType::i32,  DType::i64,    DType::u8,  DType::u16,
                                       DType::u32, DType::u64,  DType::boolean};

constexpr bool is_float(DType type) {
  return type <= DType::f64;
}

constexpr bool is_signed_integer(DType type) {
  return type >= DType::i8 && type <= DType::i64;
}

constexpr bool is_unsigned_integer(DType type) {
  return type >= DType::u8 && type <= DType::u64;
}

constexpr bool is_integer(DType type) {
  return is_signed_integer(type) || is_unsigned_integer(type);
}

/// Bytes in one element.
constexpr int size_of(DType type) {
  constexpr std::array sizes{2, 2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1};
  return sizes[static_cast<std::size_t>(type)];
}

/// "f32", "bool".
std::string_view name_of(DType type);

/// Takes our names and NumPy's ("float32").
std::optional<DType> parse_dtype(std::string_view name);

}  // namespace tensorop
