#include "ops/group/step_bounds.hpp"

#include <algorithm>
#include <cfloat>

#include "reference/tabulate.hpp"

namespace tensorop {

std::vector<double> own_bounds(const Operation& operation, const reference::Answer& answer,
                               const reference::Roundoffs& roundoffs) {
  const DType type = answer.values.dtype();
  const bool rounds = is_float(type) ? operation.sum_length > 0 : operation.error.near_ties;
  std::vector<double> bounds =
      rounds && answer.bounds ? answer.bounds(roundoffs) : std::vector<double>(answer.values.elements());
  if (!is_float(type) && operation.error.rounds_floats_to_integers) std::ranges::fill(bounds, 1);
  if (!rounds || !is_float(type)) return bounds;
  const double relative = operation.relative_roundings() * roundoffs.own * reference::rounding(1);
  const double underflow =
      type == DType::f32 || type == DType::bf16 ? static_cast<double>(operation.sum_length + 1) * FLT_MIN : 0;
  for (std::int64_t i = 0; i < std::ssize(bounds); ++i) {
    const double size = std::abs(answer.values.value(i));
    if (std::isfinite(size)) bounds[i] = std::max(bounds[i], relative * size) + underflow;
  }
  return bounds;
}

Ends ends_of(const Tensor& values, const std::vector<double>& bounds, bool rounded) {
  const DType type = values.dtype();
  const double step = is_float(type) && rounded ? std::ldexp(0.75, -traits_of(type).mantissa_bits) : 0;
  const auto end = [&](double sign) {
    return reference::tabulate(type, {0, values.elements()}, [&](std::int64_t i) {
      const double value = values.value(i);
      if (!std::isfinite(value) || std::isinf(bounds[i]) || (bounds[i] == 0 && step == 0))
        return values.bits(i);
      const double moved =
          value + sign * (bounds[i] + (step > 0 ? std::max(step * std::abs(value), to_double(type, 1)) : 0));
      if (is_float(type)) return float_bits(type, moved);
      const double most = std::min(static_cast<double>(highest_of(type)), 0x1p62);
      return static_cast<Bits>(
          static_cast<std::int64_t>(std::clamp(moved, static_cast<double>(lowest_of(type)), most)));
    });
  };
  return {end(-1), end(1)};
}

}  // namespace tensorop
