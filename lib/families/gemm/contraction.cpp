#include "families/gemm/contraction.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "families/copy/problem.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// A stored matrix as a factor, with 0 for the stride along an axis that it broadcasts on.
Factor matrix_factor(const Shape& shape, bool k_major, DType type, int input) {
  const std::size_t axes = shape.size() - 2;
  const LayoutAxis lines{shape[axes], shape.back()};
  const LayoutAxis neighbours{shape.back(), 1};
  Layout layout{ValueId::input(input), 0, dense_strides(shape), {lines}, {neighbours}};
  if (!k_major) std::swap(layout.rows, layout.columns);
  // A single row of A or column of B is K-major, whichever way it is stored.
  if (!k_major && shape.back() == 1) layout.rows[0].stride = lines.extent;
  layout.batch_strides.resize(axes);
  for (std::size_t axis = 0; axis < axes; ++axis) {
    if (shape[axis] == 1) layout.batch_strides[axis] = 0;
  }
  return {layout, {type}};
}

// A convolution's input or output, with rows of {images, pixels} and columns of one group's channels.
Layout images_layout(const ConvProblem& conv, std::int64_t channels, std::int64_t pixels) {
  const std::int64_t all = conv.groups * channels;
  const std::int64_t channel_stride = conv.channels_last ? 1 : pixels;
  return {ValueId::input(0),
          0,
          {conv.groups > 1 ? channels * channel_stride : 0},
          {{conv.images, pixels * all}, {pixels, conv.channels_last ? all : 1}},
          {{channels, channel_stride}}};
}

}  // namespace

Shape Patches::each(std::int64_t WindowAxis::*field) const {
  Shape values;
  for (const WindowAxis& axis : axes) values.push_back(axis.*field);
  return values;
}

bool Patches::are_pixels() const {
  return std::ranges::all_of(axes, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.input == axis.output;
  });
}

std::int64_t Factor::depth() const {
  return length_of(layout.columns) * (patches ? patches->total(&WindowAxis::kernel) : 1);
}

const Factor* Contraction::images() const {
  const auto* found =
      std::ranges::find_if(factors, [](const Factor& one) { return one.patches.has_value(); });
  return found == factors.end() ? nullptr : found;
}

std::vector<Layout*> Contraction::tables() {
  std::vector<Layout*> all;
  for (Format* format : {&factors[0].format, &factors[1].format, &epilogue.result}) {
    if (format->zero_point) all.push_back(&format->zero_point->layout);
    if (format->scale) all.push_back(&format->scale->layout);
  }
  if (epilogue.addend) all.push_back(&epilogue.addend->layout);
  return all;
}

Contraction Contraction::transposed() const {
  Contraction other = *this;
  std::swap(other.factors[0], other.factors[1]);
  std::swap(other.output.rows, other.output.columns);
  for (Layout* table : other.tables()) std::swap(table->rows, table->columns);
  return other;
}

Contraction Contraction::with_images_as_batch() const {
  Contraction each = *this;
  const auto move_to_batch = [](Layout& layout, Side& side) {
    layout.batch_strides.insert(layout.batch_strides.begin(), side.front().stride);
    side.erase(side.begin());
  };
  Layout& weights = each.factors[0].layout;
  each.batch.insert(each.batch.begin(), output.columns.front().extent);
  weights.batch_strides.insert(weights.batch_strides.begin(), 0);
  move_to_batch(each.factors[1].layout, each.factors[1].layout.rows);
  move_to_batch(each.output, each.output.columns);
  for (Layout* table : each.tables()) move_to_batch(*table, table->columns);
  return each;
}

Contraction Contraction::bound(std::span<const ValueId> reads) const {
  Contraction gemm = *this;
  std::vector<Layout*> layouts = gemm.tables();
  for (Factor& factor : gemm.factors) layouts.push_back(&factor.layout);
  for (Layout* layout : layouts) layout->slot = reads[layout->slot.index];
  return gemm;
}

Contraction contraction_of(const MatMulProblem& problem) {
  Contraction gemm{
      .factors = {matrix_factor(problem.a, !problem.transpose_a, problem.dtype, 0),
                  matrix_factor(problem.b, problem.transpose_b, problem.dtype, 1)},
      .epilogue = {{problem.result}, problem.alpha, {}, problem.beta, problem.hints.linked_operands}};
  gemm.factors[1].constant = problem.hints.constant_weights;
  for (std::size_t axis = 0; axis + 2 < problem.a.size(); ++axis)
    gemm.batch.push_back(std::max(problem.a[axis], problem.b[axis]));
  if (gemm.batch.empty()) {
    gemm.batch = {1};
    for (Factor& factor : gemm.factors) factor.layout.batch_strides = {0};
  }
  const std::int64_t m = length_of(gemm.factors[0].layout.rows);
  const std::int64_t n = length_of(gemm.factors[1].layout.rows);
  gemm.output = {{}, 0, dense_strides(gemm.batch), {{m, n}}, {{n, 1}}};
  for (std::int64_t& stride : gemm.output.batch_strides) stride *= m * n;
  if (!problem.c) return gemm;
  const auto [rows, columns] = *problem.c;
  gemm.epilogue.addend = {problem.dtype,
                          {ValueId::input(2),
                           0,
                           Shape(gemm.batch.size()),
                           {{m, rows == 1 ? 0 : columns}},
                           {{n, columns == 1 ? 0 : 1}}}};
  return gemm;
}

Contraction contraction_of(const ConvProblem& conv) {
  const Patches patches{conv.axes, conv.transposed, conv.channels_last};
  const std::int64_t taps = patches.total(&WindowAxis::kernel);
  const std::int64_t pixels = patches.total(&WindowAxis::output);
  const std::int64_t in = conv.input_channels;
  const std::int64_t out = conv.output_channels;
  const Layout weights{ValueId::input(1),
                       0,
                       {conv.groups > 1 ? in * out * taps : 0},
                       {{out, conv.transposed ? taps : in * taps}},
                       {{in, conv.transposed ? out * taps : taps}, {taps, 1}}};
  Contraction gemm{
      {conv.groups},
      {Factor{weights, {conv.dtype}},
       Factor{images_layout(conv, in, patches.total(&WindowAxis::input)), {conv.dtype}, patches}},
      images_layout(conv, out, pixels),
      {.result = {conv.result}, .linked_operands = conv.hints.linked_operands}};
  gemm.factors[0].constant = conv.hints.constant_weights;
  std::swap(gemm.output.rows, gemm.output.columns);
  if (conv.has_bias) {
    gemm.epilogue.addend = {
        conv.dtype,
        {ValueId::input(2), 0, {conv.groups > 1 ? out : 0}, {{out, 1}}, {{conv.images, 0}, {pixels, 0}}}};
  }
  return gemm;
}

Contraction with_merged_batch(Contraction gemm) {
  Layout& a = gemm.factors[0].layout;
  const std::vector<Layout*> tables = gemm.tables();
  std::vector<Layout*> layouts = tables;
  layouts.insert(layouts.end(), {&a, &gemm.factors[1].layout, &gemm.output});
  const auto erase = [&](std::size_t axis) {
    const auto place = static_cast<std::ptrdiff_t>(axis);
    gemm.batch.erase(gemm.batch.begin() + place);
    for (Layout* layout : layouts) layout->batch_strides.erase(layout->batch_strides.begin() + place);
  };
  for (std::size_t axis = gemm.batch.size(); axis-- > 0;) {
    const std::int64_t extent = gemm.batch[axis];
    const bool last = axis + 1 == gemm.batch.size();
    const auto is_same_for_all_rows = [&](const Layout* table) {
      return table->batch_strides[axis] == 0 && table->rows[0].stride == 0;
    };
    const auto runs_on = [&](const Layout* layout) {
      return layout->batch_strides[axis] == layout->batch_strides[axis + 1] * gemm.batch[axis + 1];
    };
    if (extent == 1) {
      erase(axis);
    } else if (last && gemm.factors[1].layout.batch_strides[axis] == 0 &&
               a.batch_strides[axis] == gemm.m() * a.rows[0].stride &&
               std::ranges::all_of(tables, is_same_for_all_rows)) {
      gemm.output.rows[0].extent = a.rows[0].extent *= extent;
      for (Layout* table : tables) table->rows[0].extent = gemm.m();
      erase(axis);
    } else if (!last && std::ranges::all_of(layouts, runs_on)) {
      gemm.batch[axis + 1] *= extent;
      erase(axis);
    }
  }
  if (!gemm.batch.empty()) return gemm;
  gemm.batch = {1};
  for (Layout* layout : layouts) layout->batch_strides = {0};
  gemm.output.batch_strides = {gemm.outputs()};
  return gemm;
}

void define_epilogue(const Contraction& gemm, LaunchBuilder& launch) {
  const DType real = is_float(gemm.dtype()) ? computed_type(gemm.dtype()) : DType::f32;
  const Epilogue& epilogue = gemm.epilogue;
  launch.element_argument("alpha", float_bits(real, epilogue.alpha));
  launch.element_argument("beta", float_bits(real, epilogue.beta));
  const auto is_subnormal = [](double scale) {
    return std::fpclassify(static_cast<float>(scale)) == FP_SUBNORMAL;
  };
  if (std::abs(epilogue.beta) > 1 || is_subnormal(epilogue.alpha) || is_subnormal(epilogue.beta))
    launch.define("CAREFUL_SCALES", 1);
}

void describe_patches(const Patches& patches, LaunchBuilder& launch) {
  launch.define("AXES", std::ssize(patches.axes));
  launch.arguments("input", patches.each(&WindowAxis::input));
  launch.divisors("output", patches.each(&WindowAxis::output));
  launch.divisors("taps", patches.each(&WindowAxis::kernel));
  launch.divisors("stride", patches.each(&WindowAxis::stride));
  launch.arguments("dilation", patches.each(&WindowAxis::dilation));
  launch.arguments("pad", patches.each(&WindowAxis::pad_before));
}

ValueId in_whole_chunks(const Layout& matrix, DType type, int lanes, Destination& to) {
  Side axes = matrix.rows;
  axes.push_back(matrix.columns.front());
  CopyProblem copy{.element_bytes = size_of(type), .source_elements = length_of(axes)};
  if (copy.source_elements == 0) return matrix.slot;
  bool unchanged = axes.back().extent % lanes == 0;
  std::int64_t dense_stride = copy.source_elements;
  for (const LayoutAxis& axis : axes) {
    dense_stride /= axis.extent;
    copy.axes.push_back({axis.extent, axis.stride, axis.extent});
    unchanged = unchanged && (axis.extent == 1 || axis.stride == dense_stride);
  }
  copy.axes.back().extent = round_up(axes.back().extent, lanes);
  const std::int64_t elements = length_of(matrix.rows) * copy.axes.back().extent;
  require_indexable(elements);
  if (unchanged) return matrix.slot;
  const ValueId target = to.plan.add_temporary({elements * copy.element_bytes});
  emit_part(copy, matrix.slot, target, to);
  return target;
}

void align_lines(Factor& factor, const Shape& batch, int lanes, Destination& to) {
  Layout& layout = factor.layout;
  std::int64_t& pitch = (factor.k_major() ? layout.rows : layout.columns).back().stride;
  if (pitch % lanes == 0) return;
  const std::int64_t padded = round_up(pitch, lanes);
  const std::int64_t lines = divide_up(layout.span(batch), pitch);
  layout.slot =
      in_whole_chunks({layout.slot, 0, {}, {{lines, pitch}}, {{pitch, 1}}}, factor.format.dtype, lanes, to);
  for (std::int64_t& stride : layout.batch_strides) stride = stride / pitch * padded;
  pitch = padded;
}

}  // namespace tensorop
