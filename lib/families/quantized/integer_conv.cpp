#include <algorithm>

#include "families/quantized/integer_launches.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// Gives a launch what integer_patches.inc expects, and returns the images.
NamedInput describe_patches(const IntegerGemmProblem& problem, LaunchBuilder& launch, const Destination& to) {
  const auto each = [&](std::int64_t WindowAxis::*field) {
    Shape values;
    for (const WindowAxis& axis : problem.windows) values.push_back(axis.*field);
    return values;
  };
  for (const WindowAxis& axis : problem.windows)
    require_indexable(std::abs(axis.pad_before) + axis.output * axis.stride + axis.kernel * axis.dilation);
  const std::int64_t taps = product(each(&WindowAxis::kernel));
  const std::int64_t pixels = product(each(&WindowAxis::input));
  launch.define("AXES", std::ssize(problem.windows));
  launch.argument("channels", problem.k / taps);
  launch.argument("pixels", pixels);
  launch.divisor("all_taps", taps);
  launch.arguments("input", each(&WindowAxis::input));
  launch.divisors("output", each(&WindowAxis::output));
  launch.divisors("taps", each(&WindowAxis::kernel));
  launch.arguments("stride", each(&WindowAxis::stride));
  launch.arguments("dilation", each(&WindowAxis::dilation));
  launch.arguments("pad", each(&WindowAxis::pad_before));
  return {"b", to.reads[1], problem.b, problem.matrices * (problem.k / taps) * pixels};
}

}  // namespace

bool is_pointwise(const IntegerGemmProblem& problem) {
  return std::ranges::all_of(problem.windows, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.input == axis.output;
  });
}

ValueId emit_im2col(const IntegerGemmProblem& problem, Destination& to) {
  const std::int64_t row_words = round_up(problem.n, 16) / 4;
  const std::int64_t words = problem.matrices * problem.k * row_words;
  const ValueId matrix = to.plan.add_temporary({4 * words});
  LaunchBuilder launch("integer_im2col", make_choice("integer_im2col", to.limits));
  std::vector<NamedInput> inputs{describe_patches(problem, launch, to)};
  if (problem.b_zero) inputs.push_back({"b_zero", to.reads[problem.a_zero ? 3 : 2], problem.b, 1});
  launch.argument("words", words);
  launch.divisor("row_words", row_words);
  launch.divisor("k", problem.k);
  launch.argument("n", problem.n);
  launch.writes("y", matrix);
  read_inputs(launch, inputs, to);
  to.plan.launches.push_back(launch.for_items(words));
  return matrix;
}

void emit_direct_convolution(const IntegerGemmProblem& problem, const Choice& choice, Destination& to) {
  LaunchBuilder launch(choice.kernel, choice);
  const NamedInput images = describe_patches(problem, launch, to);
  launch.argument("k", problem.k);
  launch.divisor("a_matrices", problem.a_matrices);
  describe_epilogue(problem, {}, to.writes[0],
                    {{"a", to.reads[0], problem.a, problem.a_matrices * problem.m * problem.k}, images},
                    launch, to);
  add_by_fours(problem, launch, to.plan);
}

}  // namespace tensorop
