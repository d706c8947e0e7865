#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace tensorop {

enum class DType { f16, bf16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64, boolean };

inline constexpr std::array all_dtypes{DType::f16, DType::bf16, DType::f32,    DType::f64, DType::i8,
                                       DType::i16, DType::i32,  DType::i64,    DType::u8,  DType::u16,
                                       DType::u32, DType::u64,  DType::boolean};

enum class TypeKind { floating, signed_integer, unsigned_integer, boolean };

struct TypeTraits {
  std::string_view name;
  std::string_view numpy_name;
  TypeKind kind;
  int bits;               ///< As stored.
  int mantissa_bits = 0;  ///< Of a float, without the hidden one. A sign and the exponent take the rest.
};

/// In the order of DType.
inline constexpr std::array<TypeTraits, all_dtypes.size()> type_traits{{
    {"f16", "float16", TypeKind::floating, 16, 10},
    {"bf16", "bfloat16", TypeKind::floating, 16, 7},
    {"f32", "float32", TypeKind::floating, 32, 23},
    {"f64", "float64", TypeKind::floating, 64, 52},
    {"i8", "int8", TypeKind::signed_integer, 8},
    {"i16", "int16", TypeKind::signed_integer, 16},
    {"i32", "int32", TypeKind::signed_integer, 32},
    {"i64", "int64", TypeKind::signed_integer, 64},
    {"u8", "uint8", TypeKind::unsigned_integer, 8},
    {"u16", "uint16", TypeKind::unsigned_integer, 16},
    {"u32", "uint32", TypeKind::unsigned_integer, 32},
    {"u64", "uint64", TypeKind::unsigned_integer, 64},
    {"bool", "bool_", TypeKind::boolean, 8},
}};

constexpr const TypeTraits& traits_of(DType type) {
  return type_traits[static_cast<std::size_t>(type)];
}

constexpr bool is_float(DType type) {
  return traits_of(type).kind == TypeKind::floating;
}

constexpr bool is_signed_integer(DType type) {
  return traits_of(type).kind == TypeKind::signed_integer;
}

constexpr bool is_unsigned_integer(DType type) {
  return traits_of(type).kind == TypeKind::unsigned_integer;
}

constexpr bool is_integer(DType type) {
  return is_signed_integer(type) || is_unsigned_integer(type);
}

/// Bytes in one element.
constexpr int size_of(DType type) {
  return traits_of(type).bits >> 3;
}

/// "f32", "bool".
constexpr std::string_view name_of(DType type) {
  return traits_of(type).name;
}

/// Takes our names and NumPy's ("float32").
std::optional<DType> parse_dtype(std::string_view name);

}  // namespace tensorop
