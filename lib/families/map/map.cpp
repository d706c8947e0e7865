#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "families/map/map_formula.hpp"
#include "families/map/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

// With the output, these are the four buffers that OpenGL ES 3.1 promises.
constexpr std::size_t most_inputs = 3;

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

void emit_launch(const MapProblem& problem, const Choice& choice, const Destination& to) {
  int widest = size_of(problem.output.dtype);
  for (const TensorInfo& input : problem.inputs) widest = std::max(widest, size_of(input.dtype));
  const int lanes = 16 / widest;
  const MergedAxes axes = merge_axes(problem);

  LaunchBuilder launch(choice.kernel, choice);
  define_formula(problem, to.limits, launch);
  Shape sizes;
  Shape chunk_bytes;
  Shape accesses;
  Shape varying_axes;
  Shape strides;
  for (std::size_t input = 0; input < problem.inputs.size(); ++input) {
    const Operand operand = operand_of(axes, input, lanes);
    const int size = size_of(problem.inputs[input].dtype);
    const bool in_chunks = operand.access == Access::dense || operand.access == Access::row;
    chunk_bytes.push_back(std::int64_t{size} * (in_chunks ? lanes : 1));
    sizes.push_back(size);
    accesses.push_back(static_cast<int>(operand.access));
    varying_axes.push_back(operand.varying_axes);
    strides.insert(strides.end(), operand.strides.begin(), operand.strides.end());
  }
  const std::int64_t chunks = divide_up(problem.output.elements(), lanes);
  launch.define("CHUNKS", choice["chunks"]);
  launch.define("RANK", std::ssize(axes.extents));
  launch.define_list("INPUT_BYTES", sizes);
  launch.define_list("ACCESS", accesses);
  launch.define_list("VARYING_AXES", varying_axes);
  launch.writes_chunks("output", to.writes[0], size_of(problem.output.dtype), lanes);
  launch.reads_numbered(to.reads, chunk_bytes);
  launch.argument("elements", problem.output.elements());
  launch.argument("chunks", chunks);
  launch.divisors("extent", axes.extents);
  launch.arguments("stride", strides);
  to.plan.launches.push_back(launch.for_items(divide_up(chunks, choice["chunks"])));
}

// A launch takes three inputs. The others wait for further launches, which also take the result so far. For a
// mean that is the sum divided by a power of two, `weight`, which keeps it in range and changes none of its
// digits.
void emit_chain(const MapProblem& problem, const Choice& choice, const Destination& to) {
  const Fold fold = fold_of(problem);
  MapProblem link{fold.formula};
  std::vector<ValueId> reads;
  std::vector<ValueId> partials;
  std::size_t weight = 1;
  const auto constants = [&](std::size_t divisor) {
    if (problem.formula != "mean") return problem.constants;
    const DType type = problem.constants.front().dtype;
    const auto real = [&](std::size_t number) {
      return Constant{type, float_bits(type, static_cast<double>(number))};
    };
    return std::vector{real(divisor), real(std::exchange(weight, divisor))};
  };
  for (std::size_t input = 0; input < problem.inputs.size(); ++input) {
    if (reads.size() == most_inputs) {
      // Two buffers take turns.
      if (partials.size() < 2) {
        partials.push_back(to.plan.add_temporary({problem.output.elements() * size_of(fold.dtype)}));
      }
      std::swap(partials.front(), partials.back());
      link.output = {fold.dtype, problem.output.shape};
      link.constants = constants(std::bit_ceil(input));
      emit_launch(link, choice, {to.limits, to.plan, reads, {partials.front()}});
      link.inputs = {link.output};
      reads = {partials.front()};
    }
    link.inputs.push_back(problem.inputs[input]);
    reads.push_back(to.reads[input]);
  }
  emit_launch({problem.formula, link.inputs, problem.output, constants(problem.inputs.size())}, choice,
              {to.limits, to.plan, reads, to.writes});
}

// Each 64-bit element becomes a last axis of two words, along which the other inputs are broadcast.
MapProblem as_pairs_of_words(MapProblem problem) {
  const auto split = [](TensorInfo& info) {
    const bool wide = size_of(info.dtype) == 8;
    info.shape.push_back(wide ? 2 : 1);
    if (wide) info.dtype = DType::u32;
  };
  std::ranges::for_each(problem.inputs, split);
  split(problem.output);
  return problem;
}

}  // namespace

std::vector<Choice> choices(const MapProblem& /*problem*/, const Limits& limits) {
  const Choice usual = make_choice("map", limits).with("chunks", 1);
  return choices_around(usual, "chunks", {2, 4}, limits);
}

void emit(const MapProblem& problem, const Choice& choice, Destination& to) {
  if (problem.inputs.size() > most_inputs || problem.formula == "mean") {
    emit_chain(problem, choice, to);
  } else if (size_of(problem.output.dtype) == 8 && !to.limits.int64 && only_moves_bits(problem)) {
    emit_launch(as_pairs_of_words(problem), choice, to);
  } else {
    emit_launch(problem, choice, to);
  }
}

}  // namespace tensorop
