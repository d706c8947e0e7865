#include "families/map/term.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "families/map/formulas.hpp"

namespace tensorop::terms {
namespace {

using NodeKind = Term::Node::Kind;

bool is_wide(DType type) {
  return !is_float(type) && size_of(type) == 8;
}

Bits top_bit(DType type) {
  return Bits{1} << (width_of(type) - 1);
}

Term truth(bool value) {
  return {DType::boolean, value ? "true" : "false"};
}

// The type that an operation on both is computed in.
DType common_type(const Term& a, const Term& b) {
  const DType first = a.node().kind == NodeKind::literal ? b.type() : a.type();
  const DType second = b.node().kind == NodeKind::literal ? first : b.type();
  if (first == DType::f64 || second == DType::f64) return DType::f64;
  if (is_float(first) || is_float(second)) return DType::f32;
  if (first == DType::boolean && second == DType::boolean) return DType::boolean;
  const bool has_sign = is_signed_integer(first) && is_signed_integer(second);
  if (is_wide(first) || is_wide(second)) return has_sign ? DType::i64 : DType::u64;
  return has_sign ? DType::i32 : DType::u32;
}

// The value in a register of another type. An integer keeps its low bits, or extends its sign.
Term held_as(DType type, const Term& x) {
  const DType from = x.type();
  if (is_float(type)) return to_real(x);
  if (x.node().kind == NodeKind::literal)
    return held_as(type, word_literal(type, static_cast<Bits>(static_cast<std::int64_t>(x.node().number))));
  if (from == type) return x;
  if (is_wide(type)) {
    if (is_wide(from)) return {type, "{}", {x}};
    return {type, is_signed_integer(from) ? "wide_of_int({})" : "make_wide(to_uint({}), 0u)", {x}};
  }
  const Term narrow = is_wide(from) ? Term(DType::u32, "wide_words({}).x", {x}) : x;
  return {type, is_signed_integer(type) ? "to_int({})" : "to_uint({})", {narrow}};
}

// Signed integers go by way of unsigned ones, whose overflow is defined.
Term arithmetic(const Term& a, std::string_view symbol, std::string_view wide_function, const Term& b) {
  const DType type = common_type(a, b);
  const DType inner = is_float(type) ? type : word_type(type);
  const std::string pattern = is_wide(type) && !wide_function.empty()
                                  ? fmt::format("{}({{}}, {{}})", wide_function)
                                  : fmt::format("({{}} {} {{}})", symbol);
  return held_as(type, {inner, pattern, {held_as(inner, a), held_as(inner, b)}});
}

Term shifted(const Term& a, std::string_view symbol, std::string_view wide_function, const Term& count) {
  if (!is_wide(a.type())) return arithmetic(a, symbol, "", count);
  return {a.type(), fmt::format("{}({{}}, {{}})", wide_function), {a, held_as(DType::i32, count)}};
}

Term comparison(const Term& a, std::string_view symbol, const Term& b) {
  const DType type = common_type(a, b);
  return {DType::boolean, fmt::format("({{}} {} {{}})", symbol), {held_as(type, a), held_as(type, b)}};
}

Term test(std::string_view function, const Term& x) {
  return {DType::boolean, fmt::format("{}({{}})", function), {x}};
}

Term extreme(std::string_view function, const Term& a, const Term& b) {
  const DType type = common_type(a, b);
  return {type, fmt::format("{}({{}}, {{}})", function), {held_as(type, a), held_as(type, b)}};
}

// What f32 cannot hold gets to a 16-bit type by rounding to odd first, which keeps the second rounding right.
Term as_f32_for(DType type, const Term& x) {
  const DType from = x.type();
  if (type == DType::f32 && is_wide(from))
    return {DType::f32, "float_of_wide({}, {})", {x, truth(is_signed_integer(from))}};
  if (type == DType::f32 || from == DType::f32 || size_of(from) < 4) return {DType::f32, "to_float({})", {x}};
  if (from == DType::f64) return {DType::f32, "odd_float_of_real({})", {x}};
  return {DType::f32,
          is_wide(from) ? "wide_odd_float({}, {})" : "odd_float({}, {})",
          {is_below_zero(x), magnitude(x)}};
}

Term saturated(const Term& x, DType type) {
  const Term has_sign = truth(is_signed_integer(type));
  if (is_wide(type)) return {DType::u64, "wide_saturated({}, {})", {x, has_sign}};
  return {DType::u32, "saturated({}, {}, {})", {x, word_literal(type, highest_of(type)), has_sign}};
}

}  // namespace

Term::Term(Node node) : node_(std::make_shared<const Node>(std::move(node))) {}

Term::Term(double number) : Term(Node{.kind = Node::Kind::literal, .number = number}) {}

Term::Term(DType type, std::string pattern, std::vector<Term> operands, unsigned library)
    : Term(Node{Node::Kind::code, type, std::move(pattern), std::move(operands), {}, 0, library}) {}

DType Term::type() const {
  return node_->type;
}

bool Term::is_element() const {
  return node_->kind == Node::Kind::element;
}

DType word_type(DType type) {
  return size_of(type) == 8 ? DType::u64 : DType::u32;
}

Term word_literal(DType type, Bits value) {
  const auto low = static_cast<std::uint32_t>(value);
  if (size_of(type) < 8) return {DType::u32, fmt::format("{:#x}u", low)};
  return {DType::u64, fmt::format("make_wide({:#x}u, {:#x}u)", low, value >> 32)};
}

Term element(DType type, const Term& bits) {
  std::string pattern = is_wide(type) ? "{}" : value_of(type, "{}");
  if (is_float(type)) pattern = fmt::format("to_real({})", pattern);
  if (type == DType::boolean) pattern = "({} != 0u)";
  return Term(Term::Node{NodeKind::element, type, pattern, {held_as(word_type(type), bits)}});
}

Term bits(const Term& x) {
  return (x.is_element() ? x : converted(x, x.type())).node().operands.front();
}

Term converted(const Term& x, DType type) {
  if (x.is_element() && x.type() == type) return x;
  const DType word = word_type(type);
  if (type == DType::boolean) return element(type, is_nonzero(x));
  if (is_float(type)) {
    const Term value = type == DType::f64 ? to_real(x) : as_f32_for(type, x);
    Term::Node rounded = element(type, {word, bits_of(type, "{}"), {value}}).node();
    if (x.is_real()) rounded.origin = {x};
    return Term(rounded);
  }
  const Term whole = held_as(word, x.is_real() ? saturated(x, type) : x);
  return element(type, size_of(type) >= 4 ? whole : whole & word_literal(type, 2 * top_bit(type) - 1));
}

Term power_of_two(const Term& x, const Term& saturates, const Term& rounding) {
  return element(DType::f8e8m0,
                 {DType::u32, "power_bits({}, {}, {})", {as_f32_for(DType::f8e8m0, x), saturates, rounding}});
}

Term to_real(const Term& x) {
  if (x.is_real()) return x;
  if (is_wide(x.type())) return {DType::f32, "wide_to_real({}, {})", {x, truth(is_signed_integer(x.type()))}};
  return {DType::f32, "to_real({})", {x}};
}

Term unrounded(const Term& x) {
  return x.node().origin.empty() ? to_real(x) : x.node().origin.front();
}

Term operator+(const Term& a, const Term& b) {
  return arithmetic(a, "+", "wide_add", b);
}

Term operator-(const Term& a, const Term& b) {
  return arithmetic(a, "-", "wide_sub", b);
}

Term operator*(const Term& a, const Term& b) {
  return arithmetic(a, "*", "wide_mul", b);
}

Term operator/(const Term& a, const Term& b) {
  return arithmetic(a, "/", "wide_quotient", b);
}

Term operator%(const Term& a, const Term& b) {
  return arithmetic(a, "%", "wide_remainder", b);
}

Term operator-(const Term& a) {
  if (is_wide(a.type())) return {a.type(), "wide_negated({})", {a}};
  return a.is_real() ? Term(common_type(a, a), "(-{})", {a}) : 0 - a;
}

Term operator~(const Term& a) {
  return {common_type(a, a), "(~{})", {a}};
}

Term operator&(const Term& a, const Term& b) {
  return arithmetic(a, "&", "", b);
}

Term operator|(const Term& a, const Term& b) {
  return arithmetic(a, "|", "", b);
}

Term operator^(const Term& a, const Term& b) {
  return arithmetic(a, "^", "", b);
}

Term operator<<(const Term& a, const Term& b) {
  return shifted(a, "<<", "wide_left", b);
}

Term operator>>(const Term& a, const Term& b) {
  return shifted(a, ">>", "wide_right", b);
}

Term operator==(const Term& a, const Term& b) {
  return comparison(a, "==", b);
}

Term operator!=(const Term& a, const Term& b) {
  return comparison(a, "!=", b);
}

Term operator<(const Term& a, const Term& b) {
  const DType type = common_type(a, b);
  if (!is_wide(type)) return comparison(a, "<", b);
  const auto ordered = [&](const Term& x) {
    const Term word = held_as(DType::u64, x);
    return type == DType::i64 ? word ^ word_literal(type, top_bit(type)) : word;
  };
  return {DType::boolean, "wide_less({}, {})", {ordered(a), ordered(b)}};
}

Term operator<=(const Term& a, const Term& b) {
  return is_wide(common_type(a, b)) ? !(b < a) : comparison(a, "<=", b);
}

Term operator>(const Term& a, const Term& b) {
  return b < a;
}

Term operator>=(const Term& a, const Term& b) {
  return b <= a;
}

Term operator!(const Term& a) {
  return {DType::boolean, "(!{})", {a}};
}

Term operator&&(const Term& a, const Term& b) {
  return comparison(a, "&&", b);
}

Term operator||(const Term& a, const Term& b) {
  return comparison(a, "||", b);
}

Term select(const Term& condition, const Term& a, const Term& b) {
  const DType type = common_type(a, b);
  return {type, "({} ? {} : {})", {condition, held_as(type, a), held_as(type, b)}};
}

Term min(const Term& a, const Term& b) {
  return is_wide(common_type(a, b)) ? select(b < a, b, a) : extreme("min", a, b);
}

Term max(const Term& a, const Term& b) {
  return is_wide(common_type(a, b)) ? select(a < b, b, a) : extreme("max", a, b);
}

Term is_below_zero(const Term& integer) {
  return is_signed_integer(integer.type()) ? integer < 0 : truth(false);
}

Term magnitude(const Term& integer) {
  const DType word = word_type(integer.type());
  if (!is_signed_integer(integer.type())) return held_as(word, integer);
  return {word, is_wide(word) ? "wide_magnitude({})" : "int_magnitude({})", {integer}};
}

Term is_nan(const Term& x) {
  return test("is_nan", x);
}

Term is_finite(const Term& x) {
  return test("isfinite", x);
}

Term is_zero(const Term& x) {
  return test("is_zero", x);
}

Term is_negative(const Term& x) {
  return test("is_negative", x);
}

Term may_be_flushed(const Term& x) {
  return test("may_be_flushed", x);
}

Term is_nonzero(const Term& x) {
  if (x.type() == DType::boolean) return {DType::boolean, "{}", {x}};
  if (is_narrow_float(x.type())) return is_nonzero(converted(x, DType::f32));
  return (x.is_real() ? bits(x) & word_literal(x.type(), top_bit(x.type()) - 1) : bits(x)) != 0;
}

Term call(std::string_view function, std::vector<Term> operands, unsigned library) {
  const bool is_double = std::ranges::count(operands, DType::f64, &Term::type) > 0;
  const std::vector<std::string_view> places(operands.size(), "{}");
  std::ranges::transform(operands, operands.begin(), to_real);
  return {is_double ? DType::f64 : DType::f32, fmt::format("{}({})", function, fmt::join(places, ", ")),
          std::move(operands), library};
}

}  // namespace tensorop::terms
