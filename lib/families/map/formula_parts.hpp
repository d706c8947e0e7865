#pragma once

// What the rows of formula_table.cpp are made of, beside the operators of term.hpp.

#include <span>

#include "families/map/term.hpp"

namespace tensorop::terms {

// Bits, in the type of the element `a`.

Term sign_bit(const Term& a);
Term all_bits(const Term& a);
/// The bits of a number in a's float type.
Term bits_like(const Term& a, double number);
/// A float's bits without its sign.
Term size_bits(const Term& a);
/// An element of a's type. Those of an integer are cut to its width.
Term with_bits(const Term& a, const Term& new_bits);
/// `value` with a's sign and type, or a if that is a NaN.
Term with_sign_of(const Term& a, const Term& value);
Term has_nan_bits(const Term& a);
Term are_ordered(const Term& a, const Term& b);
/// An unsigned number that orders as the values do, with -0 below +0; and the bits that a key stands for.
Term key(const Term& a);
Term from_key(const Term& a, const Term& ordered);
/// A key under which both zeros are equal.
Term level(const Term& a);
/// a if it wins, and otherwise b. A NaN always wins.
Term picked(const Term& a, const Term& a_wins, const Term& b);

// The kernels' library, which portable/map/formulas.inc explains.

Term exactly(const Term& x);
Term fabs(const Term& x);
Term rint(const Term& x);
Term copysign(const Term& size, const Term& sign);
Term off_zero(const Term& x);
Term inverse(const Term& x);
Term exact_quotient(const Term& dividend, const Term& divisor);
Term exp(const Term& x);
Term expm1(const Term& x);
Term times_sigmoid(const Term& x, const Term& z);

// Arithmetic on floats and on integers.

/// A float within the range of i32, as one.
Term truncated(const Term& x);
Term product(const Term& a, const Term& b);
/// An integer quotient is truncated, and a remainder has the dividend's sign. Both are 0 for a divisor of 0.
Term divided(const Term& a, const Term& b);
Term remainder(const Term& a, const Term& b);
Term power(const Term& base, const Term& exponent);
Term folded(std::span<const Term> operands, Term (*combine)(const Term&, const Term&));
/// The sum over the divisor, also where that sum is out of range. The first operand counts `weight` times.
Term mean(std::span<const Term> operands, const Term& weight, const Term& divisor);
/// Of a value, a scale and perhaps a zero point, with the division in that precision. It is not yet
/// saturated.
Term quantized(std::span<const Term> operands, DType precision);

/// Clamped to a size. A NaN stays.
Term limited(const Term& x, const Term& limit);
/// As `quantized`, but not to a whole number. The last operand is the limit.
Term quantized_to_float(std::span<const Term> operands, DType precision);

}  // namespace tensorop::terms
