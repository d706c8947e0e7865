#include "testing/properties/draw_parts.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "ops/registry.hpp"

namespace tensorop {

constexpr std::int64_t most_elements = 200'000;

std::string list(std::string_view key, const Shape& values) {
  return fmt::format("{}=[{}]", key, fmt::join(values, ","));
}

std::string random_source(DType type, const Shape& shape, std::string_view bounds) {
  return fmt::format("rand:{}:{}{}", name_of(type), fmt::join(shape, "x"), bounds);
}

DType draw_type(Generator& generator, const std::string& op) {
  std::vector<DType> types = find_operator(op).types;
  for (const DType common : {DType::f32, DType::f16, DType::u8}) {
    if (std::ranges::find(types, common) != types.end()) types.insert(types.end(), 3, common);
  }
  return generator.pick(types);
}

std::int64_t draw_width(Generator& generator) {
  if (generator.one_in(4)) return 16 * generator.between(1, 8);
  return generator.one_in(8) ? generator.between(68, 700) : generator.between(1, 67);
}

std::int64_t draw_channels(Generator& generator) {
  return generator.one_in(3) ? generator.between(1, 67) : generator.pick({1, 2, 3, 3, 4, 8, 16, 24, 32, 64});
}

Shape with_leading_axes(Generator& generator, Shape inner, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t room = most_elements / std::max<std::int64_t>(product(inner), 1);
    const std::int64_t most = std::clamp<std::int64_t>(room, 1, generator.one_in(3) ? 300 : 4);
    inner.insert(inner.begin(), generator.one_in(40) ? 0 : generator.between(1, most));
  }
  return inner;
}

Shape draw_shape(Generator& generator, std::int64_t rank, std::int64_t pixel) {
  if (rank == 0) return {};
  Shape inner{generator.one_in(40) ? 0 : draw_width(generator)};
  if (pixel > 0 && rank > 1) inner.push_back(pixel);
  return with_leading_axes(generator, inner, rank - std::ssize(inner));
}

std::int64_t draw_rank(Generator& generator) {
  return generator.one_in(10) ? generator.between(0, 7) : generator.between(1, 4);
}

std::int64_t draw_pixel(Generator& generator) {
  return generator.one_in(3) ? generator.pick({1, 2, 3, 3, 4, 5}) : 0;
}

Shape draw_around(Generator& generator, std::int64_t rank, std::int64_t axis, int size) {
  Shape shape(rank);
  shape[axis] = size == 0   ? (generator.one_in(6) ? 1 : draw_width(generator))
                : size == 1 ? generator.between(64, 5000) / 8 * 8 + generator.pick({0, 0, 1, 4, 7})
                            : generator.between(100'001, 140'000) / 8 * 8 + generator.pick({8, 9, 14});
  std::int64_t room = 3 * most_elements / shape[axis];
  for (std::int64_t other = rank; other-- > 0;) {
    if (other == axis) continue;
    shape[other] = std::min(generator.one_in(2) ? draw_channels(generator) : generator.between(1, 5), room);
    room /= shape[other];
    if (size == 0 && generator.one_in(40)) shape[other] = 0;
  }
  return shape;
}

}  // namespace tensorop
