#include "families/map/expr.hpp"

#include <stdexcept>

#include "families/map/problem.hpp"
#include "families/test_plans.hpp"

namespace tensorop {
namespace {

Expr in_f32(std::string_view formula, const std::vector<Expr>& operands) {
  return Expr::apply(formula, operands, DType::f32);
}

Plan map_plan(const Expr& expr, std::size_t inputs, const Features& features) {
  const TensorInfo info{DType::f32, {100}};
  const MapProblem problem{expr, std::vector(inputs, info), info};
  return plan_of(problem, choices(problem, features).front(), features, 1, inputs);
}

std::size_t occurrences(const std::string& text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

TEST_CASE("a subexpression is printed once, whether it is shared or written twice") {
  const Expr x = Expr::input(0, DType::f32);
  const Expr twice = in_f32("add", {x, x});
  Expr deep = in_f32("add", {in_f32("tanh", {x}), in_f32("tanh", {x})});
  // As a tree, this would have 2^40 leaves.
  for (int level = 0; level < 40; ++level) deep = twice.of(deep);
  CHECK(deep.nodes().size() == 44);
  const std::string text = map_plan(deep, 1, large_gpu).launches.at(0).kernel.definitions;
  CHECK(occurrences(text, "tanh(") == 1);
  CHECK(text.size() < 10000);
}

TEST_CASE("a substitute must have its input's type") {
  const Expr relu = in_f32("relu", {Expr::input(0, DType::f32)});
  CHECK(relu.of(Expr::input(3, DType::f32)).inputs() == std::vector{3});
  CHECK_THROWS_AS(static_cast<void>(relu.of(Expr::input(0, DType::f16))), std::logic_error);
  CHECK_THROWS_AS(in_f32("add", {relu}), Error);
}

TEST_CASE("another constant needs no other program") {
  const auto launch_with = [](double slope) {
    const Expr expr = in_f32("leaky_relu", {Expr::input(0, DType::f32),
                                            Expr::constant({DType::f32, float_bits(DType::f32, slope)})});
    return map_plan(expr, 1, large_gpu).launches.at(0);
  };
  CHECK(launch_with(0.1).kernel.definitions == launch_with(0.2).kernel.definitions);
  CHECK(launch_with(0.1).arguments != launch_with(0.2).arguments);
}

TEST_CASE("an expression with more inputs than a launch can bind takes several") {
  Expr total = Expr::input(0, DType::f32);
  for (int i = 1; i < 6; ++i) total = in_f32("mul", {total, Expr::input(i, DType::f32)});
  CHECK(map_plan(total, 6, large_gpu).launches.size() == 1);
  const Plan plan = map_plan(total, 6, least_gles);
  CHECK(plan.launches.size() > 1);
  for (const Launch& launch : plan.launches) CHECK(std::ssize(launch.buffers) <= least_gles.max_buffers);
}

}  // namespace
}  // namespace tensorop
