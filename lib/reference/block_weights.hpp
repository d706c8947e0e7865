#pragma once

#include <span>

#include "reference/products.hpp"

namespace tensorop::reference {

/// A tensor of `shape` that is quantised in blocks along an axis. Codes and zero points of u8 are packed
/// along that axis. Each tensor has as many axes as `shape`.
struct BlockWeights {
  Tensor codes;
  Tensor scales;
  Tensor zero_points;  ///< May be absent, as may the next.
  Tensor groups;       ///< The block of each position.
  Shape shape;
  std::size_t axis = 0;
  int bits = 8;
  std::int64_t block = 1;
  /// If not empty, the codes' values. The first code is then in a byte's high bits.
  std::span<const float> table;

  [[nodiscard]] double value(std::int64_t index) const;
};

/// The tables of bitsandbytes.
std::span<const float> fp4_table();
std::span<const float> nf4_table();

/// a transpose(weights) + bias, as MatMulNBits has it. Only the bounds for other tools depend on the level.
Answer multiply_blocks(const Tensor& a, const BlockWeights& weights, const Tensor* bias, int accuracy_level,
                       Range range);

}  // namespace tensorop::reference
