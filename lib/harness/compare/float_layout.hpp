#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "tensor/scalar.hpp"
#include "tensor/with_word_of.hpp"

namespace tensorop {

/// Lets loops over many elements test a float's bits without converting it.
struct FloatLayout {
  Bits sign;
  Bits infinity;  ///< For a narrow type 0, since only its value says whether an element is finite.

  constexpr explicit FloatLayout(DType type)
      : sign(Bits{1} << (width_of(type) - (type == DType::f8e8m0 ? 0 : 1))),
        infinity(is_narrow(type)
                     ? 0
                     : (sign - 1) >> traits_of(type).mantissa_bits << traits_of(type).mantissa_bits) {}

  /// Ordered as the absolute values are, with NaNs above infinity.
  [[nodiscard]] constexpr Bits magnitude(Bits bits) const { return bits & (sign - 1); }
};

template <typename Word>
Word word_at(const std::byte* data, std::int64_t index) {
  Word word = 0;
  std::memcpy(&word, data + index * sizeof word, sizeof word);
  return word;
}

}  // namespace tensorop
