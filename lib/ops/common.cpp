#include "ops/common.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "families/copy/problem.hpp"
#include "tensor/error.hpp"

namespace tensorop {

std::vector<DType> every_type() {
  return {standard_dtypes.begin(), standard_dtypes.end()};
}

std::vector<DType> storable_types() {
  return {all_dtypes.begin(), all_dtypes.end()};
}

std::vector<DType> numeric_types() {
  std::vector<DType> types = every_type();
  std::erase(types, DType::boolean);
  return types;
}

std::vector<DType> float_types() {
  return {DType::f16, DType::bf16, DType::f32, DType::f64};
}

std::vector<DType> floats_and_wide_integers() {
  std::vector<DType> types = numeric_types();
  std::erase_if(types, [](DType type) { return !is_float(type) && size_of(type) < 4; });
  return types;
}

DType require_among(std::string_view what, DType type, const std::vector<DType>& allowed) {
  if (std::ranges::count(allowed, type) > 0) return type;
  std::vector<std::string_view> names;
  for (const DType each : allowed) names.push_back(name_of(each));
  throw bad_input("{} is {}; wanted one of {}", what, name_of(type), fmt::join(names, " "));
}

void require_one_type(std::span<const TensorInfo> inputs) {
  for (const TensorInfo& input : inputs) {
    if (input.dtype != inputs[0].dtype) {
      throw bad_input(
          "the inputs are {} and {}; wanted one type. Nothing is promoted silently: cast one first",
          name_of(inputs[0].dtype), name_of(input.dtype));
    }
  }
}

Shape broadcast_shape(std::span<const TensorInfo> inputs) {
  Shape result;
  for (const TensorInfo& input : inputs) {
    const Shape so_far = result;
    if (input.shape.size() > result.size())
      result.insert(result.begin(), input.shape.size() - result.size(), 1);
    auto extent = result.end() - input.rank();
    for (const std::int64_t other : input.shape) {
      if (*extent != other && *extent != 1 && other != 1) {
        throw bad_input(
            "the shapes {} and {} do not broadcast: counted from the last axis, {} meets {}; wanted "
            "equal extents, or 1",
            format_shape(so_far), format_shape(input.shape), *extent, other);
      }
      if (other != 1) *extent = other;
      ++extent;
    }
  }
  return result;
}

Shape first_axes(std::size_t count) {
  Shape axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

std::vector<std::size_t> resolve_axes(std::string_view param, const Shape& axes, const TensorInfo& input) {
  std::vector<std::size_t> resolved;
  for (const std::int64_t axis : axes) {
    if (axis < -input.rank() || axis >= input.rank()) {
      throw bad_input("parameter '{}' names axis {}, but the input ({}) has {} axes", param, axis,
                      describe(input), input.rank());
    }
    const auto from_start = static_cast<std::size_t>(axis < 0 ? axis + input.rank() : axis);
    if (std::ranges::find(resolved, from_start) != resolved.end()) {
      throw bad_input("parameter '{}' is [{}], which names axis {} twice; wanted each at most once", param,
                      fmt::join(axes, ","), from_start);
    }
    resolved.push_back(from_start);
  }
  return resolved;
}

std::size_t resolve_axis(const Params& params, std::string_view param, const TensorInfo& input) {
  return resolve_axes(param, {params.integer(param)}, input).front();
}

AxisSplit split_at(const Shape& shape, std::size_t first, std::size_t end) {
  const std::span extents(shape);
  return {product(extents.first(first)), product(extents.subspan(first, end - first)),
          product(extents.subspan(end))};
}

void set_output(Operation& operation, int position, TensorInfo info) {
  check_shape(info, "the output");
  operation.outputs.at(position) = std::move(info);
}

std::int64_t input_bytes(const Operation& operation) {
  std::int64_t bytes = 0;
  for (const TensorInfo& input : operation.inputs) bytes += input.bytes();
  return bytes;
}

void count_bytes(Operation& operation, std::int64_t bytes_read) {
  std::int64_t written = 0;
  for (const TensorInfo& output : operation.outputs) written += output.bytes();
  operation.bytes = written == 0 ? 0 : bytes_read + written;
}

std::int64_t saturating_product(std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  return __builtin_mul_overflow(left, right, &result) ? INT64_MAX : result;
}

CopyProblem strided_copy(const TensorInfo& input, const Shape& extents, const Shape& strides) {
  CopyProblem copy{.element_bytes = size_of(input.dtype), .source_elements = input.elements()};
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    copy.axes.push_back({extents[axis], strides[axis], extents[axis]});
  return copy;
}

CopyProblem constant_copy(const TensorInfo& output, Bits value) {
  return {.element_bytes = size_of(output.dtype), .axes = {{output.elements(), 1, 0}}, .fill = value};
}

void lower_to(Operation& operation, Problem problem) {
  Lowering lowering;
  lowering.steps.push_back(step_on(std::move(problem), operation.inputs.size(), operation.outputs.size()));
  operation.lower = [lowering] { return lowering; };
}

}  // namespace tensorop
