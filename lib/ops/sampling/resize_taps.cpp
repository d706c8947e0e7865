#include "ops/sampling/resize_taps.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include "families/resize/problem.hpp"

namespace tensorop {
namespace {

using reference::ResizedAxis;
using reference::Resizing;

// In f64 each formula divides once, and last but for an exact shift, so that a tie comes out as exactly a
// half. In f32 the steps are ONNX Runtime's, whose roundings decide such a tie.
template <typename Real>
Real formula(const std::string& mode, const ResizedAxis& axis, Real position) {
  constexpr bool rounds_scale = std::is_same_v<Real, float>;
  constexpr Real half = 0.5;
  const auto extent = static_cast<Real>(axis.input);
  const auto outputs = static_cast<Real>(axis.output);
  const auto numerator = static_cast<Real>(axis.scale_numerator);
  const auto denominator = static_cast<Real>(axis.scale_denominator);
  const Real resized = extent * numerator / denominator;
  const Real times = rounds_scale ? 1 : denominator;
  const Real over = rounds_scale ? numerator / denominator : numerator;
  const bool single = axis.output == 1;
  if (mode == "tf_crop_and_resize") {
    const auto start = static_cast<Real>(axis.roi_start);
    const auto end = static_cast<Real>(axis.roi_end);
    if (single) return (start + end) * (extent - 1) / 2;
    return start * (extent - 1) + position * (end - start) * (extent - 1) / (outputs - 1);
  }
  if (mode == "align_corners") return single ? 0 : position * (extent - 1) / (resized - 1);
  if (mode == "asymmetric") return position * times / over;
  if (mode == "tf_half_pixel_for_nn") return (position + half) * times / over;
  if (mode == "pytorch_half_pixel" && single) return 0;
  if (mode != "half_pixel_symmetric") return (position + half) * times / over - half;
  const double shift = extent / 2 * (1 - outputs / resized);
  const double centre = (position + 0.5) * times / over;
  return static_cast<Real>(rounds_scale ? shift + centre - 0.5 : shift + (centre - 0.5));
}

std::optional<double> coordinate(const Resizing& resizing, const ResizedAxis& axis, double position) {
  const double at = resizing.f32_coordinates
                        ? formula(resizing.coordinates, axis, static_cast<float>(position))
                        : formula(resizing.coordinates, axis, position);
  if (resizing.coordinates != "tf_crop_and_resize") return at;
  const auto last = static_cast<double>(axis.input - 1);
  const auto [least, most] = std::minmax(axis.roi_start, axis.roi_end);
  // Rounding must not push a region that lies inside out.
  if (least >= 0 && most <= 1) return std::clamp(at, 0.0, last);
  return at >= 0 && at <= last ? std::optional(at) : std::nullopt;
}

double rounded(const std::string& mode, const ResizedAxis& axis, double at) {
  const double below = std::floor(at);
  if (at == below || mode == "floor") return below;
  if (mode == "ceil_if_shrinking") return axis.scale_numerator < axis.scale_denominator ? below + 1 : below;
  if (mode == "ceil" || at - below > 0.5) return below + 1;
  return at - below == 0.5 && mode == "round_prefer_ceil" ? below + 1 : below;
}

// Antialiasing widens the filter by as much as the axis shrinks.
double compression(const Resizing& resizing, const ResizedAxis& axis) {
  return resizing.antialias ? std::min(1.0, axis.scale_numerator / axis.scale_denominator) : 1;
}

double radius(const Resizing& resizing, const ResizedAxis& axis) {
  return (resizing.mode == "cubic" ? 2 : 1) / compression(resizing, axis);
}

double weight_at(const Resizing& resizing, double t) {
  const double a = resizing.cubic_a;
  if (resizing.mode == "linear") return std::max(1 - t, 0.0);
  if (t <= 1) return (t - 1) * ((a + 2) * t * t - t - 1);
  return t < 2 ? a * (t - 1) * (t - 2) * (t - 2) : 0;
}

using WeightedTaps = std::vector<std::pair<std::int64_t, double>>;

// Taps beyond an end add to the one at that end. Signs stay apart, so that an infinity there gives the NaN
// that it would in any other place.
WeightedTaps weights_at(const Resizing& resizing, const ResizedAxis& axis, double at) {
  const auto held = [&](std::int64_t position) {
    return std::clamp<std::int64_t>(position, 0, axis.input - 1);
  };
  if (resizing.mode == "nearest")
    return {{held(static_cast<std::int64_t>(rounded(resizing.nearest_mode, axis, at))), 1}};
  std::map<std::pair<std::int64_t, bool>, double> weights;
  double total = 0;
  const auto last = static_cast<std::int64_t>(std::ceil(at + radius(resizing, axis)));
  for (auto tap = static_cast<std::int64_t>(std::floor(at - radius(resizing, axis))); tap <= last; ++tap) {
    const double weight =
        weight_at(resizing, std::abs(static_cast<double>(tap) - at) * compression(resizing, axis));
    if (weight == 0 || (resizing.exclude_outside && held(tap) != tap)) continue;
    weights[{held(tap), weight < 0}] += weight;
    total += weight;
  }
  WeightedTaps taps;
  for (const auto& [place, weight] : weights) taps.emplace_back(place.first, weight / total);
  return taps;
}

}  // namespace

std::int64_t most_resize_taps(const Resizing& resizing, const ResizedAxis& axis) {
  if (resizing.mode == "nearest") return 1;
  return static_cast<std::int64_t>(
      std::min(std::ceil(2 * radius(resizing, axis)), static_cast<double>(axis.input)));
}

ResizeAxis resize_taps(const Resizing& resizing, const ResizedAxis& axis) {
  std::vector<WeightedTaps> lists;
  ResizeAxis result{.axis = axis.axis};
  for (std::int64_t position = 0; position < axis.output; ++position) {
    const std::optional<double> at = coordinate(resizing, axis, static_cast<double>(position));
    lists.push_back(at ? weights_at(resizing, axis, *at) : WeightedTaps{{-1, 0}});
    result.taps = std::max<std::int64_t>(result.taps, std::ssize(lists.back()));
  }
  for (auto& list : lists) {
    // A weight of 0 would turn an infinity into NaN, so a short list is filled by halving its weights.
    for (std::size_t next = 0; std::ssize(list) < result.taps; ++next) {
      list[next].second /= 2;
      list.push_back(list[next]);
    }
    for (const auto& [position, weight] : list) {
      result.positions.push_back(position);
      result.weights.push_back(weight);
    }
  }
  return result;
}

}  // namespace tensorop
