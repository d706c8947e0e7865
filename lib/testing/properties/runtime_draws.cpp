#include <fmt/format.h>

#include "plan/arithmetic.hpp"
#include "testing/properties/draw_parts.hpp"
#include "testing/properties/draws.hpp"

#include "ops/registry.hpp"

namespace tensorop {
namespace {

ShapeDrawer block_products(Generator& generator) {
  const DType type = draw_type(generator, "mat_mul_nbits");
  const int bits = generator.pick({2, 4, 4, 8});
  const int block = generator.pick({16, 32, 128});
  const DType zeros = generator.pick({DType::boolean, DType::u8, type});
  const bool has_bias = generator.one_in(2);
  return [=, turn = 0](Generator& shapes) mutable {
    const std::int64_t m = shapes.between(1, std::array{2, 16, 90}.at(turn++ % 3));
    const std::int64_t n = shapes.between(1, 70);
    const std::int64_t k = shapes.between(1, 700);
    const std::int64_t blocks = divide_up(k, block);
    const std::string zero_points = zeros == DType::u8
                                        ? random_source(zeros, {n, divide_up(blocks * bits, 8)})
                                    : zeros == type ? random_source(type, {n, blocks}, ":0..3")
                                                    : "none";
    return Request{"mat_mul_nbits",
                   {fmt::format(R"({{"K":{},"N":{},"bits":{},"block_size":{}}})", k, n, bits, block)},
                   {random_source(type, {m, k}), random_source(DType::u8, {n, blocks, block * bits / 8}),
                    random_source(type, {n, blocks}, ":-0.1..0.1"), zero_points, "none",
                    has_bias ? random_source(type, {n}) : "none"}};
  };
}

}  // namespace

std::vector<Theme> runtime_themes() {
  std::vector<Theme> themes{{"runtime block products", 3, block_products}};
  const std::string& group = find_operator("mat_mul_nbits").group;
  for (const OperatorSchema& schema : all_operators()) {
    if (schema.group != group) continue;
    themes.push_back(
        {"runtime " + schema.name, 1, [&schema](Generator& generator) -> ShapeDrawer {
           const DType type = draw_type(generator, schema.name);
           return [&schema, type](Generator&) {
             return Request{schema.name, schema.example.params_for(type), schema.example.inputs_for(type)};
           };
         }});
  }
  return themes;
}

}  // namespace tensorop
