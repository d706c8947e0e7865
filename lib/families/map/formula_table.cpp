// Every element-wise formula. One row serves every type that its operator takes, and every kernel that takes
// an Expr.

#include "families/map/formula_table.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "families/map/formula_parts.hpp"
#include "tensor/error.hpp"

namespace tensorop::terms {
namespace {

using In = const Term&;
using All = Formula::Operands;

// The functions of one float, which may have parameters p and q. A NaN stays, unless a row returns an
// element.
constexpr auto unary_rows = std::to_array<Formula>({
    // On bits, so that no device can flush a subnormal or drop a NaN.
    {"abs", [](In a) { return with_bits(a, a.is_real() ? size_bits(a) : magnitude(a)); }},
    {"neg", [](In a) { return with_bits(a, a.is_real() ? bits(a) ^ sign_bit(a) : -bits(a)); }},
    {"sign",
     [](In a) {
       if (!a.is_real()) return with_bits(a, select(is_below_zero(a), all_bits(a), min(bits(a), 1)));
       const Term one = (bits(a) & sign_bit(a)) | bits_like(a, 1);
       return with_bits(a, select(has_nan_bits(a), bits(a), select(is_nonzero(a), one, 0)));
     }},
    {"ceil", [](In a) { return with_sign_of(a, call("ceil", {off_zero(a)})); }},
    {"floor", [](In a) { return with_sign_of(a, call("floor", {off_zero(a)})); }},
    {"round", [](In a) { return with_sign_of(a, rint(a)); }},
    {"relu",
     [](In a) {
       const Term below = a.is_real() ? bits(a) - sign_bit(a) <= bits_like(a, INFINITY) : is_below_zero(a);
       return with_bits(a, select(below, 0, bits(a)));
     }},
    {"thresholded_relu",
     [](In a, In p) { return with_bits(a, select(!has_nan_bits(a) && level(a) > level(p), bits(a), 0)); }},
    {"clip",
     [](In a, In p, In q) {
       return with_bits(a, select(has_nan_bits(a), bits(a), from_key(a, min(max(key(a), key(p)), key(q)))));
     }},

    {"reciprocal", [](In a) { return divided(1, a); }},
    {"sqrt", [](In a) { return call("square_root", {a}, short_forms); }},
    {"rsqrt", [](In a) { return call("inverse_root", {a}); }},
    {"exp", [](In a) { return exp(a); }},
    {"log", [](In a) { return call("log", {a}, exponentials); }},
    {"sinh", [](In a) { return call("sinh", {a}, exponentials); }},
    {"cosh", [](In a) { return call("cosh", {a}, exponentials); }},
    {"tanh", [](In a) { return call("tanh", {a}, exponentials); }},
    {"asinh", [](In a) { return call("asinh", {a}, exponentials); }},
    {"acosh", [](In a) { return call("acosh", {a}, exponentials); }},
    {"atanh", [](In a) { return call("atanh", {a}, exponentials); }},
    {"erf", [](In a) { return call("erf", {a}, exponentials); }},
    {"sin", [](In a) { return call("sin", {a}, trigonometry); }},
    {"cos", [](In a) { return call("cos", {a}, trigonometry); }},
    {"tan", [](In a) { return call("tan", {a}, trigonometry); }},
    {"asin", [](In a) { return call("asin", {a}, trigonometry); }},
    {"acos", [](In a) { return call("acos", {a}, trigonometry); }},
    {"atan", [](In a) { return call("atan", {a}, trigonometry); }},

    {"leaky_relu", [](In a, In p) { return select(is_negative(a) && !is_zero(a), product(a, p), a); }},
    {"hard_sigmoid",
     [](In a, In p, In q) {
       const Term y = select(may_be_flushed(a), product(a, p) + q, call("fused", {a, p, q}));
       return select(is_nan(y), y, select(y < 0, 0, select(y > 1, 1, y)));
     }},
    {"hard_swish",
     [](In a) {
       return copysign(select(a <= -3, 0, select(a >= 3, a, a * exactly(exactly(a + 3) * (1.0 / 6)))), a);
     }},
    {"softsign",
     [](In a) {
       const Term t = min(fabs(a), 1e20);
       return select(is_nan(a), a, copysign(t * inverse(1 + t), a));
     }},
    {"shrink",
     [](In a, In p, In q) {
       const Term x = a.is_real() ? off_zero(a) : a;
       const Term above = select(x > p, a - q, 0);
       const Term y = is_unsigned_integer(a.type()) ? above : select(x < -p, a + q, above);
       return converted(a.is_real() ? select(is_nan(a), 0, y) : y, a.type());
     }},
    {"elu",
     [](In a, In p) {
       return select(may_be_flushed(a) && is_negative(a), product(a, p), select(a < 0, p * expm1(a), a));
     }},
    {"selu",
     [](In a, In p, In q) {
       const Term slope = select(is_negative(a), exactly(p * q), q);
       return select(!may_be_flushed(a), q * select(a < 0, exactly(p * expm1(a)), a),
                     select(is_finite(slope), product(a, slope), exactly(product(a, p)) * q));
     }},
    // q is 1 / p. Near 0 it is the identity, and z may have underflowed. With a negative p, e^z overflows
    // before the result.
    {"celu",
     [](In a, In p, In q) {
       const Term z = exactly(a * q);
       const Term h = select(z > 40, exp(0.5 * z), 0);
       return select(a < 0 && fabs(z) > 1e-20, select(z > 40, exactly(p * h) * h, p * expm1(z)), a);
     }},
    {"sigmoid",
     [](In a) {
       const Term e = exp(-fabs(a));
       return select(a < 0, e, 1) * inverse(1 + e);
     }},
    {"softplus",
     [](In a) { return select(a < 0, 0, a) + call("log1p_of_fraction", {exp(-fabs(a))}, exponentials); }},
    {"swish", [](In a, In p) { return times_sigmoid(a, exactly(a * p)); }},
    {"gelu",
     [](In a) {
       if (a.type() == DType::f16) return call("gelu_to_f16", {a}, exponentials);
       return copysign(select(a < 0, 0, a) - call("times_normal_tail", {fabs(a)}, exponentials), a);
     }},
    {"gelu_tanh",
     [](In a) {
       return times_sigmoid(a, a * exactly(1.5957691216057307 + 0.0713548162726002488 * (a * a)));
     }},
    // e^a in two halves, since it is subnormal before the result is.
    {"mish",
     [](In a) {
       const Term h = exp(0.5 * a);
       const Term e = exactly(h * h);
       const Term rest = (e + 2) * inverse(e * (e + 2) + 2);
       return select(a > 20, a, copysign(select(h == 0, h, exactly(a * h) * exactly(h * rest)), a));
     }},
});

constexpr auto other_rows = std::to_array<Formula>({
    {"where", [](In a, In b, In c) { return element(b.type(), select(a, bits(b), bits(c))); }},
    {"unless_all_masked",
     [](In a, In b) { return with_bits(a, select(bits(b) == bits_like(b, -INFINITY), 0, bits(a))); }},
    {"max", [](All x) { return folded(x, [](In a, In b) { return picked(a, key(a) >= key(b), b); }); }},
    {"min", [](All x) { return folded(x, [](In a, In b) { return picked(a, key(a) <= key(b), b); }); }},

    {"is_nan", [](In a) { return has_nan_bits(a); }},
    {"is_inf",
     [](In a, In p, In q) {
       return (bits(a) == bits_like(a, INFINITY) && is_nonzero(p)) ||
              (bits(a) == bits_like(a, -INFINITY) && is_nonzero(q));
     }},
    {"equal", [](In a, In b) { return !has_nan_bits(a) && level(a) == level(b); }},
    {"less", [](In a, In b) { return are_ordered(a, b) && level(a) < level(b); }},
    {"less_or_equal", [](In a, In b) { return are_ordered(a, b) && level(a) <= level(b); }},
    {"greater", [](In a, In b) { return are_ordered(a, b) && level(a) > level(b); }},
    {"greater_or_equal", [](In a, In b) { return are_ordered(a, b) && level(a) >= level(b); }},
    {"not", [](In a) { return !a; }},
    {"and", [](In a, In b) { return a && b; }},
    {"or", [](In a, In b) { return (bits(a) | bits(b)) != 0; }},
    {"xor", [](In a, In b) { return a != b; }},

    {"bitwise_not", [](In a) { return with_bits(a, ~bits(a)); }},
    {"bitwise_and", [](In a, In b) { return with_bits(a, bits(a) & bits(b)); }},
    {"bitwise_or", [](In a, In b) { return with_bits(a, bits(a) | bits(b)); }},
    {"bitwise_xor", [](In a, In b) { return with_bits(a, bits(a) ^ bits(b)); }},
    {"shift_left",
     [](In a, In b) { return with_bits(a, select(bits(b) < 8 * size_of(a.type()), bits(a) << bits(b), 0)); }},
    {"shift_right",
     [](In a, In b) {
       const Term fill = select(is_below_zero(a), all_bits(a), 0);
       return with_bits(a,
                        select(bits(b) < 8 * size_of(a.type()), ((bits(a) ^ fill) >> bits(b)) ^ fill, fill));
     }},

    {"add", [](In a, In b) { return a + b; }},
    {"sub", [](In a, In b) { return a - b; }},
    {"mul", [](In a, In b) { return product(a, b); }},
    {"div", [](In a, In b) { return divided(a, b); }},
    {"fmod", [](In a, In b) { return remainder(a, b); }},
    {"mod",
     [](In a, In b) {
       const Term r = remainder(a, b);
       if (!a.is_real()) return select(r != 0 && is_below_zero(a) != is_below_zero(b), r + b, r);
       return select(is_zero(r), copysign(r, b), select(is_negative(r) != is_negative(b), r + b, r));
     }},
    {"absdiff",
     [](In a, In b) {
       if (a.is_real()) return fabs(a - b);
       if (is_unsigned_integer(a.type())) return max(a, b) - min(a, b);
       return min(converted(max(a, b) - min(a, b), word_type(a.type())),
                  word_literal(a.type(), highest_of(a.type())));
     }},
    {"pow", [](In a, In b) { return power(a, b); }},
    {"prelu",
     [](In a, In b) { return select(a.is_real() ? off_zero(a) < 0 : is_below_zero(a), product(a, b), a); }},
    // The gate of a finite a is never 0, however it underflows.
    {"swiglu",
     [](In a, In b, In p) {
       return select(is_finite(a) && !is_finite(b), product(a, b),
                     select(is_nan(a), a, product(times_sigmoid(a, exactly(a * p)), b)));
     }},
    {"sum", [](All x) { return folded(x, [](In a, In b) { return exactly(a + b); }); }},
    // The last operand is the divisor.
    {"mean", [](All x) { return mean(x.first(x.size() - 1), 1, x.back()); }},
    // The first operand is a mean of earlier terms. The last two are its divisor, and the new one.
    {"continued_mean", [](All x) { return mean(x.first(x.size() - 2), x[x.size() - 2], x.back()); }},
    {"blend", [](In a, In b, In p, In q) { return a * p + b * q; }},
    {"damped", [](In a, In b, In p) { return a / (1 + p * b); }},

    {"cast", [](In a) { return a.type() == DType::boolean ? is_nonzero(a) : a; }},
    {"cast_within", [](In a, In p) { return limited(to_real(a), p); }},
    {"cast_to_power", [](In a, In p, In q) { return power_of_two(a, p, q); }},
    {"wrap", [](In a) { return select(!is_nan(a) && fabs(a) < 0x1p31, truncated(a), 0); }},
    {"wrap_nearest",
     [](In a) { return select(!is_nan(a) && fabs(a) < 0x1p30, truncated(a * 2) - truncated(a), 0); }},
    {"dequantize", [](In a, In b) { return product(to_real(a), b); }},
    {"dequantize_from_zero_point",
     [](In a, In b, In c) {
       if (a.is_real()) return product(a - c, b);
       const Term distance = to_real(converted(max(a, c) - min(a, c), DType::u32));
       return product(select(a < c, -distance, distance), b);
     }},
    {"quantize_in_f16", [](All x) { return quantized(x, DType::f16); }},
    {"quantize_in_bf16", [](All x) { return quantized(x, DType::bf16); }},
    {"quantize_in_f32", [](All x) { return quantized(x, DType::f32); }},
    {"quantize_in_f64", [](All x) { return quantized(x, DType::f64); }},
    {"quantize_to_float_in_f16", [](All x) { return quantized_to_float(x, DType::f16); }},
    {"quantize_to_float_in_bf16", [](All x) { return quantized_to_float(x, DType::bf16); }},
    {"quantize_to_float_in_f32", [](All x) { return quantized_to_float(x, DType::f32); }},
    {"quantize_to_float_in_f64", [](All x) { return quantized_to_float(x, DType::f64); }},
    // A scale a, times a power of two that brings a tiny scale b far from the subnormals. From c on it stays.
    {"lifted_scale",
     [](In a, In b, In c) {
       const Term gain = select(fabs(b) < 0x1p-106, 0x1p90, select(fabs(b) < 0x1p-60, 0x1p46, 1));
       return select(fabs(a) < c, product(a, gain), a);
     }},
    // What would have vanished if it had not been lifted, where b is the least subnormal, lifted alike.
    {"zero_below_half_of", [](In a, In b) { return select(!is_nan(a) && fabs(a) * 2 <= b, 0, a); }},
    {"dynamic_scale",
     [](In a, In b) {
       const Term span = exactly(b - a);
       return select(is_nan(a) || is_nan(b), span,
                     select(span < 0x1p-118, 1, select(is_finite(span), exact_quotient(span, 255), span)));
     }},
    {"dynamic_zero_point", [](In a, In b) { return select(a < 0, rint(exact_quotient(-a, b)), 0); }},
});

}  // namespace
}  // namespace tensorop::terms

namespace tensorop {

std::span<const Formula> unary_formulas() {
  return terms::unary_rows;
}

const Formula& find_formula(std::string_view name) {
  for (const std::span<const Formula> rows :
       {unary_formulas(), std::span<const Formula>(terms::other_rows)}) {
    const auto row = std::ranges::find(rows, name, &Formula::name);
    if (row != rows.end()) return *row;
  }
  throw unsupported("it has no formula for {}", name);
}

terms::Term evaluated(const Formula& formula, Formula::Operands operands, DType result) {
  const terms::Term value = formula.body(operands);
  const bool is_unary = std::ranges::count(unary_formulas(), formula.name, &Formula::name) > 0;
  // GLSL may compile a comparison as if there were no NaN.
  const bool may_lose_nan = is_unary && value.is_real() && !value.is_element();
  return converted(may_lose_nan ? terms::call("keeping_nan", {operands.front(), value}) : value, result);
}

}  // namespace tensorop
