#include "harness/compare/tolerance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "harness/compare/float_layout.hpp"
#include "harness/compare/magnitudes.hpp"

namespace tensorop {
namespace {

double roundoff_of(DType type) {
  return type == DType::f64 ? 0x1p-53 : 0x1p-24;
}

// Two nearly equal results can round to neighbours.
double last_place_of(DType type) {
  return std::ldexp(1, -FloatLayout::fraction_bits(type));
}

double largest_term(const Operation& operation, int output, std::span<const Tensor> inputs) {
  const Magnitudes magnitudes = magnitudes_of(inputs);
  if (operation.error.cancelling) return operation.error.cancelling(output, magnitudes);
  double largest = 0;
  for (int input = 0; operation.sum_length > 1 && input < std::ssize(inputs); ++input) {
    // Boxes and indices are no terms.
    if (std::ranges::count(operation.position_inputs, input) == 0)
      largest = std::max(largest, magnitudes.largest(input));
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
  // Where terms cancel, the error follows the terms and not the result.
  const double cancellation = 2 * growth * roundoff * largest_term;
  // Each term, and the result, may be a flushed subnormal.
  const double underflow = type == DType::f16 || type == DType::f64
                               ? to_double(type, 1)
                               : (terms + 1) * std::numeric_limits<float>::min();
  return {.atol = cancellation + underflow, .rtol = last_place_of(type) + 4 * growth * roundoff};
}

Tolerance tolerance_for(const Operation& operation, int output, std::span<const Tensor> inputs,
                        const StatedTolerance& stated, Answer answer) {
  const DType type = operation.outputs.at(output).dtype;
  if (!is_float(type))
    return stated.or_defaults({.atol = operation.error.rounds_floats_to_integers ? 1.0 : 0.0});
  const bool scaled = operation.sum_length > 0 && !stated.atol;
  const ErrorModel& error = operation.error;
  const double cancelling = (scaled ? largest_term(operation, output, inputs) : 0) +
                            (answer == Answer::golden ? error.textbook_cancelling : 0);
  Tolerance defaults = default_tolerance(type, operation.sum_length, cancelling);
  defaults.rtol += error.roundings * roundoff_of(type);
  if (error.most_roundings)
    defaults.rtol = std::min(defaults.rtol, last_place_of(type) + *error.most_roundings * roundoff_of(type));
  return stated.or_defaults(defaults);
}

std::string describe(const Tolerance& tolerance) {
  const bool numeric = tolerance.atol > 0 || tolerance.rtol > 0;
  const std::string bounds = fmt::format("atol {:.3g}, rtol {:.3g}", tolerance.atol, tolerance.rtol);
  if (tolerance.ulp.value_or(0) == 0) return numeric ? bounds : "exact";
  return fmt::format("{} ulp{}", tolerance.ulp.value_or(0), numeric ? ", or " + bounds : "");
}

}  // namespace tensorop
