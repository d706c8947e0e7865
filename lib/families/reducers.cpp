#include "families/reducers.hpp"

#include <fmt/core.h>

#include <cmath>

#include "families/formulas.hpp"

namespace tensorop {
namespace {

// The top of a word holds a float in float_key and float_rank.
std::string at_top(DType type, std::string_view bits) {
  return fmt::format("{} << {}", bits, 32 - 8 * size_of(type));
}

Bits infinity_at_top(DType type) {
  return float_bits(type, INFINITY) << (32 - 8 * size_of(type));
}

Bits lowest_key(DType type) {
  return 0x7fffffff - infinity_at_top(type);
}

Bits lowest_bits(DType type) {
  if (is_float(type)) return float_bits(type, -INFINITY);
  return is_signed_integer(type) ? highest_of(type) + 1 : 0;
}

// An unsigned integer that orders as the element does, and that the element can be had back from.
std::string key_of(DType type, std::string_view bits) {
  if (type == DType::f64) return fmt::format("double_key({})", bits);
  if (is_float(type)) return fmt::format("float_key({}, {:#x}u)", at_top(type, bits), lowest_key(type));
  return fmt::format("({} ^ {:#x}u)", bits, lowest_bits(type));
}

std::string from_key(DType type, std::string_view key) {
  if (type == DType::f64) return fmt::format("key_double({})", key);
  if (!is_float(type)) return key_of(type, key);
  return fmt::format("(key_float({}, {:#x}u) >> {})", key, lowest_key(type), 32 - 8 * size_of(type));
}

std::string rank_of(DType type, std::string_view bits) {
  if (type == DType::f64) return fmt::format("double_rank({})", bits);
  if (!is_float(type)) return key_of(type, bits);
  return fmt::format("float_rank({}, {:#x}u)", at_top(type, bits), infinity_at_top(type));
}

std::string mean_of(DType type) {
  return type == DType::f64 ? "acc / count" : "quotient(acc, to_float(count))";
}

}  // namespace

ReducerCode::ReducerCode(const Reducer& reducer, DType type, std::int64_t terms) : type_(type) {
  const std::string value = value_of(type, "bits");
  const std::string square = value + " * " + value;
  switch (reducer.kind) {
    case Reducer::Kind::max:
    case Reducer::Kind::max_with_index:
      use_maximum(reducer.kind == Reducer::Kind::max_with_index);
      break;
    case Reducer::Kind::mean:
      is_float(type) ? use_sum(value, mean_of(type)) : use_byte_mean(terms);
      break;
    case Reducer::Kind::root_mean_square:
      use_sum(square, "sqrt(" + mean_of(type) + ")");
      break;
    case Reducer::Kind::lp_norm:
      if (reducer.p == 1) {
        use_sum("fabs(" + value + ")", "acc");
      } else if (reducer.p == 2) {
        use_sum(square, "sqrt(acc)");
      } else {
        use_scaled_norm(reducer.p);
      }
      break;
  }
}

void ReducerCode::use_maximum(bool with_index) {
  const bool wide = size_of(type_) == 8;
  selects_ = true;
  neutral_ = fmt::format("{:#x}u", lowest_bits(type_));
  accumulator_ = std::string(wide ? "ulong" : "uint") + (with_index ? "2" : "");
  accumulator_bytes_ = (wide ? 8 : 4) * (with_index ? 2 : 1);
  if (with_index) {
    lift_ = wide ? "(ulong2)(bits, position)" : "make_uint2(bits, to_uint(position))";
    combine_ = fmt::format("{0} > {1} || ({0} == {1} && a.y < b.y) ? a : b", rank_of(type_, "a.x"),
                           rank_of(type_, "b.x"));
    finish_ = "acc.x";
  } else {
    lift_ = key_of(type_, "bits");
    combine_ = "max(a, b)";
    finish_ = from_key(type_, "acc");
  }
}

void ReducerCode::use_byte_mean(std::int64_t terms) {
  const std::string value = value_of(type_, "bits");
  if (terms <= INT32_MAX / 256) {
    accumulator_ = "int";
    lift_ = fmt::format("to_int({})", value);
    combine_ = "a + b";
    finish_ = bits_of(type_, "rounded_mean(to_uint(acc), to_float(acc), count)");
    return;
  }
  // The sum may wrap, so an estimate of it goes alongside.
  accumulator_ = "uint2";
  accumulator_bytes_ = 8;
  lift_ = fmt::format("make_uint2(to_uint({0}), as_uint(to_float({0})))", value);
  combine_ = "make_uint2(a.x + b.x, as_uint(as_float(a.y) + as_float(b.y)))";
  finish_ = bits_of(type_, "rounded_mean(acc.x, as_float(acc.y), count)");
}

void ReducerCode::use_sum(const std::string& term, const std::string& result) {
  accumulator_ = type_ == DType::f64 ? "double" : "float";
  accumulator_bytes_ = type_ == DType::f64 ? 8 : 4;
  lift_ = term;
  combine_ = "a + b";
  finish_ = bits_of(type_, result);
}

void ReducerCode::use_scaled_norm(double p) {
  const bool wide = type_ == DType::f64;
  const auto literal = [&](double number) { return fmt::format("{:.17e}{}", number, wide ? "" : "f"); };
  accumulator_ = wide ? "double2" : "float2";
  accumulator_bytes_ = wide ? 16 : 8;
  power_ = literal(p);
  lift_ = fmt::format("{}(fabs({}), {})", wide ? "(double2)" : "make_float2", value_of(type_, "bits"),
                      literal(1));
  combine_ = "merge_norms(a, b)";
  finish_ = bits_of(type_, fmt::format("acc.x * pow(acc.y, {})", literal(1 / p)));
}

void ReducerCode::define(LaunchBuilder& launch, const Limits& limits) const {
  selects_ ? launch.require_bits(type_, limits) : launch.require_arithmetic(type_, limits);
  launch.define("Acc", accumulator_);
  launch.define("NEUTRAL", neutral_);
  launch.define("LIFT(bits, position)", lift_);
  launch.define("COMBINE(a, b)", combine_);
  launch.define("FINISH(acc, count)", finish_);
  if (selects_) launch.define("POSITION(acc)", "to_int((acc).y)");
  if (!power_.empty()) launch.define("POWER", power_);
}

}  // namespace tensorop
