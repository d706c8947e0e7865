#include "reference/products.hpp"

#include <algorithm>

#include "reference/elementwise.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

// One matrix of a tensor, transposed or not.
struct Matrix {
  const Tensor& data;
  std::int64_t rows;
  std::int64_t columns;
  bool transposed;
  std::int64_t start = 0;

  Matrix(const Tensor& tensor, const Shape& shape, bool transpose, const Shape& batch, std::int64_t place)
      : data(tensor),
        rows(shape.end()[transpose ? -1 : -2]),
        columns(shape.end()[transpose ? -2 : -1]),
        transposed(transpose) {
    start = broadcast_index(place, batch, {shape.begin(), shape.end() - 2}) * rows * columns;
  }

  double operator()(std::int64_t row, std::int64_t column) const {
    return data.value(start + (transposed ? column * rows + row : row * columns + column));
  }
};

// A block of the product, so that each element is converted to double once for many sums.
std::vector<double> block_of_sums(const Matrix& a, const Matrix& b, Range rows, Range columns) {
  std::vector<double> sums(rows.count * columns.count);
  std::vector<double> b_row(columns.count);
  for (std::int64_t k = 0; k < a.columns; ++k) {
    for (std::int64_t j = 0; j < columns.count; ++j) b_row[j] = b(k, columns.first + j);
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const double factor = a(rows.first + i, k);
      for (std::int64_t j = 0; j < columns.count; ++j) sums[i * columns.count + j] += factor * b_row[j];
    }
  }
  return sums;
}

// The input pixel that one tap of an output pixel reads, or -1.
std::int64_t source_pixel(const Convolution& form, std::int64_t pixel, std::int64_t tap) {
  std::int64_t source = 0;
  std::int64_t stride = 1;
  for (auto axis = form.axes.rbegin(); axis != form.axes.rend(); ++axis) {
    const std::int64_t output = pixel % axis->output;
    const std::int64_t shift = tap % axis->kernel * axis->dilation - axis->pad_before;
    if (form.transposed && (output - shift) % axis->stride != 0) return -1;
    const std::int64_t input =
        form.transposed ? (output - shift) / axis->stride : output * axis->stride + shift;
    if (input < 0 || input >= axis->input) return -1;
    source += input * stride;
    stride *= axis->input;
    pixel /= axis->output;
    tap /= axis->kernel;
  }
  return source;
}

}  // namespace

Tensor multiply(const MatrixProduct& form, const Tensor& a, const Tensor& b, const Tensor* c, Range range) {
  constexpr std::int64_t block_rows = 32;
  const std::int64_t rows = form.a.end()[form.transpose_a ? -1 : -2];
  const std::int64_t depth = form.a.end()[form.transpose_a ? -2 : -1];
  const std::int64_t columns = form.b.end()[form.transpose_b ? -2 : -1];
  Tensor result(TensorInfo{a.dtype(), {range.count}});
  parallel_for(range, (1 << 16) / std::max<std::int64_t>(depth, 1), [&](Range piece) {
    for (std::int64_t index = piece.first, left = piece.count; left > 0;) {
      const std::int64_t matrix = index / columns / rows;
      const std::int64_t row = index / columns % rows;
      const std::int64_t column = index % columns;
      const std::int64_t width = std::min(left, columns - column);
      const std::int64_t height = width == columns ? std::min({left / columns, rows - row, block_rows}) : 1;
      for (double sum :
           block_of_sums({a, form.a, form.transpose_a, form.batch, matrix},
                         {b, form.b, form.transpose_b, form.batch, matrix}, {row, height}, {column, width})) {
        sum *= form.alpha;
        if (c != nullptr) sum += form.beta * c->value(broadcast_index(index, {rows, columns}, c->shape()));
        result.set_bits(index++ - range.first, float_bits(a.dtype(), sum));
      }
      left -= width * height;
    }
  });
  return result;
}

Tensor convolve(const Convolution& form, const Tensor& input, const Tensor& weights, const Tensor* bias,
                Range range) {
  std::int64_t input_pixels = 1;
  std::int64_t output_pixels = 1;
  std::int64_t taps = 1;
  for (const PoolAxis& axis : form.axes) {
    input_pixels *= axis.input;
    output_pixels *= axis.output;
    taps *= axis.kernel;
  }
  const std::int64_t all_inputs = form.groups * form.input_channels;
  const std::int64_t all_outputs = form.groups * form.output_channels;
  return tabulate(input.dtype(), range, taps * form.input_channels, [&](std::int64_t index) {
    const std::int64_t image = index / all_outputs / output_pixels;
    const std::int64_t channel = (form.channels_last ? index : index / output_pixels) % all_outputs;
    const std::int64_t pixel = (form.channels_last ? index / all_outputs : index) % output_pixels;
    const std::int64_t group = channel / form.output_channels;
    const std::int64_t in_group = channel % form.output_channels;
    double sum = bias == nullptr ? 0 : bias->value(channel);
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const std::int64_t source = source_pixel(form, pixel, tap);
      if (source < 0 && form.transposed) continue;
      for (std::int64_t i = 0; i < form.input_channels; ++i) {
        const std::int64_t from = group * form.input_channels + i;
        const std::int64_t filter =
            form.transposed ? from * form.output_channels + in_group : channel * form.input_channels + i;
        const std::int64_t place = form.channels_last ? (image * input_pixels + source) * all_inputs + from
                                                      : (image * all_inputs + from) * input_pixels + source;
        sum += (source < 0 ? 0 : input.value(place)) * weights.value(filter * taps + tap);
      }
    }
    return float_bits(input.dtype(), sum);
  });
}

}  // namespace tensorop::reference
