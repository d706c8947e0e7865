#include "reference/products.hpp"

#include <algorithm>

#include "reference/elementwise.hpp"
#include "reference/sum.hpp"
#include "reference/tile_product.hpp"

namespace tensorop::reference {
namespace {

template <typename Word, typename Convert, typename Place>
void gather_words(const Tensor& tensor, std::int64_t count, double* to, const Convert& convert,
                  const Place& place) {
  const std::byte* data = tensor.bytes().data();
  for (std::int64_t i = 0; i < count; ++i) {
    Word word{};
    if (const std::int64_t index = place(i); index >= 0)
      std::memcpy(&word, data + index * sizeof word, sizeof word);
    to[i] = convert(word);
  }
}

/// to[i] is the float at `place(i)`, or 0 where that is negative.
template <typename Place>
void gather_values(const Tensor& tensor, std::int64_t count, double* to, const Place& place) {
  const DType type = tensor.dtype();
  if (type == DType::f64) return gather_words<double>(tensor, count, to, std::identity(), place);
  if (type == DType::f32) return gather_words<float>(tensor, count, to, std::identity(), place);
  const auto value = [=](Bits bits) { return to_double(type, bits); };
  if (is_narrow(type)) return gather_words<std::uint8_t>(tensor, count, to, value, place);
  gather_words<std::uint16_t>(tensor, count, to, value, place);
}

/// Cuts a range of a stack of matrices into rectangles.
template <typename Visit>
void for_each_rectangle(Range range, std::int64_t rows, std::int64_t columns, const Visit& visit) {
  for (std::int64_t index = range.first, left = range.count; left > 0;) {
    const std::int64_t row = index / columns % rows;
    const std::int64_t width = std::min(left, columns - index % columns);
    const std::int64_t height = width == columns ? std::min(left / columns, rows - row) : 1;
    visit(index / columns / rows, Range{row, height}, Range{index % columns, width});
    index += width * height;
    left -= width * height;
  }
}

/// Sum::drift of each element of a part of a b.
void find_drifts(const PanelReader& a, const PanelReader& b, Range rows, Range columns, std::int64_t depth,
                 Panel drifts) {
  constexpr std::int64_t tile = 128;
  std::vector<double> left(tile);
  std::vector<double> right(tile * tile);
  for (std::int64_t i = 0; i < rows.count; ++i) {
    for (std::int64_t first = 0; first < columns.count; first += tile) {
      const Range n{columns.first + first, std::min(tile, columns.count - first)};
      std::vector<Sum> sums(n.count);
      for (std::int64_t done = 0; done < depth; done += tile) {
        const Range k{done, std::min(tile, depth - done)};
        a({rows.first + i, 1}, k, {left.data(), tile});
        b(k, n, {right.data(), tile});
        for (std::int64_t term = 0; term < k.count; ++term)
          for (std::int64_t j = 0; j < n.count; ++j) sums[j].add(left[term] * right[term * tile + j]);
      }
      for (std::int64_t j = 0; j < n.count; ++j) drifts.row(i)[first + j] = sums[j].drift();
    }
  }
}

/// Outputs that are each `scale` times a sum of products, plus an addend.
struct Products {
  DType type;
  Range range;
  std::int64_t terms;
  double scale;
  std::function<void(Terms, double* sums)> sum;      ///< For the whole range.
  std::function<double(std::int64_t index)> addend;  ///< Empty for none.
  std::int64_t narrow_parts = 1;  ///< How many partial sums other tools round to `type`, and add up in it.
  /// What other tools lose by adding one term after the other, for the whole range. Empty where none does.
  std::function<void(double* drifts)> drift;
  bool truncates = false;  ///< Whether its factors suit the tensor cores, although `type` may not.

  [[nodiscard]] std::vector<double> sums(Terms kind) const {
    std::vector<double> all(range.count);
    sum(kind, all.data());
    return all;
  }

  [[nodiscard]] std::vector<double> bounds(const Tensor& values, const Roundoffs& roundoffs) const {
    // Tensor cores truncate as they add.
    const double roundings = cancellation_roundings(terms) * (truncates || size_of(type) == 2 ? 4 : 1);
    const double parts = std::sqrt(static_cast<double>(narrow_parts));
    const std::vector<double> squares =
        roundoffs.typical || roundoffs.narrow > roundoffs.own ? sums(Terms::squares) : std::vector<double>();
    std::vector<double> drifts(drift && roundoffs.textbook > 0 ? range.count : 0);
    if (!drifts.empty()) drift(drifts.data());
    std::vector<double> each = roundoffs.typical ? std::vector<double>(range.count) : sums(Terms::magnitudes);
    for (std::int64_t i = 0; i < range.count; ++i) {
      const double value = values.value(i);
      const double added = addend ? addend(range.first + i) : 0;
      // A partial sum strays from the whole like a random walk, by the root of its terms' squares.
      const double walk = squares.empty() ? 0 : rounding(scale * std::sqrt(squares[i]));
      const double own =
          roundings * ((roundoffs.typical ? walk / 2 : rounding(scale * each[i])) + rounding(added));
      const double narrow = rounding(value) + parts * (1.5 * rounding(value - added) + 2 * walk) +
                            (parts - 1) * rounding(added);
      const double textbook = own + (drifts.empty() ? 0 : std::abs(scale) * drifts[i]);
      // Most tools round a product once.
      each[i] = roundoffs.bound({value, {own, textbook, roundoffs.typical ? narrow / 3 : narrow}});
    }
    return each;
  }

  [[nodiscard]] Answer answer() const {
    const std::vector<double> all = sums(Terms::plain);
    Tensor values(TensorInfo{type, {range.count}});
    for (std::int64_t i = 0; i < range.count; ++i)
      values.set_bits(i,
                      float_bits(type, addend ? scale * all[i] + addend(range.first + i) : scale * all[i]));
    return {values, [*this, values](const Roundoffs& roundoffs) { return bounds(values, roundoffs); }};
  }
};

/// The input position that one tap of an output position reads, or -1.
std::int64_t source_along(const PoolAxis& axis, bool transposed, std::int64_t output, std::int64_t tap) {
  const std::int64_t shift = tap * axis.dilation - axis.pad_before;
  if (transposed && (output - shift) % axis.stride != 0) return -1;
  const std::int64_t input = transposed ? (output - shift) / axis.stride : output * axis.stride + shift;
  return input >= 0 && input < axis.input ? input : -1;
}

/// For each image and group, the product of the filters and the patches (im2col). K runs over the channels
/// within each tap.
class Convolver {
 public:
  Convolver(Convolution form, Tensor input, Tensor weights)
      : form_(std::move(form)), input_(std::move(input)), weights_(std::move(weights)) {
    for (const PoolAxis& axis : form_.axes) {
      input_pixels_ *= axis.input;
      pixels_ *= axis.output;
      taps_ *= axis.kernel;
    }
  }

  [[nodiscard]] std::int64_t taps() const { return taps_; }
  [[nodiscard]] std::int64_t channel_of(std::int64_t index) const {
    return (form_.channels_last ? index : index / pixels_) % channels();
  }

  void sum(Range range, Terms terms, double* sums) const {
    const bool last = form_.channels_last;
    for_each_rectangle(
        range, last ? pixels_ : channels(), last ? channels() : pixels_,
        [&](std::int64_t image, Range rows, Range columns) {
          const Range wanted = last ? columns : rows;
          const std::int64_t start = image * channels() * pixels_ - range.first;
          for (std::int64_t first = wanted.first, end = first + wanted.count; first < end;) {
            const std::int64_t group = first / form_.output_channels;
            const Range filters{first, std::min(end, (group + 1) * form_.output_channels) - first};
            const auto store = [&](std::int64_t channel, Range pixels, const double* row) {
              for (std::int64_t i = 0; i < pixels.count; ++i) {
                const std::int64_t pixel = pixels.first + i;
                const bool spoilt = form_.transposed && std::isnan(row[i]);
                sums[start + (last ? pixel * channels() + channel : channel * pixels_ + pixel)] =
                    spoilt ? sum_of_present_taps(image, channel, pixel, terms) : row[i];
              }
            };
            multiply_tiles(
                [&](Range some, Range k, Panel to) { read_filters(some, k, to); },
                [&](Range k, Range pixels, Panel to) { read_patches(image, group, k, pixels, to); }, filters,
                last ? rows : columns, taps_ * form_.input_channels, terms, store);
            first += filters.count;
          }
        });
  }

 private:
  [[nodiscard]] std::int64_t channels() const { return form_.groups * form_.output_channels; }

  void read_filters(Range filters, Range k, Panel to) const {
    const std::int64_t inputs = form_.input_channels;
    const std::int64_t outputs = form_.output_channels;
    Shape offsets(k.count);
    for (std::int64_t j = 0; j < k.count; ++j)
      offsets[j] = (k.first + j) % inputs * (form_.transposed ? outputs : 1) * taps_ + (k.first + j) / inputs;
    for (std::int64_t i = 0; i < filters.count; ++i) {
      const std::int64_t channel = filters.first + i;
      const std::int64_t start =
          (form_.transposed ? channel / outputs * inputs * outputs + channel % outputs : channel * inputs) *
          taps_;
      gather_values(weights_, k.count, to.row(i), [&](std::int64_t j) { return start + offsets[j]; });
    }
  }

  // The input pixel that the tap reads for each output pixel, or -1.
  void find_sources(std::int64_t tap, Range pixels, Shape& sources) const {
    const PoolAxis& inner = form_.axes.back();
    sources.clear();
    for_each_rectangle(pixels, 1, inner.output, [&](std::int64_t line, Range, Range along) {
      std::int64_t start = 0;
      std::int64_t stride = inner.input;
      std::int64_t outer_tap = tap / inner.kernel;
      for (auto axis = form_.axes.rbegin() + 1; axis != form_.axes.rend() && start >= 0; ++axis) {
        const std::int64_t source =
            source_along(*axis, form_.transposed, line % axis->output, outer_tap % axis->kernel);
        start = source < 0 ? -1 : start + source * stride;
        stride *= axis->input;
        line /= axis->output;
        outer_tap /= axis->kernel;
      }
      const std::int64_t inner_tap = tap % inner.kernel;
      for (std::int64_t x = along.first; x < along.first + along.count; ++x) {
        const std::int64_t source = source_along(inner, form_.transposed, x, inner_tap);
        sources.push_back(start < 0 || source < 0 ? -1 : start + source);
      }
    });
  }

  void read_patches(std::int64_t image, std::int64_t group, Range k, Range pixels, Panel to) const {
    const std::int64_t all_inputs = form_.groups * form_.input_channels;
    const std::int64_t step = form_.channels_last ? all_inputs : 1;
    Shape sources;
    for (std::int64_t i = 0; i < k.count; ++i) {
      const std::int64_t in_group = (k.first + i) % form_.input_channels;
      if (i == 0 || in_group == 0) find_sources((k.first + i) / form_.input_channels, pixels, sources);
      const std::int64_t channel = group * form_.input_channels + in_group;
      const std::int64_t start =
          image * all_inputs * input_pixels_ + channel * (form_.channels_last ? 1 : input_pixels_);
      gather_values(input_, pixels.count, to.row(i), [=, from = sources.data()](std::int64_t j) {
        return from[j] < 0 ? -1 : start + from[j] * step;
      });
    }
  }

  // In a transposed convolution a tap without a source is no term at all, so an infinite weight there does no
  // harm.
  [[nodiscard]] double sum_of_present_taps(std::int64_t image, std::int64_t channel, std::int64_t pixel,
                                           Terms terms) const {
    const std::int64_t inputs = form_.input_channels;
    std::vector<double> weights(inputs);
    std::vector<double> values(inputs);
    Shape sources;
    double total = 0;
    for (std::int64_t tap = 0; tap < taps_ && !std::isnan(total); ++tap) {
      find_sources(tap, {pixel, 1}, sources);
      if (sources[0] < 0) continue;
      read_filters({channel, 1}, {tap * inputs, inputs}, {weights.data(), 0});
      read_patches(image, channel / form_.output_channels, {tap * inputs, inputs}, {pixel, 1},
                   {values.data(), 1});
      for (std::int64_t i = 0; i < inputs; ++i) {
        const double term = weights[i] * values[i];
        total += terms == Terms::plain ? term : terms == Terms::magnitudes ? std::abs(term) : term * term;
      }
    }
    return total;
  }

  Convolution form_;
  Tensor input_;
  Tensor weights_;
  std::int64_t input_pixels_ = 1;
  std::int64_t pixels_ = 1;
  std::int64_t taps_ = 1;
};

/// `b_at` gives b's matrix for each place in the batch.
Products matrix_products(const MatrixProduct& form, const Tensor& a,
                         const std::function<PanelReader(std::int64_t)>& b_at, const Tensor* c, Range range) {
  const std::int64_t rows = form.a.end()[form.transpose_a ? -1 : -2];
  const std::int64_t depth = form.a.end()[form.transpose_a ? -2 : -1];
  const std::int64_t columns = form.b.end()[form.transpose_b ? -2 : -1];
  Products products{form.result.value_or(a.dtype()), range, depth, form.alpha};
  products.sum = [=](Terms terms, double* sums) {
    for_each_rectangle(range, rows, columns, [&](std::int64_t matrix, Range m, Range n) {
      multiply_tiles(matrix_of(a, form.a, form.transpose_a, form.batch, matrix), b_at(matrix), m, n, depth,
                     terms, [&](std::int64_t row, Range some, const double* found) {
                       std::copy_n(found, some.count,
                                   sums + ((matrix * rows + row) * columns + some.first - range.first));
                     });
    });
  };
  // The other bounds cover 16 bits.
  if (is_summed_in_turn(rows, columns, depth) && size_of(a.dtype()) > 2) {
    products.drift = [=](double* drifts) {
      for_each_rectangle(range, rows, columns, [&](std::int64_t matrix, Range m, Range n) {
        find_drifts(matrix_of(a, form.a, form.transpose_a, form.batch, matrix), b_at(matrix), m, n, depth,
                    {drifts + ((matrix * rows + m.first) * columns + n.first - range.first), columns});
      });
    };
  }
  if (c != nullptr) {
    products.addend = [beta = form.beta, addend = *c, shape = Shape{rows, columns}](std::int64_t index) {
      return beta * addend.value(broadcast_index(index, shape, addend.shape()));
    };
  }
  return products;
}

}  // namespace

PanelReader matrix_of(const Tensor& tensor, const Shape& shape, bool transposed, const Shape& batch,
                      std::int64_t place) {
  const std::int64_t start =
      broadcast_index(place, batch, {shape.begin(), shape.end() - 2}) * shape.end()[-2] * shape.back();
  const std::int64_t row_step = transposed ? 1 : shape.back();
  const std::int64_t column_step = transposed ? shape.back() : 1;
  return [=](Range rows, Range columns, Panel to) {
    for (std::int64_t i = 0; i < rows.count; ++i) {
      const std::int64_t first = start + (rows.first + i) * row_step + columns.first * column_step;
      gather_values(tensor, columns.count, to.row(i),
                    [=](std::int64_t j) { return first + j * column_step; });
    }
  };
}

Answer multiply(const MatrixProduct& form, const Tensor& a, const Tensor& b, const Tensor* c, Range range) {
  const auto b_at = [=](std::int64_t matrix) {
    return matrix_of(b, form.b, form.transpose_b, form.batch, matrix);
  };
  Products products = matrix_products(form, a, b_at, c, range);
  products.truncates = size_of(a.dtype()) <= 2;
  return products.answer();
}

Answer multiply(const MatrixProduct& form, const Tensor& a, const PanelReader& b, const Tensor* c,
                Range range) {
  return matrix_products(
             form, a, [b](std::int64_t) { return b; }, c, range)
      .answer();
}

std::vector<double> sums_of_terms(const MatrixProduct& form, const Tensor& a, const PanelReader& b,
                                  Terms terms, Range range) {
  return matrix_products(
             form, a, [b](std::int64_t) { return b; }, nullptr, range)
      .sums(terms);
}

Answer convolve(const Convolution& form, const Tensor& input, const Tensor& weights, const Tensor* bias,
                Range range) {
  const Convolver convolver(form, input, weights);
  Products products{input.dtype(), range, convolver.taps() * form.input_channels, 1};
  products.sum = [=](Terms terms, double* sums) { convolver.sum(range, terms, sums); };
  if (bias != nullptr)
    products.addend = [convolver, biases = *bias](std::int64_t index) {
      return biases.value(convolver.channel_of(index));
    };
  if (form.transposed) {
    // Each tap's sum is scattered into the output (col2im).
    for (const PoolAxis& axis : form.axes)
      products.narrow_parts *=
          axis.dilation > 1 ? axis.kernel : (axis.kernel + axis.stride - 1) / axis.stride;
  }
  return products.answer();
}

}  // namespace tensorop::reference
