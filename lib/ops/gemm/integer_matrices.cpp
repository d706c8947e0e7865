#include "ops/gemm/integer_matrices.hpp"

#include "families/generate/problem.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {

Lowered multiply_integers(Composer& composer, const Lowered& a, const Lowered& b) {
  // Keeps a work item within any driver's limit on loops.
  constexpr std::int64_t part_depth = 1024;
  const Shape& left = a.info.shape;
  const Shape& right = b.info.shape;
  const std::int64_t matrices = left[0] == 1 ? right[0] : left[0];
  const std::int64_t parts = std::max<std::int64_t>(divide_up(left[2], part_depth), 1);
  const GenerateProblem problem{.kernel = "integer_products",
                                .output = {a.info.dtype, {parts, matrices, left[1], right[2]}},
                                .inputs = {{"a", a.info}, {"b", b.info}},
                                .extents = {{"matrices", matrices}, {"rows", left[1]}, {"columns", right[2]}},
                                .numbers = {{"depth", left[2]},
                                            {"part_depth", part_depth},
                                            {"a_step", left[0] == 1 ? 0 : left[1] * left[2]},
                                            {"b_step", right[0] == 1 ? 0 : right[1] * right[2]}}};
  const Lowered sums = composer.solve(problem, {a, b}, problem.output);
  return (parts == 1 ? sums : composer.call("reduce_sum", {sums}, R"({"axes": [0]})"))
      .reshaped({matrices, left[1], right[2]});
}

}  // namespace tensorop
