#include "reference/crop_and_resize.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

/// Where sample `i` of `samples` between two box edges lies, in pixels; nothing if outside the image.
/// In f32 and in TensorFlow's order, because rounding here decides which pixel is read.
std::optional<double> coordinate(float from, float to, std::int64_t i, std::int64_t samples,
                                 std::int64_t pixels) {
  const auto last = static_cast<float>(pixels - 1);
  const float position =
      samples == 1
          ? static_cast<float>(0.5 * (from + to) * static_cast<double>(pixels - 1))
          : from * last + static_cast<float>(i) * ((to - from) * last / static_cast<float>(samples - 1));
  const bool box_inside = from >= 0 && from <= 1 && to >= 0 && to <= 1;
  const bool sample_inside = position >= 0 && position <= last;
  if (!box_inside && !sample_inside) return std::nullopt;
  return std::clamp<double>(position, 0, static_cast<double>(pixels - 1));
}

Bits as_f32(DType type, Bits bits) {
  if (type == DType::f32) return bits;
  if (is_float(type)) return float_bits(DType::f32, to_double(type, bits));
  // Not through a double, which would round 64-bit integers twice.
  return std::bit_cast<std::uint32_t>(is_signed_integer(type) ? static_cast<float>(to_signed(type, bits))
                                                              : static_cast<float>(bits));
}

}  // namespace

Tensor crop_and_resize(const Tensor& image, const Tensor& boxes, const Tensor& box_indices,
                       const Crops& crops, Range range) {
  const std::int64_t height = image.shape()[1];
  const std::int64_t width = image.shape()[2];
  const std::int64_t channels = image.shape()[3];
  return tabulate(DType::f32, range, 4, [&](std::int64_t index) -> Bits {
    const std::int64_t channel = index % channels;
    const std::int64_t column = index / channels % crops.width;
    const std::int64_t row = index / channels / crops.width % crops.height;
    const std::int64_t box = index / channels / crops.width / crops.height;
    const auto edge = [&](int which) { return static_cast<float>(boxes.value(4 * box + which)); };
    const auto y = coordinate(edge(0), edge(2), row, crops.height, height);
    const auto x = coordinate(edge(1), edge(3), column, crops.width, width);
    if (!y || !x) return std::bit_cast<std::uint32_t>(crops.extrapolation);

    const std::int64_t batch = to_signed(box_indices.dtype(), box_indices.bits(box));
    const auto pixel = [&](double at_y, double at_x) {
      const std::int64_t line = batch * height + static_cast<std::int64_t>(at_y);
      return (line * width + static_cast<std::int64_t>(at_x)) * channels + channel;
    };
    if (!crops.bilinear) return as_f32(image.dtype(), image.bits(pixel(std::round(*y), std::round(*x))));

    const auto along_row = [&](double at_y) {
      const double left = image.value(pixel(at_y, std::floor(*x)));
      const double right = image.value(pixel(at_y, std::ceil(*x)));
      return left + (right - left) * (*x - std::floor(*x));
    };
    const double top = along_row(std::floor(*y));
    const double bottom = along_row(std::ceil(*y));
    return float_bits(DType::f32, top + (bottom - top) * (*y - std::floor(*y)));
  });
}

}  // namespace tensorop::reference
