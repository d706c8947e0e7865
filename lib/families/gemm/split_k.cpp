// Split-K and the epilogue, for every GEMM kernel.

#include "families/gemm/split_k.hpp"

#include <bit>

#include "families/map/formulas.hpp"
#include "families/reduce/problem.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// Split-K's partial sums are kept unrounded.
DType stored_type(const Gemm& gemm, const SplitK& split_k) {
  return split_k.splits * split_k.launches > 1 ? computed_type(gemm.dtype) : gemm.result;
}

void real_argument(const std::string& name, DType type, double value, LaunchBuilder& launch) {
  launch.element_argument(name, float_bits(computed_type(type), value));
}

}  // namespace

SplitK::SplitK(std::int64_t k, std::int64_t wanted_splits, std::int64_t step, std::int64_t longest) {
  const std::int64_t steps = std::max<std::int64_t>(divide_up(k, step), 1);
  const std::int64_t split_steps = even_piece(divide_up(steps, wanted_splits), longest / step);
  const std::int64_t pieces = divide_up(steps, split_steps);
  length = split_steps * step;
  splits = std::min(wanted_splits, pieces);
  launches = divide_up(pieces, splits);
}

int output_lanes(const Gemm& gemm, const SplitK& split_k, int most) {
  const std::int64_t neighbours = gemm.image_columns > 0 ? gemm.image_columns : gemm.n;
  return widest_lanes(size_of(stored_type(gemm, split_k)), std::gcd(neighbours, most));
}

void add_gemm_launches(const Gemm& gemm, const SplitK& split_k, int lanes, OperandTypes operand_types,
                       LaunchBuilder launch, std::int64_t groups, Destination& to) {
  const DType stored = stored_type(gemm, split_k);
  // Equal terms all round the same way, so the errors of many launches' additions would add up.
  const bool compensates = split_k.launches > 8 && size_of(gemm.dtype) > 2;
  const std::int64_t partials = split_k.splits * (compensates ? 2 : 1);
  require_indexable(gemm.outputs() * partials);
  require_indexable(split_k.length * split_k.splits * split_k.launches);
  launch.require_arithmetic(gemm.dtype, to.limits);
  launch.define("INPUT_BYTES", size_of(gemm.dtype));
  launch.define("VALUE(bits)", value_of(gemm.dtype, "bits"));
  launch.define("RESULT(value)", bits_of(stored, "value"));
  launch.define("RANK", std::ssize(gemm.batch));
  launch.define("IMAGES", gemm.image_columns > 0 ? 1 : 0);
  launch.define("HAS_C", gemm.c ? 1 : 0);
  launch.define("ACCUMULATE", split_k.launches > 1 ? 1 : 0);
  launch.define("COMPENSATE", compensates ? 1 : 0);
  real_argument("alpha", gemm.dtype, gemm.alpha, launch);
  real_argument("beta", gemm.dtype, gemm.beta, launch);
  launch.divisors("batch", gemm.batch);
  launch.arguments("a_stride", gemm.operands[0].batch_strides);
  launch.arguments("b_stride", gemm.operands[1].batch_strides);
  launch.arguments("output_stride", gemm.output.batch_strides);
  launch.arguments("c_stride", gemm.c ? gemm.c_placement.batch_strides : Shape(gemm.batch.size()));
  launch.divisor("m", gemm.m);
  launch.argument("n", gemm.n);
  launch.argument("k", gemm.k);
  launch.argument("outputs", gemm.outputs());
  launch.argument("split_k", split_k.splits);
  launch.argument("split_length", split_k.length);
  launch.argument("row_stride", gemm.output.row_stride);
  launch.divisor("image_columns", std::max<std::int64_t>(gemm.image_columns, 1));
  launch.argument("image_stride", gemm.image_stride);
  launch.argument("c_row_stride", gemm.c_placement.row_stride);
  launch.argument("c_column_stride", gemm.c_placement.column_stride);

  const bool finished = partials == 1 && stored == gemm.result;
  const ValueId target =
      finished ? to.writes[0] : to.plan.add_temporary({partials * gemm.outputs() * size_of(stored)});
  launch.writes_chunks("output", target, size_of(stored), lanes);
  launch.reads("a_matrix", gemm.operands[0].slot, operand_types[0]);
  launch.reads("b_matrix", gemm.operands[1].slot, operand_types[1]);
  if (gemm.c) launch.reads("c_matrix", *gemm.c);
  for (std::int64_t done = 0; done < split_k.launches; ++done) {
    LaunchBuilder next = launch;
    next.argument("first_split", done * split_k.splits);
    to.plan.launches.push_back(next.for_groups(groups));
  }
  if (finished) return;
  const Reducer total{.kind = gemm.has_long_sums() ? Reducer::Kind::compensated_sum : Reducer::Kind::sum,
                      .result = gemm.result};
  emit_part(ReduceProblem{stored, total, 1, partials, gemm.outputs()}, target, to.writes[0], to);
}

}  // namespace tensorop
