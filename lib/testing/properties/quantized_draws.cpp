#include <fmt/format.h>

#include <algorithm>

#include "ops/registry.hpp"
#include "testing/properties/draw_parts.hpp"
#include "testing/properties/draws.hpp"

namespace tensorop {
namespace {

DType draw_byte(Generator& generator) {
  return generator.pick({DType::i8, DType::u8});
}

std::string scales(const Shape& shape) {
  return random_source(DType::f32, shape, ":0.005..0.02");
}

// A tensor, its scale and its zero point.
using QuantizedSources = std::array<std::string, 3>;

Request integer_call(const std::string& op, const QuantizedSources& a, const QuantizedSources& b,
                     DType result, const std::string& bias) {
  if (op.ends_with("_integer")) return {op, {}, {a[0], b[0], a[2], b[2]}};
  Request request{
      op, {}, {a[0], a[1], a[2], b[0], b[1], b[2], "rand:f32:1:0.05..0.3", random_source(result, {1})}};
  if (op != "qlinear_mat_mul")
    request.inputs.insert(op == "qgemm" ? request.inputs.begin() + 6 : request.inputs.end(), bias);
  return request;
}

ShapeDrawer integer_matrices(Generator& generator) {
  const std::string op = generator.pick({"mat_mul_integer", "qlinear_mat_mul", "qgemm"});
  const std::array types{draw_byte(generator), draw_byte(generator), draw_byte(generator)};
  const std::array by_line{generator.one_in(3), generator.one_in(2)};
  const bool transposes = op == "qgemm" && generator.one_in(2);
  return [=, turn = 0](Generator& shapes) mutable {
    const bool deep = turn++ % 3 == 2;
    const std::int64_t m = shapes.between(1, deep ? 9 : 150);
    const std::int64_t n = shapes.between(1, deep ? 3 : 40) * shapes.pick({1, 4});
    const std::int64_t k = deep ? shapes.between(100'001, 110'000) : shapes.between(0, 300);
    Shape a{m, k};
    Shape b = transposes ? Shape{n, k} : Shape{k, n};
    for (Shape* shape : {&a, &b}) {
      if (op != "qgemm" && !deep && shapes.one_in(2)) shape->insert(shape->begin(), 3);
    }
    const Shape rows{by_line[0] ? m : 1};
    const Shape columns{by_line[1] ? n : 1};
    Request request =
        integer_call(op, {random_source(types[0], a), scales(rows), random_source(types[0], rows)},
                     {random_source(types[1], b), scales(columns), random_source(types[1], columns)},
                     types[2], random_source(DType::i32, {n}, ":-9999..9999"));
    if (transposes) request.params = {"transB=1", "alpha=0.7"};
    return request;
  };
}

ShapeDrawer integer_convolutions(Generator& generator) {
  const std::string op = generator.pick({"conv_integer", "qlinear_conv"});
  const std::array types{draw_byte(generator), draw_byte(generator), draw_byte(generator)};
  const bool by_filter = generator.one_in(2);
  const std::int64_t axes = generator.pick({1, 2, 2, 3});
  return [=](Generator& shapes) {
    const std::int64_t groups = shapes.pick({1, 1, 2, 5});
    const std::int64_t channels = shapes.pick({1, 3, 16});
    const std::int64_t filters = groups * shapes.pick({1, 2, 20});
    const bool channels_last = shapes.one_in(4);
    Shape x{shapes.between(1, 2)};
    Shape w{filters, channels};
    for (std::int64_t axis = 0; axis < axes; ++axis) {
      x.push_back(shapes.between(5, 36 / axes));
      w.push_back(shapes.between(1, 3));
    }
    x.insert(channels_last ? x.end() : x.begin() + 1, groups * channels);
    const Shape each{by_filter ? filters : 1};
    Request request =
        integer_call(op, {random_source(types[0], x), scales({1}), random_source(types[0], {1})},
                     {random_source(types[1], w), scales(each), random_source(types[1], each)}, types[2],
                     random_source(DType::i32, {filters}, ":-9999..9999"));
    request.params = {fmt::format("group={}", groups), fmt::format("pads={}", shapes.between(0, 2)),
                      fmt::format("strides={}", shapes.between(1, 2)),
                      fmt::format("dilations={}", shapes.between(1, 2)),
                      channels_last ? "layout=nhwc" : "layout=nchw"};
    return request;
  };
}

// These are their float operators between two conversions, so their examples will do, with other shapes.
ShapeDrawer quantized_layers(Generator& generator) {
  std::vector<const OperatorSchema*> layers;
  for (const OperatorSchema& schema : all_operators()) {
    if (schema.name.starts_with("qlinear_") && !schema.matrix_product) layers.push_back(&schema);
  }
  return [schema = generator.pick(layers), type = draw_byte(generator)](Generator& shapes) {
    Request request{schema->name, schema->example.params_for(type), schema->example.inputs_for(type)};
    const std::string standard = random_source(type, {1, 2, 4, 6});
    std::ranges::replace(
        request.inputs, standard,
        random_source(type, {shapes.between(1, 3), shapes.between(1, 9), 4, 2 * shapes.between(1, 40)}));
    return request;
  };
}

ShapeDrawer dynamic_quantizations(Generator& /*generator*/) {
  return [](Generator& shapes) {
    return Request{.op = "dynamic_quantize_linear",
                   .inputs = {random_source(DType::f32, {draw_width(shapes), 7},
                                            shapes.pick({":-3..9", ":1..2", ":-5..-1"}))},
                   .outputs = 3};
  };
}

}  // namespace

std::vector<Theme> quantized_themes() {
  return {{"integer matrices", 1, integer_matrices},
          {"integer convolutions", 1, integer_convolutions},
          {"quantised layers", 2, quantized_layers},
          {"quantised dynamically", 1, dynamic_quantizations}};
}

}  // namespace tensorop
