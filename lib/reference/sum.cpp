#include "reference/sum.hpp"

#include <limits>

namespace tensorop::reference {

double error_growth(std::int64_t terms) {
  return 4 + std::min(std::sqrt(static_cast<double>(terms)), 60.0);
}

double cancellation_roundings(std::int64_t terms) {
  return std::clamp(0x1p21 / static_cast<double>(std::max<std::int64_t>(terms, 1)), 2.0,
                    error_growth(terms) + 8);
}

double Sum::drift() const {
  constexpr double from_f32 = 0x1p-29;
  return std::min(2 * drift_ * from_f32, most_forgiven * rounding(peak_));
}

Estimate Sum::total() const {
  const double own =
      std::max(cancellation_roundings(terms_) * magnitudes_, 4 * error_growth(terms_) * rounding(peak_));
  const double textbook = std::sqrt(static_cast<double>(terms_)) * rounding(peak_) + drift();
  return step(std::isfinite(sum_) ? sum_ + lost_ : sum_, inherited_ + Loss{own, textbook}, 0);
}

Estimate Sum::from_shrunk(double divisor) const {
  return {shrunk_ / divisor / rounding(1),
          inherited_ * (1 / divisor) + Loss{magnitudes_ / divisor * 4 * error_growth(terms_)}};
}

Estimate Sum::total_in_range() const {
  return overflowed() ? from_shrunk(1) : total();
}

Estimate Sum::over(double divisor) const {
  if (overflowed()) {
    constexpr double largest = std::numeric_limits<double>::max();
    const Estimate mean = from_shrunk(divisor);
    return {std::clamp(mean.value, -largest, largest), mean.loss};
  }
  const Estimate sum = total();
  return {sum.value / divisor, sum.loss * (1 / divisor)};
}

}  // namespace tensorop::reference
