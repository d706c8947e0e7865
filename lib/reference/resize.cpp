#include "reference/resize.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace tensorop::reference {
namespace {

struct Neighbour {
  std::int64_t position;
  double weight;
};

/// None for a position outside the input.
using Neighbours = std::vector<Neighbour>;

double original_position(const Resizing& resizing, const ResizedAxis& axis, double x) {
  const auto last = static_cast<double>(axis.input - 1);
  const double length = (last + 1) * axis.scale_numerator / axis.scale_denominator;
  const std::string& mode = resizing.coordinates;
  if (mode == "asymmetric") return x * axis.scale_denominator / axis.scale_numerator;
  if (mode == "align_corners") return axis.output == 1 ? 0 : x * last / (length - 1);
  if (mode == "tf_crop_and_resize") {
    if (axis.output == 1) return (axis.roi_start + axis.roi_end) * last / 2;
    return axis.roi_start * last + x * (axis.roi_end - axis.roi_start) * last / (length - 1);
  }
  if (mode == "pytorch_half_pixel" && axis.output == 1) return 0;
  const double centred = (x + 0.5) * axis.scale_denominator / axis.scale_numerator - 0.5;
  if (mode != "half_pixel_symmetric") return centred;
  return (last + 1) / 2 * (1 - static_cast<double>(axis.output) / length) + centred;
}

double nearest(const std::string& mode, double x) {
  const double fraction = x - std::floor(x);
  if (mode == "floor") return std::floor(x);
  if (mode == "ceil") return std::ceil(x);
  const bool up = mode == "round_prefer_ceil" ? fraction >= 0.5 : fraction > 0.5;
  return std::floor(x) + (up ? 1 : 0);
}

double filter(const Resizing& resizing, double distance) {
  if (resizing.mode == "linear") return std::max(0.0, 1 - distance);
  const double a = resizing.cubic_a;
  if (distance == 1 || distance >= 2) return 0;
  if (distance < 1) return (a + 2) * std::pow(distance, 3) - (a + 3) * std::pow(distance, 2) + 1;
  return a * std::pow(distance, 3) - 5 * a * std::pow(distance, 2) + 8 * a * distance - 4 * a;
}

Neighbours neighbours_of(const Resizing& resizing, const ResizedAxis& axis, std::int64_t position) {
  const auto last = static_cast<double>(axis.input - 1);
  double x = original_position(resizing, axis, static_cast<double>(position));
  if (resizing.coordinates == "tf_crop_and_resize") {
    const bool roi_inside =
        std::min(axis.roi_start, axis.roi_end) >= 0 && std::max(axis.roi_start, axis.roi_end) <= 1;
    if (roi_inside) x = std::clamp(x, 0.0, last);
    if (x < 0 || x > last) return {};
  }
  const auto clamped = [&](double at) { return static_cast<std::int64_t>(std::clamp(at, 0.0, last)); };
  if (resizing.mode == "nearest") return {{clamped(nearest(resizing.nearest_mode, x)), 1}};

  const double squeeze =
      resizing.antialias ? std::min(axis.scale_numerator / axis.scale_denominator, 1.0) : 1;
  const auto reach = static_cast<std::int64_t>(2 / squeeze) + 2;
  Neighbours found;
  double total = 0;
  for (std::int64_t step = -reach; step <= reach; ++step) {
    const double at = std::floor(x) + static_cast<double>(step);
    const double weight = filter(resizing, std::abs(at - x) * squeeze);
    if (weight == 0 || (resizing.exclude_outside && (at < 0 || at > last))) continue;
    found.push_back({clamped(at), weight});
    total += weight;
  }
  for (Neighbour& neighbour : found) neighbour.weight /= total;
  return found;
}

double interpolate(const Tensor& input, std::int64_t index, std::span<const Neighbours* const> axes,
                   std::span<const std::int64_t> strides) {
  if (axes.empty()) return input.value(index);
  double sum = 0;
  for (const Neighbour& neighbour : *axes[0]) {
    sum += neighbour.weight *
           interpolate(input, index + neighbour.position * strides[0], axes.subspan(1), strides.subspan(1));
  }
  return sum;
}

Bits rounded(DType type, double value) {
  if (is_float(type)) return float_bits(type, value);
  const double held = std::clamp(std::nearbyint(value), static_cast<double>(lowest_of(type)),
                                 static_cast<double>(highest_of(type)));
  return static_cast<Bits>(static_cast<std::int64_t>(held));
}

}  // namespace

Tensor resize(const Tensor& input, const Resizing& resizing, Range range) {
  Shape output = input.shape();
  for (const ResizedAxis& axis : resizing.axes) output[axis.axis] = axis.output;
  const Shape input_strides = dense_strides(input.shape());
  const Shape output_strides = dense_strides(output);
  std::vector<std::unordered_map<std::int64_t, Neighbours>> known(resizing.axes.size());
  std::vector<const Neighbours*> neighbours(known.size());
  Shape strides;
  for (const ResizedAxis& axis : resizing.axes) strides.push_back(input_strides[axis.axis]);

  Tensor result(TensorInfo{input.dtype(), {range.count}});
  for (std::int64_t i = 0; i < range.count; ++i) {
    std::int64_t start = 0;
    for (std::size_t axis = 0, resized = 0; axis < output.size(); ++axis) {
      const std::int64_t position = (range.first + i) / output_strides[axis] % output[axis];
      if (resized == known.size() || resizing.axes[resized].axis != axis) {
        start += position * input_strides[axis];
        continue;
      }
      const auto [entry, is_new] = known[resized].try_emplace(position);
      if (is_new) entry->second = neighbours_of(resizing, resizing.axes[resized], position);
      neighbours[resized++] = &entry->second;
    }
    if (std::ranges::any_of(neighbours, &Neighbours::empty)) {
      result.set_bits(i, resizing.outside);
    } else if (resizing.mode == "nearest" || neighbours.empty()) {
      for (std::size_t axis = 0; axis < strides.size(); ++axis)
        start += neighbours[axis]->front().position * strides[axis];
      result.set_bits(i, input.bits(start));
    } else {
      result.set_bits(i, rounded(input.dtype(), interpolate(input, start, neighbours, strides)));
    }
  }
  return result;
}

}  // namespace tensorop::reference
