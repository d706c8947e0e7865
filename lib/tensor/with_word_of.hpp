#pragma once

#include <cstdint>

#include "tensor/dtype.hpp"

namespace tensorop {

/// Calls `visit` with a zero of the unsigned type that is as wide as an element.
template <typename Visit>
auto with_word_of(DType type, const Visit& visit) {
  switch (size_of(type)) {
    case 1:
      return visit(std::uint8_t{});
    case 2:
      return visit(std::uint16_t{});
    case 4:
      return visit(std::uint32_t{});
    default:
      return visit(std::uint64_t{});
  }
}

}  // namespace tensorop
