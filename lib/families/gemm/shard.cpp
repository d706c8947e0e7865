// Shards of GEMMs and convolutions. The last axis of a tiling's space is K.

#include <algorithm>

#include "families/gemm/problem.hpp"
#include "families/gemm/scaled_product.hpp"
#include "families/map/formulas.hpp"
#include "families/reduce/problem.hpp"
#include "families/window/problem.hpp"
#include "families/window/shard.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// One of a GEMM's tensors, and the part of it that a tile has.
struct Part {
  Shape shape;
  Shape first;
  Shape extents;

  void add_axis(std::int64_t whole, Range taken) {
    shape.push_back(whole);
    first.push_back(taken.first);
    extents.push_back(taken.count);
  }
  // An axis of extent 1 broadcasts, and the summed one may be empty.
  void add_axis(std::int64_t whole, const Tile& tile, std::size_t axis) {
    add_axis(whole, whole <= 1 ? Range{0, whole} : Range{tile.first[axis], tile.extents[axis]});
  }
  [[nodiscard]] Region in(ValueId store, DType type) const {
    return {store, box_in(shape, size_of(type), first, extents)};
  }
};

// The start of a tile's output, which with split-K is [splits, outputs...].
Part start_output(const Shape& space, const Tile& tile) {
  Part output;
  output.add_axis(divide_up(space.back(), tile.grid.back()), {tile.first.back() / tile.grid.back(), 1});
  return output;
}

Shape space_of(const MatMulProblem& problem) {
  const std::size_t rank = problem.a.size();
  Shape space;
  for (std::size_t axis = 0; axis + 2 < rank; ++axis)
    space.push_back(std::max(problem.a[axis], problem.b[axis]));
  space.push_back(problem.a[rank - (problem.transpose_a ? 1 : 2)]);
  space.push_back(problem.b[rank - (problem.transpose_b ? 2 : 1)]);
  space.push_back(std::max<std::int64_t>(problem.a[rank - (problem.transpose_a ? 2 : 1)], 1));
  return space;
}

// Narrows a product to a tile. Returns the regions that it then reads, and the one that it writes.
std::pair<std::vector<Region>, Region> narrow_product(MatMulProblem& problem,
                                                      const std::array<DType, 2>& factors,
                                                      const Operands& operands, const Tile& tile) {
  const Shape space = space_of(problem);
  const std::size_t rows = space.size() - 3;
  const std::size_t columns = rows + 1;
  const std::size_t k = rows + 2;
  const auto operand = [&](Shape& shape, std::size_t down, std::size_t across, std::size_t factor) {
    Part part;
    for (std::size_t axis = 0; axis < rows; ++axis) part.add_axis(shape[axis], tile, axis);
    part.add_axis(shape[rows], tile, down);
    part.add_axis(shape[columns], tile, across);
    shape = part.extents;
    return part.in(operands.reads[factor], factors.at(factor));
  };
  std::vector<Region> reads{
      operand(problem.a, problem.transpose_a ? k : rows, problem.transpose_a ? rows : k, 0),
      operand(problem.b, problem.transpose_b ? columns : k, problem.transpose_b ? k : columns, 1)};
  if (tile.first[k] > 0) problem.c.reset();
  if (problem.c) {
    Part c;
    c.add_axis(problem.c->front(), tile, rows);
    c.add_axis(problem.c->back(), tile, columns);
    problem.c = {c.extents[0], c.extents[1]};
    reads.push_back(c.in(operands.reads[2], problem.dtype));
  }
  Part output = start_output(space, tile);
  for (std::size_t axis = 0; axis < k; ++axis) output.add_axis(space[axis], tile, axis);
  return {reads, output.in(operands.writes[0], problem.result)};
}

Shard gemm_shard(MatMulProblem problem, const Operands& operands, const Tile& tile) {
  const auto [reads, output] = narrow_product(problem, {problem.dtype, problem.dtype}, operands, tile);
  return shard_of(problem, reads, {output});
}

Shape space_of(const ScaledProductProblem& problem) {
  return space_of(problem.product);
}

Shard gemm_shard(ScaledProductProblem problem, const Operands& operands, const Tile& tile) {
  auto [reads, output] = narrow_product(problem.product, problem.factors, operands, tile);
  for (const ValueId scale : std::span(operands.reads).last(problem.has_scales ? 2 : 0))
    reads.push_back({scale, {0, size_of(DType::f32)}});
  return shard_of(problem, reads, {output});
}

// The axes of a convolution's space, before its spatial ones.
constexpr std::size_t image_axis = 0;
constexpr std::size_t group_axis = 1;
constexpr std::size_t filter_axis = 2;
constexpr std::size_t first_spatial_axis = 3;

Shape space_of(const ConvProblem& problem) {
  Shape space{problem.images, problem.groups, problem.output_channels};
  for (const WindowAxis& axis : problem.axes) space.push_back(axis.output);
  space.push_back(std::max<std::int64_t>(problem.input_channels, 1));
  return space;
}

// The inputs that a transposed convolution spreads over some outputs, or one that it does not if there are
// none.
Halo spread_halo(const WindowAxis& axis, Range outputs) {
  if (outputs.count == axis.output) return {axis};
  const std::int64_t start = outputs.first + axis.pad_before;
  const std::int64_t last = std::max<std::int64_t>(axis.input - 1, 0);
  const std::int64_t low =
      std::clamp<std::int64_t>(divide_up(start - (axis.kernel - 1) * axis.dilation, axis.stride), 0, last);
  const std::int64_t high = std::clamp((start + outputs.count - 1) / axis.stride, low, last);
  Halo halo{axis, low};
  halo.axis.input = std::min(high + 1 - low, axis.input);
  halo.axis.output = outputs.count;
  halo.axis.pad_before = start - low * axis.stride;
  return halo;
}

Shard gemm_shard(ConvProblem problem, const Operands& operands, const Tile& tile) {
  const Shape space = space_of(problem);
  const std::size_t channel_axis = space.size() - 1;
  Part input;
  Part output = start_output(space, tile);
  const auto add_channels = [&] {
    for (Part* part : {&input, &output}) part->add_axis(problem.groups, tile, group_axis);
    input.add_axis(problem.input_channels, tile, channel_axis);
    output.add_axis(problem.output_channels, tile, filter_axis);
  };
  for (Part* part : {&input, &output}) part->add_axis(problem.images, tile, image_axis);
  if (!problem.channels_last) add_channels();
  std::int64_t taps = 1;
  std::size_t at = first_spatial_axis;
  for (WindowAxis& axis : problem.axes) {
    const Halo halo = (problem.transposed ? spread_halo : halo_of)(axis, {tile.first[at], tile.extents[at]});
    input.add_axis(axis.input, {halo.first, halo.axis.input});
    output.add_axis(axis.output, tile, at++);
    axis = halo.axis;
    taps *= axis.kernel;
  }
  if (problem.channels_last) add_channels();

  Part weights;
  weights.add_axis(problem.groups, tile, group_axis);
  Part bias = weights;
  bias.add_axis(problem.output_channels, tile, filter_axis);
  if (!problem.transposed) weights = bias;
  weights.add_axis(problem.input_channels, tile, channel_axis);
  if (problem.transposed) weights.add_axis(problem.output_channels, tile, filter_axis);
  weights.add_axis(taps, {0, taps});

  std::vector<Region> reads{input.in(operands.reads[0], problem.dtype),
                            weights.in(operands.reads[1], problem.dtype)};
  problem.has_bias = problem.has_bias && tile.first[channel_axis] == 0;
  if (problem.has_bias) reads.push_back(bias.in(operands.reads[2], problem.dtype));
  problem.images = tile.extents[image_axis];
  problem.groups = tile.extents[group_axis];
  problem.output_channels = tile.extents[filter_axis];
  problem.input_channels = std::min(tile.extents[channel_axis], problem.input_channels);
  return shard_of(problem, reads, {output.in(operands.writes[0], problem.result)});
}

template <typename GemmProblem>
Tiling gemm_tiling(const GemmProblem& problem, const Operands& operands, std::int64_t least_k) {
  Tiling tiling{.space = space_of(problem),
                .shard = [=](const Tile& tile) { return gemm_shard(problem, operands, tile); }};
  tiling.least.assign(tiling.space.size(), 1);
  tiling.least.back() = least_k;
  tiling.counted_axis = tiling.space.size() - 1;
  return tiling;
}

// Split-K across shards: the `unrounded` problem's partial sums, of the type `sums`, stay so until they have
// been added up. Returns their addition, which reads the temporary that was next; or nothing, if K is not
// split.
template <typename GemmProblem>
std::optional<ReduceProblem> add_product_stage(const GemmProblem& problem, const GemmProblem& unrounded,
                                               DType sums, const Operands& operands, Sharder& sharder) {
  const Shape space = space_of(problem);
  const Tiling split = gemm_tiling(unrounded, {operands.reads, {sharder.next_temporary()}}, 1);
  if (sharder.add_unless_dear(gemm_tiling(problem, operands, space.back()), split)) return std::nullopt;

  const std::int64_t splits = divide_up(space.back(), sharder.add(split).back());
  const std::int64_t outputs = product(std::span(space).first(space.size() - 1));
  sharder.add_temporary(splits * outputs * size_of(sums));
  return ReduceProblem{sums, {.kind = Reducer::Kind::sum, .result = sums}, 1, splits, outputs};
}

// The first partial sum has C.
template <typename GemmProblem>
void add_gemm_stages(const GemmProblem& problem, const Operands& operands, Sharder& sharder) {
  GemmProblem unrounded = problem;
  unrounded.result = computed_type(problem.dtype);
  const ValueId partials = sharder.next_temporary();
  std::optional<ReduceProblem> total =
      add_product_stage(problem, unrounded, unrounded.result, operands, sharder);
  if (!total) return;
  total->reducer.result = problem.result;
  add_stages(*total, {{partials}, operands.writes}, sharder);
}

}  // namespace

void add_stages(const MatMulProblem& problem, const Operands& operands, Sharder& sharder) {
  add_gemm_stages(problem, operands, sharder);
}

// Partial sums are f32, which c need not be, so that and the scales come in a last stage.
void add_stages(const ScaledProductProblem& problem, const Operands& operands, Sharder& sharder) {
  ScaledProductProblem unrounded{problem.product, problem.factors};
  unrounded.product.dtype = unrounded.product.result = DType::f32;
  unrounded.product.c.reset();
  const ValueId partials = sharder.next_temporary();
  const std::optional<ReduceProblem> total =
      add_product_stage(problem, unrounded, DType::f32, operands, sharder);
  if (!total) return;
  const MapProblem finishing = finishing_map(problem);
  std::vector<ValueId> terms(operands.reads.begin() + 2, operands.reads.end());
  terms.push_back(sharder.add_temporary(finishing.inputs.back().bytes()));
  add_stages(*total, {{partials}, {terms.back()}}, sharder);
  add_stages(finishing, {terms, operands.writes}, sharder);
}

void add_stages(const ConvProblem& problem, const Operands& operands, Sharder& sharder) {
  add_gemm_stages(problem, operands, sharder);
}

}  // namespace tensorop
