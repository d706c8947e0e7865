#include "families/reduce/reducers.hpp"

#include <cmath>

#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

using ReducerKind = Reducer::Kind;

Bits lowest_bits(DType type) {
  if (is_float(type)) return float_bits(type, -INFINITY);
  return is_signed_integer(type) ? highest_of(type) + 1 : 0;
}

// The bits that, flipped, reverse the order of a type's values.
Bits order_reversing_bits(DType type) {
  const Bits sign = Bits{1} << (8 * size_of(type) - 1);
  return is_float(type) ? sign : highest_of(type) | lowest_bits(type);
}

std::string bits_literal(Bits bits, DType type, bool in_pairs) {
  if (in_pairs) return fmt::format("make_uint2({:#x}u, {:#x}u)", bits & UINT32_MAX, bits >> 32);
  return fmt::format("{:#x}{}", bits, size_of(type) == 8 ? "ul" : "u");
}

}  // namespace

ReducerKernel::ReducerKernel(const Reducer& reducer, DType type, std::int64_t terms, bool has_fallback)
    : type_(type), result_(reducer.result.value_or(type)), terms_(terms) {
  const ReducerKind kind = reducer.kind;
  const bool is_float_norm = kind == ReducerKind::lp_norm && is_float(type);
  const bool takes_root = kind == ReducerKind::root_mean_square || kind == ReducerKind::l2_norm ||
                          (is_float_norm && reducer.p == 2);
  flags_["OF_SIZES"] = (kind == ReducerKind::l1_norm || kind == ReducerKind::lp_norm) && !takes_root ? 1 : 0;
  flags_["OF_SQUARES"] = takes_root || kind == ReducerKind::sum_of_squares ? 1 : 0;
  flags_["TAKES_ROOT"] = takes_root ? 1 : 0;
  flags_["TAKES_MEAN"] = kind == ReducerKind::mean || kind == ReducerKind::truncated_mean ||
                                 kind == ReducerKind::root_mean_square
                             ? 1
                             : 0;
  elements_["NEUTRAL"] = 0;
  if (kind <= ReducerKind::arg_min) {
    select(reducer);
  } else if (kind == ReducerKind::span) {
    use("span", 2);
    selects_ = true;
  } else if (is_float(type)) {
    sum_floats(reducer, has_fallback);
  } else {
    sum_integers(kind);
  }
}

void ReducerKernel::use(std::string_view file, int lanes) {
  file_ = file;
  lanes_ = lanes;
}

// A minimum is the maximum in the reverse order.
void ReducerKernel::select(const Reducer& reducer) {
  const bool least = reducer.kind == ReducerKind::min || reducer.kind == ReducerKind::arg_min;
  const bool with_position = reducer.kind > ReducerKind::min;
  use("extreme", with_position ? 2 : 1);
  selects_ = true;
  elements_["REVERSING_BITS"] = least ? order_reversing_bits(type_) : 0;
  elements_["NEUTRAL"] = lowest_bits(type_) ^ elements_["REVERSING_BITS"];
  flags_["WITH_POSITION"] = with_position ? 1 : 0;
  flags_["LAST"] = reducer.last ? 1 : 0;
  if (reducer.kind < ReducerKind::arg_max) return;
  result_ = DType::i64;
  flags_["RESULT_IS_POSITION"] = 1;
}

void ReducerKernel::sum_integers(ReducerKind kind) {
  const int bits = 8 * size_of(type_);
  if (kind == ReducerKind::mean) {
    require_indexable(terms_);
    const bool may_wrap = terms_ > INT32_MAX / 256;
    flags_["MAY_WRAP"] = may_wrap ? 1 : 0;
    return use("byte_mean", may_wrap ? 2 : 1);
  }
  if (kind == ReducerKind::truncated_mean && (bits >= 32 || terms_ > std::int64_t{1} << (32 - bits))) {
    if (bits < 64 && terms_ > std::int64_t{1} << (64 - bits))
      throw unsupported("a mean of {} elements of {} needs a sum of more than 64 bits", terms_,
                        name_of(type_));
    if (terms_ > max_index) {
      elements_["TERMS_LOW"] = bits == 64 ? terms_ : terms_ & UINT32_MAX;
      elements_["TERMS_HIGH"] = bits == 64 ? 0 : terms_ >> 32;
    }
    return use("wide_mean", 2);
  }
  flags_["MULTIPLIES"] = kind == ReducerKind::product ? 1 : 0;
  elements_["NEUTRAL"] = flags_["MULTIPLIES"];
  use("integer_sum", 1);
}

void ReducerKernel::sum_floats(const Reducer& reducer, bool has_fallback) {
  if (terms_ > max_index) reals_["TERMS"] = static_cast<double>(terms_);
  // Any sum of f16 values, or of their squares, is within f32's range as it is.
  const bool may_overflow = type_ != DType::f16;
  if (flags_["TAKES_ROOT"] != 0) {
    if (!has_fallback || !may_overflow) return scale_sums(reducer.kind);
    flags_["ROOT_FALLBACK"] = 1;
    return use("squares_with_fallback", 1);
  }
  switch (reducer.kind) {
    case ReducerKind::mean:
      if (may_overflow && !has_fallback) return use("scaled_mean", 2);
      if (may_overflow) flags_["MEAN_FALLBACK"] = 1;
      return use("float_sum", 1);
    case ReducerKind::sum_in_range:
      return use("scaled_mean", 2);
    case ReducerKind::product:
      elements_["NEUTRAL"] = float_bits(type_, 1);
      return use("product", 2);
    case ReducerKind::compensated_sum:
      return use("compensated_sum", 2);
    case ReducerKind::lp_norm:
      if (reducer.p == 1) return use("float_sum", 1);
      reals_.insert({{"POWER", reducer.p}, {"INVERSE_POWER", 1 / reducer.p}});
      return use("power_norm", 2);
    case ReducerKind::l1_norm:
    case ReducerKind::log_sum:
      return scale_sums(reducer.kind);
    case ReducerKind::log_sum_exp:
      elements_["NEUTRAL"] = float_bits(type_, -INFINITY);
      return use("log_sum_exp", 2);
    case ReducerKind::inverse_deviation:
    case ReducerKind::squares_in_range:
      return scale_squares(reducer);
    default:
      return use("float_sum", 1);
  }
}

void ReducerKernel::scale_sums(ReducerKind kind) {
  flags_["TAKES_LOG"] = kind == ReducerKind::log_sum ? 1 : 0;
  use("scaled_sums", type_ == DType::f16 ? 1 : 4);
}

void ReducerKernel::scale_squares(const Reducer& reducer) {
  const bool moments = reducer.kind == ReducerKind::inverse_deviation;
  const int exponent = type_ == DType::f64 ? 600 : 90;
  // Whether a square that underflows could matter beside epsilon.
  const bool vanishing =
      type_ != DType::f16 && std::abs(reducer.epsilon) < (type_ == DType::f64 ? 1e-280 : 1e-28);
  flags_.insert(
      {{"MOMENTS", moments ? 1 : 0}, {"RESCALE_EXPONENT", exponent}, {"VANISHING", vanishing ? 1 : 0}});
  reals_.insert({{"EPSILON", reducer.epsilon},
                 {"EPSILON_DOWN", std::ldexp(reducer.epsilon, -2 * exponent)},
                 {"EPSILON_UP", std::ldexp(reducer.epsilon, vanishing ? 2 * exponent : 0)}});
  use("scaled_squares", moments ? 4 : type_ == DType::f16 ? 1 : 2);
}

std::string ReducerKernel::accumulator_type(bool in_pairs) const {
  if (in_pairs) return fmt::format("uint{}", 2 * lanes_);
  const std::string scalar = is_float(type_) && !selects_ ? "Real" : size_of(type_) == 8 ? "ulong" : "uint";
  return lanes_ == 1 ? scalar : scalar + std::to_string(lanes_);
}

void ReducerKernel::define(LaunchBuilder& launch, const Features& features) const {
  const bool in_pairs = in_word_pairs(features, type_);
  selects_ ? launch.require_bits(type_, features) : launch.require_arithmetic(type_, features);
  launch.define_file("REDUCER", !in_pairs ? file_ : selects_ ? "pair_extreme" : "pair_sum");
  launch.define("Acc", accumulator_type(in_pairs));
  launch.define_type("element", type_);
  launch.define_type("result", result_);
  for (const auto& [name, value] : flags_) launch.define(name, value);
  for (const auto& [name, number] : reals_) launch.define_real(name, type_, number);
  for (const auto& [name, bits] : elements_) launch.define(name, bits_literal(bits, type_, in_pairs));
}

}  // namespace tensorop
