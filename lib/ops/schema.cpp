#include "ops/schema.hpp"

namespace tensorop {

std::string_view name_of(ParamKind kind) {
  switch (kind) {
    case ParamKind::integer:
      return "integer";
    case ParamKind::integers:
      return "list of integers";
    case ParamKind::real:
      return "number";
    case ParamKind::reals:
      return "list of numbers";
    case ParamKind::type:
      return "type";
    case ParamKind::flag:
      return "flag";
    case ParamKind::choice:
      return "choice";
    case ParamKind::text:
      return "text";
    case ParamKind::element:
      return "value of the data's type";
  }
  return "";
}

static std::vector<std::string> with_type(std::vector<std::string> texts, DType type) {
  for (std::string& text : texts) {
    if (const std::size_t at = text.find("{T}"); at != std::string::npos) text.replace(at, 3, name_of(type));
    if (const std::size_t at = text.find("{U}"); at != std::string::npos)
      text.replace(at, 3, "u" + std::to_string(width_of(type)));
  }
  return texts;
}

std::vector<std::string> Example::inputs_for(DType type) const {
  return with_type(inputs, type);
}

std::vector<std::string> Example::params_for(DType type) const {
  return with_type(params, type);
}

}  // namespace tensorop
