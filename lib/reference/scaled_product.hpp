#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace tensorop::reference {

/// A product that neither overflows nor vanishes on the way.
class ScaledProduct {
 public:
  void multiply(double factor) {
    int of_factor = 0;
    int of_product = 0;
    fraction_ = std::frexp(fraction_ * std::frexp(factor, &of_factor), &of_product);
    if (std::isfinite(fraction_)) exponent_ += of_factor + of_product;
  }

  [[nodiscard]] double value() const {
    return std::ldexp(fraction_, static_cast<int>(std::clamp<std::int64_t>(exponent_, -4096, 4096)));
  }

 private:
  double fraction_ = 1;
  std::int64_t exponent_ = 0;
};

}  // namespace tensorop::reference
