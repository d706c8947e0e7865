#include "reference/regions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "reference/coordinates.hpp"
#include "reference/sum.hpp"
#include "reference/tabulate.hpp"

// Coordinates are rounded step by step as in ONNX Runtime, since a last bit decides how many samples there
// are and whether one is in the image.

namespace tensorop::reference {
namespace {

struct RegionTap {
  std::int64_t position;
  Estimate weight;
};

// A bin along one axis: the two taps of each sample that is in the image, and how many samples there are in
// all.
struct BinSamples {
  std::vector<RegionTap> taps;
  double count = 0;
};

BinSamples samples_along(std::array<double, 2> edges, std::int64_t bin, std::int64_t bins,
                         std::int64_t extent, const RegionBins& form, StepRounding rounded) {
  for (double& edge : edges) edge = rounded(rounded(edge * form.scale) - (form.half_pixel ? 0.5 : 0));
  const double length = rounded(edges[1] - edges[0]);
  const double size = rounded((form.half_pixel ? length : std::max(length, 1.0)) / static_cast<double>(bins));
  const double origin = rounded(edges[0] + rounded(static_cast<double>(bin) * size));
  BinSamples samples{.count =
                         form.ratio > 0 ? static_cast<double>(form.ratio) : std::max(std::ceil(size), 0.0)};
  // Other tools fuse or reorder the steps.
  const Loss moved{.textbook = 4 * rounding(std::max({std::abs(edges[0]), std::abs(edges[1]), 1.0}))};
  const auto position = [&](std::int64_t i) {
    return rounded(origin + rounded(rounded((static_cast<double>(i) + 0.5) * size) / samples.count));
  };
  // A region may be millions of pixels larger than the image, so rising positions are searched.
  const auto count = static_cast<std::int64_t>(samples.count);
  std::int64_t first = 0;
  for (std::int64_t leap = size > 0 ? count : 0; leap > 0;) {
    if (first + leap <= count && position(first + leap - 1) < -1) {
      first += leap;
    } else {
      leap /= 2;
    }
  }
  for (std::int64_t i = first; i < count; ++i) {
    const double x = position(i);
    if (x > static_cast<double>(extent) && size > 0) break;
    if (x < -1 || x > static_cast<double>(extent)) continue;
    const double inside = std::clamp(x, 0.0, static_cast<double>(extent - 1));
    const auto before = static_cast<std::int64_t>(inside);
    const double fraction = inside - std::floor(inside);
    samples.taps.push_back({before, step(1 - fraction, moved)});
    samples.taps.push_back({std::min(before + 1, extent - 1), {fraction, moved}});
  }
  return samples;
}

Range pixels_along(std::array<double, 2> edges, std::int64_t bin, std::int64_t bins, std::int64_t extent,
                   double scale, StepRounding rounded) {
  for (double& edge : edges) edge = std::round(rounded(edge * scale));
  const double size = rounded(std::max(edges[1] - edges[0] + 1, 1.0) / static_cast<double>(bins));
  const auto clipped = [&](double offset) {
    return std::clamp<std::int64_t>(static_cast<std::int64_t>(edges[0] + offset), 0, extent);
  };
  const std::int64_t first = clipped(std::floor(rounded(static_cast<double>(bin) * size)));
  return {first, clipped(std::ceil(rounded(static_cast<double>(bin + 1) * size))) - first};
}

}  // namespace

Answer roi_align(const Tensor& input, const Tensor& regions, const Tensor& images, const RegionBins& bins,
                 Range range) {
  const Shape& shape = input.shape();
  const Shape output{images.elements(), shape[1], bins.rows, bins.columns};
  const StepRounding rounded{input.dtype() == DType::f64};
  // A region's bins serve all its channels.
  std::int64_t region = -1;
  std::array<std::vector<std::optional<BinSamples>>, 2> known;
  const auto samples_of = [&](int axis, std::int64_t bin) -> const BinSamples& {
    std::optional<BinSamples>& samples = known.at(axis)[bin];
    if (samples) return *samples;
    return samples.emplace(
        samples_along({regions.value(4 * region + 1 - axis), regions.value(4 * region + 3 - axis)}, bin,
                      output[2 + axis], shape[2 + axis], bins, rounded));
  };
  return tabulate_positions(input.dtype(), output, range, [&](const Shape& at) {
    if (std::exchange(region, at[0]) != at[0]) {
      for (const int axis : {0, 1}) known.at(axis).assign(output[2 + axis], std::nullopt);
    }
    const BinSamples& down = samples_of(0, at[2]);
    const BinSamples& across = samples_of(1, at[3]);
    const std::int64_t plane = integer_at(images, at[0]) * shape[1] + at[1];
    const double count = std::max(down.count * across.count, 1.0);
    // A sample outside the image is 0.
    Estimate greatest =
        static_cast<double>(down.taps.size() * across.taps.size()) < 4 * count ? 0 : -HUGE_VAL;
    Sum sum;
    for (const RegionTap& y : down.taps) {
      for (const RegionTap& x : across.taps) {
        const Estimate term =
            y.weight * x.weight * input.value((plane * shape[2] + y.position) * shape[3] + x.position);
        sum.add(term);
        if (term.value > greatest.value || std::isnan(term.value)) greatest = term;
      }
    }
    const Estimate mean = sum.over(count);
    return bins.maximum ? greatest : step(mean.value, mean.loss);
  });
}

Tensor max_roi_pool(const Tensor& input, const Tensor& regions, const RegionBins& bins, Range range) {
  const Shape& shape = input.shape();
  const Shape output{regions.shape()[0], shape[1], bins.rows, bins.columns};
  const StepRounding rounded{input.dtype() == DType::f64};
  return tabulate_positions(input.dtype(), output, range, [&](const Shape& at) -> Bits {
    const auto given = [&](int which) { return regions.value(5 * at[0] + which); };
    const Range rows = pixels_along({given(2), given(4)}, at[2], bins.rows, shape[2], bins.scale, rounded);
    const Range columns =
        pixels_along({given(1), given(3)}, at[3], bins.columns, shape[3], bins.scale, rounded);
    const std::int64_t plane = static_cast<std::int64_t>(given(0)) * shape[1] + at[1];
    std::optional<std::int64_t> best;
    for (std::int64_t i = 0; i < rows.count * columns.count; ++i) {
      const std::int64_t pixel =
          (plane * shape[2] + rows.first + i / columns.count) * shape[3] + columns.first + i % columns.count;
      const double value = input.value(pixel);
      if (std::isnan(value)) return input.bits(pixel);
      if (!best || value > input.value(*best) || (value == input.value(*best) && !std::signbit(value)))
        best = pixel;
    }
    return best ? input.bits(*best) : 0;
  });
}

}  // namespace tensorop::reference
