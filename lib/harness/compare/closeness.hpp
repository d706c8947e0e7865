#pragma once

#include "io/tensor_reader.hpp"

namespace tensorop {

/// How near a tensor is to another as a whole, whatever the tolerance. NaNs and infinities that match are
/// left out, and one that does not is an infinite error.
struct Closeness {
  long double signal = 0;   ///< The sum of the expected squares.
  long double noise = 0;    ///< The sum of the squared errors.
  long double power = 0;    ///< The sum of the actual squares.
  long double product = 0;  ///< The dot product of the two.
  double max_abs_error = 0;
  std::int64_t overflows = 0;  ///< Elements that are not finite where the expected ones are.
  std::int64_t nans = 0;       ///< NaNs where the expected elements are none.

  /// Infinite for equal tensors.
  [[nodiscard]] double snr_db() const;
  /// 1 for equal tensors, 0 where only one is all zeros, and NaN where the error is infinite.
  [[nodiscard]] double cosine() const;
  Closeness& operator+=(const Closeness& more);
};

/// "131.2 dB", or "exact".
std::string snr_text(const Closeness& closeness);
/// A sentence that holds that against --min-snr.
std::string snr_verdict(const Closeness& closeness, double min_snr);

/// The types may differ. Tensors of different shapes are infinitely far apart.
Closeness closeness_of(const TensorReader& actual, const TensorReader& expected);

/// The same for a model's values, by what they mean. An index or a condition is right or wrong, so its signal
/// is the count of all and its noise that of the wrong ones. Scores that both sides mask are left out, since
/// they would drown the others.
Closeness closeness_in_meaning(const TensorReader& actual, const TensorReader& expected);

/// For a model in another form, unless the user says otherwise.
inline constexpr double default_model_snr = 40;

}  // namespace tensorop
