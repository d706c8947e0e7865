#include "io/text/element_text.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {

std::vector<std::string_view> split_fields(std::string_view text, std::size_t most) {
  std::vector<std::string_view> fields;
  for (auto colon = text.find(':'); colon != std::string_view::npos && fields.size() + 1 < most;
       colon = text.find(':')) {
    fields.push_back(text.substr(0, colon));
    text.remove_prefix(colon + 1);
  }
  fields.push_back(text);
  return fields;
}

DType require_dtype(std::string_view name, std::string_view what) {
  if (const auto type = parse_dtype(name)) return *type;
  std::string known;
  for (const DType type : all_dtypes) known += fmt::format(" {}", name_of(type));
  throw bad_input("{}: unknown type '{}'; the types are{}", what, printable(name), known);
}

TensorInfo parse_info(std::string_view type, std::string_view shape, std::string_view what) {
  TensorInfo info{require_dtype(type, what), {}};
  if (shape.empty() || shape == "scalar") return info;
  for (std::size_t start = 0; start <= shape.size();) {
    const std::size_t end = std::min(shape.find('x', start), shape.size());
    const auto extent = parse_number<std::int64_t>(shape.substr(start, end - start));
    if (!extent) {
      throw bad_input("{}: '{}' is not a shape; write extents such as 2x3, or 'scalar'", what,
                      printable(shape));
    }
    info.shape.push_back(*extent);
    start = end + 1;
  }
  check_shape(info, what);
  return info;
}

std::string format_element(DType type, Bits bits) {
  if (type == DType::boolean) return bits != 0 ? "True" : "False";
  if (is_signed_integer(type)) return std::to_string(to_signed(type, bits));
  if (is_unsigned_integer(type)) return std::to_string(bits);
  const double value = to_double(type, bits);
  if (std::isnan(value)) return "nan";
  // Fewer digits would tell such numbers apart too, but 450 for 448 misleads.
  if (is_narrow(type)) return fmt::format("{}", value);
  constexpr int digits_of_any_f32 = 9;
  for (int digits = 1; type != DType::f64 && std::isfinite(value) && digits <= digits_of_any_f32; ++digits) {
    const double rounded = parse_number<double>(fmt::format("{:.{}g}", value, digits)).value_or(value);
    if (float_bits(type, rounded) == bits) return fmt::format("{}", rounded);
  }
  return fmt::format("{}", value);
}

std::string format_index(const Shape& index) {
  return fmt::format("[{}]", fmt::join(index, ", "));
}

Shape unravel(std::int64_t flat, const Shape& shape) {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    index[axis] = flat % shape[axis];
    flat /= shape[axis];
  }
  return index;
}

}  // namespace tensorop
