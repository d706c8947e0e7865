#pragma once

#include <string>

#include "harness/compare/compare.hpp"

namespace tensorop {

struct Heatmap {
  Tensor image;        ///< u8, HxWx3.
  std::string legend;  ///< Lines that say what the tiles and colours stand for.
};

/// Draws each plane of two comparable tensors as a tile. A pixel that covers several elements shows the worst
/// of them, so that one wrong element among millions is still seen.
Heatmap draw_heatmap(const Comparison& comparison, const TensorReader& actual, const TensorReader& expected);

}  // namespace tensorop
