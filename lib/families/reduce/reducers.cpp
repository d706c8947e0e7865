#include "families/reduce/reducers.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <numbers>

#include "families/map/formulas.hpp"
#include "families/reduce/pair_reducers.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

using ReducerKind = Reducer::Kind;

constexpr const char* lift_name = "LIFT(bits, position)";
constexpr const char* combine_name = "COMBINE(a, b)";
constexpr const char* finish_name = "FINISH(acc, count)";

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

// The bits that, flipped, reverse the order of a type's values.
Bits order_reversing_bits(DType type) {
  const Bits sign = Bits{1} << (8 * size_of(type) - 1);
  return is_float(type) ? sign : highest_of(type) | lowest_bits(type);
}

bool is_root_of_squares(const Reducer& reducer) {
  return reducer.kind == ReducerKind::root_mean_square ||
         (reducer.kind == ReducerKind::lp_norm && reducer.p == 2);
}

std::string mean_of(const std::string& sum, DType type, std::int64_t terms) {
  return fmt::format(fmt::runtime(type == DType::f64 ? "{} / ({})" : "quotient({}, {})"), sum,
                     real_count(type, terms));
}

// What follows from a sum of squares, for a norm or a root mean square.
std::string root_of(const std::string& sum, ReducerKind kind, DType type, std::int64_t terms) {
  return "sqrt(" + (kind == ReducerKind::root_mean_square ? mean_of(sum, type, terms) : sum) + ")";
}

// The sum of squares below which some may have vanished, and what to rescale by then or on overflow.
double small_sum(DType type) {
  return type == DType::f64 ? 0x1p-600 : 0x1p-80;
}

double sum_scale(DType type) {
  return type == DType::f64 ? 0x1p600 : 0x1p100;
}

}  // namespace

Levels::Levels(DType data, double given_epsilon)
    : type(data),
      epsilon(given_epsilon),
      needed(type != DType::f16),
      vanishing(needed && epsilon < (type == DType::f64 ? 1e-280 : 1e-28)),
      rescale(type == DType::f64 ? 0x1p600 : 0x1p90) {}

std::string Levels::choice(double plain, double down, double up) const {
  if (!needed) return real_literal(type, plain);
  return fmt::format("by_level(acc, {}, {}, {})", real_literal(type, plain), real_literal(type, down),
                     real_literal(type, vanishing ? up : plain));
}

std::string Levels::rescaled_epsilon() const {
  return choice(epsilon, epsilon / rescale / rescale, epsilon * rescale * rescale);
}

std::string Levels::inverse_deviation() const {
  return fmt::format("inverse_deviation({}, {})", counted(), rescaled_epsilon());
}

ReducerCode::ReducerCode(const Reducer& reducer, DType type, std::int64_t terms, bool can_rescue)
    : type_(type), result_(reducer.result.value_or(type)) {
  definitions_ = {{"NEUTRAL", "0u"}, {"IDENTITY", "lift(NEUTRAL, NOWHERE)"}};
  if (is_integer(type) && size_of(type) == 8) in_pairs_ = pair_reducer(reducer, type, terms);
  if (reducer.kind <= ReducerKind::arg_min) {
    select(reducer);
  } else if (is_float(type) && is_root_of_squares(reducer)) {
    can_rescue&& type != DType::f16 ? sum_for_rescue(reducer.kind, terms) : sum_in_range(reducer.kind, terms);
  } else if (is_float(type) && reducer.kind == ReducerKind::mean) {
    average_floats(terms, can_rescue);
  } else if (is_float(type)) {
    sum_floats(reducer, terms);
  } else {
    sum_integers(reducer, terms);
  }
}

void ReducerCode::set_accumulator(const std::string& scalar, int lanes) {
  definitions_["Acc"] = lanes == 1 ? scalar : scalar + std::to_string(lanes);
  accumulator_bytes_ = size_of(computed_type(type_)) * lanes;
}

void ReducerCode::accumulate(int lanes, const std::string& lift, const std::string& combine,
                             const std::string& finish) {
  const bool wide = size_of(type_) == 8;
  if (is_float(type_)) definitions_["Real"] = wide ? "double" : "float";
  set_accumulator(is_float(type_) ? definitions_["Real"] : "Bits", lanes);
  definitions_[lift_name] = lift;
  definitions_[combine_name] = combine;
  definitions_[finish_name] =
      bits_of(result_, wide && size_of(result_) < 8 ? "to_float(" + finish + ")" : finish);
}

// A minimum is the maximum in the reverse order.
void ReducerCode::select(const Reducer& reducer) {
  const bool wide = size_of(type_) == 8;
  const bool least = reducer.kind == ReducerKind::min || reducer.kind == ReducerKind::arg_min;
  const Bits flip = least ? order_reversing_bits(type_) : 0;
  const std::string bits = fmt::format("(bits ^ {:#x}u)", flip);
  const auto pair = [&](const std::string& first, const std::string& second) {
    return fmt::format("{}({}, to_bits({}))", wide ? "(ulong2)" : "make_uint2", first, second);
  };
  const auto first_greater = [](const std::string& a, const std::string& b) {
    return fmt::format("{0} > {1} || ({0} == {1} && a.y < b.y) ? a : b", a, b);
  };
  selects_ = true;
  definitions_["NEUTRAL"] = fmt::format("{:#x}u", lowest_bits(type_) ^ flip);
  set_accumulator(wide ? "ulong" : "uint", reducer.kind <= ReducerKind::min ? 1 : 2);
  if (reducer.kind <= ReducerKind::min) {
    definitions_[lift_name] = key_of(type_, bits);
    definitions_[combine_name] = "max(a, b)";
    definitions_[finish_name] = fmt::format("{} ^ {:#x}u", from_key(type_, "acc"), flip);
    return;
  }
  definitions_[finish_name] = "acc.x";
  definitions_["POSITION(acc)"] = reducer.last ? "(NOWHERE - 1 - to_int((acc).y))" : "to_int((acc).y)";
  if (reducer.kind == ReducerKind::max_with_index) {
    definitions_[lift_name] = pair("bits", "position");
    definitions_[combine_name] = first_greater(rank_of(type_, "a.x"), rank_of(type_, "b.x"));
    return;
  }
  result_ = DType::i64;
  definitions_["RESULT_IS_POSITION"] = "1";
  definitions_[lift_name] = pair(rank_of(type_, bits), reducer.last ? "NOWHERE - 1 - position" : "position");
  definitions_[combine_name] = first_greater("a.x", "b.x");
  definitions_["IDENTITY"] = pair("to_bits(0)", "NOWHERE");
}

void ReducerCode::sum_integers(const Reducer& reducer, std::int64_t terms) {
  const std::string value = value_of(type_, "bits");
  const std::string term = "to_bits(" + value + ")";
  const bool has_sign = is_signed_integer(type_);
  switch (reducer.kind) {
    case ReducerKind::mean:
      return sum_bytes_for_mean(terms);
    case ReducerKind::truncated_mean:
      return sum_for_truncated_mean(terms);
    case ReducerKind::product:
      definitions_["NEUTRAL"] = "1u";
      return accumulate(1, term, "a * b", "acc");
    case ReducerKind::lp_norm:
      return accumulate(1, has_sign ? fmt::format("{0} < 0 ? -{1} : {1}", value, term) : term, "a + b",
                        "acc");
    case ReducerKind::sum_of_squares:
      return accumulate(1, term + " * " + term, "a + b", "acc");
    case ReducerKind::l2_norm:
      definitions_["INTEGER_ROOT"] = "1";
      return accumulate(1, term + " * " + term, "a + b", "integer_root(acc)");
    default:
      return accumulate(1, term, "a + b", "acc");
  }
}

void ReducerCode::sum_for_truncated_mean(std::int64_t terms) {
  const std::string term = "to_bits(" + value_of(type_, "bits") + ")";
  const bool has_sign = is_signed_integer(type_);
  if (size_of(type_) < 4 && terms <= std::int64_t{1} << (32 - 8 * size_of(type_)))
    return accumulate(1, term, "a + b",
                      has_sign ? "signed_quotient(acc, to_bits(count))" : "acc / to_bits(count)");
  if (size_of(type_) < 8 && terms > std::int64_t{1} << (64 - 8 * size_of(type_)))
    throw unsupported("a mean of {} elements of {} needs a sum of more than 64 bits", terms, name_of(type_));
  const bool wide = size_of(type_) == 8;
  const std::int64_t low = wide ? terms : terms & UINT32_MAX;
  const std::string count =
      terms > max_index ? fmt::format("{}u, {}u", low, wide ? 0 : terms >> 32) : "to_bits(count), 0u";
  accumulate(2, "two_words(" + term + ")", "add_two_words(a, b)", "two_word_quotient(acc, " + count + ")");
  set_accumulator(wide ? "ulong" : "uint", 2);
  definitions_["TWO_WORDS_SIGNED"] = has_sign ? "1" : "0";
}

void ReducerCode::sum_bytes_for_mean(std::int64_t terms) {
  const std::string value = value_of(type_, "bits");
  if (terms <= INT32_MAX / 256) {
    return accumulate(1, "to_uint(" + value + ")", "a + b",
                      "rounded_mean(acc, to_float(to_int(acc)), count)");
  }
  require_indexable(terms);
  // The sum may wrap, so an estimate of it goes alongside.
  accumulate(2, fmt::format("make_uint2(to_uint({0}), as_uint(to_float({0})))", value),
             "make_uint2(a.x + b.x, as_uint(as_float(a.y) + as_float(b.y)))",
             "rounded_mean(acc.x, as_float(acc.y), count)");
  set_accumulator("uint", 2);
}

void ReducerCode::sum_floats(const Reducer& reducer, std::int64_t terms) {
  const std::string value = value_of(type_, "bits");
  const std::string square = value + " * " + value;
  const std::string one = real_literal(type_, 1);
  switch (reducer.kind) {
    case ReducerKind::product:
      definitions_["NEUTRAL"] = fmt::format("{:#x}u", float_bits(type_, 1));
      definitions_["FACTORS"] = "1";
      return accumulate(2, "as_factor(" + value + ")", "merge_factors(a, b)", "factor_value(acc)");
    case ReducerKind::compensated_sum:
      return accumulate(2, real_vector(type_, {value, real_literal(type_, 0)}),
                        real_vector(type_, {"a.x + b.x", "a.y + b.y + error_of_sum(a.x, b.x)"}),
                        "acc.x + acc.y");
    case ReducerKind::sum_of_squares:
      return accumulate(1, square, "a + b", "acc");
    case ReducerKind::lp_norm:
      if (reducer.p == 1) return accumulate(1, "fabs(" + value + ")", "a + b", "acc");
      definitions_["POWER"] = real_literal(type_, reducer.p);
      return accumulate(2, real_vector(type_, {"fabs(" + value + ")", one}), "merge_norms(a, b)",
                        "acc.x * pow(acc.y, " + real_literal(type_, 1 / reducer.p) + ")");
    case ReducerKind::l1_norm:
    case ReducerKind::l2_norm:
    case ReducerKind::log_sum:
      return sum_in_range(reducer.kind, terms);
    case ReducerKind::log_sum_exp:
      definitions_["EXPONENTIALS"] = "1";
      definitions_["LOG2_E"] = real_literal(type_, std::numbers::log2e);
      definitions_["NEUTRAL"] = fmt::format("{:#x}u", float_bits(type_, -INFINITY));
      return accumulate(2, real_vector(type_, {value, one}), "merge_exponentials(a, b)",
                        "acc.x + natural_log(acc.y)");
    case ReducerKind::inverse_deviation:
    case ReducerKind::squares_in_range:
      return sum_in_levels(reducer);
    default:
      return accumulate(1, value, "a + b", "acc");
  }
}

// A mean is within the range of its terms, though their sum may not be.
void ReducerCode::average_floats(std::int64_t terms, bool can_rescue) {
  const std::string value = value_of(type_, "bits");
  if (type_ == DType::f16) return accumulate(1, value, "a + b", mean_of("acc", type_, terms));
  const std::string scale = real_literal(type_, sum_scale(type_));
  if (can_rescue) {
    definitions_["RESCUE"] = scale;
    definitions_["REAL_OF(bits)"] = value;
    definitions_["AVERAGES"] = "1";
    definitions_["RESCALED_MEAN(sum, count)"] =
        bits_of(result_, fmt::format("scaled_back({}, RESCUE)", mean_of("sum", type_, terms)));
    return accumulate(1, value, "a + b", mean_of("acc", type_, terms));
  }
  definitions_["PLAIN_SUMS"] = "1";
  const std::string shrunk =
      fmt::format("exactly({} * {})", value, real_literal(type_, 1 / sum_scale(type_)));
  accumulate(2, real_vector(type_, {value, shrunk}), "a + b",
             fmt::format("(isfinite(acc.x) ? {} : scaled_back({}, {}))", mean_of("acc.x", type_, terms),
                         mean_of("acc.y", type_, terms), scale));
}

void ReducerCode::sum_in_levels(const Reducer& reducer) {
  const auto real = [&](double number) { return real_literal(type_, number); };
  const Levels levels(type_, reducer.epsilon);
  const bool moments = reducer.kind == ReducerKind::inverse_deviation;
  const std::string value = value_of(type_, "bits");
  std::string finish = real(0);
  if (moments) {
    definitions_["MOMENTS"] = "1";
    definitions_["IDENTITY"] = real_vector(type_, {real(0), real(0), real(0), real(0)});
    finish = levels.inverse_deviation() + " * " + levels.choice(1, 1 / levels.rescale, levels.rescale);
  }
  if (!levels.needed) {
    return moments ? accumulate(4, real_vector(type_, {value, real(0), real(0), real(1)}),
                                "merge_moments(a, b)", finish)
                   : accumulate(1, value + " * " + value, "a + b", finish);
  }
  const bool wide = type_ == DType::f64;
  definitions_["REAL_OF(bits)"] = value;
  definitions_["RESCALE"] = real(levels.rescale);
  definitions_["LARGE_SQUARES"] = real(wide ? 0x1p1000 : 0x1p120);
  // A constant row keeps its epsilon only at level 0, and moments start from no square that could overflow.
  if (!moments) definitions_["LARGE_VALUE"] = real(wide ? 0x1p490 : 0x1p55);
  definitions_["SMALL_VALUE"] = real(wide ? 0x1p-300 : 0x1p-30);
  definitions_["VANISHING"] = levels.vanishing ? "1" : "0";
  accumulate(moments ? 4 : 2, "lift_in_range(" + value + ")", "merge_in_range(a, b)", finish);
}

void ReducerCode::sum_for_rescue(ReducerKind kind, std::int64_t terms) {
  const std::string value = value_of(type_, "bits");
  definitions_["RESCUE"] = real_literal(type_, sum_scale(type_));
  definitions_["SMALL_SUM"] = real_literal(type_, small_sum(type_));
  definitions_["REAL_OF(bits)"] = value;
  definitions_["ROOT(sum, count)"] = root_of("sum", kind, type_, terms);
  // A square that vanishes leaves a trace, so that only windows of zeros have a total of 0.
  const double least = type_ == DType::f64 ? 0x1p-1022 : 0x1p-126;
  accumulate(1, fmt::format("{0} * {0} + min(fabs({0}), {1})", value, real_literal(type_, least)), "a + b",
             fmt::format("(acc < {} ? -acc : ROOT(acc, count))", real_literal(type_, 0)));
}

// INVERSE_ROOT(acc) is 1 / sqrt(a norm), or 0 for a norm of 0. It is in range even where the norm is not.
void ReducerCode::sum_in_range(ReducerKind kind, std::int64_t terms) {
  const auto real = [&](double number) { return real_literal(type_, number); };
  // Any sum of f16 values, or of their squares, is within f32's range as it is.
  const bool scaled = type_ != DType::f16;
  const double scale = sum_scale(type_);
  const auto by_scale = [&](double plain, double down, double up) {
    return scaled ? fmt::format("by_scale(acc, {}, {}, {})", real(plain), real(down), real(up)) : real(plain);
  };
  if (scaled) {
    definitions_["SCALE"] = real(scale);
    definitions_["SMALL_SUM"] = real(small_sum(type_));
  }
  const int lanes = scaled ? 4 : 1;
  const std::string value = value_of(type_, "bits");
  const std::string sum = scaled ? "sum_in_range(acc)" : "acc";
  const auto term = [&](const std::string& of) { return scaled ? "three_scales(" + of + ")" : of; };
  if (kind == ReducerKind::log_sum) {
    return accumulate(lanes, term(value), "a + b",
                      "natural_log(" + sum + ") + " + by_scale(0, std::log(scale), -std::log(scale)));
  }
  const bool squares = kind != ReducerKind::l1_norm;
  const std::string square = scaled ? "three_squares(" + value + ")" : value + " * " + value;
  const std::string norm = squares ? root_of(sum, kind, type_, terms) : sum;
  definitions_["INVERSE_ROOT(acc)"] = fmt::format("({0} == {1} ? {1} : rsqrt({2}) * {3})", sum, real(0), norm,
                                                  by_scale(1, 1 / std::sqrt(scale), std::sqrt(scale)));
  accumulate(lanes, squares ? square : term("fabs(" + value + ")"), "a + b",
             norm + " * " + by_scale(1, scale, 1 / scale));
}

void ReducerCode::define(LaunchBuilder& launch, const Limits& limits) const {
  const bool pairs = limits.language == Backend::gles && !in_pairs_.empty();
  if (!pairs) selects_ ? launch.require_bits(type_, limits) : launch.require_arithmetic(type_, limits);
  for (const auto& [name, text] : pairs ? in_pairs_ : definitions_) launch.define(name, text);
}

std::string real_count(DType type, std::int64_t terms) {
  if (terms > max_index) return real_literal(type, static_cast<double>(terms));
  return type == DType::f64 ? "count" : "to_float(count)";
}

std::string real_vector(DType type, std::initializer_list<std::string> lanes) {
  const std::string maker = type == DType::f64 ? fmt::format("(double{})", lanes.size())
                                               : fmt::format("make_float{}", lanes.size());
  return fmt::format("{}({})", maker, fmt::join(lanes, ", "));
}

void define_row_lanes(LaunchBuilder& launch, int row_threads, int stride) {
  launch.define("ROW_THREADS", row_threads);
  launch.define("ROW_THREADS_HALF", floor_power_of_two(row_threads - 1));
  launch.define("ROW_LANE_STRIDE", stride);
}

}  // namespace tensorop
