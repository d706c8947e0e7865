#include "harness/compare/statistics.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

constexpr int most_bins = 16;

/// One Part for each fixed block of the tensor, so that sums do not depend on the number of cores.
template <typename Part, typename Add>
std::vector<Part> by_blocks(const TensorReader& tensor, const Add& add) {
  constexpr std::int64_t block = 1 << 16;
  const std::int64_t count = tensor.elements();
  std::vector<Part> parts(static_cast<std::size_t>((count + block - 1) / block));
  for_each_block(count, block, [&](Range range) {
    const Tensor elements = tensor.read(range);
    Part part{};
    for (std::int64_t i = 0; i < range.count; ++i) add(part, elements.bits(i));
    parts[range.first / block] = part;
  });
  return parts;
}

struct Extreme {
  double value;
  Bits bits = 0;

  /// Integers beyond 2^53 share a double, and then have one sign, so their bits order them.
  bool operator<(const Extreme& other) const {
    return value < other.value || (value == other.value && bits < other.bits);
  }
};

struct Counts {
  std::int64_t nans = 0;
  std::int64_t infinities = 0;
  std::int64_t zeros = 0;
  Extreme min{HUGE_VAL};
  Extreme max{-HUGE_VAL};
};

void count_and_bound(const TensorReader& tensor, Statistics& result) {
  const auto parts = by_blocks<Counts>(tensor, [type = tensor.dtype()](Counts& counts, Bits bits) {
    const Extreme element{to_double(type, bits), bits};
    if (!std::isfinite(element.value)) {
      ++(std::isnan(element.value) ? counts.nans : counts.infinities);
      return;
    }
    if (element.value == 0) ++counts.zeros;
    if (element < counts.min) counts.min = element;
    if (counts.max < element) counts.max = element;
  });
  Counts all;
  for (const Counts& part : parts) {
    result.nans += part.nans;
    result.infinities += part.infinities;
    result.zeros += part.zeros;
    all.min = std::min(all.min, part.min);
    all.max = std::max(all.max, part.max);
  }
  result.finite = tensor.elements() - result.nans - result.infinities;
  result.min = all.min.bits;
  result.max = all.max.bits;
}

}  // namespace

Statistics statistics_of(const TensorReader& tensor) {
  Statistics result;
  count_and_bound(tensor, result);
  if (result.finite == 0) return result;

  // Scaled to about 1, by a power of two, no sum or square of f64 values overflows or vanishes.
  const DType type = tensor.dtype();
  const double largest =
      std::max(std::abs(to_double(type, result.min)), std::abs(to_double(type, result.max)));
  const double scale = largest == 0 ? 1 : std::ldexp(1, std::clamp(-std::ilogb(largest), -1000, 1000));
  const double low = to_double(type, result.min) * scale;
  const double high = to_double(type, result.max) * scale;
  const double width =
      is_float(type) ? (high - low) / most_bins : std::ceil(((high - low) / scale + 1) / most_bins) * scale;
  const int bins = high == low ? 1 : std::min(most_bins, static_cast<int>((high - low) / width) + 1);

  struct Sums {
    double sum = 0;
    std::array<std::int64_t, most_bins> counts{};
  };
  const auto sums = by_blocks<Sums>(tensor, [=](Sums& part, Bits bits) {
    const double value = to_double(type, bits) * scale;
    if (!std::isfinite(value)) return;
    part.sum += value;
    ++part.counts[bins == 1 ? 0 : std::min(bins - 1, static_cast<int>((value - low) / width))];
  });
  double sum = 0;
  result.counts.resize(bins);
  for (const Sums& part : sums) {
    sum += part.sum;
    for (int bin = 0; bin < bins; ++bin) result.counts[bin] += part.counts[bin];
  }
  const double mean = std::clamp(sum / static_cast<double>(result.finite), low, high);

  double squares = 0;
  for (const double part : by_blocks<double>(tensor, [=](double&total, Bits bits) {
         const double offset = to_double(type, bits) * scale - mean;
         if (std::isfinite(offset)) total += offset * offset;
       })) {
    squares += part;
  }
  result.mean = mean / scale;
  result.deviation = std::sqrt(squares / static_cast<double>(result.finite)) / scale;
  for (int bin = 0; bin < bins; ++bin) result.edges.push_back((low + bin * width) / scale);
  result.edges.push_back(high / scale);
  return result;
}

}  // namespace tensorop
