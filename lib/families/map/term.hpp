#pragma once

// The language that formulas are written in. Its operators look like C's, but build code for the kernel
// dialect. Every term has a type, so the same formula comes out right for a float, for an integer, and for a
// 64-bit integer that GLSL holds as a pair of words.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "tensor/dtype.hpp"
#include "tensor/scalar.hpp"

namespace tensorop::terms {

/// The optional parts of the kernels' library, as bits of a mask.
enum Library : unsigned {
  basic = 0,
  exponentials = 1,
  trigonometry = 2,
  full_precision = 4,  ///< Even a 16-bit result needs the precise forms.
  integer_powers = 8,
  short_forms = 16,  ///< It has a cheaper form for 16-bit results, as the exponentials do.
};

/// A value in a kernel. A float is computed as a `Real`, and an integer in 32 or 64 bits, where it wraps.
class Term {
 public:
  struct Node;

  /// A literal, which takes the type of what it is combined with.
  Term(double number);  // NOLINT(google-explicit-constructor)
  /// `pattern` has one {} for each operand.
  Term(DType type, std::string pattern, std::vector<Term> operands = {}, unsigned library = basic);
  explicit Term(Node node);

  [[nodiscard]] DType type() const;
  [[nodiscard]] bool is_real() const { return is_float(type()); }
  /// Whether it is held as its type is stored, and so needs no rounding.
  [[nodiscard]] bool is_element() const;
  [[nodiscard]] const Node& node() const { return *node_; }

 private:
  std::shared_ptr<const Node> node_;
};

struct Term::Node {
  enum class Kind { code, element, literal };

  Kind kind = Kind::code;
  DType type = DType::f32;
  std::string pattern;
  std::vector<Term> operands;  ///< An element has one: its bits.
  std::vector<Term> origin;    ///< For an element that was rounded from a float, that float.
  double number = 0;           ///< Of a literal.
  unsigned library = basic;
};

// Elements and their bits.

/// u32 or u64: the type of an element's bits, which are zero-extended.
DType word_type(DType type);
Term word_literal(DType type, Bits value);
Term element(DType type, const Term& bits);
Term bits(const Term& x);
/// As `cast` does it: a float is rounded once, an integer wraps, and a float that becomes an integer is
/// truncated and saturates.
Term converted(const Term& x, DType type);
/// To f8e8m0, as narrow_bits in narrow_floats.hpp does it.
Term power_of_two(const Term& x, const Term& saturates, const Term& rounding);
Term to_real(const Term& x);
/// An element as a float, without the last rounding if `converted` made it from one.
Term unrounded(const Term& x);

// Operators.

Term operator+(const Term& a, const Term& b);
Term operator-(const Term& a, const Term& b);
Term operator*(const Term& a, const Term& b);
/// Of floats, or of unsigned integers with a divisor that is not 0.
Term operator/(const Term& a, const Term& b);
Term operator%(const Term& a, const Term& b);
Term operator-(const Term& a);
Term operator~(const Term& a);
Term operator&(const Term& a, const Term& b);
Term operator|(const Term& a, const Term& b);
Term operator^(const Term& a, const Term& b);
/// Of unsigned integers, by less than their width.
Term operator<<(const Term& a, const Term& b);
Term operator>>(const Term& a, const Term& b);
Term operator==(const Term& a, const Term& b);
Term operator!=(const Term& a, const Term& b);
Term operator<(const Term& a, const Term& b);
Term operator<=(const Term& a, const Term& b);
Term operator>(const Term& a, const Term& b);
Term operator>=(const Term& a, const Term& b);
Term operator!(const Term& a);
Term operator&&(const Term& a, const Term& b);
Term operator||(const Term& a, const Term& b);
/// Only the chosen branch is computed, but for the terms that it shares with others.
Term select(const Term& condition, const Term& a, const Term& b);
Term min(const Term& a, const Term& b);
Term max(const Term& a, const Term& b);

// Integers.

Term is_below_zero(const Term& integer);
/// Unsigned, so that the lowest integer has one too.
Term magnitude(const Term& integer);

// Floats. GLSL promises little for zeros, subnormals, infinities and NaN, so these test bits there.

Term is_nan(const Term& x);
Term is_finite(const Term& x);
Term is_zero(const Term& x);
/// Whether the sign is set, as that of -0 is.
Term is_negative(const Term& x);
/// Whether it is a subnormal that the device may take for 0.
Term may_be_flushed(const Term& x);
/// Whether it is not 0, by its bits. It takes any type.
Term is_nonzero(const Term& x);

/// A function of the kernels' library, from floats to a float.
Term call(std::string_view function, std::vector<Term> operands, unsigned library = basic);

}  // namespace tensorop::terms
