#include "families/map/formula_table.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

using Formulas = std::initializer_list<Formula>;

// Integer operations only, so that no device can flush a subnormal or drop a NaN. map_formula.cpp defines
// the macros for the first input's type.
const Formulas on_bits{
    {"identity", "a"},
    {"where", "a != ZERO ? b : c"},
    {"unless_all_masked", "b == (INFINITE | SIGN) ? ZERO : a"},
    {"abs", "a & ~SIGN", "(a & SIGN) != ZERO ? ZERO - a : a", "a"},
    {"neg", "a ^ SIGN", "ZERO - a"},
    {"sign", "IS_NAN(a) ? a : (a & ~SIGN) == ZERO ? ZERO : (a & SIGN) | ONE",
     "(a & SIGN) != ZERO ? ALL_BITS : min(a, ONE)", "min(a, ONE)"},
    {"ceil", "IS_NAN(a) ? a : BITS(fabs(ceil(off_zero(VALUE(a))))) | (a & SIGN)"},
    {"floor", "IS_NAN(a) ? a : BITS(fabs(floor(off_zero(VALUE(a))))) | (a & SIGN)"},
    {"round", "IS_NAN(a) ? a : BITS(fabs(rint(VALUE(a)))) | (a & SIGN)"},
    {"relu", "a - SIGN <= INFINITE ? ZERO : a", "(a & SIGN) != ZERO ? ZERO : a"},
    {"thresholded_relu", "!IS_NAN(a) && LEVEL(a) > LEVEL(p) ? a : ZERO"},
    {"clip", "IS_NAN(a) ? a : FROM_KEY(min(max(KEY(a), KEY(p)), KEY(q)))"},
    {.name = "max", .floats = "a", .fold = "IS_NAN(a) || (!IS_NAN(b) && KEY(a) >= KEY(b)) ? a : b"},
    {.name = "min", .floats = "a", .fold = "IS_NAN(a) || (!IS_NAN(b) && KEY(a) <= KEY(b)) ? a : b"},

    {"is_nan", "IS_NAN(a)"},
    {"is_inf", "(a == INFINITE && p != ZERO) || (a == (INFINITE | SIGN) && q != ZERO)"},
    {"is_nonzero", "(a & ~SIGN) != ZERO", "a != ZERO"},
    {"equal", "!IS_NAN(a) && LEVEL(a) == LEVEL(b)"},
    {"less", "!IS_NAN(a) && !IS_NAN(b) && LEVEL(a) < LEVEL(b)"},
    {"less_or_equal", "!IS_NAN(a) && !IS_NAN(b) && LEVEL(a) <= LEVEL(b)"},
    {"greater", "!IS_NAN(a) && !IS_NAN(b) && LEVEL(a) > LEVEL(b)"},
    {"greater_or_equal", "!IS_NAN(a) && !IS_NAN(b) && LEVEL(a) >= LEVEL(b)"},
    {"not", "a == ZERO"},
    {"and", "a != ZERO && b != ZERO"},
    {"or", "(a | b) != ZERO"},
    {"xor", "(a != ZERO) != (b != ZERO)"},

    {"bitwise_not", "~a"},
    {"bitwise_and", "a & b"},
    {"bitwise_or", "a | b"},
    {"bitwise_xor", "a ^ b"},
    {"shift_left", "b < WIDTH ? a << b : ZERO"},
    {"shift_right", "",
     "Bits fill = (a & SIGN) != ZERO ? ALL_BITS : ZERO; b < WIDTH ? ((a ^ fill) >> b) ^ fill : fill",
     "b < WIDTH ? a >> b : ZERO"},
};

const Formulas on_values{
    {"add", "a + b", "to_bits(a) + to_bits(b)"},
    {"sub", "a - b", "to_bits(a) - to_bits(b)"},
    {"mul", "product(a, b)", "to_bits(a) * to_bits(b)"},
    {"div", "divided(a, b)", "negated_if((a ^ b) < 0, whole_quotient(MAGNITUDE(a), MAGNITUDE(b)))",
     "whole_quotient(a, b)"},
    {"fmod", "fmod(a, b)", "negated_if(a < 0, whole_remainder(MAGNITUDE(a), MAGNITUDE(b)))",
     "whole_remainder(a, b)"},
    {"mod", "Real r = fmod(a, b); is_zero(r) ? copysign(r, b) : is_negative(r) != is_negative(b) ? r + b : r",
     "Bits r = negated_if(a < 0, whole_remainder(MAGNITUDE(a), MAGNITUDE(b)));"
     "r != ZERO && (a ^ b) < 0 ? r + to_bits(b) : r",
     "whole_remainder(a, b)"},
    {"absdiff", "fabs(a - b)", "min(to_bits(max(a, b)) - to_bits(min(a, b)), OUTPUT_HIGHEST)",
     "max(a, b) - min(a, b)"},
    {.name = "sum", .floats = "a", .fold = "exactly(a + b)"},
    {"mean_of_1", "a"},
    {"mean_of_2", "mean_of(a, q, b, as_float(0x80000000u), p)"},
    {"mean_of_3", "mean_of(a, q, b, c, p)"},
    {"blend", "a * p + b * q"},
    {"reciprocal", "divided(to_real(1), a)"},
    {"sqrt", "square_root(a)"},
    {"rsqrt", "inverse_root(a)"},

    {"leaky_relu", "is_negative(a) && !is_zero(a) ? product(a, p) : a"},
    {"prelu", "off_zero(a) < 0.0f ? product(a, b) : a", "a < 0 ? to_bits(a) * to_bits(b) : to_bits(a)", "a"},
    {"hard_sigmoid",
     "Real y = may_be_flushed(a) ? product(a, p) + q : fused(a, p, q);"
     "is_nan(y) ? y : y < 0.0f ? 0.0f : y > 1.0f ? 1.0f : y"},
    {"hard_swish",
     "copysign(a <= -3.0f ? 0.0f : a >= 3.0f ? a : a * exactly(exactly(a + 3.0f) * to_real(1.0 / 6.0)), a)"},
    {"softsign", "Real t = min(fabs(a), to_real(1e20)); is_nan(a) ? a : copysign(t * inverse(1.0f + t), a)"},
    {"shrink", "is_nan(a) ? 0.0f : off_zero(a) < -p ? a + q : off_zero(a) > p ? a - q : 0.0f",
     "a < -p ? to_bits(a) + to_bits(q) : a > p ? to_bits(a) - to_bits(q) : ZERO", "a > p ? a - q : ZERO"},

    {"damped", "a / (1.0f + p * b)"},
    {"dynamic_scale",
     "float span = exactly((b > 0.0f ? b : 0.0f) - (a < 0.0f ? a : 0.0f));"
     "is_nan(a) ? a : span < 3.00926554e-36f ? 1.0f : isfinite(span) ? exact_quotient(span, 255.0f) : span"},
    {"dynamic_zero_point", "saturated(a < 0.0f ? rint(exact_quotient(-a, b)) : 0.0f)"},

    {"convert", "a"},
    {"saturate", "saturated(a)"},
    {"wrap", "!is_nan(a) && fabs(a) < 2147483648.0f ? to_bits(to_int(a)) : ZERO"},
    {"dequantize", "product(to_real(a), b)"},
    {"dequantize_from_zero_point",
     "Real distance = to_real(to_bits(max(a, c)) - to_bits(min(a, c)));"
     "product(a < c ? -distance : distance, b)"},
    // An estimate of the quotient settles nearly every element.
    {"quantize",
     "float x = DIVIDEND; float scale = DIVISOR; float estimate = x / scale;"
     "float whole = rint(IN_PRECISION(estimate * 0.999999f));"
     "if (whole != rint(IN_PRECISION(estimate * 1.000001f)) || !is_moderate(scale))"
     "  whole = rint(IN_PRECISION(exact_quotient(x, scale)));"
     "saturated(to_real(whole) + ZERO_POINT)"},
    {"quantize_wide", "saturated(rint(DIVIDEND / DIVISOR) + ZERO_POINT)"},
    {"whole_power", "whole_power(to_bits(a), MAGNITUDE(b), is_below_zero(b), IS_UNIT(a))"},
};

const Formulas with_exponentials{
    {"exp", "exp(a)"},
    {"log", "log(a)"},
    {"sinh", "sinh(a)"},
    {"cosh", "cosh(a)"},
    {"tanh", "tanh(a)"},
    {"asinh", "asinh(a)"},
    {"acosh", "acosh(a)"},
    {"atanh", "atanh(a)"},
    {"erf", "erf(a)"},
    {"pow", "power(a, b)",
     "fabs(b) < 2147483648.0f && off_zero(b) == rint(b) ?"
     "whole_power(to_bits(a), to_bits(fabs(b)), b < 0.0f, IS_UNIT(a)) :"
     "truncated_power(to_real(a), MAGNITUDE(a), b)"},
    // As a float, a large exponent loses its last bits. They decide the sign, and count for a base near 1.
    {"pow_by_integer",
     "Real y = power(fabs(a), to_real(b)); Real gap = exactly(fabs(a) - 1.0f);"
     "if (fabs(gap) < 1e-4f && fabs(to_real(b)) < 2e9f)"
     "  y *= 1.0f + gap * to_real(to_int(b) - to_int(exactly(to_real(b))));"
     "(to_uint(b) & 1u) != 0u ? copysign(y, a) : y"},

    {"elu", "may_be_flushed(a) && is_negative(a) ? product(a, p) : a < 0.0f ? p * expm1(a) : a"},
    {"selu",
     "Real slope = is_negative(a) ? exactly(p * q) : q;"
     "!may_be_flushed(a) ? q * (a < 0.0f ? exactly(p * expm1(a)) : a) :"
     "isfinite(slope) ? product(a, slope) : exactly(product(a, p)) * q"},
    // Near 0 it is the identity, and z may have underflowed. With a negative p, e^z overflows before the
    // result.
    {"celu",
     "Real z = exactly(a * q); Real h = z > 40.0f ? exp(0.5f * z) : 0.0f;"
     "a < 0.0f && fabs(z) > 1e-20f ? (z > 40.0f ? exactly(p * h) * h : p * expm1(z)) : a"},
    {"sigmoid", "Real e = exp(-fabs(a)); (a < 0.0f ? e : 1.0f) * inverse(1.0f + e)"},
    {"softplus", "(a < 0.0f ? 0.0f : a) + log1p_of_fraction(exp(-fabs(a)))"},
    {"swish", "times_sigmoid(a, exactly(a * p))"},
    // The gate of a finite a is never 0, however it underflows.
    {"swiglu",
     "isfinite(a) && !isfinite(b) ? product(a, b) : is_nan(a) ? a : product(times_sigmoid(a, exactly(a * "
     "p)), b)"},
    {"gelu", "copysign((a < 0.0f ? 0.0f : a) - times_normal_tail(fabs(a)), a)"},
    {"gelu_tanh",
     "times_sigmoid(a, a * exactly(to_real(1.5957691216057307) + to_real(0.0713548162726002488) * (a * a)))"},
    // e^a in two halves, since it is subnormal before the result is.
    {"mish",
     "Real h = exp(0.5f * a); Real e = exactly(h * h);"
     "Real rest = (e + 2.0f) * inverse(e * (e + 2.0f) + 2.0f);"
     "a > 20.0f ? a : copysign(h == 0.0f ? h : exactly(a * h) * exactly(h * rest), a)"},
};

const Formulas with_trigonometry{
    {"sin", "sin(a)"},   {"cos", "cos(a)"},   {"tan", "tan(a)"},
    {"asin", "asin(a)"}, {"acos", "acos(a)"}, {"atan", "atan(a)"},
};

}  // namespace

Formula find_formula(std::string_view name) {
  using Kind = Formula::Kind;
  for (const auto& [kind, rows] : {std::pair{Kind::bits, on_bits},
                                   {Kind::values, on_values},
                                   {Kind::exponentials, with_exponentials},
                                   {Kind::trigonometry, with_trigonometry}}) {
    const auto* row = std::ranges::find(rows, name, &Formula::name);
    if (row == rows.end()) continue;
    Formula formula = *row;
    formula.kind = kind;
    if (formula.signed_integers.empty()) formula.signed_integers = formula.floats;
    if (formula.unsigned_integers.empty()) formula.unsigned_integers = formula.signed_integers;
    return formula;
  }
  throw unsupported("it has no formula for {}", name);
}

}  // namespace tensorop
