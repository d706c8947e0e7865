#include "reference/signals.hpp"

#include <bit>
#include <complex>
#include <map>
#include <numbers>

#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

// With no test for infinities, which no line that is transformed has.
template <typename Point>
Point times(Point a, Point b) {
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

/// Transforms lines of one length: directly if that is short, and else as a convolution by radix-2 FFTs.
template <typename Real>
class Transformer {
 public:
  using Point = std::complex<Real>;
  using Points = std::vector<Point>;

  Transformer(std::int64_t length, bool inverse)
      : length_(length), turn_((inverse ? 2 : -2) * std::numbers::pi_v<long double>) {
    const bool plain = length <= longest_direct || std::has_single_bit<std::uint64_t>(length);
    const auto size = plain ? length : static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(2 * length));
    for (std::int64_t k = 0; k < size; ++k) roots_.push_back(root(k, size));
    if (plain) return;
    filter_.resize(size);
    for (std::int64_t k = 0; k < length; ++k) {
      chirp_.push_back(root(k * k % (2 * length), 2 * length));
      filter_[k] = filter_[(size - k) % size] = std::conj(chirp_[k]);
    }
    filter_ = halving(filter_);
  }

  [[nodiscard]] Points operator()(Points line) const {
    if (length_ <= longest_direct) {
      Points sums(length_);
      for (std::int64_t k = 0; k < length_; ++k)
        for (std::int64_t i = 0; i < length_; ++i) sums[k] += times(line[i], roots_[i * k % length_]);
      return sums;
    }
    if (chirp_.empty()) return halving(line);
    for (std::int64_t k = 0; k < length_; ++k) line[k] *= chirp_[k];
    line.resize(filter_.size());
    line = halving(line);
    for (std::size_t k = 0; k < line.size(); ++k) line[k] = std::conj(line[k] * filter_[k]);
    line = halving(line);
    for (std::int64_t k = 0; k < length_; ++k)
      line[k] = std::conj(line[k]) * chirp_[k] / static_cast<Real>(line.size());
    return line;
  }

 private:
  static constexpr std::int64_t longest_direct = 48;

  [[nodiscard]] Point root(std::int64_t k, std::int64_t n) const {
    return std::polar(Real{1},
                      static_cast<Real>(turn_ * static_cast<long double>(k) / static_cast<long double>(n)));
  }

  [[nodiscard]] Points halving(const Points& line) const {
    Points result(line.size());
    join_halves(line.data(), 1, result);
    return result;
  }

  // NOLINTNEXTLINE(misc-no-recursion): as deep as the length's logarithm.
  void join_halves(const Point* first, std::size_t stride, std::span<Point> result) const {
    const std::size_t half = result.size() / 2;
    if (half == 0) {
      result[0] = *first;
      return;
    }
    join_halves(first, 2 * stride, result.first(half));
    join_halves(first + stride, 2 * stride, result.last(half));
    for (std::size_t k = 0; k < half; ++k) {
      const Point odd = times(result[half + k], roots_[k * stride]);
      result[half + k] = result[k] - odd;
      result[k] += odd;
    }
  }

  std::int64_t length_;
  long double turn_;
  Points roots_;
  Points chirp_;
  Points filter_;
};

template <typename Real>
std::vector<std::complex<Real>> frame_of(const Fourier& form, std::span<const Tensor> inputs,
                                         std::int64_t frame, std::int64_t column) {
  const std::int64_t parts = inputs[0].shape().back();
  const std::int64_t first = frame % form.frames * form.hop;
  std::vector<std::complex<Real>> line(form.length);
  for (std::int64_t i = 0;
       i < std::min(form.real_result ? form.length / 2 + 1 : form.length, form.samples - first); ++i) {
    const std::int64_t index =
        ((frame / form.frames * form.samples + first + i) * form.inner + column) * parts;
    const bool is_real = parts == 1 || (form.real_result && 2 * i % form.length == 0);
    line[i] = {inputs[0].value(index), is_real ? 0 : inputs[0].value(index + 1)};
    if (inputs.size() > 1) line[i] *= inputs[1].value(i);
    if (form.real_result && i > 0) line[form.length - i] = std::conj(line[i]);
  }
  return line;
}

template <typename Real>
Answer transformed_in(const Fourier& form, std::span<const Tensor> inputs, Range range) {
  using Point = std::complex<Real>;
  using Points = std::vector<Point>;
  const std::int64_t parts = form.real_result ? 1 : 2;
  const Transformer<Real> transform(range.count > 0 ? form.length : 1, form.inverse);
  const Real divisor = form.inverse ? static_cast<Real>(form.length) : 1;
  const double passes = std::log2(static_cast<double>(form.length)) + 1;
  // Other tools round their twiddles' angles to the data's type, and those of a chirp grow with the length.
  const double chirp_error =
      std::has_single_bit<std::uint64_t>(form.length) ? 0 : 16 * static_cast<double>(form.length);
  const double rough_angles = std::min(64 * passes + chirp_error, most_forgiven);
  std::map<std::int64_t, std::pair<Points, Loss>> lines;  // Of one frame.
  std::int64_t frame = -1;
  return tabulate(inputs[0].dtype(), range, [&](std::int64_t index) {
    const std::int64_t row = index / parts / form.inner;
    if (std::exchange(frame, row / form.bins) != row / form.bins) lines.clear();
    auto& [bins, loss] = lines[index / parts % form.inner];
    if (bins.empty()) {
      const Points line = frame_of<Real>(form, inputs, frame, index / parts % form.inner);
      Real squares = 0;
      Real magnitudes = 0;
      for (const Point& point : line) {
        squares += std::norm(point);
        magnitudes += std::sqrt(std::norm(point));
      }
      bins = std::isfinite(magnitudes) ? transform(line) : Points(form.length, {NAN, NAN});
      // Each pass's roundings spread over all bins, by the 2-norm; but those of a pure tone gather in a few.
      const double walk = rounding(static_cast<double>(std::sqrt(squares) / divisor));
      const double gathered = rounding(static_cast<double>(magnitudes / divisor));
      loss = {8 * std::sqrt(passes) * walk + 3 * gathered, rough_angles * walk + 16 * gathered,
              2 * std::sqrt(passes) * walk};
    }
    const Point bin = bins[row % form.bins] / divisor;
    // A chirp's rough angles also turn a tone's bin as a whole.
    const Loss turned{.textbook = std::min(chirp_error, most_forgiven) *
                                  rounding(static_cast<double>(std::sqrt(std::norm(bin))))};
    return Estimate(static_cast<double>(index % parts == 0 ? bin.real() : bin.imag()), loss + turned);
  });
}

}  // namespace

// Each type is judged in one that has more digits, and the range for its squares.
Answer fourier_transform(const Fourier& form, std::span<const Tensor> inputs, Range range) {
  return inputs[0].dtype() == DType::f64 ? transformed_in<long double>(form, inputs, range)
                                         : transformed_in<double>(form, inputs, range);
}

Answer cosine_window(double b, double c, std::int64_t period, DType type, Range range) {
  if (!is_float(type))
    return tabulate(type, range, [&](std::int64_t i) -> Bits { return 2 * i == period ? 1 : 0; });
  return tabulate(type, range, [&](std::int64_t i) {
    if (period == 0) return Estimate(1);
    // In sines of half the angle, since the cosines cancel at the ends.
    const long double half = std::numbers::pi_v<long double> *
                             static_cast<long double>(std::min(i, period - i)) /
                             static_cast<long double>(period);
    const auto value = static_cast<double>(1 - 2 * b + 2 * b * std::pow(std::sin(half), 2) -
                                           2 * c * std::pow(std::sin(2 * half), 2));
    // Other tools round the index, the angle of one step, and their product.
    const double angle = 2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(period);
    const double moved =
        3 * rounding(angle) * (b * std::abs(std::sin(angle)) + 2 * c * std::abs(std::sin(2 * angle)));
    return Estimate(value, {2 * function_roundings * rounding(value),
                            function_roundings * rounding(1) + moved, 4 * rounding(1) + moved});
  });
}

Answer mel_weights(const Shape& edges, DType type, Range range) {
  const std::int64_t filters = std::ssize(edges) - 2;
  return tabulate(type, range, [&](std::int64_t index) -> Bits {
    const std::int64_t bin = index / filters;
    const std::int64_t peak = edges[index % filters + 1];
    const std::int64_t foot = edges[index % filters + (bin < peak ? 0 : 2)];
    const double weight =
        bin == peak    ? 1
        : foot == peak ? 0
                       : std::max(0.0, static_cast<double>(foot - bin) / static_cast<double>(foot - peak));
    return is_float(type) ? float_bits(type, weight) : static_cast<Bits>(weight);
  });
}

}  // namespace tensorop::reference
