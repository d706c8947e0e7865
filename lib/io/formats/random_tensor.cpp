#include "io/formats/random_tensor.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <mutex>
#include <vector>

#include "io/formats/stored_tensor.hpp"
#include "io/text/element_text.hpp"
#include "tensor/error.hpp"
#include "tensor/splitmix.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// Where some consecutive elements of the stream with this key go.
struct Stretch {
  DType type;
  std::uint64_t key;
  std::int64_t first;
  std::span<std::byte> bytes;
};

/// Element i is `convert` of field i of the stream, whose words are cut into fields from their low end.
template <typename Field, typename Element, typename Convert>
void fill(const Stretch& stretch, const Convert& convert) {
  // Blocks of a fixed size let the compiler vectorise the conversion.
  constexpr std::int64_t block = 512;
  constexpr std::int64_t words_in_block = block * sizeof(Field) / sizeof(std::uint64_t);
  const std::int64_t end = stretch.first + static_cast<std::int64_t>(stretch.bytes.size() / sizeof(Element));
  const std::uint64_t key = stretch.key;
  std::array<Field, block> fields{};
  std::array<Element, block> elements{};
  for (std::int64_t b = stretch.first / block; b * block < end; ++b) {
    for (std::int64_t w = 0; w < words_in_block; ++w) {
      const std::uint64_t word = splitmix(key, static_cast<std::uint64_t>(b * words_in_block + w));
      std::memcpy(&fields[w * sizeof word / sizeof(Field)], &word, sizeof word);
    }
    for (std::size_t i = 0; i < block; ++i) elements[i] = static_cast<Element>(convert(fields[i]));
    const std::int64_t from = std::max(b * block, stretch.first);
    std::memcpy(stretch.bytes.data() + (from - stretch.first) * sizeof(Element), &elements[from - b * block],
                (std::min((b + 1) * block, end) - from) * sizeof(Element));
  }
}

struct IntegerBounds {
  Bits low = 0;             ///< In two's complement.
  std::uint64_t steps = 0;  ///< From the low bound to the high one.
};

template <typename Element>
void fill_integers(const Stretch& stretch, IntegerBounds bounds) {
  if (bounds.steps < 256 && std::has_single_bit(bounds.steps + 1)) {
    fill<std::uint8_t, Element>(stretch, [bounds](std::uint8_t field) {
      return static_cast<Element>(bounds.low) + (field * static_cast<std::uint16_t>(bounds.steps + 1) >> 8);
    });
  } else if (bounds.steps < 65536) {
    fill<std::uint32_t, Element>(
        stretch, [bounds](std::uint32_t field) { return bounds.low + (field * (bounds.steps + 1) >> 32); });
  } else {
    fill<std::uint64_t, Element>(stretch, [bounds](std::uint64_t field) {
      return bounds.low + (bounds.steps == UINT64_MAX ? field : high_product(field, bounds.steps + 1));
    });
  }
}

void fill_integers(const Stretch& stretch, IntegerBounds bounds) {
  switch (size_of(stretch.type)) {
    case 1:
      return fill_integers<std::uint8_t>(stretch, bounds);
    case 2:
      return fill_integers<std::uint16_t>(stretch, bounds);
    case 4:
      return fill_integers<std::uint32_t>(stretch, bounds);
    default:
      return fill_integers<std::uint64_t>(stretch, bounds);
  }
}

struct FloatBounds {
  double low = -1;
  double high = 1;
  /// The outermost values of the type within those. Clamping to them keeps rounding from leaving the bounds.
  double least = -1;
  double greatest = 1;

  [[nodiscard]] double at(double fraction) const {
    return std::min(std::max(low * (1 - fraction) + high * fraction, least), greatest);
  }
};

std::uint16_t short_float(DType type, const FloatBounds& bounds, std::uint16_t field) {
  return static_cast<std::uint16_t>(float_bits(type, bounds.at(field * 0x1p-16)));
}

/// `table`, unless it is empty, holds short_float of every field.
void fill_floats(const Stretch& stretch, FloatBounds bounds, std::span<const std::uint16_t> table) {
  const DType type = stretch.type;
  if (type == DType::f64) {
    return fill<std::uint64_t, double>(stretch, [bounds](std::uint64_t field) {
      return bounds.at(static_cast<double>(field >> 11) * 0x1p-53);
    });
  }
  if (type == DType::f32) {
    return fill<std::uint32_t, float>(stretch,
                                      [bounds](std::uint32_t field) { return bounds.at(field * 0x1p-32); });
  }
  const auto with = [&](const auto& convert) {
    if (is_narrow(type)) return fill<std::uint16_t, std::uint8_t>(stretch, convert);
    fill<std::uint16_t, std::uint16_t>(stretch, convert);
  };
  if (table.empty()) return with([&](std::uint16_t field) { return short_float(type, bounds, field); });
  with([&](std::uint16_t field) { return table[field]; });
}

class RandomElements final : public Store {
 public:
  RandomElements(const TensorInfo& info, std::uint64_t key, FloatBounds reals, IntegerBounds integers)
      : info_(info), key_(key), reals_(reals), integers_(integers) {}

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    if (bytes.empty()) return;
    const Stretch stretch{info_.dtype, key_, offset / size_of(info_.dtype), bytes};
    if (!is_float(info_.dtype)) {
      fill_integers(stretch, integers_);
      if (is_narrow(info_.dtype)) make_native(info_.dtype, false, bytes);
      return;
    }
    std::call_once(tabulated_, [&] {
      constexpr std::int64_t fields = 1 << 16;
      if (size_of(info_.dtype) > 2 || info_.elements() < fields) return;
      for (std::int64_t field = 0; field < fields; ++field)
        table_.push_back(short_float(info_.dtype, reals_, static_cast<std::uint16_t>(field)));
    });
    fill_floats(stretch, reals_, table_);
  }

 private:
  TensorInfo info_;
  std::uint64_t key_;
  FloatBounds reals_;
  IntegerBounds integers_;
  mutable std::once_flag tabulated_;
  mutable std::vector<std::uint16_t> table_;
};

/// The least value of the type that is not below `bound`.
double round_up(DType type, double bound) {
  if (is_narrow(type)) {
    double least = HUGE_VAL;
    for (Bits bits = 0; bits <= mask_of(type); ++bits)
      least = to_double(type, bits) >= bound ? std::min(least, to_double(type, bits)) : least;
    return least;
  }
  const Bits nearest = float_bits(type, bound);
  if (to_double(type, nearest) >= bound) return to_double(type, nearest);
  return to_double(type, bound > 0 ? nearest + 1 : nearest - 1);
}

std::pair<std::string_view, std::string_view> split_bounds(std::string_view text, const std::string& name) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos || text.find("...") != std::string_view::npos) {
    throw bad_input("{}: write the bounds as LOW..HIGH, such as 0..7", name);
  }
  return {text.substr(0, dots), text.substr(dots + 2)};
}

FloatBounds float_bounds(DType type, std::optional<std::string_view> text, const std::string& name) {
  if (!text && type != DType::f8e8m0) return {};
  const auto bound = [&](std::string_view digits) {
    const auto number = parse_number<double>(digits);
    if (!number || !std::isfinite(*number) || !is_in_range(type, *number)) {
      throw bad_input("{}: the bound '{}' is not a finite {} number", name, printable(digits), name_of(type));
    }
    return *number;
  };
  const auto [low, high] = split_bounds(text.value_or("0.25..4"), name);
  FloatBounds bounds{bound(low), bound(high)};
  if (bounds.low > bounds.high) throw bad_input("{}: the low bound is above the high one", name);
  bounds.least = round_up(type, bounds.low);
  // f8e8m0 has no negative numbers to mirror.
  bounds.greatest =
      type == DType::f8e8m0 ? std::ldexp(1, std::ilogb(bounds.high)) : -round_up(type, -bounds.high);
  if (bounds.least > bounds.greatest)
    throw bad_input("{}: no {} value lies within the bounds", name, name_of(type));
  return bounds;
}

IntegerBounds integer_bounds(DType type, std::optional<std::string_view> text, const std::string& name) {
  // As distances from the type's lowest value.
  const auto lowest = static_cast<Bits>(lowest_of(type));
  const auto bound = [&](std::string_view digits) {
    const std::optional<std::int64_t> small = parse_number<std::int64_t>(digits);
    const std::optional<Bits> number = small ? std::optional<Bits>(*small) : parse_number<Bits>(digits);
    if (!number || (small && *small < 0 ? *small < lowest_of(type) : *number > highest_of(type))) {
      throw bad_input("{}: the bound '{}' is not a whole number from {} to {}", name, printable(digits),
                      lowest_of(type), highest_of(type));
    }
    return *number - lowest;
  };
  std::uint64_t low = 0;
  std::uint64_t high = highest_of(type) - lowest;
  if (text) {
    const auto [low_text, high_text] = split_bounds(*text, name);
    low = bound(low_text);
    high = bound(high_text);
  }
  if (low > high) throw bad_input("{}: the low bound is above the high one", name);
  return {low + lowest, high - low};
}

}  // namespace

TensorSource open_random(const std::string& text, std::uint64_t seed, int position) {
  const std::string name = printable(text, 200);
  const std::vector<std::string_view> fields = split_fields(text, 4);
  if (fields.size() < 3)
    throw bad_input("{}: write rand:TYPE:SHAPE or rand:TYPE:SHAPE:LOW..HIGH, such as rand:f32:2x3", name);
  const TensorInfo info = parse_info(fields[1], fields[2], name);
  const auto bounds_text = fields.size() > 3 ? std::optional(fields[3]) : std::nullopt;
  const bool floats = is_float(info.dtype);
  const FloatBounds reals = floats ? float_bounds(info.dtype, bounds_text, name) : FloatBounds{};
  const IntegerBounds integers = floats ? IntegerBounds{} : integer_bounds(info.dtype, bounds_text, name);
  const std::uint64_t key = splitmix(seed, static_cast<std::uint64_t>(position));
  const TensorReader reader(info, std::make_shared<RandomElements>(info, key, reals, integers));
  return {.name = name,
          .format = "rand",
          .info = info,
          .load = [reader] { return reader.read_all(); },
          .elements = reader.store()};
}

}  // namespace tensorop
