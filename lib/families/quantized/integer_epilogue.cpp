#include "families/quantized/integer_launches.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {

std::int64_t matrices_in(const Layout& layout, const Shape& batch) {
  std::int64_t matrices = 1;
  for (std::size_t axis = 0; axis < batch.size(); ++axis)
    matrices *= layout.batch_strides[axis] == 0 ? 1 : batch[axis];
  return matrices;
}

NamedInput named_factor(const char* name, const Factor& factor, const Shape& batch) {
  return {name, factor.layout.slot, factor.format.dtype, factor.layout.span(batch)};
}

void describe_epilogue(const Contraction& gemm, EpilogueParts parts, ValueId target,
                       std::vector<NamedInput> operands, LaunchBuilder& launch, const Destination& to) {
  const auto& [a, b] = gemm.factors;
  const Format& result = gemm.epilogue.result;
  Shape matrices;
  Shape along_rows;
  Shape along_columns;
  const auto take = [&](const char* name, const std::optional<Table>& table, bool applied) {
    if (table && applied)
      operands.push_back({name, table->layout.slot, table->dtype, table->layout.span(gemm.batch)});
  };
  const auto describe = [&](const char* name, const std::optional<Table>& table, bool applied) {
    matrices.push_back(table ? matrices_in(table->layout, gemm.batch) : 1);
    along_rows.push_back(table && table->layout.rows.back().stride != 0 ? 1 : 0);
    along_columns.push_back(table && table->layout.columns.back().stride != 0 ? 1 : 0);
    take(name, table, applied);
  };
  describe("a_zero", a.format.zero_point, parts.zero_points);
  describe("b_zero", b.format.zero_point, parts.zero_points);
  describe("a_scale", a.format.scale, parts.the_rest);
  describe("b_scale", b.format.scale, parts.the_rest);
  describe("bias", gemm.epilogue.addend, parts.the_rest);
  take("y_scale", result.scale, parts.the_rest);
  take("y_zero", result.zero_point, parts.the_rest);

  require_indexable(product(gemm.batch) * gemm.m() * gemm.n());
  const DType stored = parts.the_rest ? gemm.result() : DType::i32;
  launch.define_type("y", stored);
  launch.define_list("ALONG_ROWS", along_rows);
  launch.define_list("ALONG_COLUMNS", along_columns);
  launch.divisors("table_matrices", matrices);
  launch.argument("matrices", product(gemm.batch));
  launch.argument("m", gemm.m());
  launch.argument("n", gemm.n());
  define_epilogue(gemm, launch);
  launch.writes_linkable(target, size_of(stored), gemm.n() % 4 == 0 ? 4 : 1);
  read_inputs(launch, std::move(operands), to);
}

void add_by_fours(const Contraction& gemm, LaunchBuilder launch, Plan& plan) {
  const std::int64_t fours = divide_up(gemm.n(), 4);
  launch.divisor("row_fours", fours);
  launch.divisor("rows", gemm.m());
  plan.launches.push_back(launch.for_items(product(gemm.batch) * gemm.m() * fours));
}

}  // namespace tensorop
