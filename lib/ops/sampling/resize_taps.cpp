#include "ops/sampling/resize_taps.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include "families/resize/problem.hpp"

namespace tensorop {
namespace {

using namespace std::string_view_literals;
using reference::ResizedAxis;
using reference::Resizing;

// In f64 each formula divides once, and last but for an exact shift, so that a tie comes out as exactly a
// half. In f32 the steps are ONNX Runtime's, whose roundings decide such a tie.
template <typename Real>
Real formula(std::string_view mode, const ResizedAxis& axis, Real position) {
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

double unbounded_coordinate(const Resizing& resizing, const ResizedAxis& axis, double position) {
  return resizing.f32_coordinates ? formula(resizing.coordinates, axis, static_cast<float>(position))
                                  : formula(resizing.coordinates, axis, position);
}

std::optional<double> coordinate(const Resizing& resizing, const ResizedAxis& axis, double position) {
  const double at = unbounded_coordinate(resizing, axis, position);
  if (resizing.coordinates != "tf_crop_and_resize"sv) return at;
  const auto last = static_cast<double>(axis.input - 1);
  const auto [least, most] = std::minmax(axis.roi_start, axis.roi_end);
  // Rounding must not push a region that lies inside out.
  if (least >= 0 && most <= 1) return std::clamp(at, 0.0, last);
  return at >= 0 && at <= last ? std::optional(at) : std::nullopt;
}

double rounded(std::string_view mode, const ResizedAxis& axis, double at) {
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
  return (resizing.mode == "cubic"sv ? 2 : 1) / compression(resizing, axis);
}

double weight_at(const Resizing& resizing, double t) {
  const double a = resizing.cubic_a;
  if (resizing.mode == "linear"sv) return std::max(1 - t, 0.0);
  if (t <= 1) return (t - 1) * ((a + 2) * t * t - t - 1);
  return t < 2 ? a * (t - 1) * (t - 2) * (t - 2) : 0;
}

std::int64_t held(const ResizedAxis& axis, double position) {
  return static_cast<std::int64_t>(std::clamp(position, 0.0, static_cast<double>(axis.input - 1)));
}

// Taps beyond an end add to the one at that end. Signs stay apart, so that an infinity there gives the NaN
// that it would in any other place.
void add_tap(ResizeTap tap, std::vector<ResizeTap>& taps) {
  for (auto same = taps.rbegin(); same != taps.rend() && same->position == tap.position; ++same) {
    if ((same->weight < 0) != (tap.weight < 0)) continue;
    same->weight += tap.weight;
    return;
  }
  taps.push_back(tap);
}

// None has a weight of 0.
void list_own_taps(const Resizing& resizing, const ResizedAxis& axis, std::int64_t output,
                   std::vector<ResizeTap>& taps) {
  taps.clear();
  const std::optional<double> at = coordinate(resizing, axis, static_cast<double>(output));
  if (!at) return taps.push_back({-1, 0});
  if (resizing.mode == "nearest"sv)
    return taps.push_back({held(axis, rounded(resizing.nearest_mode, axis, *at)), 1});
  const double squeeze = compression(resizing, axis);
  const double reach = radius(resizing, axis);
  double total = 0;
  const auto last = static_cast<std::int64_t>(std::ceil(*at + reach));
  for (auto tap = static_cast<std::int64_t>(std::floor(*at - reach)); tap <= last; ++tap) {
    const double weight = weight_at(resizing, std::abs(static_cast<double>(tap) - *at) * squeeze);
    const std::int64_t position = held(axis, static_cast<double>(tap));
    if (weight == 0 || (resizing.exclude_outside && position != tap)) continue;
    add_tap({position, weight}, taps);
    total += weight;
  }
  for (ResizeTap& tap : taps) tap.weight /= total;
}

// The most that any output has; on a long axis, a bound. Rounding may add one to a widened filter,
// and an end of the input may have one of each sign.
std::int64_t taps_for_each(const Resizing& resizing, const ResizedAxis& axis, bool is_long) {
  if (is_long && resizing.mode == "nearest"sv) return 1;
  if (is_long) {
    const double span = std::ceil(2 * radius(resizing, axis)) + (compression(resizing, axis) < 1 ? 1 : 0);
    return static_cast<std::int64_t>(std::min(span, static_cast<double>(axis.input + 2)));
  }
  std::size_t most = 1;
  std::vector<ResizeTap> taps;
  for (std::int64_t output = 0; output < axis.output; ++output) {
    list_own_taps(resizing, axis, output, taps);
    most = std::max(most, taps.size());
  }
  return static_cast<std::int64_t>(most);
}

// The coordinate never turns back, so the outputs at both ends bound it.
Range inputs_of(const Resizing& resizing, const ResizedAxis& axis, Range outputs) {
  const auto at = [&](std::int64_t output) {
    return unbounded_coordinate(resizing, axis, static_cast<double>(output));
  };
  const auto [least, most] = std::minmax({at(outputs.first), at(outputs.first + outputs.count - 1)});
  const double reach = resizing.mode == "nearest"sv ? 0 : radius(resizing, axis);
  const std::int64_t first = held(axis, std::floor(least - reach));
  return {first, held(axis, std::ceil(most + reach)) + 1 - first};
}

}  // namespace

std::int64_t most_resize_taps(const Resizing& resizing, const ResizedAxis& axis) {
  if (resizing.mode == "nearest"sv) return 1;
  return static_cast<std::int64_t>(
      std::min(std::ceil(2 * radius(resizing, axis)), static_cast<double>(axis.input)));
}

ResizeAxis resize_taps(const Resizing& resizing, const ResizedAxis& axis) {
  const bool is_long = axis.output > most_planned_taps / most_resize_taps(resizing, axis);
  const std::int64_t count = taps_for_each(resizing, axis, is_long);
  const auto list_taps = [=](std::int64_t output, std::vector<ResizeTap>& taps) {
    list_own_taps(resizing, axis, output, taps);
    // A weight of 0 would turn an infinity into NaN, so a short list is filled by halving its weights.
    for (std::size_t next = 0; std::ssize(taps) < count; ++next) {
      taps[next].weight /= 2;
      taps.push_back(taps[next]);
    }
    taps.resize(count);
  };
  return {.axis = axis.axis,
          .taps = count,
          .outputs = {0, axis.output},
          .growth = static_cast<double>(axis.output) / static_cast<double>(axis.input),
          .is_long = is_long,
          .list_taps = list_taps,
          .inputs_of = std::bind_front(inputs_of, resizing, axis)};
}

}  // namespace tensorop
