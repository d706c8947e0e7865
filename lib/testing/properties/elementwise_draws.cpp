#include "testing/properties/elementwise_draws.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ops/elementwise/elementwise.hpp"
#include "ops/registry.hpp"
#include "testing/properties/draw_parts.hpp"

namespace tensorop {
namespace {

struct TypeDrawer {
  Generator& generator;
  bool wide;

  DType operator()(std::vector<DType> types) const {
    if (!wide) std::erase_if(types, [](DType type) { return size_of(type) == 8; });
    return generator.pick(types);
  }
};

struct Operand {
  DType type;
  std::string bounds;
};

Operand draw_operand(Generator& generator, DType type) {
  if (is_float(type)) return {type, generator.pick({":-1..1", ":-6..6", ":-6..6", ":-120..120"})};
  if (type == DType::boolean || generator.one_in(2)) return {type, ""};
  return {type, is_signed_integer(type) ? ":-9..35" : ":0..35"};
}

/// A row of any length up to beyond 100,000, under a few axes.
Shape draw_shape(Generator& generator) {
  if (generator.one_in(30)) return {};
  if (generator.one_in(10)) return {generator.between(1, 3), generator.between(100'001, 140'000)};
  Shape shape{
      generator.pick({generator.between(1, 5), generator.between(1, 67), 16 * generator.between(1, 8)})};
  for (std::int64_t axes = generator.between(0, 4); axes > 0; --axes)
    shape.insert(shape.begin(),
                 generator.one_in(60) ? 0 : generator.between(1, product(shape) < 500 ? 40 : 3));
  return shape;
}

Shape draw_broadcast(Generator& generator, Shape shape) {
  for (std::int64_t& extent : shape) extent = generator.one_in(3) ? 1 : extent;
  shape.erase(shape.begin(), shape.begin() + generator.between(0, generator.between(0, std::ssize(shape))));
  return shape;
}

std::string source(const Operand& operand, const Shape& shape) {
  return random_source(operand.type, shape, operand.bounds);
}

std::vector<std::string> draw_params(const OperatorSchema& schema, DType type, const TypeDrawer& draw_type) {
  Generator& generator = draw_type.generator;
  std::vector<std::string> params;
  for (const ParamSchema& param : schema.params) {
    if (!param.required && generator.one_in(3)) continue;
    std::string value = std::to_string(generator.between(0, param.kind == ParamKind::flag ? 1 : 5));
    if (param.kind == ParamKind::choice) value = generator.pick(param.choices);
    if (param.kind == ParamKind::type) value = name_of(draw_type(every_type()));
    if (param.kind != ParamKind::flag && param.choices.empty() && param.kind != ParamKind::type &&
        (is_float(type) || (schema.name == "shrink" && generator.one_in(2))))
      value = generator.pick({"0.3", "1.702", "-0.7", "2"});
    params.push_back(param.name + "=" + value);
  }
  return params;
}

ShapeDrawer quantizing_calls(const OperatorSchema& schema, const TypeDrawer& draw_type) {
  Generator& generator = draw_type.generator;
  const bool quantizes = schema.name == "quantize_linear";
  const Operand data = draw_operand(generator, draw_type(schema.types));
  // Equal bounds at a power of two make many ties.
  const Operand scale{draw_type(float_types()), generator.pick({":0.001..0.1", ":0.125..0.125", ":-3..3"})};
  const Operand zero_point{quantizes ? generator.pick({DType::i8, DType::u8, DType::i16, DType::u16})
                                     : data.type};
  const bool has_zero_point = !generator.one_in(3);
  Request common{schema.name};
  if (generator.one_in(3)) {
    common.params.push_back(
        fmt::format("{}={}", quantizes ? "precision" : "output_dtype", name_of(draw_type(float_types()))));
  }
  return [=](Generator& shapes) {
    const Shape shape = draw_shape(shapes);
    Request request = common;
    Shape along;
    if (!shape.empty() && !shapes.one_in(3)) {
      const std::int64_t axis = shapes.between(0, std::ssize(shape) - 1);
      request.params.push_back(fmt::format("axis={}", axis));
      along = {shape[axis]};
    }
    request.inputs = {source(data, shape), source(scale, along)};
    if (has_zero_point) request.inputs.push_back(source(zero_point, along));
    return request;
  };
}

}  // namespace

bool is_elementwise(const OperatorSchema& schema) {
  return schema.group == "Unary" || schema.group == "Activations" || schema.group == "Broadcasting" ||
         schema.group == "Types";
}

ShapeDrawer elementwise_calls(const OperatorSchema& schema, Generator& generator, bool wide) {
  const TypeDrawer draw_type{generator, wide};
  if (schema.name.ends_with("quantize_linear")) return quantizing_calls(schema, draw_type);
  const DType type = draw_type(schema.types);
  const std::vector<std::string> params = draw_params(schema, type, draw_type);
  std::vector<Operand> operands;
  const std::int64_t count =
      schema.inputs.back().repeats ? generator.between(1, 8) : std::ssize(schema.inputs);
  for (std::int64_t i = 0; i < count; ++i) operands.push_back(draw_operand(generator, type));
  if (schema.name == "where") operands[0] = {DType::boolean};
  if (schema.name == "pow" && generator.one_in(2)) {
    // A fractional power has only a double's digits, which a 64-bit integer may outgrow.
    const bool long_base = is_integer(type) && size_of(type) == 8;
    operands[1] = draw_operand(generator, draw_type(long_base ? integer_types() : numeric_types()));
  }
  const bool first_is_whole = count == 1 || schema.name == "prelu";
  return [=, name = schema.name](Generator& shapes) {
    const Shape shape = draw_shape(shapes);
    Request request{name, params};
    for (const Operand& operand : operands) {
      const bool whole = name == "swiglu" || (first_is_whole && request.inputs.empty()) || shapes.one_in(2);
      request.inputs.push_back(source(operand, whole ? shape : draw_broadcast(shapes, shape)));
    }
    return request;
  };
}

ShapeDrawer broadcasts(Generator& generator) {
  const char* name =
      generator.pick({"absdiff", "add", "less", "max", "mean", "where", "quantize_linear", "cast"});
  return elementwise_calls(find_operator(name), generator, true);
}

}  // namespace tensorop
