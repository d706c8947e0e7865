#pragma once

#include <span>

#include "reference/answer.hpp"

namespace tensorop::reference {

/// Of a signal that is seen as [outer, samples, inner, 1 or 2].
struct Fourier {
  std::int64_t samples = 1;
  std::int64_t inner = 1;
  std::int64_t length = 1;
  std::int64_t bins = 1;
  bool inverse = false;
  bool real_result = false;  ///< Whether the signal is the first half of a real one's spectrum.
  std::int64_t frames = 1;
  std::int64_t hop = 1;
};

/// The inputs are the signal and perhaps a window. A frame with a value that is not finite gives NaN
/// throughout.
Answer fourier_transform(const Fourier& form, std::span<const Tensor> inputs, Range range);

/// The window a - b cos(x) + c cos(2 x), whose coefficients add up to 1, for x = 2 pi i / period.
Answer cosine_window(double b, double c, std::int64_t period, DType type, Range range);

/// [bins, filters], of triangles that rise from one of the `edges` to the next and fall to the third.
Answer mel_weights(const Shape& edges, DType type, Range range);

}  // namespace tensorop::reference
