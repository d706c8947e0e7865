// What needs no launch, and element-wise steps that leave a view to those after them.

#include <algorithm>

#include "fusion/patterns/patterns.hpp"
#include "ops/common.hpp"
#include "ops/elementwise/elementwise.hpp"

namespace tensorop::fusion {
namespace {

// `tuple` indices in a row name a place along the data's axes from `axis` on.
std::optional<View> gathered_evenly(const Site& site, std::size_t axis, std::int64_t tuple) {
  const View& data = site.op.inputs[0];
  const std::optional<Tensor> indices = site.graph.data_of(site.op.inputs[1]);
  if (!indices) return std::nullopt;
  const Shape dense = dense_strides(data.shape());
  Shape places(indices->elements() / tuple);
  for (std::int64_t i = 0; i < indices->elements(); ++i) {
    const std::int64_t extent = data.shape()[axis + i % tuple];
    const std::int64_t index = to_signed(indices->dtype(), indices->bits(i));
    if (index < -extent || index >= extent) return std::nullopt;
    places[i / tuple] += (index < 0 ? index + extent : index) * dense[axis + i % tuple];
  }
  Shape shape = indices->shape();
  if (site.op.is("gather_nd")) shape.pop_back();
  Shape strides = dense_strides(shape);
  for (std::size_t i = 0; i < shape.size(); ++i)
    strides[i] = shape[i] == 1 ? 0 : places[strides[i]] - places[0];
  const StridedView even = StridedView::of(shape, strides, places[0]);
  for (std::int64_t i = 0; i < std::ssize(places); ++i) {
    if (even.place_of(i) != places[i]) return std::nullopt;
  }
  const AxisSplit split = split_at(data.shape(), axis, axis + tuple);
  shape.insert(shape.begin(), split.outer);
  shape.push_back(split.inner);
  strides.insert(strides.begin(), split.length * split.inner);
  strides.push_back(1);
  return try_view(data, StridedView::of(shape, strides, places[0]), site.result.shape());
}

std::size_t axis_of(const Op& op) {
  return resolve_axes("axis", {op.operation->params->at("axis").get<std::int64_t>()}, op.inputs[0].info)
      .front();
}

std::optional<View> repeated(const Site& site) {
  const std::vector<View>& inputs = site.op.inputs;
  const auto is_the_first = [&](const View& input) { return input.has_elements_of(inputs[0]); };
  if (!std::ranges::all_of(inputs, is_the_first)) return std::nullopt;
  const AxisSplit split = split_at(inputs[0].shape(), axis_of(site.op), inputs[0].shape().size());
  return try_view(
      inputs[0],
      StridedView::broadcast({split.outer, 1, split.length}, {split.outer, std::ssize(inputs), split.length}),
      site.result.shape());
}

// An element-wise step's operands, with strides along the same axes.
struct Aligned {
  std::vector<View> operands;
  Shape shape;
  std::vector<Shape> strides;

  // The step on these of the axes, in this order.
  [[nodiscard]] std::vector<View> operands_along(const Shape& axes) const {
    std::vector<View> result = operands;
    for (std::size_t i = 0; i < result.size(); ++i) {
      Shape extents;
      Shape steps;
      for (const std::int64_t axis : axes) {
        extents.push_back(strides[i][axis] == 0 ? 1 : shape[axis]);
        steps.push_back(strides[i][axis]);
      }
      result[i].places = StridedView::of(extents, steps, operands[i].places.offset);
      result[i].info.shape = product(extents) == 1 ? Shape() : extents;
    }
    return result;
  }

  [[nodiscard]] Shape varying_axes() const {
    Shape axes = first_axes(shape.size());
    std::erase_if(axes, [&](std::int64_t axis) {
      return std::ranges::all_of(strides, [&](const Shape& own) { return own[axis] == 0; });
    });
    return axes;
  }
};

std::optional<Aligned> aligned_operands(const Site& site) {
  const MapCall* call = site.op.operation->map.get();
  // Some operators line their operands up in a way of their own.
  const auto broadcasts = [](const TensorInfo& seen, const TensorInfo& given) {
    return seen == given || given.elements() == 1;
  };
  if (call == nullptr || !std::ranges::equal(call->inputs, site.op.operation->inputs, broadcasts))
    return std::nullopt;
  const std::optional<std::vector<View>> operands = operands_of(site.graph, site.result, call->formula);
  if (!operands) return std::nullopt;
  std::vector<StridedView> places;
  std::ranges::transform(*operands, std::back_inserter(places), &View::places);
  const std::optional<Shape> shape = common_shape(places, site.result.info.elements());
  if (!shape) return std::nullopt;
  Aligned aligned{*operands, *shape};
  for (const StridedView& one : places) aligned.strides.push_back(one.strides_for(*shape).value());
  return aligned;
}

std::int64_t copied_elements(const Graph& graph, std::span<const View> inputs) {
  std::int64_t count = 0;
  for (const View& input : inputs)
    count += graph.is_whole(input) || graph.is_constant(input) ? 0 : input.info.elements();
  return count;
}

std::optional<View> along_axes(const Site& site, const Aligned& aligned, const Shape& axes) {
  const std::vector<View> operands = aligned.operands_along(axes);
  const auto has_fewer = [](const View& now, const View& before) {
    return now.info.elements() < before.info.elements();
  };
  const bool shrinks = !std::ranges::equal(operands, site.op.inputs, std::not_fn(has_fewer));
  const std::int64_t saved =
      copied_elements(site.graph, site.op.inputs) - copied_elements(site.graph, operands);
  if (saved < 0 || (saved == 0 && !shrinks)) return std::nullopt;
  const View result = site.graph.call(site.op.operation->name, operands, *site.op.params);
  Shape extents;
  for (const std::int64_t axis : axes) extents.push_back(aligned.shape[axis]);
  const Shape dense = dense_strides(extents);
  Shape strides(aligned.shape.size());
  for (std::size_t i = 0; i < axes.size(); ++i) strides[axes[i]] = dense[i];
  return try_view(result, StridedView::of(aligned.shape, strides), site.result.shape());
}

}  // namespace

std::optional<View> as_view(const Site& site) {
  const Op& op = site.op;
  if (op.is("gather")) return gathered_evenly(site, axis_of(op), 1);
  if (op.is("gather_nd") && op.operation->params->at("batch_dims") == 0)
    return gathered_evenly(site, 0, op.inputs[1].shape().back());
  if (op.is("concat")) return repeated(site);
  const bool keeps_type =
      (op.is("cast") || op.is("cast_like")) && op.inputs[0].info.dtype == site.result.info.dtype;
  // A cast of a bool makes 1 of any byte but 0.
  return keeps_type && site.result.info.dtype != DType::boolean ? std::optional(op.inputs[0]) : std::nullopt;
}

std::optional<View> before_expanding(const Site& site) {
  const std::optional<Aligned> aligned = aligned_operands(site);
  return aligned ? along_axes(site, *aligned, aligned->varying_axes()) : std::nullopt;
}

std::optional<View> in_stored_order(const Site& site) {
  const std::optional<Aligned> aligned = aligned_operands(site);
  if (!aligned) return std::nullopt;
  Shape axes = aligned->varying_axes();
  for (std::size_t i = 0; i < aligned->operands.size(); ++i) {
    const View& operand = aligned->operands[i];
    if (site.graph.is_constant(operand) || site.graph.is_whole(operand) ||
        !operand.places.inverse(site.graph.values[operand.value].info.elements()))
      continue;
    std::ranges::sort(axes, std::greater(), [&](std::int64_t axis) { return aligned->strides[i][axis]; });
    break;
  }
  return along_axes(site, *aligned, axes);
}

}  // namespace tensorop::fusion
