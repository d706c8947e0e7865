#include <fmt/format.h>

#include "testing/properties/draw_parts.hpp"
#include "testing/properties/draws.hpp"

namespace tensorop {
namespace {

// Mostly the types that the tensor cores take.
DType draw_float(Generator& generator) {
  return generator.pick({DType::f16, DType::f16, DType::bf16, DType::f32, DType::f32, DType::f64});
}

// At a tile's edge, or one or one chunk to either side of it.
std::int64_t near_a_tile(Generator& generator) {
  if (generator.one_in(6)) return generator.between(1, 40);
  return generator.pick({16, 32, 64, 128, 256}) + generator.pick({-8, -1, 0, 0, 1, 8});
}

struct Sides {
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t columns;
};

// Every third call has a very long sum.
Sides draw_sides(Generator& generator, int turn) {
  if (turn % 3 == 2)
    return {generator.between(2, 12), generator.between(100'001, 110'000), generator.between(6, 12)};
  return {near_a_tile(generator), generator.one_in(30) ? 0 : near_a_tile(generator), near_a_tile(generator)};
}

ShapeDrawer matrices(bool of_integers, Generator& generator) {
  const DType type =
      of_integers ? generator.pick({DType::i32, DType::i64, DType::u32, DType::u64}) : draw_float(generator);
  return [type, turn = 0](Generator& shapes) mutable {
    const Sides sides = draw_sides(shapes, turn++);
    Shape a{sides.rows, sides.depth};
    Shape b{sides.depth, sides.columns};
    for (std::int64_t axes = sides.depth > 1000 ? 0 : shapes.between(0, 2); axes > 0; --axes) {
      const std::int64_t extent = shapes.between(2, 3);
      a.insert(a.begin(), shapes.one_in(3) ? 1 : extent);
      if (axes > 1 || !shapes.one_in(4)) b.insert(b.begin(), shapes.one_in(3) ? 1 : extent);
    }
    return Request{"mat_mul", {}, {random_source(type, a), random_source(type, b)}};
  };
}

ShapeDrawer vectors(Generator& generator) {
  return [type = draw_float(generator), turn = 0](Generator& shapes) mutable {
    const Sides sides = draw_sides(shapes, turn++);
    const std::int64_t batch = shapes.between(1, 3);
    const auto [a, b] =
        shapes.pick<std::pair<Shape, Shape>>({{{sides.depth}, {batch, sides.depth, sides.columns}},
                                              {{batch, sides.rows, sides.depth}, {sides.depth}},
                                              {{sides.depth}, {sides.depth}},
                                              {{sides.rows, 3, batch}, {sides.rows, batch, 4}}});
    return Request{"mat_mul", {}, {random_source(type, a), random_source(type, b)}};
  };
}

ShapeDrawer gemms(Generator& generator) {
  return [type = draw_float(generator), flip_a = generator.one_in(2), flip_b = generator.one_in(2),
          turn = 0](Generator& shapes) mutable {
    auto [rows, depth, columns] = draw_sides(shapes, turn++);
    if (shapes.one_in(6)) (shapes.one_in(2) ? rows : columns) = 1;
    Request request{
        "gemm",
        {fmt::format("transA={}", flip_a), fmt::format("transB={}", flip_b), "alpha=-0.75", "beta=2.5"},
        {random_source(type, flip_a ? Shape{depth, rows} : Shape{rows, depth}),
         random_source(type, flip_b ? Shape{columns, depth} : Shape{depth, columns})}};
    request.inputs.push_back(
        random_source(type, shapes.pick<Shape>({{}, {columns}, {rows, 1}, {rows, columns}})));
    return request;
  };
}

// The parameters of a window, which depthwise kernels compile in.
struct Geometry {
  Shape kernel;
  std::vector<std::string> params;
};

Geometry draw_geometry(Generator& generator) {
  const std::int64_t count = generator.pick({1, 2, 2, 2, 3});
  const bool pointwise = generator.one_in(5);
  Shape kernel, strides, dilations, pads;
  for (std::int64_t i = 0; i < count; ++i) {
    kernel.push_back(pointwise ? 1 : generator.pick({1, 2, 3, 3, 3, count == 3 ? 2 : 5, count == 3 ? 3 : 7}));
    strides.push_back(pointwise ? 1 : generator.pick({1, 1, 2, 3}));
    dilations.push_back(generator.pick({1, 1, 1, 2}));
  }
  for (std::int64_t i = 0; i < 2 * count; ++i)
    pads.push_back(pointwise ? 0 : generator.between(0, kernel[i % count]));
  return {kernel,
          {list("strides", strides), list("dilations", dilations),
           generator.one_in(6) ? "auto_pad=SAME_LOWER" : list("pads", pads)}};
}

ShapeDrawer convolutions(const std::string& op, bool depthwise, Generator& generator) {
  return [=, type = draw_float(generator), geometry = draw_geometry(generator),
          channels_last = generator.one_in(2), has_bias = generator.one_in(2)](Generator& shapes) {
    const std::int64_t groups = depthwise ? draw_channels(shapes) : shapes.pick({1, 1, 1, 2, 3});
    const std::int64_t inputs = depthwise ? 1 : shapes.pick({1, 3, 4, 8, 9, 16, 33});
    const std::int64_t outputs = depthwise ? 1 : shapes.pick({1, 2, 8, 17, 32, 63, 72, 130});
    const std::size_t count = geometry.kernel.size();
    Shape image{shapes.between(1, 3)};
    for (std::size_t i = 0; i < count; ++i) {
      image.push_back(i + 1 == count && shapes.one_in(2) ? 64 : shapes.between(1, count == 3 ? 7 : 21));
    }
    image.insert(channels_last ? image.end() : image.begin() + 1, groups * inputs);
    Shape weights = geometry.kernel;
    const bool forwards = op == "conv";
    weights.insert(weights.begin(), {groups * (forwards ? outputs : inputs), forwards ? inputs : outputs});

    Request request{op, geometry.params, {random_source(type, image), random_source(type, weights)}};
    request.params.insert(request.params.end(),
                          {fmt::format("group={}", groups), channels_last ? "layout=nhwc" : "layout=nchw"});
    if (op != "conv") request.params.push_back(fmt::format("output_padding={}", shapes.between(0, 1)));
    if (has_bias) request.inputs.push_back(random_source(type, {groups * outputs}));
    return request;
  };
}

}  // namespace

std::vector<Theme> product_themes() {
  return {{"matrices", 2, std::bind_front(matrices, false)},
          {"integer matrices", 1, std::bind_front(matrices, true)},
          {"vectors", 1, vectors},
          {"gemms", 2, gemms},
          {"convolutions", 3, std::bind_front(convolutions, "conv", false)},
          {"depthwise convolutions", 2, std::bind_front(convolutions, "conv", true)},
          {"transposed convolutions", 1, std::bind_front(convolutions, "conv_transpose", false)}};
}

}  // namespace tensorop
