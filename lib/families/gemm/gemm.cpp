// The sum's parts, and the output, for every kernel of the matmul family.

#include "families/gemm/gemm.hpp"

#include <bit>

#include "families/map/formulas.hpp"
#include "families/reduce/problem.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// Parts of a sum are kept unrounded.
DType stored_type(const Product& product, const SumPlan& sum) {
  return sum.parts * sum.launches > 1 ? computed_type(product.dtype) : product.result;
}

void real_argument(const std::string& name, DType type, double value, LaunchBuilder& launch) {
  const Bits bits = float_bits(computed_type(type), value);
  launch.bits_argument(name + "_low", static_cast<std::uint32_t>(bits));
  launch.bits_argument(name + "_high", static_cast<std::uint32_t>(bits >> 32));
}

}  // namespace

SumPlan::SumPlan(std::int64_t depth, std::int64_t wanted_parts, std::int64_t step, std::int64_t longest) {
  const std::int64_t steps = std::max<std::int64_t>(divide_up(depth, step), 1);
  const std::int64_t part_steps = even_piece(divide_up(steps, wanted_parts), longest / step);
  const std::int64_t pieces = divide_up(steps, part_steps);
  length = part_steps * step;
  parts = std::min(wanted_parts, pieces);
  launches = divide_up(pieces, parts);
}

int output_lanes(const Product& product, const SumPlan& sum, int most) {
  const std::int64_t neighbours = product.image_columns > 0 ? product.image_columns : product.columns;
  return widest_lanes(size_of(stored_type(product, sum)), std::gcd(neighbours, most));
}

void add_product_launches(const Product& product, const SumPlan& sum, int lanes, LaunchBuilder launch,
                          std::int64_t groups, Destination& to) {
  const DType stored = stored_type(product, sum);
  require_indexable(product.outputs() * sum.parts);
  require_indexable(sum.length * sum.parts * sum.launches);
  launch.require_arithmetic(product.dtype, to.limits);
  launch.define("Real", product.dtype == DType::f64 ? "double" : "float");
  launch.define("INPUT_BYTES", size_of(product.dtype));
  launch.define("VALUE(bits)", value_of(product.dtype, "bits"));
  launch.define("RESULT(value)", bits_of(stored, "value"));
  launch.define_access("OUTPUT", size_of(stored), lanes);
  launch.define("RANK", std::ssize(product.batch));
  launch.define("IMAGES", product.image_columns > 0 ? 1 : 0);
  launch.define("ADDEND", product.addend ? 1 : 0);
  launch.define("CARRY", sum.launches > 1 ? 1 : 0);
  real_argument("alpha", product.dtype, product.alpha, launch);
  real_argument("beta", product.dtype, product.beta, launch);
  launch.divisors("batch", product.batch);
  launch.arguments("a_stride", product.factors[0].batch_strides);
  launch.arguments("b_stride", product.factors[1].batch_strides);
  launch.arguments("output_stride", product.output.batch_strides);
  launch.arguments("addend_stride",
                   product.addend ? product.addend_placement.batch_strides : Shape(product.batch.size()));
  launch.divisor("rows", product.rows);
  launch.argument("columns", product.columns);
  launch.argument("depth", product.depth);
  launch.argument("outputs", product.outputs());
  launch.argument("parts", sum.parts);
  launch.argument("part_length", sum.length);
  launch.argument("row_stride", product.output.row_stride);
  launch.divisor("image_columns", std::max<std::int64_t>(product.image_columns, 1));
  launch.argument("image_stride", product.image_stride);
  launch.argument("addend_row_stride", product.addend_placement.row_stride);
  launch.argument("addend_column_stride", product.addend_placement.column_stride);

  const bool finished = sum.parts == 1 && stored == product.result;
  const ValueId target =
      finished ? to.writes[0] : to.plan.add_temporary({sum.parts * product.outputs() * size_of(stored)});
  std::vector<ValueId> buffers{target, product.factors[0].slot, product.factors[1].slot};
  if (product.addend) buffers.push_back(*product.addend);
  for (std::int64_t done = 0; done < sum.launches; ++done) {
    LaunchBuilder next = launch;
    next.argument("first_part", done * sum.parts);
    to.plan.launches.push_back(next.with_groups(buffers, groups));
  }
  if (finished) return;
  const Reducer total{.kind = Reducer::Kind::sum, .result = product.result};
  emit_part(ReduceProblem{stored, total, 1, sum.parts, product.outputs()}, target, to.writes[0], to);
}

}  // namespace tensorop
