#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tensorop {

enum class DType {
  f16,
  bf16,
  f32,
  f64,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  boolean,
  f8e4m3fn,
  f8e4m3fnuz,
  f8e5m2,
  f8e5m2fnuz,
  f8e8m0,
  f4e2m1,
  i4,
  u4,
  i2,
  u2
};

/// The types that operators compute in.
inline constexpr std::array standard_dtypes{DType::f16, DType::bf16, DType::f32,    DType::f64, DType::i8,
                                            DType::i16, DType::i32,  DType::i64,    DType::u8,  DType::u16,
                                            DType::u32, DType::u64,  DType::boolean};

/// The types that only store quantised numbers. In memory an element has a byte to itself, whose spare high
/// bits are 0.
inline constexpr std::array narrow_dtypes{
    DType::f8e4m3fn, DType::f8e4m3fnuz, DType::f8e5m2, DType::f8e5m2fnuz, DType::f8e8m0,
    DType::f4e2m1,   DType::i4,         DType::u4,     DType::i2,         DType::u2};

inline constexpr auto all_dtypes = [] {
  std::array<DType, standard_dtypes.size() + narrow_dtypes.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all.at(i) = static_cast<DType>(i);
  return all;
}();

enum class TypeKind { floating, signed_integer, unsigned_integer, boolean };

struct TypeTraits {
  std::string_view name;
  std::string_view numpy_name;  ///< Or that of ml_dtypes.
  int onnx_number;
  TypeKind kind;
  int bits;
  int mantissa_bits = 0;  ///< Of a float, without the hidden one.
};

/// In the order of DType.
inline constexpr std::array<TypeTraits, all_dtypes.size()> type_traits{{
    {"f16", "float16", 10, TypeKind::floating, 16, 10},
    {"bf16", "bfloat16", 16, TypeKind::floating, 16, 7},
    {"f32", "float32", 1, TypeKind::floating, 32, 23},
    {"f64", "float64", 11, TypeKind::floating, 64, 52},
    {"i8", "int8", 3, TypeKind::signed_integer, 8},
    {"i16", "int16", 5, TypeKind::signed_integer, 16},
    {"i32", "int32", 6, TypeKind::signed_integer, 32},
    {"i64", "int64", 7, TypeKind::signed_integer, 64},
    {"u8", "uint8", 2, TypeKind::unsigned_integer, 8},
    {"u16", "uint16", 4, TypeKind::unsigned_integer, 16},
    {"u32", "uint32", 12, TypeKind::unsigned_integer, 32},
    {"u64", "uint64", 13, TypeKind::unsigned_integer, 64},
    {"bool", "bool_", 9, TypeKind::boolean, 8},
    {"f8e4m3fn", "float8_e4m3fn", 17, TypeKind::floating, 8, 3},
    {"f8e4m3fnuz", "float8_e4m3fnuz", 18, TypeKind::floating, 8, 3},
    {"f8e5m2", "float8_e5m2", 19, TypeKind::floating, 8, 2},
    {"f8e5m2fnuz", "float8_e5m2fnuz", 20, TypeKind::floating, 8, 2},
    {"f8e8m0", "float8_e8m0fnu", 24, TypeKind::floating, 8, 0},
    {"f4e2m1", "float4_e2m1fn", 23, TypeKind::floating, 4, 1},
    {"i4", "int4", 22, TypeKind::signed_integer, 4},
    {"u4", "uint4", 21, TypeKind::unsigned_integer, 4},
    {"i2", "int2", 26, TypeKind::signed_integer, 2},
    {"u2", "uint2", 25, TypeKind::unsigned_integer, 2},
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

constexpr bool is_narrow(DType type) {
  return type >= narrow_dtypes.front();
}

constexpr bool is_narrow_float(DType type) {
  return is_narrow(type) && is_float(type);
}

constexpr bool is_standard_float(DType type) {
  return is_float(type) && !is_narrow(type);
}

/// Bits in one element.
constexpr int width_of(DType type) {
  return traits_of(type).bits;
}

/// As many ones.
constexpr std::uint64_t mask_of(DType type) {
  return UINT64_MAX >> (64 - width_of(type));
}

/// Bytes that one element takes in memory.
constexpr int size_of(DType type) {
  return (width_of(type) + 7) >> 3;
}

/// "f32", "bool".
constexpr std::string_view name_of(DType type) {
  return traits_of(type).name;
}

/// Takes our names and NumPy's ("float32").
std::optional<DType> parse_dtype(std::string_view name);

/// Nothing for a type that is out of scope.
std::optional<DType> from_onnx_type(std::int64_t number);

}  // namespace tensorop
