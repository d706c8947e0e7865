#include "reference/normalizations.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "reference/elementwise.hpp"
#include "reference/line_notes.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

// Of a line that has been divided by `unit`.
struct Moments {
  double unit = 1;
  Estimate mean;
  Estimate inverse_deviation;
};

/// How many of f64's roundings make one of `type`.
double coarseness(DType type) {
  const Bits one = float_bits(type, 1);
  return (to_double(type, one + 1) - 1) * 0x1p52;
}

Moments moments_of(const Line<double>& values, double epsilon, DType type) {
  const auto count = static_cast<double>(values.size());
  double unit = unit_of(values, std::sqrt(std::abs(epsilon)));
  const Sum sum = sum_of(values, [&](double value) { return value / unit; });
  double mean = sum.over(count).value;
  Estimate variance = sum_of(values, [&](double value) {
                        return Estimate(value / unit - mean) * (value / unit - mean);
                      }).over(count);
  // Epsilon is then all there is, and must not vanish.
  if (variance.value == 0) mean *= std::exchange(unit, 1);
  const double small = epsilon / unit / unit;
  const double deviation = std::sqrt(variance.value + small);

  // Our kernels sum distances from a pivot, and so lose nothing to a large mean. Others sum the values, and
  // may take the mean's square from the mean square.
  const double growth = error_growth(values.size());
  // A mean that is off by a quarter of a deviation is just wrong, as in a row of nothing but a mask's value.
  const double folded =
      std::min(4 * rounding(mean), deviation / 4 / coarseness(type == DType::f64 ? type : DType::f32));
  // Some element is within a deviation of the mean, so rounding it to their type moves it no further.
  const double stored = std::min(rounding(mean), std::sqrt(variance.value) / coarseness(type));
  const Loss of_mean{.own = 4 * growth * rounding(std::sqrt(variance.value)),
                     .textbook = folded + std::min(growth * rounding(mean) + sum.drift() / count,
                                                   most_forgiven * rounding(deviation)),
                     .narrow = stored};
  variance.loss.own *= 2;
  variance.loss.textbook +=
      rounding(std::min(4 * growth * mean * mean, most_forgiven * deviation * deviation));
  return {unit, {mean, of_mean}, 1 / sqrt(variance + small)};
}

}  // namespace

Normalization softmax(bool logarithm) {
  return [=](const Line<double>& line) -> LineFunction {
    const double greatest = greatest_of(line);
    const Estimate sum =
        sum_of(line, [&](double value) { return exp(below_greatest(value, greatest)); }).total();
    if (logarithm)
      return
          [greatest, log_sum = log(sum)](double value) { return below_greatest(value, greatest) - log_sum; };
    return [=](double value) { return exp(below_greatest(value, greatest)) / sum; };
  };
}

Normalization standardization(double epsilon, DType type, double addend) {
  return [=](const Line<double>& line) -> LineFunction {
    Moments of = moments_of(line, epsilon, type);
    if (addend != 0)
      of.inverse_deviation =
          of.inverse_deviation / (1 + addend / of.unit * Estimate(of.inverse_deviation.value));
    return [of](double value) { return (value / of.unit - of.mean) * of.inverse_deviation; };
  };
}

Normalization rms_normalization(double epsilon) {
  return [=](const Line<double>& line) -> LineFunction {
    const double unit = unit_of(line, std::sqrt(std::abs(epsilon)));
    const Sum squares = sum_of(line, [&](double value) { return Estimate(value / unit) * (value / unit); });
    const Estimate factor = 1 / sqrt(squares.over(static_cast<double>(line.size())) + epsilon / unit / unit);
    return [=](double value) { return value / unit * factor; };
  };
}

Normalization lp_normalization(int p) {
  return [=](const Line<double>& line) -> LineFunction {
    const ScaledSum norm = norm_of(line, p);
    return [=](double value) { return norm.units.value == 0 ? 0 : value / norm.unit / norm.units; };
  };
}

Answer normalize(const Normalization& normalization, const Tensor& input, const Lines& lines,
                 const ScaleAndBias& affine, DType result, Range range) {
  std::unordered_map<std::int64_t, LineFunction> functions;
  BroadcastWalk scales(input.shape(), affine.scale_shape, range.first);
  BroadcastWalk biases(input.shape(), affine.bias_shape, range.first);
  std::int64_t line = 0;
  std::int64_t end_of_run = 0;
  LineFunction* of_run = nullptr;
  return tabulate(result, range, [&](std::int64_t index) {
    if (index >= end_of_run) {
      line = lines.line_of(index);
      end_of_run = lines.end_of_run(index);
      of_run = &functions[line];
    }
    LineFunction& function = *of_run;
    if (!function) {
      const auto make = [&] { return normalization(lines.values(input, line)); };
      function = lines.length() < LineNotes::shortest_line
                     ? make()
                     : *LineNotes::recall<LineFunction>(line, sizeof(Moments), make);
    }
    Estimate value = function(input.value(index));
    if (affine.scale != nullptr) value = value * affine.scale->value(scales.next());
    if (affine.bias != nullptr) value = value + affine.bias->value(biases.next());
    return value;
  });
}

Answer line_means(const Tensor& input, const Lines& lines, DType result, Range range) {
  return tabulate(result, range, [&](std::int64_t line) {
    return sum_of(lines.values(input, line), std::identity()).over(static_cast<double>(lines.length()));
  });
}

Answer inverse_deviations(const Tensor& input, const Lines& lines, double epsilon, DType result,
                          Range range) {
  return tabulate(result, range, [&](std::int64_t line) {
    const Moments moments = moments_of(lines.values(input, line), epsilon, input.dtype());
    return Estimate(moments.inverse_deviation.value / moments.unit,
                    moments.inverse_deviation.loss * (1 / moments.unit));
  });
}

Answer batch_normalization(std::span<const Tensor> inputs, double epsilon, Range range) {
  const Tensor& x = inputs[0];
  const std::int64_t plane = x.info().rank() < 2 ? 1 : dense_strides(x.shape())[1];
  std::int64_t end_of_plane = 0;
  Estimate mean;
  Estimate deviation;
  double scale = 0;
  Estimate bias;
  return tabulate(x.dtype(), range, [&](std::int64_t index) {
    if (index >= end_of_plane) {
      end_of_plane = (index / plane + 1) * plane;
      const auto of_channel = [&](int input) {
        return inputs[input].value(index / plane % inputs[input].elements());
      };
      // Other tools fold the mean into the bias, so that it cancels only after several roundings.
      mean = {of_channel(3), Loss{.textbook = 8, .narrow = 2} * rounding(of_channel(3))};
      bias = {of_channel(2), Loss{.textbook = 2, .narrow = 1} * rounding(of_channel(2))};
      deviation = sqrt(Estimate(of_channel(4)) + epsilon);
      scale = of_channel(1);
    }
    return (x.value(index) - mean) / deviation * scale + bias;
  });
}

Answer running_moments(const Tensor& input, const Lines& lines, const Tensor& earlier, double momentum,
                       bool variances, Range range) {
  return tabulate(earlier.dtype(), range, [&](std::int64_t line) {
    const auto count = static_cast<double>(lines.length());
    const Line<double> values = lines.values(input, line);
    const Estimate mean = sum_of(values, std::identity()).over(count);
    const auto square = [&](double value) { return (value - mean) * (value - mean); };
    const Estimate own = variances ? sum_of(values, square).over(count) : mean;
    return Estimate(earlier.value(line)) * momentum + own * (1 - Estimate(momentum));
  });
}

Answer local_response_normalization(const Tensor& input, const LocalResponse& response, Range range) {
  const Lines channels(input.shape(), {1});
  return tabulate(input.dtype(), range, [&](std::int64_t index) {
    const std::int64_t channel = channels.position_of(index);
    const std::int64_t line = channels.line_of(index);
    const std::int64_t last = std::min(channels.length() - 1, channel + response.size / 2);
    long double squares = 0;  // Whose range holds those of f64.
    for (std::int64_t i = std::max<std::int64_t>(0, channel - (response.size - 1) / 2); i <= last; ++i) {
      const long double value = input.value(channels.index(line, i));
      squares += value * value;
    }
    const long double base = response.bias + response.alpha * squares / static_cast<double>(response.size);
    // The long power takes twenty times as long, and only f64 needs its range and its digits.
    const double plain = std::pow(static_cast<double>(base), response.beta);
    const bool is_enough =
        input.dtype() != DType::f64 && std::isnormal(plain) && std::isnormal(static_cast<double>(base));
    const auto result =
        static_cast<double>(input.value(index) / (is_enough ? plain : std::pow(base, response.beta)));
    // Other tools slide one sum along the channels, in which a large square leaves its rounding behind.
    const Loss of_base{4 * error_growth(response.size), most_forgiven / 8, 4};
    return step(result, (of_base * response.beta + Loss{function_roundings, 0, 1}) * rounding(result),
                function_roundings);
  });
}

}  // namespace tensorop::reference
