#include "reference/warps.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/coordinates.hpp"
#include "reference/sum.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

// The pixels that a sample reads along one axis. A position of -1 holds a zero.
struct AxisTaps {
  std::int64_t extent = 1;
  int count = 2;
  std::array<std::int64_t, 4> positions{};
  std::array<Estimate, 4> weights;
};

// Other tools fuse or reorder the steps of a coordinate, which is as large as `reach`.
AxisTaps weighted_taps(std::int64_t extent, int count, double fraction, double reach) {
  const Loss moved{.textbook = 4 * rounding(reach)};
  AxisTaps taps{extent, count};
  for (int tap = 0; tap < count; ++tap) {
    const int whole = tap - count / 4;
    // The distance d, and 1 - d and 2 - d, each with one rounding.
    const double side = whole <= 0 ? 1 : -1;
    const auto short_of = [&](double limit) { return (limit + side * whole) - side * fraction; };
    const double d = -short_of(0);
    double cubic = short_of(1) * (1 + d - 1.25 * d * d);
    if (tap == 0 || tap == 3) cubic = 0.75 * short_of(1) * short_of(2) * short_of(2);
    taps.weights.at(tap) = count == 2 ? step(short_of(1), moved) : step(cubic, moved * 4, 12);
  }
  return taps;
}

// `start` counts whole sub-tensors of these axes.
Estimate weighted_pixels(const Tensor& input, std::int64_t start, std::span<const AxisTaps> axes,
                         double gain) {
  if (axes.empty()) return input.value(start) * gain;
  const AxisTaps& taps = axes.front();
  Estimate sum;
  for (int tap = 0; tap < taps.count; ++tap) {
    const std::int64_t position = taps.positions.at(tap);
    if (position >= 0)
      sum = sum + taps.weights.at(tap) *
                      weighted_pixels(input, start * taps.extent + position, axes.subspan(1), gain);
  }
  return sum;
}

Estimate interpolated(const Tensor& input, std::int64_t start, std::span<const AxisTaps> axes) {
  return interpolation_in_range([&](double gain) { return weighted_pixels(input, start, axes, gain); });
}

double grid_coordinate(double given, std::int64_t extent, const GridSampling& sampling,
                       StepRounding rounded) {
  const bool reflects = sampling.outside == GridSampling::Outside::reflection;
  if (std::isnan(given) || (reflects && std::isinf(given))) given = -1;
  // Reflections repeat after 4, and any other border is flat long before 16.
  const double shifted = rounded((reflects ? std::remainder(given, 4) : std::clamp(given, -16.0, 16.0)) + 1);
  if (sampling.align_corners) return rounded(shifted / 2 * rounded(static_cast<double>(extent - 1)));
  return rounded(rounded(shifted * rounded(static_cast<double>(extent))) - 1) / 2;
}

std::int64_t padded_position(std::int64_t position, std::int64_t extent, const GridSampling& sampling) {
  if (sampling.outside == GridSampling::Outside::zeros)
    return position >= 0 && position < extent ? position : -1;
  const std::int64_t repeated = sampling.align_corners ? 0 : 1;
  while (sampling.outside == GridSampling::Outside::reflection && extent > 1 &&
         (position < 0 || position >= extent))
    position = position < 0 ? -position - repeated : 2 * (extent - 1) + repeated - position;
  return std::clamp<std::int64_t>(position, 0, extent - 1);
}

// Fills in where one tap of one window reads. `offset` gives its offset along an axis.
template <typename Offset>
void place_deformed(const std::vector<PoolAxis>& axes, std::int64_t window, std::int64_t tap,
                    const Offset& offset, StepRounding rounded, std::vector<AxisTaps>& placed) {
  constexpr double far = 0x1p29;
  for (std::size_t i = axes.size(); i-- > 0; window /= axes[i].output, tap /= axes[i].kernel) {
    const PoolAxis& axis = axes[i];
    const double moved = std::isnan(offset(i)) ? far : std::clamp(offset(i), -far, far);
    placed[i] =
        weighted_taps(axis.input, 2, rounded(moved - std::floor(moved)), static_cast<double>(axis.input));
    const std::int64_t first = window % axis.output * axis.stride + tap % axis.kernel * axis.dilation -
                               axis.pad_before + static_cast<std::int64_t>(std::floor(moved));
    for (const int after : {0, 1})
      placed[i].positions.at(after) = padded_position(first + after, axis.input, {});
  }
}

}  // namespace

Answer grid_sample(const Tensor& input, const Tensor& grid, const GridSampling& sampling, Range range) {
  const DType type = input.dtype();
  const std::int64_t rank = grid.shape().back();
  const std::int64_t points = product(std::span(grid.shape()).subspan(1, rank));
  const StepRounding rounded{grid.dtype() == DType::f64 || (type == DType::f64 && sampling.taps > 1)};
  std::vector<AxisTaps> axes(rank);
  const auto place = [&](std::int64_t index) {
    const std::int64_t point = index / points / input.shape()[1] * points + index % points;
    for (std::int64_t axis = 0; axis < rank; ++axis) {
      const std::int64_t extent = input.shape()[2 + axis];
      const double given = grid.value(point * rank + rank - 1 - axis);
      const double x = grid_coordinate(given, extent, sampling, rounded);
      const double reach =
          static_cast<double>(extent) * (std::abs(given) < 16 ? std::max(std::abs(given), 1.0) : 1);
      axes[axis] = weighted_taps(extent, sampling.taps, rounded(x - std::floor(x)), reach);
      const auto first = static_cast<std::int64_t>(sampling.taps == 1 ? std::nearbyint(x) : std::floor(x)) -
                         sampling.taps / 4;
      for (int tap = 0; tap < sampling.taps; ++tap)
        axes[axis].positions.at(tap) = padded_position(first + tap, extent, sampling);
    }
    return index / points;
  };
  if (sampling.taps == 1) {
    return tabulate(type, range, [&](std::int64_t index) -> Bits {
      std::int64_t at = place(index);
      for (const AxisTaps& taps : axes) {
        if (taps.positions[0] < 0) return 0;
        at = at * taps.extent + taps.positions[0];
      }
      return input.bits(at);
    });
  }
  const auto sample = [&](std::int64_t index) { return interpolated(input, place(index), axes); };
  if (is_float(type)) return tabulate(type, range, sample);
  return tabulate(type, range, [&](std::int64_t index) {
    const auto whole = static_cast<std::int64_t>(sample(index).value);
    return static_cast<Bits>(std::clamp(whole, lowest_of(type), static_cast<std::int64_t>(highest_of(type))));
  });
}

Answer affine_grid(const Tensor& theta, const Shape& extents, bool align_corners, Range range) {
  const std::int64_t rank = std::ssize(extents);
  return tabulate(theta.dtype(), range, [&](std::int64_t index) {
    const Shape point = coordinates_at(index / rank % product(extents), extents);
    const std::int64_t row = (index / rank / product(extents) * rank + index % rank) * (rank + 1);
    Sum sum;
    for (std::int64_t i = 0; i < rank; ++i) {
      const auto extent = static_cast<double>(extents[rank - 1 - i]);
      const double from_middle = 2 * static_cast<double>(point[rank - 1 - i]) + 1 - extent;
      Estimate base = step(from_middle, {}) / std::max(align_corners ? extent - 1 : extent, 1.0);
      // Other tools count up from -1, by a rounded step and with a rounded index.
      base.loss += {.textbook = 8 * rounding(1), .narrow = 3 * rounding(1)};
      sum.add(theta.value(row + i) * base);
    }
    sum.add(theta.value(row + rank));
    return sum.total();
  });
}

Answer deform_conv(const Tensor& input, const Tensor& weights, const Tensor& offsets, const Deformation& form,
                   Range range) {
  const std::int64_t rank = std::ssize(form.axes);
  const std::int64_t filters = weights.shape()[0];
  const std::int64_t depth = weights.shape()[1];
  const std::int64_t taps = product(std::span(weights.shape()).subspan(2));
  const std::int64_t windows = product(std::span(offsets.shape()).subspan(2));
  const std::int64_t channels = input.shape()[1];
  std::vector<AxisTaps> placed(rank);
  const std::int64_t group_filters = filters / form.groups;
  const std::int64_t sharing = channels / form.offset_groups;
  std::vector<Estimate> samples(taps * depth);
  const auto take_samples = [&](std::int64_t first_plane, std::int64_t window) {
    for (std::int64_t i = 0; i < taps * depth; ++i) {
      const std::int64_t plane = first_plane + i % depth;
      const std::int64_t moved = plane / sharing * taps + i / depth;
      const auto offset = [&](std::int64_t axis) {
        return offsets.value((moved * rank + axis) * windows + window);
      };
      if (plane == first_plane || plane % sharing == 0)
        place_deformed(form.axes, window, i / depth, offset, {input.dtype() == DType::f64}, placed);
      samples[i] = interpolated(input, plane, placed);
      if (form.mask != nullptr) samples[i] = samples[i] * form.mask->value(moved * windows + window);
    }
  };
  // A window's samples serve all the filters of their group, whose results lie `windows` apart.
  std::vector<Estimate> results(range.count);
  for (std::int64_t start = 0; start < std::min(windows, range.count); ++start) {
    for (std::int64_t i = start; i < range.count; i += windows) {
      const std::int64_t plane = (range.first + i) / windows;
      const std::int64_t filter = plane % filters;
      if (i == start || filter % group_filters == 0)
        take_samples(plane / group_filters * depth, (range.first + i) % windows);
      Sum sum;
      for (std::int64_t tap = 0; tap < taps; ++tap) {
        for (std::int64_t channel = 0; channel < depth; ++channel)
          sum.add(samples[tap * depth + channel] * weights.value((filter * depth + channel) * taps + tap));
      }
      if (form.bias != nullptr) sum.add(form.bias->value(filter));
      results[i] = sum.total();
    }
  }
  return {{input.dtype(), {range.count}}, std::move(results)};
}

}  // namespace tensorop::reference
