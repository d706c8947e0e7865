#include "reference/crop_and_resize.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <utility>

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

// Other tools fuse or reorder the steps of a coordinate, on an axis of `pixels`.
Estimate between(const Estimate& before, const Estimate& after, double position, std::int64_t pixels) {
  const Estimate fraction(position - std::floor(position),
                          {.textbook = 4 * rounding(static_cast<double>(pixels))});
  return before + (after - before) * fraction;
}

struct Sample {
  double y;
  double x;
  std::int64_t start;  // Of its image and channel.
};

}  // namespace

Answer crop_and_resize(const Tensor& image, const Tensor& boxes, const Tensor& box_indices,
                       const Crops& crops, Range range) {
  const std::int64_t height = image.shape()[1];
  const std::int64_t width = image.shape()[2];
  const std::int64_t channels = image.shape()[3];
  const auto sample = [&](std::int64_t index) -> std::optional<Sample> {
    const std::int64_t column = index / channels % crops.width;
    const std::int64_t row = index / channels / crops.width % crops.height;
    const std::int64_t box = index / channels / crops.width / crops.height;
    const auto edge = [&](int which) { return static_cast<float>(boxes.value(4 * box + which)); };
    const auto y = coordinate(edge(0), edge(2), row, crops.height, height);
    const auto x = coordinate(edge(1), edge(3), column, crops.width, width);
    if (!y || !x) return std::nullopt;
    const std::int64_t batch = to_signed(box_indices.dtype(), box_indices.bits(box));
    return Sample{*y, *x, batch * height * width * channels + index % channels};
  };
  const auto pixel = [&](const Sample& of, double y, double x) {
    return of.start + (static_cast<std::int64_t>(y) * width + static_cast<std::int64_t>(x)) * channels;
  };
  if (!crops.bilinear) {
    return tabulate(DType::f32, range, [&](std::int64_t index) -> Bits {
      const std::optional<Sample> at = sample(index);
      if (!at) return std::bit_cast<std::uint32_t>(crops.extrapolation);
      return as_f32(image.dtype(), image.bits(pixel(*at, std::round(at->y), std::round(at->x))));
    });
  }
  return tabulate(DType::f32, range, [&](std::int64_t index) -> Estimate {
    const std::optional<Sample> at = sample(index);
    if (!at) return crops.extrapolation;
    const auto along_row = [&](double y) {
      const auto converted = [&](double x) { return step(image.value(pixel(*at, y, x)), {}); };
      return between(converted(std::floor(at->x)), converted(std::ceil(at->x)), at->x, width);
    };
    Estimate value = between(along_row(std::floor(at->y)), along_row(std::ceil(at->y)), at->y, height);
    // It is defined in f32, whatever the image's type.
    value.loss.textbook += std::exchange(value.loss.narrow, 0);
    return value;
  });
}

}  // namespace tensorop::reference
