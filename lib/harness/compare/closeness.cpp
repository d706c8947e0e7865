#include "harness/compare/closeness.hpp"

#include <cmath>

namespace tensorop {

double Closeness::snr_db() const {
  return noise == 0 ? HUGE_VAL : static_cast<double>(10 * (std::log10(signal) - std::log10(noise)));
}

Closeness& Closeness::operator+=(const Closeness& more) {
  signal += more.signal;
  noise += more.noise;
  max_abs_error = std::max(max_abs_error, more.max_abs_error);
  overflows += more.overflows;
  return *this;
}

Closeness closeness_of(const TensorReader& actual, const TensorReader& expected) {
  Closeness sum;
  const auto add_unmatched = [&] { sum.noise = sum.max_abs_error = HUGE_VAL; };
  if (actual.shape() != expected.shape()) {
    add_unmatched();
    return sum;
  }
  const std::int64_t step = block_bytes / size_of(actual.dtype());
  for (std::int64_t first = 0; first < actual.elements(); first += step) {
    const Range block{first, std::min(step, actual.elements() - first)};
    const Tensor ours = actual.read(block);
    const Tensor theirs = expected.read(block);
    for (std::int64_t i = 0; i < block.count; ++i) {
      const double a = ours.value(i);
      const double e = theirs.value(i);
      if (std::isfinite(a) && std::isfinite(e)) {
        const long double error = static_cast<long double>(a) - e;
        sum.signal += static_cast<long double>(e) * e;
        sum.noise += error * error;
        sum.max_abs_error = std::max(sum.max_abs_error, std::abs(a - e));
      } else if (a != e && !(std::isnan(a) && std::isnan(e))) {
        add_unmatched();
        if (std::isfinite(e)) ++sum.overflows;
      }
    }
  }
  return sum;
}

}  // namespace tensorop
