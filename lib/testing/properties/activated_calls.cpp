#include "testing/properties/activated_calls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "families/map/formulas.hpp"
#include "families/map/problem.hpp"
#include "families/recurrent/problem.hpp"
#include "harness/cases/request.hpp"
#include "reference/elementwise.hpp"
#include "runtime/host_reference.hpp"
#include "runtime/schedule.hpp"

namespace tensorop {
namespace {

// A recurrence and a map take it as an expression. Any other problem has it linked to its last launch.
Problem with_activation(const Problem& problem, const Expr& activation, const TensorInfo& output) {
  if (const auto* cell = problem.as<RecurrentProblem>()) {
    RecurrentProblem copy = *cell;
    copy.activations = {activation};
    return copy;
  }
  if (const auto* map = problem.as<MapProblem>())
    return MapProblem{activation.of(map->expr), map->inputs, map->output};
  const Expr produced = Expr::input(0, output.dtype);
  const Expr widened = Expr::apply("cast", {produced}, computed_type(output.dtype));
  return LinkedProblem{problem, {activation.of(widened), {output}, output}};
}

// A call, and words that pick one of its candidates.
struct EpilogueCase {
  std::string call;
  std::string kernel;
  std::string setting;
};

// Each way from a GEMM's sums to its output: every main loop, split-K, and the launches that follow a kernel.
std::span<const EpilogueCase> epilogue_cases() {
  static const std::vector<EpilogueCase> all{
      {"gemm rand:f32:3x8 rand:f32:8x21 rand:f32:21 alpha=0.5 beta=2", "gemv"},
      {"gemm rand:f32:19x8 rand:f32:8x21 rand:f32:21 alpha=0.5 beta=2", "gemm_tiled"},
      {"conv rand:f16:1x3x6x5 rand:f16:5x3x2x2 rand:f16:5", "gemm_cpu"},
      {"gemm rand:f32:19x520 rand:f32:520x21 rand:f32:21 alpha=0.25", "gemm_tiled", "split_k=2"},
      {"gemm rand:f32:19x4100 rand:f32:4100x21 rand:f32:21 alpha=0.125", "gemm_tiled", "split_k=1 "},
      {"conv_transpose rand:f32:1x3x4x5 rand:f32:3x5x2x2 rand:f32:5 strides=2", "gemm_tiled", "phases=1"},
      {"qgemm rand:i8:9x20:-2..2 rand:f32:1:0.25..0.26 rand:i8:1:-1..1 rand:i8:20x21:-2..2 "
       "rand:f32:21:0.25..1 "
       "rand:i8:1:0..0",
       "gemm_integer"},
      {"conv rand:f32:1x2x6x5 rand:f32:2x1x3x3 rand:f32:2 group=2", "window_patch"},
      {"gemm rand:f16:35x16 rand:f16:16x24 rand:f16:24 alpha=0.5 beta=2", "gemm_matrices"},
      {"gemm rand:f16:35x16 rand:f16:16x24 rand:f16:24 alpha=0.5 beta=2", "gemm_mma"},
      {"gemm rand:f16:35x16 rand:f16:16x24 rand:f16:24 alpha=0.5 beta=2", "gemm_wgmma"},
      {"conv rand:f32:1x3x6x5 rand:f32:5x3x2x2 rand:f32:5", "gemm_wgmma"},
      {"gemm rand:f32:19x520 rand:f32:520x21 rand:f32:21 alpha=0.25", "gemm_wgmma"},
      {"qgemm rand:i8:9x20:-2..2 rand:f32:1:0.25..0.26 rand:i8:1:-1..1 rand:i8:20x21:-2..2 "
       "rand:f32:21:0.25..1 "
       "rand:i8:1:0..0",
       "gemm_integer_mma"},
  };
  return all;
}

}  // namespace

ActivatedCall activated_call(const std::string& call, const Formula& row) {
  const OpenRequest request = open_request(request_from_words(call, 1));
  std::vector<Tensor> inputs = load_inputs(request);
  // Quarters have short, exact products.
  for (Tensor& input : inputs) {
    for (std::int64_t i = 0; is_float(input.dtype()) && i < input.elements(); ++i)
      input.set_bits(i, float_bits(input.dtype(), std::round(4 * input.value(i)) / 4));
  }
  const TensorInfo output = request.operation.outputs[0];
  const DType real = computed_type(output.dtype);
  std::vector<Constant> parameters;
  std::vector<reference::Element> numbers;
  // They suit every row: a lower and an upper bound, and a number and its reciprocal.
  for (std::size_t i = 1; i < row.arity; ++i) {
    parameters.push_back({real, float_bits(real, i == 1 ? 0.5 : 2)});
    numbers.push_back({real, parameters.back().bits});
  }
  const Expr activation = formula_expr(row.name, {&real, 1}, output.dtype, parameters);

  Operation operation = request.operation;
  Lowering lowering = operation.lower();
  for (Step& step : lowering.steps) {
    const bool is_last = operation.name != "rnn" && &step == &lowering.steps.back();
    if (is_last || step.problem.as<RecurrentProblem>() != nullptr)
      step.problem = with_activation(step.problem, activation, output);
  }
  operation.lower = [lowering] { return lowering; };

  const auto applied = [&](std::string_view function, const Tensor& x,
                           std::span<const reference::Element> constants, DType type) {
    return reference::elementwise(function, {&x, 1}, constants, {type, x.shape()}, {0, x.elements()}).values;
  };
  const Tensor sums = applied("cast", reference_output(request.operation, inputs, 0), {}, real);
  return {fmt::format("{} after {}", row.name, call), operation, inputs,
          applied(row.name, sums, numbers, real)};
}

std::string ActivatedCall::mismatch(const Tensor& result) const {
  // In 16 bits, one unit in the last place. In f32, the few that docs/numerics.md lists, and gelu_tanh's
  // tail.
  const DType type = result.dtype();
  const double relative = type == DType::f16 ? 0x1p-10 : type == DType::bf16 ? 0x1p-7 : 0x1p-15;
  const double least = type == DType::f16 ? 0x1p-24 : 0x1p-126;
  for (std::int64_t i = 0; i < result.elements(); ++i) {
    const double wanted = to_double(type, float_bits(type, expected.value(i)));
    const double found = result.value(i);
    const bool matches = std::isfinite(wanted)
                             ? std::abs(found - wanted) <= relative * std::abs(wanted) + least
                             : found == wanted || (std::isnan(found) && std::isnan(wanted));
    if (!matches) return fmt::format("{}: element {} is {}; wanted {}", name, i, found, wanted);
  }
  return "";
}

std::vector<ActivatedCall> epilogue_calls(const DeviceInfo& device, std::string_view kernels) {
  const bool every_pair = std::getenv("TENSOROP_EVERY_EPILOGUE") != nullptr;
  std::vector<std::pair<std::string, std::string>> ways;
  for (const EpilogueCase& test : epilogue_cases()) {
    const Operation operation = activated_call(test.call, unary_formulas().front()).operation;
    const std::vector<std::string> candidates = tuning_candidates(device, operation);
    const auto found = std::ranges::find_if(candidates, [&](const std::string& text) {
      return text.starts_with(test.kernel + ' ') && text.find(test.setting) != std::string::npos;
    });
    if (found != candidates.end() && test.kernel.find(kernels) != std::string::npos)
      ways.emplace_back(test.call, *found);
  }
  std::vector<ActivatedCall> calls;
  for (std::size_t row = 0; row < unary_formulas().size(); ++row) {
    for (std::size_t way = 0; way < ways.size(); ++way) {
      if (!every_pair && way != row % ways.size()) continue;
      calls.push_back(activated_call(ways[way].first, unary_formulas()[row]));
      calls.back().candidate = ways[way].second;
    }
  }
  return calls;
}

}  // namespace tensorop
