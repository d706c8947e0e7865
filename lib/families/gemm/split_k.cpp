#include "families/gemm/split_k.hpp"

#include "families/gemm/block_product.hpp"
#include "families/map/formulas.hpp"
#include "families/reduce/problem.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// Split-K's partial sums are kept unrounded.
DType stored_type(const Contraction& gemm, const SplitK& split_k) {
  return split_k.splits * split_k.launches > 1 ? computed_type(gemm.dtype()) : gemm.result();
}

// If not 0, only so many of the output's columns are neighbours, and the next begin in another image.
std::int64_t image_columns(const Contraction& gemm) {
  const Side& columns = gemm.output.columns;
  const bool apart =
      columns.size() > 1 && columns.front().stride != columns.back().extent * columns.back().stride;
  return apart ? columns.back().extent : 0;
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

int output_lanes(const Contraction& gemm, const SplitK& split_k, int most) {
  const std::int64_t neighbours = image_columns(gemm) > 0 ? image_columns(gemm) : gemm.n();
  return widest_lanes(size_of(stored_type(gemm, split_k)), std::gcd(neighbours, most));
}

void add_gemm_launches(const Contraction& gemm, const SplitK& split_k, int lanes, OperandTypes operand_types,
                       LaunchBuilder launch, std::int64_t groups, Destination& to, std::int64_t scratch_words,
                       bool prefetches) {
  const DType stored = stored_type(gemm, split_k);
  const bool is_one_pass = split_k.splits * split_k.launches == 1;
  const Layout no_addend{.batch_strides = Shape(gemm.batch.size()), .rows = Side(1), .columns = Side(1)};
  const Layout& addend = gemm.epilogue.addend ? gemm.epilogue.addend->layout : no_addend;
  // Equal terms all round the same way, so the errors of many launches' additions would add up.
  const bool compensates = split_k.launches > 8 && size_of(gemm.dtype()) > 2;
  const std::int64_t partials = split_k.splits * (compensates ? 2 : 1);
  require_indexable(gemm.outputs() * partials);
  require_indexable(split_k.length * split_k.splits * split_k.launches);
  launch.require_arithmetic(gemm.dtype(), to.features);
  launch.define("INPUT_BYTES", size_of(gemm.dtype()));
  launch.define("VALUE(bits)", value_of(gemm.dtype(), "bits"));
  launch.define("RESULT(value)", bits_of(stored, "value"));
  launch.define("RANK", std::ssize(gemm.batch));
  launch.define("IMAGES", image_columns(gemm) > 0 ? 1 : 0);
  launch.define("HAS_C", gemm.epilogue.addend ? 1 : 0);
  launch.define("ACCUMULATE", split_k.launches > 1 ? 1 : 0);
  launch.define("COMPENSATE", compensates ? 1 : 0);
  define_epilogue(gemm, launch);
  launch.divisors("batch", gemm.batch);
  launch.arguments("a_stride", gemm.factors[0].layout.batch_strides);
  launch.arguments("b_stride", gemm.factors[1].layout.batch_strides);
  launch.arguments("output_stride", gemm.output.batch_strides);
  launch.arguments("c_stride", addend.batch_strides);
  launch.divisor("m", gemm.m());
  launch.argument("n", gemm.n());
  launch.argument("k", gemm.k());
  launch.argument("outputs", gemm.outputs());
  launch.argument("split_k", split_k.splits);
  launch.argument("split_length", split_k.length);
  launch.argument("row_stride", gemm.output.rows.back().stride);
  launch.divisor("image_columns", std::max<std::int64_t>(image_columns(gemm), 1));
  launch.argument("image_stride", image_columns(gemm) > 0 ? gemm.output.columns.front().stride : 0);
  launch.argument("c_row_stride", addend.rows.back().stride);
  launch.argument("c_column_stride", addend.columns.back().stride);

  const bool finished = is_one_pass || (partials == 1 && stored == gemm.result());
  const ValueId target =
      finished ? to.writes[0] : to.plan.add_temporary({partials * gemm.outputs() * size_of(stored)});
  launch.writes_linkable(target, size_of(stored), lanes);
  launch.reads("a_matrix", gemm.factors[0].layout.slot, operand_types[0]);
  launch.reads("b_matrix", gemm.factors[1].layout.slot, operand_types[1]);
  if (gemm.factors[1].format.blocks) {
    std::vector<NamedInput> tables = describe_blocks(gemm, launch);
    if (gemm.epilogue.addend) tables.push_back({"c_matrix", addend.slot, gemm.dtype(), gemm.n()});
    read_inputs(launch, tables, to);
  } else if (gemm.epilogue.addend) {
    launch.reads("c_matrix", addend.slot);
  }
  if (prefetches) launch.prefetches(gemm.factors[1].layout.slot);
  for (std::int64_t done = 0; done < split_k.launches; ++done) {
    LaunchBuilder next = launch;
    next.argument("first_split", done * split_k.splits);
    to.plan.launches.push_back(next.for_groups(groups, scratch_words));
  }
  if (finished) return;
  const Reducer total{.kind = gemm.has_long_sums() ? Reducer::Kind::compensated_sum : Reducer::Kind::sum,
                      .result = gemm.result()};
  emit_part(ReduceProblem{stored, total, 1, partials, gemm.outputs()}, target, to.writes[0], to);
}

}  // namespace tensorop
