#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "families/copy/problem.hpp"
#include "ops/common.hpp"
#include "ops/movement/numpy_index.hpp"
#include "ops/operators.hpp"
#include "ops/params.hpp"
#include "reference/movement.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

using reference::SliceAxis;
using IndexKind = IndexEntry::Kind;

/// What Python's begin:end:step takes from an axis.
SliceAxis python_slice(const IndexEntry& entry, std::int64_t extent) {
  const bool forward = entry.step > 0;
  const std::int64_t least = forward ? 0 : -1;
  const std::int64_t most = forward ? extent : extent - 1;
  const auto resolve = [&](std::int64_t bound) {
    return std::clamp(bound < 0 ? bound + extent : bound, least, most);
  };
  const std::int64_t begin = resolve(entry.begin.value_or(forward ? INT64_MIN : INT64_MAX));
  const std::int64_t end = resolve(entry.end.value_or(forward ? INT64_MAX : INT64_MIN));
  if (forward ? end <= begin : end >= begin) return {0, 1, 0};
  const std::int64_t count = (end - begin - (forward ? 1 : -1)) / entry.step + 1;
  // A step that is never taken may be large enough to overflow a stride.
  return {begin, count > 1 ? entry.step : 1, count};
}

/// `axes` has an entry for each input axis; `shape` differs from their counts only by axes of 1.
void define_view(Operation& operation, const std::vector<SliceAxis>& axes, Shape shape) {
  const TensorInfo& input = operation.inputs[0];
  set_output(operation, 0, {input.dtype, std::move(shape)});
  count_bytes(operation, operation.outputs[0].bytes());

  CopyProblem problem{.element_bytes = size_of(input.dtype), .source_elements = input.elements()};
  const Shape strides = dense_strides(input.shape);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    problem.source_offset += axes[i].start * strides[i];
    problem.axes.push_back({axes[i].count, axes[i].step * strides[i], axes[i].count});
  }
  lower_to(operation, problem);
  operation.reference = [axes](std::span<const Tensor> inputs, int, Range range) {
    return reference::slice(inputs[0], axes, range);
  };
}

Shape read_steps(Params& params, std::string_view name, std::size_t count, std::string_view meaning) {
  Shape steps = params.integers(name, count, meaning);
  if (std::ranges::find(steps, 0) != steps.end()) {
    throw bad_input("parameter '{}' is [{}]; wanted no entry of 0", name, fmt::join(steps, ","));
  }
  return steps;
}

void define_slice(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const Shape starts = params.integers("starts");
  constexpr std::string_view like_starts = "as many as 'starts'";
  if (starts.size() > input.shape.size()) {
    throw bad_input("parameter 'starts' has {} entries; wanted at most one for each axis of {}",
                    starts.size(), describe(input));
  }
  const Shape ends = params.integers("ends", starts.size(), like_starts);
  const Shape steps = read_steps(params, "steps", starts.size(), like_starts);
  params.default_to("axes", first_axes(starts.size()));
  const auto sliced = resolve_axes("axes", params.integers("axes", starts.size(), like_starts), input);

  std::vector<SliceAxis> axes;
  for (const std::int64_t extent : input.shape) axes.push_back({0, 1, extent});
  Shape shape = input.shape;
  for (std::size_t i = 0; i < sliced.size(); ++i) {
    const std::int64_t extent = input.shape[sliced[i]];
    // Unlike Python, ONNX clamps a start before the axis to its first element when stepping backwards too.
    axes[sliced[i]] =
        python_slice({IndexKind::range, std::max(starts[i], -extent), ends[i], steps[i]}, extent);
    shape[sliced[i]] = axes[sliced[i]].count;
  }
  define_view(operation, axes, shape);
}

std::vector<IndexEntry> entries_from_masks(Params& params) {
  if (!params.has("begin") || !params.has("end")) {
    throw bad_input("parameter '{}' is missing; wanted 'begin' and 'end', or 'index'",
                    params.has("begin") ? "end" : "begin");
  }
  const Shape begin = params.integers("begin");
  constexpr std::string_view like_begin = "as many as 'begin'";
  const Shape end = params.integers("end", begin.size(), like_begin);
  const Shape strides = params.integers("strides", begin.size(), like_begin);

  std::vector<IndexEntry> entries;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    const auto masked = [&](std::string_view mask) { return i < 64 && (params.integer(mask) >> i & 1) != 0; };
    if (masked("ellipsis_mask")) {
      entries.push_back({IndexKind::ellipsis});
    } else if (masked("new_axis_mask")) {
      entries.push_back({IndexKind::new_axis});
    } else if (strides[i] == 0) {
      throw bad_input("parameter 'strides' is [{}]; wanted no entry of 0", fmt::join(strides, ","));
    } else if (masked("shrink_axis_mask")) {
      if (strides[i] < 0) {
        throw bad_input(
            "parameter 'strides' has {} at entry {}, which 'shrink_axis_mask' makes one position; "
            "wanted a positive stride there",
            strides[i], i);
      }
      entries.push_back({IndexKind::position, begin[i]});
    } else {
      entries.push_back({IndexKind::range, masked("begin_mask") ? std::nullopt : std::optional(begin[i]),
                         masked("end_mask") ? std::nullopt : std::optional(end[i]), strides[i]});
    }
  }
  return entries;
}

std::vector<IndexEntry> entries_from_index(const Params& params) {
  for (const std::string_view other : {"begin", "end", "strides", "begin_mask", "end_mask", "ellipsis_mask",
                                       "new_axis_mask", "shrink_axis_mask"}) {
    if (params.changed(other)) {
      throw bad_input("parameters 'index' and '{}' are both given; wanted only one way of slicing", other);
    }
  }
  return parse_numpy_index(params.text("index"));
}

/// Replaces the ellipsis, written or implied at the end, with whole axes.
void expand_ellipsis(std::vector<IndexEntry>& entries, const TensorInfo& input, bool from_index) {
  const auto count = [&](IndexKind kind) { return std::ranges::count(entries, kind, &IndexEntry::kind); };
  if (count(IndexKind::ellipsis) > 1) {
    throw bad_input("parameter '{}' has {} ellipses; wanted at most one",
                    from_index ? "index" : "ellipsis_mask", count(IndexKind::ellipsis));
  }
  const std::ptrdiff_t indexed = count(IndexKind::range) + count(IndexKind::position);
  if (indexed > input.rank()) {
    throw bad_input("parameter '{}' indexes {} axes; wanted at most the {} of {}",
                    from_index ? "index" : "begin", indexed, input.rank(), describe(input));
  }
  auto at = std::ranges::find(entries, IndexKind::ellipsis, &IndexEntry::kind);
  if (at != entries.end()) at = entries.erase(at);
  entries.insert(at, input.rank() - indexed, IndexEntry{});
}

void define_strided_slice(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const bool from_index = params.has("index");
  std::vector<IndexEntry> entries = from_index ? entries_from_index(params) : entries_from_masks(params);
  expand_ellipsis(entries, input, from_index);

  std::vector<SliceAxis> axes;
  Shape shape;
  for (const IndexEntry& entry : entries) {
    if (entry.kind == IndexKind::new_axis) {
      shape.push_back(1);
      continue;
    }
    const std::int64_t extent = input.shape[axes.size()];
    if (entry.kind == IndexKind::range) {
      axes.push_back(python_slice(entry, extent));
      shape.push_back(axes.back().count);
      continue;
    }
    const std::int64_t position = entry.begin.value_or(0);
    if (position < -extent || position >= extent) {
      throw bad_input("parameter '{}' takes position {} of axis {}; wanted one within its extent of {}",
                      from_index ? "index" : "begin", position, axes.size(), extent);
    }
    axes.push_back({position < 0 ? position + extent : position, 1, 1});
  }
  define_view(operation, axes, shape);
}

ParamSchema mask_param(std::string name, std::string_view effect) {
  return {std::move(name), ParamKind::integer, "0", fmt::format("Bit i {}", effect)};
}

}  // namespace

std::vector<OperatorSchema> slice_operators() {
  return {
      {.name = "strided_slice",
       .group = "Movement",
       .summary = "A slice in TensorFlow's terms, or in NumPy's syntax",
       .inputs = {{"x", "The data"}},
       .outputs = {{"y", "The slice"}},
       .params = {{"index", ParamKind::text, "",
                   "As in x[...]: integers, slices, ... and None. Replaces all the others"},
                  {"begin", ParamKind::integers, "",
                   "The first position of each entry; negative counts from the end"},
                  {"end", ParamKind::integers, "", "The position that each entry stops before"},
                  {"strides", ParamKind::integers, "1",
                   "The step of each entry, not 0; one number stands for all"},
                  mask_param("begin_mask", "ignores begin[i], and starts as early as the axis allows"),
                  mask_param("end_mask", "ignores end[i], and goes as far as the axis does"),
                  mask_param("ellipsis_mask", "makes entry i stand for all the axes not named"),
                  mask_param("new_axis_mask", "makes entry i a new axis of 1, unless it is the ellipsis"),
                  mask_param("shrink_axis_mask",
                             "takes position begin[i] and drops the axis, unless it is new")},
       .types = storable_types(),
       .example = {{"rand:{T}:2x6x8"}, {"index=..., 1:-1, ::-2"}},
       .define = define_strided_slice},
      {.name = "slice",
       .group = "Movement",
       .summary = "A slice in ONNX's terms",
       .inputs = {{"x", "The data"}},
       .outputs = {{"y", "The slice, of the same rank"}},
       .params = {ParamSchema{"starts", ParamKind::integers, "",
                              "The first position on each sliced axis; negative counts from the end", true}
                      .from_input(1),
                  ParamSchema{"ends", ParamKind::integers, "",
                              "The position to stop before; clamped to the axis", true}
                      .from_input(2),
                  ParamSchema{"axes", ParamKind::integers, "", "The sliced axes; by default the first ones"}
                      .from_input(3),
                  ParamSchema{"steps", ParamKind::integers, "1",
                              "The step on each, not 0; one number stands for all"}
                      .from_input(4)},
       .types = storable_types(),
       .example = {{"rand:{T}:2x6x8"}, {"starts=1,0", "ends=5,8", "axes=1,2", "steps=1,2"}},
       .define = define_slice},
  };
}

}  // namespace tensorop
