#include "reference/pool.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/sum.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

/// The input elements under one output element.
class Window {
 public:
  Window(const Windows& windows, std::int64_t output_index)
      : rank_(windows.axes.size()), first_(output_index % windows.channels) {
    std::int64_t rest = output_index / windows.channels;
    std::int64_t stride = windows.channels;
    for (std::size_t i = rank_; i-- > 0;) {
      const PoolAxis& axis = windows.axes[i];
      const std::int64_t start = rest % axis.output * axis.stride - axis.pad_before;
      const auto taps_before = [&](std::int64_t position) {
        if (position <= start) return std::int64_t{0};
        return std::min(axis.kernel,
                        axis.dilation == 1 ? position - start : (position - start - 1) / axis.dilation + 1);
      };
      const std::int64_t skipped = taps_before(0);
      counts_[i] = taps_before(axis.input) - skipped;
      steps_[i] = counts_[i] > 1 ? axis.dilation * stride : 0;
      first_ += (start + skipped * axis.dilation) * stride;
      elements_ *= static_cast<double>(counts_[i]);
      padded_elements_ *= static_cast<double>(taps_before(axis.input + axis.pad_after));
      rest /= axis.output;
      stride *= axis.input;
    }
    first_ += rest * stride;
  }

  /// Calls `visit` with each element's flat index, in increasing order.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    walk(0, first_, visit);
  }

  [[nodiscard]] std::int64_t first() const { return first_; }
  [[nodiscard]] double divisor(bool count_padding) const {
    return count_padding ? padded_elements_ : elements_;
  }

 private:
  template <typename Visit>
  void walk(std::size_t axis, std::int64_t index, const Visit& visit) const {
    for (std::int64_t tap = 0; tap < counts_[axis]; ++tap, index += steps_[axis]) {
      if (axis + 1 == rank_) {
        visit(index);
      } else {
        walk(axis + 1, index, visit);
      }
    }
  }

  std::size_t rank_;
  std::int64_t first_;
  std::array<std::int64_t, max_rank>
      counts_;  // Only the first rank_ are set: clearing all would take longest.
  std::array<std::int64_t, max_rank> steps_;
  double elements_ = 1;
  double padded_elements_ = 1;
};

template <typename Result>
auto for_each_window(DType type, const Windows& windows, Range range, const Result& result) {
  return tabulate(type, range, [&](std::int64_t index) { return result(Window(windows, index)); });
}

enum class Zeros { equal, positive_wins };

bool beats(DType type, Bits challenger, Bits best, Zeros zeros) {
  if (is_unsigned_integer(type)) return challenger > best;
  if (is_signed_integer(type)) return to_signed(type, challenger) > to_signed(type, best);
  const double value = to_double(type, challenger);
  const double best_value = to_double(type, best);
  if (std::isnan(best_value)) return false;
  if (value == best_value)
    return zeros == Zeros::positive_wins && std::signbit(best_value) && !std::signbit(value);
  return std::isnan(value) || value > best_value;
}

std::int64_t index_of_max(const Tensor& input, const Window& window, Zeros zeros) {
  std::int64_t best = window.first();
  window.for_each([&](std::int64_t index) {
    if (beats(input.dtype(), input.bits(index), input.bits(best), zeros)) best = index;
  });
  return best;
}

std::int64_t to_column_major(std::int64_t index, const Windows& windows) {
  std::int64_t rest = index / windows.channels;
  std::int64_t in_plane = 0;
  std::int64_t plane_size = 1;
  for (std::size_t axis = windows.axes.size(); axis-- > 0;) {
    const std::int64_t extent = windows.axes[axis].input;
    in_plane = in_plane * extent + rest % extent;
    plane_size *= extent;
    rest /= extent;
  }
  return (rest * plane_size + in_plane) * windows.channels + index % windows.channels;
}

/// (sum of |x|^p / divisor)^(1/p), scaled by the largest element so that no power overflows.
Estimate power_mean(const Tensor& input, const Window& window, double p, double divisor) {
  double largest = 0;
  window.for_each([&](std::int64_t index) {
    const double magnitude = std::abs(input.value(index));
    if (magnitude > largest || std::isnan(magnitude)) largest = magnitude;
  });
  if (largest == 0 || !std::isfinite(largest)) return largest;

  // A power of two leaves the squares to round as they would unscaled.
  const double scale = p == 1 ? 1 : p == 2 ? std::ldexp(1, std::ilogb(largest)) : largest;
  Sum sum;
  window.for_each([&](std::int64_t index) {
    const Estimate ratio = std::abs(input.value(index)) / scale;
    sum.add(p == 2 ? ratio * ratio : pow(ratio, p));
  });
  Estimate mean = sum.over(divisor);
  // Other tools do not rescale. So a power may be subnormal in f16, and the rounding of 1 / p is amplified.
  if (input.dtype() == DType::f16)
    mean.loss.narrow += std::min(window.divisor(false) * rounding(0x1p-14) / std::pow(scale, p) / divisor,
                                 mean.value * 0x1p-40);
  Estimate root = scale * pow(mean, 1 / p);
  if (p > 2) root.loss += Loss{.textbook = 2, .narrow = 1} * (std::log(root.value) * rounding(root.value));
  return root;
}

}  // namespace

Tensor max_pool(const Tensor& input, const Windows& windows, Range range) {
  return for_each_window(input.dtype(), windows, range, [&](const Window& window) {
    return input.bits(index_of_max(input, window, Zeros::positive_wins));
  });
}

Tensor max_pool_indices(const Tensor& input, const Windows& windows, bool column_major, Range range) {
  return for_each_window(DType::i64, windows, range, [&](const Window& window) {
    const std::int64_t index = index_of_max(input, window, Zeros::equal);
    return static_cast<Bits>(column_major ? to_column_major(index, windows) : index);
  });
}

Tensor max_pool_at_indices(const Tensor& input, const Windows& windows, Range range) {
  return for_each_window(input.dtype(), windows, range, [&](const Window& window) {
    return input.bits(index_of_max(input, window, Zeros::equal));
  });
}

Answer average_pool(const Tensor& input, const Windows& windows, bool count_padding, Range range) {
  const auto mean = [&](const Window& window) {
    Sum sum;
    window.for_each([&](std::int64_t index) { sum.add(input.value(index)); });
    return sum.over(window.divisor(count_padding));
  };
  if (is_float(input.dtype())) return for_each_window(input.dtype(), windows, range, mean);
  // A sum of bytes is exact in a double, and so is a quotient that lies halfway.
  return for_each_window(input.dtype(), windows, range, [&](const Window& window) {
    return static_cast<Bits>(std::llround(mean(window).value));
  });
}

Answer root_mean_square_pool(const Tensor& input, const Windows& windows, bool count_padding, Range range) {
  return for_each_window(input.dtype(), windows, range, [&](const Window& window) {
    return power_mean(input, window, 2, window.divisor(count_padding));
  });
}

Answer lp_pool(const Tensor& input, const Windows& windows, double p, Range range) {
  return for_each_window(input.dtype(), windows, range,
                         [&](const Window& window) { return power_mean(input, window, p, 1); });
}

}  // namespace tensorop::reference
