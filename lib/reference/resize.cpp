#include "reference/resize.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <unordered_map>

#include "reference/sum.hpp"

namespace tensorop::reference {
namespace {

struct Neighbour {
  std::int64_t position;
  double weight;
  double slack = 0;  ///< How much the weight changes when the coordinate is worked out in f32.
};

/// None for a position outside the input.
using Neighbours = std::vector<Neighbour>;

template <typename Real>
Real original_position_in(const std::string& mode, const ResizedAxis& axis, Real x) {
  const auto last = static_cast<Real>(axis.input - 1);
  const auto outputs = static_cast<Real>(axis.output);
  const auto numerator = static_cast<Real>(axis.scale_numerator);
  const auto denominator = static_cast<Real>(axis.scale_denominator);
  const Real length = (last + 1) * numerator / denominator;
  const Real half = 0.5;
  const auto unscaled = [&](Real at) {
    return std::is_same_v<Real, float> ? at / (numerator / denominator) : at * denominator / numerator;
  };
  if (mode == "asymmetric") return unscaled(x);
  if (mode == "tf_half_pixel_for_nn") return unscaled(x + half);
  if (mode == "align_corners") return axis.output == 1 ? 0 : x * last / (length - 1);
  if (mode == "tf_crop_and_resize") {
    const auto start = static_cast<Real>(axis.roi_start);
    const auto end = static_cast<Real>(axis.roi_end);
    return axis.output == 1 ? (start + end) * last / 2
                            : start * last + x * (end - start) * last / (outputs - 1);
  }
  if (mode == "pytorch_half_pixel" && axis.output == 1) return 0;
  if (mode != "half_pixel_symmetric") return unscaled(x + half) - half;
  const double offset = (last + 1) / 2 * (1 - outputs / length);
  if constexpr (std::is_same_v<Real, float>) {
    return static_cast<Real>(offset + (x + 0.5) / (numerator / denominator) - 0.5);
  } else {
    return offset + (unscaled(x + half) - half);
  }
}

double original_position(const Resizing& resizing, const ResizedAxis& axis, double x) {
  if (resizing.f32_coordinates)
    return original_position_in(resizing.coordinates, axis, static_cast<float>(x));
  return original_position_in(resizing.coordinates, axis, x);
}

double nearest(const std::string& mode, const ResizedAxis& axis, double x) {
  const double fraction = x - std::floor(x);
  if (mode == "ceil_if_shrinking")
    return axis.scale_numerator < axis.scale_denominator ? std::ceil(x) : std::floor(x);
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

Neighbours neighbours_of(const Resizing& resizing, const ResizedAxis& axis, double x) {
  const auto last = static_cast<double>(axis.input - 1);
  if (resizing.coordinates == "tf_crop_and_resize") {
    const bool roi_inside =
        std::min(axis.roi_start, axis.roi_end) >= 0 && std::max(axis.roi_start, axis.roi_end) <= 1;
    if (roi_inside) x = std::clamp(x, 0.0, last);
    if (x < 0 || x > last) return {};
  }
  const auto clamped = [&](double at) { return static_cast<std::int64_t>(std::clamp(at, 0.0, last)); };
  if (resizing.mode == "nearest") return {{clamped(nearest(resizing.nearest_mode, axis, x)), 1}};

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

/// How far the coordinate `x` may move when it is worked out in f32.
double coordinate_doubt(const Resizing& resizing, const ResizedAxis& axis, double x) {
  if (resizing.coordinates == "tf_crop_and_resize" || resizing.coordinates == "half_pixel_symmetric")
    return 4 * 0x1p-24 * (std::abs(x) + 1 + static_cast<double>(axis.input));
  const double first = original_position(resizing, axis, 0);
  const double step = original_position(resizing, axis, 1) - first;
  // Neither 0 nor a power of two rounds a product. A neighbour with no weight then feeds nothing.
  int exponent = 0;
  const bool exact = (x == 0 && first == 0) ||
                     (std::frexp(step, &exponent) == 0.5 && std::max(axis.input, axis.output) < (1 << 22));
  return exact ? 0 : 4 * 0x1p-24 * (std::abs(x) + 1);
}

/// With the neighbours of any coordinate that f32 might give.
Neighbours possible_neighbours_of(const Resizing& resizing, const ResizedAxis& axis, double x) {
  const double doubt = coordinate_doubt(resizing, axis, x);
  const std::array coordinates{x, x - doubt, x + doubt};
  std::map<std::int64_t, std::array<double, 3>> weights;
  std::map<std::int64_t, double> sizes;
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    Neighbours neighbours = neighbours_of(resizing, axis, coordinates.at(i));
    if (neighbours.empty() && i == 0) return {};
    if (neighbours.empty()) neighbours = neighbours_of(resizing, axis, x);
    for (const Neighbour& neighbour : neighbours) {
      weights[neighbour.position].at(i) += neighbour.weight;
      if (i == 0) sizes[neighbour.position] += std::abs(neighbour.weight);
    }
  }
  Neighbours found;
  // A filter's polynomial cancels, and so loses absolutely.
  const double of_filter = (resizing.mode == "linear" ? 2 : 32) * 0x1p-24;
  for (const auto& [position, at] : weights)
    found.push_back(
        {position, sizes[position], std::max(std::abs(at[1] - at[0]), std::abs(at[2] - at[0])) + of_filter});
  return found;
}

/// What feeds one element, in roundings.
struct Spread {
  double result = 0;
  double narrow_slack = 0;  ///< What two weights lose when 1 - w is taken in the tensor's type.
  double terms = 0;         ///< The weighted magnitudes.
  double moved = 0;         ///< What the slack can do. The weights add up to 1, so only differences count.

  void add(const Tensor& input, std::int64_t index, std::span<const Neighbours* const> axes,
           std::span<const std::int64_t> strides, double weight = 1, double slack = 0) {
    if (axes.empty()) {
      const double value = input.value(index);
      if (!std::isfinite(value)) return;
      terms += weight * rounding(value);
      moved += slack * 0x1p25 * rounding(value / 2 - result / 2);
      return;
    }
    for (const Neighbour& next : *axes[0]) {
      const double more =
          next.slack + (next.weight > 0 ? narrow_slack / static_cast<double>(axes[0]->size()) : 0);
      add(input, index + next.position * strides[0], axes.subspan(1), strides.subspan(1),
          weight * next.weight, slack * next.weight + (weight + slack) * more);
    }
  }
};

double interpolate(const Tensor& input, std::int64_t index, std::span<const Neighbours* const> axes,
                   std::span<const std::int64_t> strides, double gain) {
  if (axes.empty()) return input.value(index) * gain;
  double sum = 0;
  for (const Neighbour& neighbour : *axes[0]) {
    sum += neighbour.weight * interpolate(input, index + neighbour.position * strides[0], axes.subspan(1),
                                          strides.subspan(1), gain);
  }
  return sum;
}

Bits rounded(DType type, double value, bool truncates) {
  if (is_float(type)) return float_bits(type, value);
  // The weights' own roundings must not take a whole number down by one.
  const double whole = truncates ? std::trunc(value * (1 + 0x1p-44)) : std::nearbyint(value);
  const double held =
      std::clamp(whole, static_cast<double>(lowest_of(type)), static_cast<double>(highest_of(type)));
  return static_cast<Bits>(static_cast<std::int64_t>(held));
}

/// Calls `visit(i, start, neighbours, strides)` for each element of the range, with its neighbours along each
/// resized axis.
template <typename Visit>
void for_each_output(const Tensor& input, const Resizing& resizing, Range range,
                     decltype(&neighbours_of) find, const Visit& visit) {
  Shape output = input.shape();
  for (const ResizedAxis& axis : resizing.axes) output[axis.axis] = axis.output;
  const Shape input_strides = dense_strides(input.shape());
  const Shape output_strides = dense_strides(output);
  std::vector<std::unordered_map<std::int64_t, Neighbours>> known(resizing.axes.size());
  std::vector<const Neighbours*> neighbours(known.size());
  Shape strides;
  for (const ResizedAxis& axis : resizing.axes) strides.push_back(input_strides[axis.axis]);

  for (std::int64_t i = 0; i < range.count; ++i) {
    std::int64_t start = 0;
    for (std::size_t axis = 0, resized = 0; axis < output.size(); ++axis) {
      const std::int64_t position = (range.first + i) / output_strides[axis] % output[axis];
      if (resized == known.size() || resizing.axes[resized].axis != axis) {
        start += position * input_strides[axis];
        continue;
      }
      const auto [entry, is_new] = known[resized].try_emplace(position);
      const ResizedAxis& along = resizing.axes[resized];
      if (is_new)
        entry->second =
            find(resizing, along, original_position(resizing, along, static_cast<double>(position)));
      neighbours[resized++] = &entry->second;
    }
    visit(i, start, neighbours, strides);
  }
}

std::vector<double> resize_bounds(const Tensor& input, const Resizing& resizing, Range range,
                                  const Tensor& result, const Roundoffs& roundoffs) {
  std::vector<double> bounds(range.count);
  const auto axes = static_cast<double>(resizing.axes.size());
  for_each_output(input, resizing, range, possible_neighbours_of,
                  [&](std::int64_t i, std::int64_t start, const auto& neighbours, const Shape& strides) {
                    Spread spread{result.value(i),
                                  roundoffs.narrow > roundoffs.own ? 2 * roundoffs.narrow * rounding(1) : 0};
                    spread.add(input, start, neighbours, strides);
                    std::int64_t taps = 1;
                    for (const Neighbours* along : neighbours) taps *= std::ssize(*along);
                    // Our coordinates are worked out in f64.
                    const double own_moved = spread.moved * (input.dtype() == DType::f64 ? 1 : 0x1p-29);
                    const Loss loss{.own = cancellation_roundings(taps) * spread.terms + own_moved,
                                    .textbook = 32 * axes * spread.terms + spread.moved,
                                    .narrow = 3 * axes * spread.terms};
                    bounds[i] = roundoffs.bound({spread.result, loss});
                  });
  return bounds;
}

}  // namespace

Answer resize(const Tensor& input, const Resizing& resizing, Range range) {
  Tensor result(TensorInfo{input.dtype(), {range.count}});
  for_each_output(input, resizing, range, neighbours_of,
                  [&](std::int64_t i, std::int64_t start, const auto& neighbours, const Shape& strides) {
                    if (std::ranges::any_of(neighbours, &Neighbours::empty)) {
                      result.set_bits(i, resizing.outside);
                    } else if (resizing.mode == "nearest" || neighbours.empty()) {
                      for (std::size_t axis = 0; axis < strides.size(); ++axis)
                        start += neighbours[axis]->front().position * strides[axis];
                      result.set_bits(i, input.bits(start));
                    } else {
                      const auto sum = [&](double gain) {
                        return interpolate(input, start, neighbours, strides, gain);
                      };
                      const double value = interpolation_in_range(sum).value;
                      result.set_bits(i, rounded(input.dtype(), value, resizing.truncates));
                    }
                  });
  if (resizing.mode == "nearest") return result;
  return {result, [=](const Roundoffs& roundoffs) {
            return resize_bounds(input, resizing, range, result, roundoffs);
          }};
}

}  // namespace tensorop::reference
