#include "io/formats/inline_tensor.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>

#include "io/text/element_text.hpp"
#include "io/text/json_text.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr const char* inline_name = "inline tensor";

std::optional<double> real_from_json(const Json& value) {
  if (value.is_number()) return value.get<double>();
  if (!value.is_string()) return std::nullopt;
  const auto number = parse_number<double>(value.get_ref<const std::string&>());
  return number && !std::isfinite(*number) ? number : std::nullopt;
}

std::optional<Bits> integer_from_json(DType type, const Json& value) {
  if (value.is_boolean() && type == DType::boolean) return value.get<bool>() ? 1 : 0;
  if (value.is_number_unsigned()) {
    const auto number = value.get<std::uint64_t>();
    return number <= highest_of(type) ? std::optional(number) : std::nullopt;
  }
  if (!value.is_number()) return std::nullopt;
  // From 2^53 on, a number written with a point may already have been rounded.
  const auto real = value.get<double>();
  if (value.is_number_float() && (real != std::trunc(real) || std::abs(real) >= 0x1p53)) return std::nullopt;
  const auto number = value.get<std::int64_t>();
  const bool fits =
      number < 0 ? number >= lowest_of(type) : static_cast<std::uint64_t>(number) <= highest_of(type);
  return fits ? std::optional(static_cast<Bits>(number)) : std::nullopt;
}

Bits element_from_json(DType type, const Json& value, std::size_t index) {
  if (value.is_array())
    throw bad_input("{}: data must be one flat list, but data[{}] is a list", inline_name, index);
  if (is_float(type)) {
    const auto real = real_from_json(value);
    if (real && is_narrow(type) && !is_in_range(type, *real))
      throw bad_input("{}: data[{}] is {}, which {} cannot hold", inline_name, index, brief_json(value),
                      name_of(type));
    if (real) return float_bits(type, *real);
    throw bad_input(R"({}: data[{}] is {}; {} takes numbers, "nan", "inf" and "-inf")", inline_name, index,
                    brief_json(value), name_of(type));
  }
  if (const auto integer = integer_from_json(type, value)) return *integer & mask_of(type);
  throw bad_input("{}: data[{}] is {}; {} takes whole numbers from {} to {}", inline_name, index,
                  brief_json(value), name_of(type), lowest_of(type), highest_of(type));
}

/// One value may fill a tensor of any size, so elements are made as they are read.
class InlineElements final : public Store {
 public:
  InlineElements(DType type, std::vector<Bits> values) : size_(size_of(type)), values_(std::move(values)) {}

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    const std::int64_t first = offset / size_;
    const std::int64_t count = std::ssize(bytes) / size_;
    for (std::int64_t i = 0; i < count; ++i)
      std::memcpy(&bytes[i * size_], &values_[values_.size() == 1 ? 0 : first + i], size_);
  }

 private:
  int size_;
  std::vector<Bits> values_;
};

}  // namespace

Shape extents_from_json(const Json& list, const std::string& what) {
  const auto is_extent = [](const Json& value) {
    return value.is_number_unsigned() && value.get<std::uint64_t>() <= INT64_MAX;
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_extent)) {
    throw bad_input("{} is {}; it must be a list of whole numbers, each 0 or more", what, brief_json(list));
  }
  return list.get<Shape>();
}

TensorSource open_inline(std::string_view text) {
  const Json object = parse_json(text, inline_name);
  const std::vector<std::string> keys{"dtype", "shape", "data"};
  require_known_keys(object, keys, inline_name);
  for (const std::string& key : keys) {
    if (!object.contains(key)) {
      throw bad_input(R"({} has no "{}"; write {{"dtype": "f32", "shape": [2], "data": [1, 2]}})",
                      inline_name, key);
    }
  }
  const Json& type = object["dtype"];
  const TensorInfo info{
      require_dtype(type.is_string() ? type.get<std::string>() : brief_json(type), inline_name),
      extents_from_json(object["shape"], fmt::format("{}: shape", inline_name))};
  check_shape(info, inline_name);

  const Json& data = object["data"];
  std::vector<Bits> values;
  if (data.is_array()) {
    for (const Json& value : data) values.push_back(element_from_json(info.dtype, value, values.size()));
  } else {
    values.push_back(element_from_json(info.dtype, data, 0));
  }
  if (values.size() != 1 && std::ssize(values) != info.elements()) {
    throw bad_input("{}: data has {} values, but the shape {} takes {} (or one, to fill it)", inline_name,
                    values.size(), format_shape(info.shape), info.elements());
  }
  const auto elements = std::make_shared<InlineElements>(info.dtype, std::move(values));
  return {.name = inline_name,
          .format = "inline",
          .info = info,
          .load = [reader = TensorReader(info, elements)] { return reader.read_all(); },
          .elements = elements};
}

Json element_json(DType type, Bits bits) {
  if (type == DType::boolean) return bits != 0;
  if (is_signed_integer(type) && to_signed(type, bits) < 0) return to_signed(type, bits);
  if (is_integer(type)) return bits;
  const double value = to_double(type, bits);
  return std::isfinite(value) ? Json(value) : Json(format_element(type, bits));
}

Json tensor_json(const TensorInfo& info) {
  if (info.absent) return nullptr;
  return {{"dtype", name_of(info.dtype)}, {"shape", info.shape}};
}

}  // namespace tensorop
