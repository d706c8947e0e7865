#include <fmt/format.h>

#include <algorithm>

#include "ops/elementwise/elementwise.hpp"
#include "ops/operators.hpp"
#include "reference/tabulate.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

std::vector<DType> quantized_types() {
  std::vector<DType> types{DType::i8, DType::i16, DType::u8, DType::u16};
  std::ranges::copy_if(narrow_dtypes, std::back_inserter(types),
                       [](DType type) { return type != DType::f8e8m0; });
  return types;
}

std::vector<DType> float_scale_types() {
  std::vector<DType> types = float_types();
  types.push_back(DType::f8e8m0);
  return types;
}

std::vector<DType> with_i32(std::vector<DType> types) {
  types.push_back(DType::i32);
  std::ranges::sort(types);
  return types;
}

DType type_param(const Params& params, const char* name, DType default_value,
                 const std::vector<DType>& allowed) {
  if (!params.has(name)) return default_value;
  return require_among(fmt::format("parameter '{}'", name), params.type(name), allowed);
}

void define_cast(Params& params, Operation& operation) {
  define_map(operation, cast_call(params, operation.inputs[0], params.type("to")), Accuracy::exact);
}

/// The inputs, with the scale and the zero point shaped to broadcast along `axis`.
std::vector<TensorInfo> aligned_inputs(const Params& params, const Operation& operation) {
  std::vector<TensorInfo> inputs = operation.inputs;
  const TensorInfo& data = inputs[0];
  const TensorInfo scale = inputs[1];
  if (scale.rank() > 1)
    throw bad_input("the scale is {}; wanted a scalar, or one axis", format_shape(scale.shape));
  if (inputs.size() > 2 && (inputs[2].rank() > 1 || inputs[2].elements() != scale.elements())) {
    throw bad_input("the zero point is {}; wanted the scale's shape, {}", format_shape(inputs[2].shape),
                    format_shape(scale.shape));
  }
  Shape aligned;
  if (scale.elements() != 1) {
    const std::size_t axis = resolve_axis(params, "axis", data);
    if (scale.elements() != data.shape[axis]) {
      throw bad_input("the scale has {} elements; wanted 1, or {} as along axis {} of the input ({})",
                      scale.elements(), data.shape[axis], axis, describe(data));
    }
    aligned.assign(data.shape.size() - axis, 1);
    aligned[0] = scale.elements();
  }
  for (TensorInfo& input : std::span(inputs).subspan(1)) input.shape = aligned;
  return inputs;
}

/// Each scale and zero point stands for `block` positions along `axis`, and the last perhaps for fewer.
void define_blocked(const Params& params, MapCall map, Accuracy accuracy, Operation& operation) {
  const TensorInfo data = operation.inputs[0];
  const std::size_t axis = resolve_axis(params, "axis", data);
  const AxisSplit split = split_at(data.shape, axis, axis + 1);
  const std::int64_t block = std::min(params.integer("block_size"), std::max<std::int64_t>(split.length, 1));
  Shape scales = data.shape;
  const std::int64_t blocks = scales[axis] = (split.length + block - 1) / block;
  for (const TensorInfo& input : std::span(operation.inputs).subspan(1)) {
    if (input.shape == scales) continue;
    throw bad_input("the scale or the zero point is {}; wanted {}, for blocks of {} along axis {} of {}",
                    format_shape(input.shape), format_shape(scales), block, axis, describe(data));
  }
  const bool is_ragged = split.length % block != 0;
  const Shape in_blocks{split.outer, blocks, block, split.inner};
  map.output.shape = is_ragged ? data.shape : in_blocks;
  for (TensorInfo& input : map.inputs)
    input.shape = is_ragged ? data.shape : Shape{split.outer, blocks, 1, split.inner};
  map.inputs[0].shape = map.output.shape;
  define_map(operation, map, accuracy);
  operation.outputs[0].shape = data.shape;
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    std::vector<Tensor> operands{inputs[0].view(range)};
    for (const Tensor& table : inputs.subspan(1)) {
      operands.push_back(reference::tabulate(table.dtype(), range, [&](std::int64_t index) {
        const std::int64_t row = index / split.inner;
        return table.bits((row / split.length * blocks + row % split.length / block) * split.inner +
                          index % split.inner);
      }));
    }
    return map.applied_to(operands);
  };
  if (!is_ragged) return;
  operation.map.reset();
  // No broadcast has a short last block, so the tables are spread over whole blocks, and cut to the data's
  // shape.
  Lowering lowering;
  std::vector<ValueId> reads{ValueId::input(0)};
  std::int64_t bytes_read = data.bytes();
  for (int i = 1; i < std::ssize(operation.inputs); ++i) {
    const TensorInfo& table = operation.inputs[i];
    const TensorInfo spread{table.dtype, in_blocks};
    const ValueId whole = lowering.add_temporary(spread);
    reads.push_back(lowering.add_temporary({table.dtype, data.shape}));
    lowering.steps.push_back({strided_copy(table, in_blocks, {blocks * split.inner, split.inner, 0, 1}),
                              {ValueId::input(i)},
                              {whole}});
    lowering.steps.push_back(
        {strided_copy(spread, {split.outer, split.length * split.inner}, {blocks * block * split.inner, 1}),
         {whole},
         {reads.back()}});
    bytes_read += table.bytes();
  }
  lowering.steps.push_back({map.problem(), reads, {ValueId::output(0)}});
  operation.lower = [lowering] { return lowering; };
  count_bytes(operation, bytes_read);
}

void define_scaling(const Params& params, MapCall map, Accuracy accuracy, Operation& operation) {
  if (params.integer("block_size", {0, max_span}) > 0)
    return define_blocked(params, map, accuracy, operation);
  map.inputs = aligned_inputs(params, operation);
  define_map(operation, map, accuracy);
}

void define_quantize(Params& params, Operation& operation) {
  const std::vector<TensorInfo>& inputs = operation.inputs;
  const DType scale = require_among("the scale", inputs[1].dtype, with_i32(float_scale_types()));
  const DType precision = type_param(
      params, "precision", is_float(scale) && !is_narrow(scale) ? scale : DType::f32, float_types());
  const DType zero_point =
      inputs.size() > 2 ? require_among("the zero point", inputs[2].dtype, quantized_types()) : DType::u8;
  const DType result = type_param(params, "output_dtype", zero_point, quantized_types());
  if (inputs.size() > 2 && result != zero_point) {
    throw bad_input("parameter 'output_dtype' is {}; wanted the zero point's type, {}", name_of(result),
                    name_of(zero_point));
  }
  MapCall map{fmt::format("quantize_{}in_{}", is_float(result) ? "to_float_" : "", name_of(precision)),
              inputs,
              {result, inputs[0].shape}};
  if (is_float(result)) map.constants = {saturation_limit(params, result)};
  define_scaling(params, map, Accuracy::exact, operation);
}

void define_dequantize(Params& params, Operation& operation) {
  const std::vector<TensorInfo>& inputs = operation.inputs;
  const DType scale = require_among("the scale", inputs[1].dtype, float_scale_types());
  if (inputs.size() > 2) require_among("the zero point", inputs[2].dtype, {inputs[0].dtype});
  const DType result =
      type_param(params, "output_dtype", is_narrow(scale) ? DType::f32 : scale, float_types());
  define_scaling(
      params,
      {inputs.size() > 2 ? "dequantize_from_zero_point" : "dequantize", inputs, {result, inputs[0].shape}},
      Accuracy::rounded, operation);
}

}  // namespace

std::vector<OperatorSchema> conversion_operators() {
  std::vector<ParamSchema> cast{
      {.name = "to",
       .kind = ParamKind::type,
       .help = "The result's type. Integers wrap; a float to an integer truncates and saturates",
       .required = true}};
  std::ranges::move(cast_params(), std::back_inserter(cast));
  const ParamSchema axis{"axis", ParamKind::integer, "1",
                         "The axis that a scale of several elements runs along"};
  const ParamSchema block_size{
      "block_size", ParamKind::integer, "0",
      "If not 0, the scale has x's shape, but one element for each so many along axis"};
  const TensorSchema scale{"scale", "A float: one element, or one for each position along axis"};
  return {
      {.name = "cast",
       .group = "Types",
       .summary = "Converts to another type, rounding once",
       .inputs = {{"x", "Any shape"}},
       .outputs = {{"y", "Of the same shape"}},
       .params = cast,
       .types = storable_types(),
       .example = {{"rand:{T}:4x6"}, {"to=f16"}},
       .define = define_cast},
      {.name = "quantize_linear",
       .group = "Types",
       .summary = "round(x / scale) + zero_point, saturated; a half rounds to even",
       .inputs = {{"x", "Any shape"},
                  {"scale", "A float or i32: one element, or one for each position along axis"},
                  {"zero_point", "An integer of up to 16 bits or a narrow float, of the scale's shape",
                   true}},
       .outputs = {{"y", "Of x's shape"}},
       .params = {axis,
                  {"output_dtype", ParamKind::type, "",
                   "One that a zero point may have; by default its type, or u8"},
                  {"precision", ParamKind::type, "",
                   "The float type to divide in; by default the scale's, or f32"},
                  block_size,
                  saturate_param()},
       .types = with_i32(float_types()),
       .example = {{"rand:{T}:4x6", "rand:f32:6:0.01..0.02", "rand:i8:6:-9..9"}},
       .define = define_quantize,
       .takes_narrow = true},
      {.name = "dequantize_linear",
       .group = "Types",
       .summary = "(x - zero_point) * scale",
       .inputs = {{"x", "Any shape"}, scale, {"zero_point", "Of x's type and the scale's shape", true}},
       .outputs = {{"y", "Of x's shape"}},
       .params = {axis,
                  {"output_dtype", ParamKind::type, "", "A float type; by default the scale's"},
                  block_size},
       .types = with_i32(quantized_types()),
       .example = {{"rand:{T}:4x6", "rand:f32:6:0.01..0.02", "rand:{T}:6:0..1"}},
       .define = define_dequantize},
  };
}

}  // namespace tensorop
