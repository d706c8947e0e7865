#include "ops/param_values.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// JSON has no numbers for NaN and the infinities.
Json tidy_number(std::string_view name, const Json& value) {
  const auto real = as_real(value);
  if (!real) throw wrong_param(name, value, "a number, nan, inf or -inf");
  if (std::isfinite(*real)) return value;
  if (std::isnan(*real)) return "nan";
  return *real > 0 ? "inf" : "-inf";
}

Json tidy_integers(std::string_view name, const Json& value) {
  if (const auto integer = as_integer(value)) return *integer;
  constexpr std::string_view wanted = "a list of 64-bit integers";
  if (!value.is_array()) throw wrong_param(name, value, wanted);
  Json list = Json::array();
  for (const Json& entry : value) {
    const auto integer = as_integer(entry);
    if (!integer) throw wrong_param(name, value, wanted);
    list.push_back(*integer);
  }
  return list;
}

Json tidy_reals(std::string_view name, const Json& value) {
  Json list = value.is_array() ? value : Json::array({value});
  if (!std::ranges::all_of(list, &Json::is_number))
    throw wrong_param(name, value, "a list of finite numbers");
  return list;
}

Json tidy_type(std::string_view name, const Json& value) {
  std::vector<std::string_view> names;
  for (const DType type : all_dtypes) {
    names.push_back(name_of(type));
    const auto is_typed = [&](std::string_view known) {
      return value.is_string() && fold_name(value.get<std::string>()) == fold_name(known);
    };
    const TypeTraits& traits = traits_of(type);
    if (is_typed(traits.name) || is_typed(traits.numpy_name) || as_integer(value) == traits.onnx_number)
      return names.back();
  }
  throw wrong_param(name, value, fmt::format("one of {}", fmt::join(names, " ")));
}

Json tidy_choice(const ParamSchema& param, const Json& value) {
  std::string wanted = fmt::format("one of {}", fmt::join(param.choices, ", "));
  if (value.is_string()) {
    const auto& typed = value.get_ref<const std::string&>();
    const auto match = std::ranges::find(param.choices, fold_name(typed), fold_name);
    if (match != param.choices.end()) return *match;
    wanted += fmt::format(" (did you mean '{}'?)", nearest_name(typed, param.choices));
  }
  throw wrong_param(param.name, value, wanted);
}

}  // namespace

std::string shown(const Json& value) {
  constexpr std::size_t longest = 120;
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() <= longest ? text : text.substr(0, longest) + "...";
}

Error wrong_param(std::string_view name, const Json& found, std::string_view wanted) {
  return bad_input("parameter '{}' is {}; wanted {}", name, shown(found), wanted);
}

std::optional<std::int64_t> as_integer(const Json& value) {
  if (value.is_number_unsigned() && value.get<std::uint64_t>() > INT64_MAX) return std::nullopt;
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (!value.is_number_float()) return std::nullopt;
  // From 2^53 on, the digits that were typed may already be lost.
  const double real = value.get<double>();
  if (std::abs(real) < 0x1p53 && real == std::trunc(real)) return static_cast<std::int64_t>(real);
  return std::nullopt;
}

std::optional<double> as_real(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;
  const std::string word = fold_name(value.get<std::string>());
  if (word == "nan") return NAN;
  if (word == "inf" || word == "+inf" || word == "infinity") return INFINITY;
  if (word == "-inf" || word == "-infinity") return -INFINITY;
  return std::nullopt;
}

Json tidy_param(const ParamSchema& param, const Json& given) {
  const bool wraps_a_number = given.is_array() && given.size() == 1 && param.kind != ParamKind::text;
  const Json& single = wraps_a_number ? given.front() : given;
  const auto integer = as_integer(single);
  switch (param.kind) {
    case ParamKind::integers:
      return tidy_integers(param.name, given);
    case ParamKind::reals:
      return tidy_reals(param.name, given);
    case ParamKind::type:
      return tidy_type(param.name, given);
    case ParamKind::integer:
      if (!integer) throw wrong_param(param.name, given, "a 64-bit integer");
      return *integer;
    case ParamKind::flag:
      if (single.is_boolean()) return single.get<bool>() ? 1 : 0;
      if (!integer || *integer < 0 || *integer > 1)
        throw wrong_param(param.name, given, "0, 1, true or false");
      return *integer;
    case ParamKind::real:
      return tidy_number(param.name, single);
    case ParamKind::element:
      return single.is_boolean() ? Json(single.get<bool>() ? 1 : 0) : tidy_number(param.name, single);
    case ParamKind::choice:
      return tidy_choice(param, given);
    case ParamKind::text:
      if (given.is_number_integer()) return given.dump();
      if (!given.is_string()) throw wrong_param(param.name, given, "text");
      return given;
  }
  return given;
}

}  // namespace tensorop
