#pragma once

#include <string>
#include <vector>

#include "reference/answer.hpp"

namespace tensorop::reference {

/// How one axis is resized. The scale is a fraction, so that one from `sizes` is exact.
struct ResizedAxis {
  std::size_t axis = 0;
  std::int64_t input = 1;
  std::int64_t output = 1;
  double scale_numerator = 1;
  double scale_denominator = 1;
  double roi_start = 0;
  double roi_end = 1;
};

/// ONNX's attributes, with its spelling for the modes.
struct Resizing {
  std::vector<ResizedAxis> axes;  ///< Those that change, in order.
  std::string mode;
  std::string coordinates;
  std::string nearest_mode;
  double cubic_a = 0;
  bool antialias = false;
  bool exclude_outside = false;
  Bits outside = 0;
  bool f32_coordinates = false;  ///< Whether each step from a position to its coordinate is rounded to f32.
  bool truncates = false;        ///< Whether integers are rounded towards zero, and not to even.
};

Answer resize(const Tensor& input, const Resizing& resizing, Range range);

}  // namespace tensorop::reference
