#include "families/map/pair_formulas.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "families/map/formulas.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

// GLSL statements, of which the last is the result. Each integer is a pair, whatever its type.
std::string_view pair_formula(std::string_view name) {
  static const std::map<std::string_view, std::string_view> formulas{
      {"abs", "SIZE(a)"},
      {"neg", "pair_negated_if(true, a)"},
      {"sign", "pair_of_int(BELOW_ZERO(a) ? -1 : a == PAIR(0u) ? 0 : 1)"},
      {"relu", "BELOW_ZERO(a) ? PAIR(0u) : a"},
      {"clip", "a = before(a, p) ? p : a; before(q, a) ? q : a"},
      {"max", "a = INPUTS > 1 && before(a, b) ? b : a; INPUTS > 2 && before(a, c) ? c : a"},
      {"min", "a = INPUTS > 1 && before(b, a) ? b : a; INPUTS > 2 && before(c, a) ? c : a"},
      {"is_nonzero", "a != PAIR(0u)"},
      {"equal", "a == b"},
      {"less", "before(a, b)"},
      {"less_or_equal", "!before(b, a)"},
      {"greater", "before(b, a)"},
      {"greater_or_equal", "!before(a, b)"},
      {"bitwise_not", "~a"},
      {"bitwise_and", "a & b"},
      {"bitwise_or", "a | b"},
      {"bitwise_xor", "a ^ b"},
      {"shift_left", "pair_less(b, PAIR(64u)) ? pair_left(a, int(b.x)) : PAIR(0u)"},
      {"shift_right",
       "uvec2 fill = pair_of_int(BELOW_ZERO(a) ? -1 : 0);"
       "pair_less(b, PAIR(64u)) ? pair_right(a ^ fill, int(b.x)) ^ fill : fill"},
      {"add", "pair_add(a, b)"},
      {"sub", "pair_sub(a, b)"},
      {"mul", "pair_mul(a, b)"},
      {"div", "pair_negated_if(BELOW_ZERO(a ^ b), pair_division(SIZE(a), SIZE(b)).xy)"},
      {"fmod", "pair_negated_if(BELOW_ZERO(a), pair_division(SIZE(a), SIZE(b)).zw)"},
      {"mod",
       "uvec2 r = pair_negated_if(BELOW_ZERO(a), pair_division(SIZE(a), SIZE(b)).zw);"
       "r != PAIR(0u) && BELOW_ZERO(a ^ b) ? pair_add(r, b) : r"},
      {"absdiff",
       "uvec2 gap = pair_negated_if(before(a, b), pair_sub(a, b)); BELOW_ZERO(gap) ? PAIR_HIGHEST : gap"},
      {"prelu", "BELOW_ZERO(a) ? pair_mul(a, b) : a"},
      {"shrink",
       "A_IS_SIGNED && before(a, pair_negated_if(true, p)) ? pair_add(a, q) :"
       "before(p, a) ? pair_sub(a, q) : PAIR(0u)"},
      {"convert", "a"},
      {"saturate", "pair_of_float(a)"},
      {"whole_power", "pair_power(a, B_SIZE, B_BELOW_ZERO)"},
      {"pow", "pair_power_by_float(a, b)"},
      // As a float, a large exponent loses its last bits. They decide the sign, and count for a base near 1.
      {"pow_by_integer",
       "float e = pair_float(B_BELOW_ZERO, B_SIZE, false); float y = power(fabs(a), e);"
       "float gap = exactly(fabs(a) - 1.0f);"
       "if (fabs(gap) < 1e-4f && fabs(e) < 2e9f) y *= 1.0f + gap * float(int(b.x) - int(e));"
       "(b.x & 1u) != 0u ? copysign(y, a) : y"},
  };
  const auto found = formulas.find(name);
  if (found == formulas.end()) throw unsupported("it has no {} of 64-bit integers", name);
  return found->second;
}

std::string pair_declaration(char letter, DType type, const std::string& bits) {
  if (is_float(type)) return fmt::format("float {} = {}; ", letter, value_of(type, bits + ".x"));
  std::string value = bits;
  if (type == DType::boolean) value = fmt::format("PAIR(min({}.x, 1u))", bits);
  if (is_signed_integer(type) && size_of(type) < 8) value = "pair_of_int" + value_of(type, bits + ".x");
  return fmt::format("uvec2 {} = {}; ", letter, value);
}

std::string pair_result(DType first, DType output, std::string_view result) {
  if (output == DType::boolean) return fmt::format("PAIR(uint({}))", result);
  if (is_integer(output))
    return size_of(output) == 8 ? std::string(result)
                                : "PAIR" + bits_of(output, fmt::format("({}).x", result));
  const std::string real = is_float(first)
                               ? std::string(result)
                               : fmt::format("pair_float(BELOW_ZERO(a), SIZE(a), {})", output != DType::f32);
  return fmt::format("PAIR({})", bits_of(output, real));
}

}  // namespace

bool needs_word_pairs(const MapProblem& problem, const Limits& limits) {
  const auto has = [&](DType type) {
    return problem.output.dtype == type || std::ranges::count(problem.inputs, type, &TensorInfo::dtype) > 0;
  };
  return limits.word_pairs && (has(DType::i64) || has(DType::u64)) && !has(DType::f64);
}

void define_pair_formula(const MapProblem& problem, std::string_view name, LaunchBuilder& launch) {
  const auto sign_of = [](DType type) { return is_signed_integer(type) ? "true" : "false"; };
  const DType first = problem.inputs.front().dtype;
  launch.define("WORD_PAIRS", 1);
  launch.define("A_IS_SIGNED", sign_of(first));
  launch.define("B_IS_SIGNED", sign_of(problem.inputs.back().dtype));
  launch.define("OUTPUT_IS_SIGNED", sign_of(problem.output.dtype));
  if (name == "pow_by_integer") launch.define("EXPONENTIALS", 1);
  std::string text;
  for (std::size_t i = 0; i < 3; ++i)
    text += pair_declaration("abc"[i], i < problem.inputs.size() ? problem.inputs[i].dtype : first,
                             fmt::format("bits{}", i));
  for (std::size_t i = 0; i < problem.constants.size(); ++i) {
    const char letter = "pq"[i];
    const Constant& constant = problem.constants[i];
    launch.bits_argument(fmt::format("{}", letter), static_cast<std::uint32_t>(constant.bits));
    launch.bits_argument(fmt::format("{}_high", letter), constant.bits >> 32);
    text += pair_declaration(letter, constant.dtype, fmt::format("uvec2(arg_{0}, arg_{0}_high)", letter));
  }
  const std::string_view body = pair_formula(name);
  const std::size_t last = body.rfind(';') + 1;
  launch.define("FORMULA", fmt::format("{}{} return {}", text, body.substr(0, last),
                                       pair_result(first, problem.output.dtype, body.substr(last))));
}

}  // namespace tensorop
