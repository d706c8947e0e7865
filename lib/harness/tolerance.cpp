#include "harness/tolerance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "harness/float_layout.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

double roundoff_of(DType type) {
  return type == DType::f64 ? 0x1p-53 : 0x1p-24;
}

double largest_in(const Tensor& tensor, Range range) {
  const DType type = tensor.dtype();
  const std::int64_t end = range.first + range.count;
  if (!is_float(type)) {
    double largest = 0;
    for (std::int64_t i = range.first; i < end; ++i) largest = std::max(largest, std::abs(tensor.value(i)));
    return largest;
  }
  const FloatLayout layout(type);
  return with_word_of(type, [&]<typename Word>(Word) {
    Bits largest = 0;
    for (std::int64_t i = range.first; i < end; ++i) {
      const Bits magnitude = layout.magnitude(word_at<Word>(tensor.bytes().data(), i));
      if (magnitude < layout.infinity) largest = std::max(largest, magnitude);
    }
    return to_double(type, largest);
  });
}

double largest_finite(const Tensor& tensor) {
  double largest = 0;
  std::mutex mutex;
  parallel_for({0, tensor.elements()}, 1 << 20, [&](Range range) {
    const double found = largest_in(tensor, range);
    const std::scoped_lock lock(mutex);
    largest = std::max(largest, found);
  });
  return largest;
}

double largest_term(const Operation& operation, int output, std::span<const Tensor> inputs) {
  const auto largest_of = [&](int input) { return largest_finite(inputs[input]); };
  if (operation.error.cancelling) return operation.error.cancelling(output, largest_of);
  double largest = 0;
  for (int input = 0; operation.sum_length > 1 && input < std::ssize(inputs); ++input) {
    // Boxes and indices are no terms.
    if (std::ranges::count(operation.value_inputs, input) == 0)
      largest = std::max(largest, largest_of(input));
  }
  return largest;
}

}  // namespace

StatedTolerance StatedTolerance::over(const StatedTolerance& weaker) const {
  return {atol ? atol : weaker.atol, rtol ? rtol : weaker.rtol, ulp ? ulp : weaker.ulp};
}

Tolerance StatedTolerance::or_defaults(const Tolerance& defaults) const {
  if (ulp && !atol && !rtol) return {.ulp = ulp};
  return {atol.value_or(defaults.atol), rtol.value_or(defaults.rtol), ulp};
}

Tolerance default_tolerance(DType type, std::int64_t sum_length, double largest_term) {
  if (!is_float(type) || sum_length == 0) return {};
  const auto terms = static_cast<double>(sum_length);
  const double roundoff = roundoff_of(type);
  // Rounding errors add up like a random walk. The cap keeps one term of a long sum visible; a kernel must
  // add such a sum in blocks, as it would for speed anyway.
  const double growth = 4 + std::min(std::sqrt(terms), 60.0);
  // Two nearly equal results can round to neighbours.
  const double last_place = std::ldexp(1, -FloatLayout::fraction_bits(type));
  // Where terms cancel, the error follows the terms and not the result.
  const double cancellation = 2 * growth * roundoff * largest_term;
  // Each term, and the result, may be a flushed subnormal.
  const double underflow = type == DType::f16 || type == DType::f64
                               ? to_double(type, 1)
                               : (terms + 1) * std::numeric_limits<float>::min();
  return {.atol = cancellation + underflow, .rtol = last_place + 4 * growth * roundoff};
}

Tolerance tolerance_for(const Operation& operation, int output, std::span<const Tensor> inputs,
                        const StatedTolerance& stated) {
  const DType type = operation.outputs.at(output).dtype;
  if (!is_float(type))
    return stated.or_defaults({.atol = operation.error.rounds_floats_to_integers ? 1.0 : 0.0});
  const bool scaled = operation.sum_length > 0 && !stated.atol;
  Tolerance defaults =
      default_tolerance(type, operation.sum_length, scaled ? largest_term(operation, output, inputs) : 0);
  defaults.rtol += operation.error.roundings * roundoff_of(type);
  return stated.or_defaults(defaults);
}

std::string describe(const Tolerance& tolerance) {
  const bool numeric = tolerance.atol > 0 || tolerance.rtol > 0;
  const std::string bounds = fmt::format("atol {:.3g}, rtol {:.3g}", tolerance.atol, tolerance.rtol);
  if (tolerance.ulp.value_or(0) == 0) return numeric ? bounds : "exact";
  return fmt::format("{} ulp{}", tolerance.ulp.value_or(0), numeric ? ", or " + bounds : "");
}

}  // namespace tensorop
