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

// Each formula divides once, and last but for an exact shift, so that a tie comes out as exactly a half.
std::optional<double> coordinate(const Resizing& resizing, const ResizedAxis& axis, double position) {
  const auto extent = static_cast<double>(axis.input);
  const double resized = extent * axis.scale_numerator / axis.scale_denominator;
  const bool single = axis.output == 1;
  if (resizing.coordinates == "tf_crop_and_resize") {
    const auto [least, most] = std::minmax(axis.roi_start, axis.roi_end);
    const double at = single ? (axis.roi_start + axis.roi_end) * (extent - 1) / 2
                             : axis.roi_start * (extent - 1) +
                                   position * (axis.roi_end - axis.roi_start) * (extent - 1) / (resized - 1);
    // Rounding must not push a region that lies inside out.
    if (least >= 0 && most <= 1) return std::clamp(at, 0.0, extent - 1);
    return at >= 0 && at <= extent - 1 ? std::optional(at) : std::nullopt;
  }
  if (resizing.coordinates == "align_corners") return single ? 0 : position * (extent - 1) / (resized - 1);
  if (resizing.coordinates == "asymmetric") return position * axis.scale_denominator / axis.scale_numerator;
  if (resizing.coordinates == "pytorch_half_pixel" && single) return 0;
  const bool symmetric = resizing.coordinates == "half_pixel_symmetric";
  const double shift = symmetric ? extent / 2 * (1 - static_cast<double>(axis.output) / resized) : 0;
  return shift + ((position + 0.5) * axis.scale_denominator / axis.scale_numerator - 0.5);
}

double rounded(const std::string& mode, double at) {
  const double below = std::floor(at);
  if (at == below || mode == "floor") return below;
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
    return {{held(static_cast<std::int64_t>(rounded(resizing.nearest_mode, at))), 1}};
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
