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

std::vector<std::string> Example::inputs_for(DType type) const {
  constexpr std::string_view placeholder = "{T}";
  std::vector<std::string> sources = inputs;
  for (std::string& source : sources) {
    const std::size_t at = source.find(placeholder);
    if (at != std::string::npos) source.replace(at, placeholder.size(), name_of(type));
  }
  return sources;
}

}  // namespace tensorop
