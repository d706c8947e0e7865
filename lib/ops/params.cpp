#include "ops/params.hpp"

#include <fmt/format.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "ops/param_text.hpp"
#include "ops/param_values.hpp"
#include "ops/registry.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

std::string describe(Bounds bounds) {
  return fmt::format("from {} to {}", bounds.least, bounds.most);
}

Json default_of(const ParamSchema& param) {
  return param.default_value.empty() ? Json() : tidy_param(param, parse_param(param, param.default_value));
}

}  // namespace

Params::Params(const OperatorSchema& schema, const Json& given, std::uint64_t seed)
    : schema_(&schema), values_(std::make_shared<Json>(Json::object())), run_seed_(seed) {
  if (!given.is_object() && !given.is_null()) {
    throw bad_input("the parameters are {}; wanted a JSON object", shown(given));
  }
  for (const ParamSchema& param : schema.params) (*values_)[param.name] = default_of(param);
  for (const auto& item : given.items()) {
    const ParamSchema& param = find_param(schema, item.key());
    if (!item.value().is_null()) (*values_)[param.name] = tidy_param(param, item.value());
  }
  for (const ParamSchema& param : schema.params) {
    if (param.required && !has(param.name)) {
      throw bad_input("parameter '{}' is missing; wanted one {}: {}", param.name, name_of(param.kind),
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
    throw wrong_param(name, value(name), "an integer " + describe(bounds));
  }
  return integer;
}

double Params::real(std::string_view name) const {
  return as_real(value(name)).value_or(NAN);
}

double Params::real_beside(std::string_view name, DType data, double least) const {
  const double given = finite_real(name, least);
  return data == DType::f64 ? given : static_cast<float>(given);
}

double Params::finite_real(std::string_view name, double least) const {
  const double number = real(name);
  if (!std::isfinite(static_cast<float>(number)))
    throw wrong_param(name, value(name), "a number within the range of f32");
  if (number < least) throw wrong_param(name, value(name), fmt::format("{} or more", least));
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
    // f8e8m0 has no 0 to pad with, and its least number stands in.
    if (type == DType::f8e8m0 && real(name) == 0) return 0;
    if (!is_in_range(type, real(name))) {
      throw wrong_param(name, given,
                        fmt::format("a number within the range of {}{}", name_of(type),
                                    is_narrow(type) ? "" : ", or inf or -inf"));
    }
    return bits;
  }
  if (given.is_number_unsigned() && given.get<Bits>() <= highest_of(type)) return given.get<Bits>();
  const auto integer = as_integer(given);
  if (!integer || *integer < lowest_of(type) ||
      (*integer > 0 && static_cast<Bits>(*integer) > highest_of(type))) {
    throw wrong_param(name, given,
                      fmt::format("an integer from {} to {}, since the data is {}", lowest_of(type),
                                  highest_of(type), name_of(type)));
  }
  return static_cast<Bits>(*integer) & mask_of(type);
}

bool Params::is_written_whole(std::string_view name) const {
  return value(name).is_number_integer();
}

std::uint64_t Params::seed() {
  if (!has("seed")) (*values_)["seed"] = run_seed_;
  const Json& given = value("seed");
  if (given.is_number_unsigned()) return given.get<std::uint64_t>();
  const auto whole = as_integer(given);
  return whole ? static_cast<std::uint64_t>(*whole) : float_bits(DType::f64, real("seed"));
}

Shape Params::integers(std::string_view name, Bounds bounds) {
  return integers(name, value(name).size(), "", bounds);
}

Shape Params::integers(std::string_view name, std::size_t count, std::string_view meaning, Bounds bounds) {
  const Json& given = value(name);
  Shape list = given.is_array() ? given.get<Shape>() : Shape(count, given.get<std::int64_t>());
  if (list.size() != count) {
    throw wrong_param(name, given,
                      fmt::format("{} {}: {}", count, count == 1 ? "entry" : "entries", meaning));
  }
  for (const std::int64_t entry : list) {
    if (entry < bounds.least || entry > bounds.most)
      throw wrong_param(name, given, "entries " + describe(bounds));
  }
  (*values_)[std::string(name)] = list;
  return list;
}

void Params::default_to(std::string_view name, const Shape& values) {
  if (!has(name)) (*values_)[std::string(name)] = values;
}

void Params::adopt(const Params& other) {
  for (const ParamSchema& param : schema_->params) {
    if (other.values_->contains(param.name)) (*values_)[param.name] = other.value(param.name);
  }
}

std::shared_ptr<const Json> Params::filled() const {
  auto filled = std::make_shared<Json>(Json::object());
  for (const ParamSchema& param : schema_->params) {
    if (has(param.name)) (*filled)[param.name] = value(param.name);
  }
  return filled;
}

}  // namespace tensorop
