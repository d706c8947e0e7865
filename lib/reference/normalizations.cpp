#include "reference/normalizations.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "reference/elementwise.hpp"
#include "reference/line_notes.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

double mean_of(const Line<double>& values) {
  return sum_of(values, std::identity()) / static_cast<double>(values.size());
}

double inverse_deviation(const Line<double>& values, double centre, double epsilon) {
  const double squares = sum_of(values, [&](double value) { return (value - centre) * (value - centre); });
  return 1 / std::sqrt(squares / static_cast<double>(values.size()) + epsilon);
}

}  // namespace

Normalization softmax(bool logarithm) {
  return [=](const Line<double>& line) -> LineFunction {
    const double greatest = greatest_of(line);
    const double sum = sum_of(line, [&](double value) { return std::exp(value - greatest); });
    if (logarithm)
      return [greatest, log_sum = std::log(sum)](double value) { return value - greatest - log_sum; };
    return [=](double value) { return std::exp(value - greatest) / sum; };
  };
}

Normalization standardization(double epsilon) {
  return [=](const Line<double>& line) -> LineFunction {
    const double mean = mean_of(line);
    return [mean, factor = inverse_deviation(line, mean, epsilon)](double value) {
      return (value - mean) * factor;
    };
  };
}

Normalization rms_normalization(double epsilon) {
  return [=](const Line<double>& line) -> LineFunction {
    return [factor = inverse_deviation(line, 0, epsilon)](double value) { return value * factor; };
  };
}

Normalization lp_normalization(int p) {
  return [=](const Line<double>& line) -> LineFunction {
    const ScaledSum norm = norm_of(line, p);
    return [=](double value) { return norm.units == 0 ? 0 : value / norm.unit / norm.units; };
  };
}

Tensor normalize(const Normalization& normalization, const Tensor& input, const Lines& lines,
                 const ScaleAndBias& affine, DType result, Range range) {
  Tensor output(TensorInfo{result, {range.count}});
  std::unordered_map<std::int64_t, LineFunction> functions;
  for (std::int64_t index = range.first; index < range.first + range.count; ++index) {
    const std::int64_t line = lines.line_of(index);
    LineFunction& function = functions[line];
    if (!function) {
      const auto make = [&] { return normalization(lines.values(input, line)); };
      function = lines.length() < LineNotes::shortest_line ? make()
                                                           : *LineNotes::recall<LineFunction>(line, 0, make);
    }
    double value = function(input.value(index));
    if (affine.scale != nullptr)
      value *= affine.scale->value(broadcast_index(index, input.shape(), affine.scale_shape));
    if (affine.bias != nullptr)
      value += affine.bias->value(broadcast_index(index, input.shape(), affine.bias_shape));
    output.set_bits(index - range.first, float_bits(result, value));
  }
  return output;
}

Tensor line_means(const Tensor& input, const Lines& lines, DType result, Range range) {
  return tabulate(result, range, lines.length(),
                  [&](std::int64_t line) { return float_bits(result, mean_of(lines.values(input, line))); });
}

Tensor inverse_deviations(const Tensor& input, const Lines& lines, double epsilon, DType result,
                          Range range) {
  return tabulate(result, range, lines.length(), [&](std::int64_t line) {
    const Line<double> values = lines.values(input, line);
    return float_bits(result, inverse_deviation(values, mean_of(values), epsilon));
  });
}

Tensor batch_normalization(std::span<const Tensor> inputs, double epsilon, Range range) {
  const Tensor& x = inputs[0];
  const std::int64_t plane = x.info().rank() < 2 ? 1 : dense_strides(x.shape())[1];
  return tabulate(x.dtype(), range, 5, [&](std::int64_t index) {
    const auto of_channel = [&](int input) {
      return inputs[input].value(index / plane % inputs[input].elements());
    };
    const double standard = (x.value(index) - of_channel(3)) / std::sqrt(of_channel(4) + epsilon);
    return float_bits(x.dtype(), standard * of_channel(1) + of_channel(2));
  });
}

Tensor local_response_normalization(const Tensor& input, const LocalResponse& response, Range range) {
  const Lines channels(input.shape(), {1});
  return tabulate(input.dtype(), range, response.size, [&](std::int64_t index) {
    const std::int64_t channel = channels.position_of(index);
    const std::int64_t line = channels.line_of(index);
    const std::int64_t last = std::min(channels.length() - 1, channel + response.size / 2);
    double squares = 0;
    for (std::int64_t i = std::max<std::int64_t>(0, channel - (response.size - 1) / 2); i <= last; ++i) {
      const double value = input.value(channels.index(line, i));
      squares += value * value;
    }
    const double base = response.bias + response.alpha / static_cast<double>(response.size) * squares;
    return float_bits(input.dtype(), input.value(index) / std::pow(base, response.beta));
  });
}

}  // namespace tensorop::reference
