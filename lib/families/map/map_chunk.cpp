#include "families/map/map_chunk.hpp"

#include <utility>

#include "families/map/expr_printer.hpp"

namespace tensorop {
namespace {

// As numbered and explained in the kernels.
enum class Access { dense, row, splat, two_rows, gather };

// The output's axes, merged wherever every input broadcasts along both neighbours or along neither.
struct MergedAxes {
  Shape extents;
  std::vector<unsigned> varying_inputs;  // For each axis, a bit for each input.

  [[nodiscard]] bool varies(std::size_t input, std::size_t axis) const {
    return (varying_inputs[axis] >> input & 1U) != 0;
  }
};

MergedAxes merge_axes(const MapProblem& problem) {
  MergedAxes merged;
  for (int axis = 0; axis < problem.output.rank(); ++axis) {
    const std::int64_t extent = problem.output.shape[axis];
    if (extent == 1) continue;
    unsigned varying = 0;
    for (std::size_t input = 0; input < problem.inputs.size(); ++input) {
      const TensorInfo& info = problem.inputs[input];
      const int own_axis = axis - (problem.output.rank() - info.rank());
      if (own_axis >= 0 && info.shape[own_axis] != 1) varying |= 1U << input;
    }
    if (!merged.extents.empty() && merged.varying_inputs.back() == varying) {
      merged.extents.back() *= extent;
    } else {
      merged.extents.push_back(extent);
      merged.varying_inputs.push_back(varying);
    }
  }
  return merged.extents.empty() ? MergedAxes{{1}, {~0U}} : merged;
}

// One input as the kernel sees it.
struct Operand {
  Shape strides;
  std::int64_t varying_axes = 0;
  Access access = Access::gather;
};

Operand operand_of(const MergedAxes& axes, std::size_t input, int lanes) {
  const std::size_t rank = axes.extents.size();
  Operand operand{Shape(rank)};
  std::int64_t stride = 1;
  // The trailing axes along which it behaves as along the last.
  std::int64_t row = 1;
  bool in_row = true;
  const bool last_varies = axes.varies(input, rank - 1);
  for (std::size_t axis = rank; axis-- > 0;) {
    in_row = in_row && axes.varies(input, axis) == last_varies;
    if (in_row) row *= axes.extents[axis];
    if (!axes.varies(input, axis)) continue;
    operand.varying_axes |= std::int64_t{1} << axis;
    operand.strides[axis] = std::exchange(stride, stride * axes.extents[axis]);
  }
  if (in_row) {
    operand.access = last_varies ? Access::dense : Access::splat;
  } else if (row % lanes == 0) {
    operand.access = last_varies ? Access::row : Access::splat;
  } else if (axes.extents.back() >= lanes) {
    operand.access = Access::two_rows;
  }
  return operand;
}

}  // namespace

void describe_map(const MapProblem& problem, int lanes, std::span<const ValueId> operands,
                  const Features& features, LaunchBuilder& launch) {
  const MergedAxes axes = merge_axes(problem);
  define_formula(problem.expr, operands.size() < problem.inputs.size(), features, launch);
  Shape chunk_bytes;
  Shape sizes;
  Shape accesses;
  Shape varying_axes;
  Shape strides;
  for (std::size_t input = 0; input < problem.inputs.size(); ++input) {
    const Operand operand = operand_of(axes, input, lanes);
    const int size = size_of(problem.inputs[input].dtype);
    const bool in_chunks =
        (operand.access == Access::dense || operand.access == Access::row) && size * lanes <= 16;
    chunk_bytes.push_back(std::int64_t{size} * (in_chunks ? lanes : 1));
    sizes.push_back(size);
    accesses.push_back(static_cast<int>(operand.access));
    varying_axes.push_back(operand.varying_axes);
    strides.insert(strides.end(), operand.strides.begin(), operand.strides.end());
  }
  launch.define("FORMULA_INPUTS", std::ssize(problem.inputs));
  launch.define("FORMULA_LANES", lanes);
  launch.define("RESULT_BYTES", size_of(problem.output.dtype));
  launch.define("FORMULA_RANK", std::ssize(axes.extents));
  if (features.serial_items)
    launch.define_flag("SHORT_RUNS", axes.extents.size() > 1 && axes.extents.back() < 8);
  launch.define_list("OPERAND_BYTES", sizes);
  launch.define_list("OPERAND_ACCESS", accesses);
  launch.define_list("VARYING_AXES", varying_axes);
  launch.reads_numbered(operands, chunk_bytes);
  launch.argument("formula_elements", problem.output.elements());
  launch.divisors("formula_extent", axes.extents);
  launch.arguments("operand_stride", strides);
}

}  // namespace tensorop
