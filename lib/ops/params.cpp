#include "ops/params.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>

#include "ops/registry.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::string shown(const Json& value) {
  constexpr std::size_t longest = 120;
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() <= longest ? text : text.substr(0, longest) + "...";
}

Error wrong(std::string_view name, const Json& found, std::string_view wanted) {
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

/// JSON has no numbers for NaN and the infinities.
Json tidy_number(std::string_view name, const Json& value) {
  const auto real = as_real(value);
  if (!real) throw wrong(name, value, "a number, nan, inf or -inf");
  if (std::isfinite(*real)) return value;
  if (std::isnan(*real)) return "nan";
  return *real > 0 ? "inf" : "-inf";
}

Json tidy_integers(std::string_view name, const Json& value) {
  if (const auto integer = as_integer(value)) return *integer;
  constexpr std::string_view wanted = "a list of 64-bit integers";
  if (!value.is_array()) throw wrong(name, value, wanted);
  Json list = Json::array();
  for (const Json& entry : value) {
    const auto integer = as_integer(entry);
    if (!integer) throw wrong(name, value, wanted);
    list.push_back(*integer);
  }
  return list;
}

Json tidy_reals(std::string_view name, const Json& value) {
  Json list = value.is_array() ? value : Json::array({value});
  if (!std::ranges::all_of(list, &Json::is_number)) throw wrong(name, value, "a list of finite numbers");
  return list;
}

Json tidy_type(std::string_view name, const Json& value) {
  // In the order of all_dtypes.
  constexpr std::array<std::int64_t, all_dtypes.size()> onnx_numbers{10, 16, 1, 11, 3,  5, 6,
                                                                     7,  2,  4, 12, 13, 9};
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < all_dtypes.size(); ++i) {
    names.push_back(name_of(all_dtypes.at(i)));
    const bool named =
        value.is_string() && parse_dtype(fold_name(value.get<std::string>())) == all_dtypes.at(i);
    if (named || as_integer(value) == onnx_numbers.at(i)) return names.back();
  }
  throw wrong(name, value, fmt::format("one of {}", fmt::join(names, " ")));
}

Json tidy_choice(const ParamSchema& param, const Json& value) {
  std::string wanted = fmt::format("one of {}", fmt::join(param.choices, ", "));
  if (value.is_string()) {
    const auto& typed = value.get_ref<const std::string&>();
    const auto match = std::ranges::find(param.choices, fold_name(typed), fold_name);
    if (match != param.choices.end()) return *match;
    wanted += fmt::format(" (did you mean '{}'?)", nearest_name(typed, param.choices));
  }
  throw wrong(param.name, value, wanted);
}

/// The one spelling of a value of the parameter's kind.
Json tidy(const ParamSchema& param, const Json& given) {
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
      if (!integer) throw wrong(param.name, given, "a 64-bit integer");
      return *integer;
    case ParamKind::flag:
      if (single.is_boolean()) return single.get<bool>() ? 1 : 0;
      if (!integer || *integer < 0 || *integer > 1) throw wrong(param.name, given, "0, 1, true or false");
      return *integer;
    case ParamKind::real:
      return tidy_number(param.name, single);
    case ParamKind::element:
      return single.is_boolean() ? Json(single.get<bool>() ? 1 : 0) : tidy_number(param.name, single);
    case ParamKind::choice:
      return tidy_choice(param, given);
    case ParamKind::text:
      if (given.is_number_integer()) return given.dump();
      if (!given.is_string()) throw wrong(param.name, given, "text");
      return given;
  }
  return given;
}

std::string describe(Bounds bounds) {
  return fmt::format("from {} to {}", bounds.least, bounds.most);
}

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

/// JSON where the text is JSON, and otherwise a string.
Json parse_word(std::string_view text) {
  constexpr std::ptrdiff_t deepest = 16;  // Copying or printing a value recurses into it.
  if (text == "-0") return -0.0;
  if (text == "True" || text == "False") return text == "True";
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > deepest) return text;
  // People also write +1, .5 and 5., which JSON lacks.
  std::string spelt(text.starts_with('+') ? text.substr(1) : text);
  if (spelt.starts_with('.') || spelt.starts_with("-.")) spelt.insert(spelt.find('.'), "0");
  if (spelt.size() > 1 && spelt.ends_with('.')) spelt += '0';
  Json value = Json::parse(spelt, nullptr, false);
  return value.is_discarded() ? Json(text) : value;
}

Json parse_list(std::string_view text) {
  const bool bracketed =
      (text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')'));
  if (!bracketed && text.find(',') == std::string_view::npos) return parse_word(text);
  std::string_view rest = bracketed ? trimmed(text.substr(1, text.size() - 2)) : text;
  Json list = Json::array();
  while (!rest.empty()) {
    const std::size_t comma = std::min(rest.find(','), rest.size());
    list.push_back(parse_word(trimmed(rest.substr(0, comma))));
    rest = trimmed(rest.substr(std::min(comma + 1, rest.size())));
  }
  return list;
}

Json parse_value(const ParamSchema& param, std::string_view text) {
  if (text.starts_with('@')) return text;
  if (param.kind == ParamKind::text || param.kind == ParamKind::choice) {
    return text.starts_with('"') ? parse_word(text) : Json(text);
  }
  return parse_list(trimmed(text));
}

Json default_of(const ParamSchema& param) {
  return param.fallback.empty() ? Json() : tidy(param, parse_value(param, param.fallback));
}

}  // namespace

Json parse_param(const OperatorSchema& schema, std::string_view key, std::string_view text) {
  return parse_value(find_param(schema, key), text);
}

Params::Params(const OperatorSchema& schema, const Json& given)
    : schema_(&schema), values_(std::make_shared<Json>(Json::object())) {
  if (!given.is_object() && !given.is_null()) {
    throw bad_input("the parameters are {}; wanted a JSON object", shown(given));
  }
  for (const ParamSchema& param : schema.params) (*values_)[param.name] = default_of(param);
  for (const auto& item : given.items()) {
    const ParamSchema& param = find_param(schema, item.key());
    if (!item.value().is_null()) (*values_)[param.name] = tidy(param, item.value());
  }
  for (const ParamSchema& param : schema.params) {
    if (param.required && !has(param.name)) {
      throw bad_input("parameter '{}' is missing; wanted a {}: {}", param.name, name_of(param.kind),
                      param.help);
    }
  }
}

const Json& Params::value(std::string_view name) const {
  return values_->at(std::string(name));
}

bool Params::has(std::string_view name) const {
  return !value(name).is_null();
}

bool Params::changed(std::string_view name) const {
  return value(name) != default_of(find_param(*schema_, name));
}

bool Params::is_one_number(std::string_view name) const {
  return value(name).is_number();
}

std::int64_t Params::integer(std::string_view name, Bounds bounds) const {
  const auto integer = value(name).get<std::int64_t>();
  if (integer < bounds.least || integer > bounds.most) {
    throw wrong(name, value(name), "an integer " + describe(bounds));
  }
  return integer;
}

double Params::real(std::string_view name) const {
  return as_real(value(name)).value_or(NAN);
}

double Params::finite_real(std::string_view name, double least) const {
  const double number = real(name);
  if (!std::isfinite(static_cast<float>(number)))
    throw wrong(name, value(name), "a number within the range of f32");
  if (number < least) throw wrong(name, value(name), fmt::format("{} or more", least));
  return number;
}

std::vector<double> Params::reals(std::string_view name) const {
  return value(name).get<std::vector<double>>();
}

DType Params::type(std::string_view name) const {
  return parse_dtype(text(name)).value();
}

bool Params::flag(std::string_view name) const {
  return integer(name) != 0;
}

std::string Params::text(std::string_view name) const {
  return value(name).get<std::string>();
}

Bits Params::element(std::string_view name, DType type) const {
  const Json& given = value(name);
  if (is_float(type)) {
    const Bits bits = float_bits(type, real(name));
    if (std::isinf(to_double(type, bits)) && std::isfinite(real(name))) {
      throw wrong(name, given, fmt::format("a number within the range of {}, or inf or -inf", name_of(type)));
    }
    return bits;
  }
  if (given.is_number_unsigned() && given.get<Bits>() <= highest_of(type)) return given.get<Bits>();
  const auto integer = as_integer(given);
  if (!integer || *integer < lowest_of(type) ||
      (*integer > 0 && static_cast<Bits>(*integer) > highest_of(type))) {
    throw wrong(name, given,
                fmt::format("an integer from {} to {}, since the data is {}", lowest_of(type),
                            highest_of(type), name_of(type)));
  }
  return static_cast<Bits>(*integer) & (UINT64_MAX >> (64 - 8 * size_of(type)));
}

Shape Params::integers(std::string_view name, Bounds bounds) {
  return integers(name, value(name).size(), "", bounds);
}

Shape Params::integers(std::string_view name, std::size_t count, std::string_view meaning, Bounds bounds) {
  const Json& given = value(name);
  Shape list = given.is_array() ? given.get<Shape>() : Shape(count, given.get<std::int64_t>());
  if (list.size() != count) {
    throw wrong(name, given, fmt::format("{} {}: {}", count, count == 1 ? "entry" : "entries", meaning));
  }
  for (const std::int64_t entry : list) {
    if (entry < bounds.least || entry > bounds.most) throw wrong(name, given, "entries " + describe(bounds));
  }
  (*values_)[std::string(name)] = list;
  return list;
}

void Params::default_to(std::string_view name, const Shape& values) {
  if (!has(name)) (*values_)[std::string(name)] = values;
}

std::shared_ptr<const Json> Params::filled() const {
  auto filled = std::make_shared<Json>(Json::object());
  for (const ParamSchema& param : schema_->params) {
    if (has(param.name)) (*filled)[param.name] = value(param.name);
  }
  return filled;
}

}  // namespace tensorop
