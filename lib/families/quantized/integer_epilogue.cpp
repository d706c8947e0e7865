#include <bit>

#include "families/quantized/integer_launches.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {

void describe_epilogue(const IntegerGemmProblem& problem, EpilogueParts parts, ValueId target,
                       std::vector<NamedInput> operands, LaunchBuilder& launch, const Destination& to) {
  auto next = to.reads.begin() + 2;
  Shape matrices;
  Shape along_rows;
  Shape along_columns;
  const auto take = [&](const char* name, const std::optional<ParameterTable>& given, bool applied) {
    const ParameterTable table = given.value_or(ParameterTable{});
    matrices.push_back(table.matrices);
    along_rows.push_back(table.along_rows ? 1 : 0);
    along_columns.push_back(table.along_columns ? 1 : 0);
    if (!given) return;
    const std::int64_t elements =
        table.matrices * (table.along_rows ? problem.m : 1) * (table.along_columns ? problem.n : 1);
    if (applied) operands.push_back({name, *next, table.dtype, elements});
    ++next;
  };
  take("a_zero", problem.a_zero, parts.zero_points);
  take("b_zero", problem.b_zero, parts.zero_points);
  take("a_scale", problem.a_scale, parts.the_rest);
  take("b_scale", problem.b_scale, parts.the_rest);
  take("bias", problem.bias, parts.the_rest);
  if (problem.y_scale && parts.the_rest)
    operands.insert(operands.end(),
                    {{"y_scale", next[0], *problem.y_scale, 1}, {"y_zero", next[1], problem.result, 1}});

  require_indexable(problem.matrices * problem.m * problem.n);
  launch.define_type("y", parts.the_rest ? problem.result : DType::i32);
  launch.define("LANES", problem.n % 4 == 0 ? 4 : 1);
  launch.define_list("ALONG_ROWS", along_rows);
  launch.define_list("ALONG_COLUMNS", along_columns);
  launch.divisors("table_matrices", matrices);
  launch.argument("matrices", problem.matrices);
  launch.argument("m", problem.m);
  launch.argument("n", problem.n);
  launch.bits_argument("alpha", std::bit_cast<std::uint32_t>(problem.alpha));
  launch.writes("y", target);
  read_inputs(launch, std::move(operands), to);
}

void add_by_fours(const IntegerGemmProblem& problem, LaunchBuilder launch, Plan& plan) {
  const std::int64_t fours = divide_up(problem.n, 4);
  launch.divisor("row_fours", fours);
  launch.divisor("rows", problem.m);
  plan.launches.push_back(launch.for_items(problem.matrices * problem.m * fours));
}

}  // namespace tensorop
