#include "families/map/map_formula.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "families/map/formula_table.hpp"
#include "families/map/formulas.hpp"
#include "families/map/pair_formulas.hpp"

namespace tensorop {
namespace {

using FormulaKind = Formula::Kind;

// Followed by the name of the type that it divides in.
constexpr std::string_view quantize_prefix = "quantize_in_";

std::optional<DType> quantizing_precision(const MapProblem& problem) {
  if (!problem.formula.starts_with(quantize_prefix)) return std::nullopt;
  return parse_dtype(problem.formula.substr(quantize_prefix.size()));
}

std::string_view cast_row(DType from, DType to) {
  if (to == DType::boolean) return "is_nonzero";
  if (from == to || (is_integer(from) && is_integer(to) && size_of(from) == size_of(to))) return "identity";
  return is_float(from) && is_integer(to) ? "saturate" : "convert";
}

// Some formulas depend on more than the first input's type.
Formula formula_for(const MapProblem& problem) {
  const DType first = problem.inputs.front().dtype;
  if (problem.formula == "cast") return find_formula(cast_row(first, problem.output.dtype));
  if (problem.formula == "mean")
    return find_formula(fmt::format("mean_of_{}", std::min<std::size_t>(problem.inputs.size(), 3)));
  if (problem.formula == "pow" && is_integer(problem.inputs[1].dtype))
    return find_formula(is_float(first) ? "pow_by_integer" : "whole_power");
  if (const auto precision = quantizing_precision(problem))
    return find_formula(precision == DType::f64 ? "quantize_wide" : "quantize");
  return find_formula(problem.formula);
}

std::string bits_literal(Bits bits) {
  return fmt::format("to_bits({:#x}{})", bits, bits > UINT32_MAX ? "ul" : "u");
}

Bits all_bits(DType type) {
  return UINT64_MAX >> (64 - 8 * size_of(type));
}

void define_bit_macros(DType type, LaunchBuilder& launch) {
  launch.define("SIGN", bits_literal(all_bits(type) / 2 + 1));
  launch.define("ALL_BITS", bits_literal(all_bits(type)));
  launch.define("WIDTH", bits_literal(8 * size_of(type)));
  launch.define("ONE", bits_literal(is_float(type) ? float_bits(type, 1) : 1));
  // KEY orders as the values do, with -0 below +0. LEVEL has the two equal.
  if (!is_float(type)) {
    launch.define("IS_NAN(x)", "false");
    launch.define("KEY(x)", is_signed_integer(type) ? "((x) ^ SIGN)" : "(x)");
    launch.define("FROM_KEY(x)", "KEY(x)");
    launch.define("LEVEL(x)", type == DType::boolean ? "min(x, ONE)" : "KEY(x)");
    return;
  }
  launch.define("INFINITE", bits_literal(float_bits(type, INFINITY)));
  launch.define("IS_NAN(x)", "(((x) & ~SIGN) > INFINITE)");
  launch.define("KEY(x)", "((x) ^ ((x) >= SIGN ? ALL_BITS : SIGN))");
  launch.define("FROM_KEY(x)", "((x) ^ ((x) >= SIGN ? SIGN : ALL_BITS))");
  launch.define("LEVEL(x)", "((x) >= SIGN ? SIGN - ((x) - SIGN) : SIGN + (x))");
  launch.define("VALUE(x)", value_of(type, "x"));
  launch.define("BITS(x)", bits_of(type, "x"));
}

void define_integer_macros(const MapProblem& problem, LaunchBuilder& launch) {
  const DType output = problem.output.dtype;
  if (!is_integer(output)) return;
  launch.define("OUTPUT_HIGHEST", bits_literal(highest_of(output)));
  launch.define("OUTPUT_IS_SIGNED", is_signed_integer(output) ? 1 : 0);
  launch.define("OUTPUT_LIMIT", real_literal(DType::f32, std::exp2(std::bit_width(highest_of(output)))));
}

std::string_view value_type(DType type) {
  if (is_float(type)) return "Real";
  if (size_of(type) == 8) return is_signed_integer(type) ? "long" : "Bits";
  return is_signed_integer(type) ? "int" : "uint";
}

// A value as the bits of a float type. What f32 cannot hold gets to a 16-bit type by rounding to odd first,
// which keeps the second rounding right.
std::string rounded_bits(DType to, DType from, std::string_view value) {
  if (to == DType::f64) return bits_of(to, fmt::format("to_real({})", value));
  if (to == DType::f32 || from == DType::f32 || size_of(from) < 4)
    return bits_of(to, fmt::format("to_float({})", value));
  if (from == DType::f64) return bits_of(to, fmt::format("odd_float_of_real({})", value));
  return bits_of(to, fmt::format("odd_float(is_below_zero({0}), MAGNITUDE({0}))", value));
}

void define_quantizing(const MapProblem& problem, DType precision, LaunchBuilder& launch) {
  const auto in_precision = [&](DType type, std::string_view value) {
    if (type == precision && type != DType::f64) return fmt::format("to_float({})", value);
    return value_of(precision, rounded_bits(precision, type, value));
  };
  launch.define("DIVIDEND", in_precision(problem.inputs[0].dtype, "a"));
  launch.define("DIVISOR", in_precision(problem.inputs[1].dtype, "b"));
  launch.define("IN_PRECISION(x)", in_precision(DType::f32, "x"));
  launch.define("ZERO_POINT", problem.inputs.size() > 2 ? "to_real(c)" : "0.0f");
}

// Requires what the types need, and returns the type that Real stands for.
DType require_types(const MapProblem& problem, const Formula& formula, const Limits& limits,
                    LaunchBuilder& launch) {
  std::vector<DType> types{problem.output.dtype, quantizing_precision(problem).value_or(DType::f32)};
  for (const TensorInfo& input : problem.inputs) types.push_back(input.dtype);
  // An integer's power may have more digits than f32.
  if (formula.name == "pow" && is_integer(problem.output.dtype) && limits.float64)
    types.push_back(DType::f64);
  for (const DType type : types) launch.require_arithmetic(type, limits);
  return std::ranges::count(types, DType::f64) > 0 ? DType::f64 : DType::f32;
}

std::string declaration(const Formula& formula, char letter, DType type, const std::string& bits) {
  if (formula.kind == FormulaKind::bits) return fmt::format("Bits {} = {}; ", letter, bits);
  const std::string value =
      type == DType::boolean ? fmt::format("to_uint({} != ZERO)", bits) : value_of(type, bits);
  return fmt::format("{} {} = {}; ", value_type(type), letter, value);
}

std::string declare_operands(const MapProblem& problem, const Formula& formula, LaunchBuilder& launch) {
  std::string text;
  for (std::size_t i = 0; i < problem.inputs.size(); ++i)
    text += declaration(formula, "abc"[i], problem.inputs[i].dtype, fmt::format("bits{}", i));
  for (std::size_t i = 0; i < problem.constants.size(); ++i) {
    const Constant& constant = problem.constants[i];
    const char letter = "pq"[i];
    launch.bits_argument(fmt::format("{}", letter), static_cast<std::uint32_t>(constant.bits));
    std::string bits = fmt::format("to_uint(arg_{})", letter);
    if (size_of(constant.dtype) == 8) {
      launch.bits_argument(fmt::format("{}_high", letter), constant.bits >> 32);
      bits = fmt::format("upsample(to_uint(arg_{}_high), {})", letter, bits);
    }
    text += declaration(formula, letter, constant.dtype, bits);
  }
  return text;
}

// The statements that store the formula's last expression.
std::string finish(const MapProblem& problem, const Formula& formula, DType real, std::string_view result) {
  const DType first = problem.inputs.front().dtype;
  const DType output = problem.output.dtype;
  if (formula.kind == FormulaKind::bits || !is_float(output))
    return fmt::format("return to_bits({}) & {}", result, bits_literal(all_bits(output)));
  if (formula.name == "convert") return "return " + rounded_bits(output, first, result);
  // GLSL may compile a comparison as if there were no NaN.
  const bool keeps_nan = problem.inputs.size() == 1 && formula.name != "shrink";
  return fmt::format("Real result = {}({}); return {}", keeps_nan ? "KEEPING_NAN_OF_A" : "", result,
                     rounded_bits(output, real, "result"));
}

}  // namespace

void define_formula(const MapProblem& problem, const Limits& limits, LaunchBuilder& launch) {
  const Formula formula = formula_for(problem);
  if (needs_word_pairs(problem, limits)) return define_pair_formula(problem, formula.name, launch);
  const DType first = problem.inputs.front().dtype;
  const DType real = require_types(problem, formula, limits, launch);
  if (formula.kind == FormulaKind::bits) define_bit_macros(first, launch);
  if (formula.kind == FormulaKind::exponentials) launch.define("EXPONENTIALS", 1);
  if (formula.kind == FormulaKind::trigonometry) launch.define("TRIGONOMETRY", 1);
  if (real == DType::f32 && is_float(problem.output.dtype) && size_of(problem.output.dtype) == 2 &&
      problem.formula != "pow") {
    launch.define("SHORT_RESULT", 1);
  }
  if (std::ranges::all_of(problem.inputs, [](const TensorInfo& input) { return input.dtype == DType::f16; }))
    launch.define("NO_SUBNORMALS", 1);
  define_integer_macros(problem, launch);
  if (const auto precision = quantizing_precision(problem)) define_quantizing(problem, *precision, launch);

  std::string text = declare_operands(problem, formula, launch);
  for (std::size_t input = 1; !formula.fold.empty() && input < problem.inputs.size(); ++input)
    text += fmt::format("{}a = {}; ", input == 1 ? "" : "b = c; ", formula.fold);
  const std::string_view body = is_float(first)            ? formula.floats
                                : is_signed_integer(first) ? formula.signed_integers
                                                           : formula.unsigned_integers;
  const std::size_t last = body.rfind(';') + 1;
  text += body.substr(0, last);
  launch.define("FORMULA", text + finish(problem, formula, real, body.substr(last)));
}

bool only_moves_bits(const MapProblem& problem) {
  const std::string_view name = formula_for(problem).name;
  return name == "identity" || name == "where";
}

Fold fold_of(const MapProblem& problem) {
  const DType type = problem.output.dtype;
  if (formula_for(problem).kind == FormulaKind::bits) return {problem.formula, type};
  return {problem.formula, computed_type(type)};
}

}  // namespace tensorop
