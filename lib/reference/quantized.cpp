#include "reference/quantized.hpp"

#include <algorithm>

#include "reference/elementwise.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

double broadcast_value(const Tensor& tensor, const Shape& shape, std::int64_t index, double if_absent) {
  if (tensor.info().absent) return if_absent;
  return tensor.value(tensor.elements() == 1 ? 0 : broadcast_index(index, shape, tensor.shape()));
}

Bits saturated_byte(double steps, double zero_point, DType type) {
  if (std::isnan(steps)) return 0;
  const auto least = static_cast<double>(lowest_of(type));
  return static_cast<Bits>(
      static_cast<std::int64_t>(std::clamp(std::nearbyint(steps) + zero_point, least, least + 255)));
}

// 1 if `steps` is within `doubt` of a tie between two results.
double off_near_a_tie(double steps, double doubt, double zero_point, DType type) {
  return doubt > 0 && saturated_byte(steps - doubt, zero_point, type) !=
                          saturated_byte(steps + doubt, zero_point, type)
             ? 1
             : 0;
}

}  // namespace

Tensor dequantized(const Tensor& x, const Tensor& zero_point, const Tensor& scale, DType result) {
  return tabulate(result, {0, x.elements()},
                  [&](std::int64_t i) {
                    return float_bits(result, (x.value(i) - broadcast_value(zero_point, x.shape(), i, 0)) *
                                                  broadcast_value(scale, x.shape(), i, 1));
                  })
      .reshaped(x.shape());
}

Answer requantized(const Tensor& sums, const Requantization& with, const TensorInfo& output, Range range) {
  const bool rounds = !with.y_scale.info().absent;
  std::vector<double> doubts(rounds ? range.count : 0);
  const Tensor values = tabulate(output.dtype, range, [&](std::int64_t index) -> Bits {
    const auto at = [&](const Tensor& tensor, double if_absent) {
      return broadcast_value(tensor, output.shape, index, if_absent);
    };
    const auto sum = static_cast<std::int32_t>(
        static_cast<std::int64_t>(sums.value(index - range.first) + at(with.bias, 0)));
    if (output.dtype == DType::i32) return static_cast<Bits>(sum);
    const double exact = sum * at(with.a_scale, 1) * at(with.b_scale, 1) * with.alpha / at(with.y_scale, 1);
    if (!rounds) return float_bits(output.dtype, exact);
    const float scale = static_cast<float>(at(with.a_scale, 1) * at(with.b_scale, 1)) * with.alpha;
    const float steps = static_cast<float>(sum) * (scale / static_cast<float>(at(with.y_scale, 1)));
    // Where f32 loses nothing, a tie goes to the even side in any order of the steps.
    const double doubt = steps == exact ? 0 : 8 * 0x1p-24 * std::abs(exact);
    doubts[index - range.first] = off_near_a_tie(exact, doubt, at(with.y_zero, 0), output.dtype);
    return saturated_byte(steps, at(with.y_zero, 0), output.dtype);
  });
  if (!rounds) return values;
  return {values, [doubts](const Roundoffs&) { return doubts; }};
}

Answer quantized(const Answer& real, double scale, double zero_point, DType result, double folded) {
  const auto steps = [=, values = real.values](std::int64_t i) {
    return static_cast<float>(values.value(i) / scale);
  };
  const Tensor values = tabulate(result, {0, real.values.elements()}, [&](std::int64_t i) {
    return saturated_byte(steps(i), zero_point, result);
  });
  return {
      values, [=](const Roundoffs& roundoffs) {
        std::vector<double> each =
            real.bounds ? real.bounds(roundoffs) : std::vector<double>(values.elements());
        for (std::int64_t i = 0; i < std::ssize(each); ++i) {
          const Loss loss{4 * function_roundings * rounding(steps(i)), function_roundings * rounding(folded)};
          each[i] = off_near_a_tie(steps(i), each[i] / std::abs(scale) + roundoffs.bound({0, loss}),
                                   zero_point, result);
        }
        return each;
      }};
}

std::vector<Answer> dynamically_quantized(const Tensor& x) {
  float least = 0;
  float greatest = 0;
  for (std::int64_t i = 0; i < x.elements(); ++i) {
    const auto value = static_cast<float>(x.value(i));
    least = std::min(least, value);
    greatest = std::isnan(value) ? value : std::max(greatest, value);
  }
  float scale = (greatest - least) / 255;
  // Such a scale would be 0 on a device that flushes it.
  if (greatest - least < 0x1p-118F) scale = 1;
  const auto zero_point = static_cast<double>(saturated_byte(-least / scale, 0, DType::u8));
  const auto scalar = [](DType type, Bits bits) {
    return tabulate(type, {0, 1}, [=](std::int64_t) { return bits; }).reshaped({});
  };
  const Tensor y = tabulate(DType::u8, {0, x.elements()}, [&](std::int64_t i) {
    return saturated_byte(static_cast<float>(x.value(i)) / scale, zero_point, DType::u8);
  });
  return {y.reshaped(x.shape()), scalar(DType::f32, float_bits(DType::f32, scale)),
          scalar(DType::u8, static_cast<Bits>(zero_point))};
}

}  // namespace tensorop::reference
