#include "tensor/dtype.hpp"

namespace tensorop {
namespace {

struct Names {
  std::string_view ours;
  std::string_view numpy;
};

constexpr std::array<Names, all_dtypes.size()> names{{{"f16", "float16"},
                                                      {"bf16", "bfloat16"},
                                                      {"f32", "float32"},
                                                      {"f64", "float64"},
                                                      {"i8", "int8"},
                                                      {"i16", "int16"},
                                                      {"i32", "int32"},
                                                      {"i64", "int64"},
                                                      {"u8", "uint8"},
                                                      {"u16", "uint16"},
                                                      {"u32", "uint32"},
                                                      {"u64", "uint64"},
                                                      {"bool", "bool_"}}};

}  // namespace

std::string_view name_of(DType type) {
  return names[static_cast<std::size_t>(type)].ours;
}

std::optional<DType> parse_dtype(std::string_view name) {
  for (const DType type : all_dtypes) {
    const Names& known = names[static_cast<std::size_t>(type)];
    if (name == known.ours || name == known.numpy) return type;
  }
  return std::nullopt;
}

}  // namespace tensorop
