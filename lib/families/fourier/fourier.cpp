// A length whose prime factors are all small is a Stockham FFT. Any other is a convolution with a chirp, by
// FFTs of a power of two: Bluestein's algorithm.

#include <bit>
#include <complex>
#include <numbers>

#include "families/copy/named_inputs.hpp"
#include "families/fourier/problem.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// Empty if a larger prime is left.
std::optional<std::vector<int>> radices_of(std::int64_t length, int widest) {
  std::vector<int> radices;
  for (const int radix : {widest, 4, 2, 3, 5, 7, 11, 13}) {
    for (; length % radix == 0; length /= radix) radices.push_back(radix);
  }
  return length == 1 ? std::optional(radices) : std::nullopt;
}

// e^(-2 pi i k / n), exact on the axes.
std::complex<double> root_of_unity(std::int64_t k, std::int64_t n) {
  const std::int64_t quarters = (8 * k + n) / (2 * n);
  std::complex<double> root = std::polar(
      1.0, std::numbers::pi / 2 * static_cast<double>(quarters * n - 4 * k) / static_cast<double>(n));
  for (std::int64_t i = 0; i < quarters; ++i) root = {root.imag(), -root.real()};
  return root;
}

struct FftPass : LaunchSettings {
  int radix = 8;  // The largest power of two that a pass takes.
  KERNEL_SETTINGS("fft_pass", radix)
};

class FourierLaunches {
 public:
  FourierLaunches(const FourierProblem& problem, const Choice& choice, Destination& to)
      : problem_(problem),
        kernel_(choice.as<FftPass>()),
        to_(to),
        real_(computed_type(problem.dtype)),
        lines_(problem.outer * problem.frames * problem.inner),
        padded_(radices_of(problem.length, 2)
                    ? problem.length
                    : static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(2 * problem.length - 1))) {}

  void add() {
    require_indexable(4 * padded_);
    require_indexable(4 * padded_ * lines_);
    roots_ = table(padded_, [&](std::int64_t k) { return root_of_unity(k, padded_); });
    std::array lines{room_for(lines_), room_for(lines_)};
    const std::int64_t length = problem_.length;
    const auto chirp = [&](std::int64_t k) { return root_of_unity(k * k % (2 * length), 2 * length); };
    std::vector<NamedInput> chirps;
    if (padded_ != length) chirps.push_back({"chirp", table(length, chirp), real_, 2 * length});
    gather_frames(chirps, lines[0]);
    transform(lines_, lines);
    if (padded_ != length) {
      const ValueId filter = table(padded_, [&](std::int64_t k) {
        k = std::min(k, padded_ - k);
        return k < length ? std::conj(chirp(k)) / static_cast<double>(padded_) : 0;
      });
      std::array spectrum{room_for(1), room_for(1)};
      transform(1, spectrum, filter);
      LaunchBuilder launch = start("fft_filter", lines[1]);
      launch.reads("x", lines[0]);
      launch.reads("spectrum", spectrum[0]);
      launch.argument("padded", padded_);
      finish(launch, lines_ * padded_);
      std::swap(lines[0], lines[1]);
      transform(lines_, lines);
    }
    store_bins(chirps, lines[0]);
  }

 private:
  ValueId room_for(std::int64_t lines) {
    return to_.plan.add_temporary({2 * lines * padded_ * size_of(real_)});
  }

  template <typename Point>
  ValueId table(std::int64_t count, const Point& point) {
    std::vector<std::complex<double>> points(count);
    for (std::int64_t k = 0; k < count; ++k) points[k] = point(k);
    return to_.plan.add_temporary(real_ == DType::f64 ? Temporary::holding(points)
                                                      : Temporary::holding(std::vector<std::complex<float>>(
                                                            points.begin(), points.end())));
  }

  [[nodiscard]] LaunchBuilder start(const char* kernel, ValueId target) const {
    LaunchBuilder launch(kernel, kernel_);
    launch.require_arithmetic(real_, to_.features);
    launch.writes("y", target);
    return launch;
  }

  void finish(LaunchBuilder& launch, std::int64_t items) {
    launch.argument("items", items);
    to_.plan.launches.push_back(launch.for_items(items));
  }

  // Leaves the result in the first buffer, which is also the source unless another is given.
  void transform(std::int64_t lines, std::array<ValueId, 2>& buffers, std::optional<ValueId> source = {}) {
    std::int64_t span = 1;
    const std::vector<int> radices = radices_of(padded_, kernel_.radix).value_or(std::vector<int>());
    for (const int radix : radices) {
      LaunchBuilder launch = start("fft_pass", buffers[1]);
      launch.reads("x", span == 1 ? source.value_or(buffers[0]) : buffers[0]);
      launch.reads("roots", roots_);
      launch.define("RADIX", radix);
      launch.divisor("stride", padded_ / radix);
      launch.divisor("span", span);
      span *= radix;
      launch.argument("root_step", padded_ / span);
      finish(launch, lines * padded_ / radix);
      std::swap(buffers[0], buffers[1]);
    }
  }

  void gather_frames(std::vector<NamedInput> inputs, ValueId target) {
    LaunchBuilder launch = start("fft_frames", target);
    launch.define("PARTS", problem_.parts);
    launch.define("INVERSE", problem_.inverse ? 1 : 0);
    launch.define("MIRRORED", problem_.mirrored ? 1 : 0);
    launch.divisor("padded", padded_);
    launch.argument("length", problem_.length);
    launch.argument("samples", problem_.samples);
    launch.divisor("inner", problem_.inner);
    launch.divisor("frames", problem_.frames);
    launch.argument("hop", problem_.frames > 1 ? problem_.hop : 0);
    inputs.push_back({"x", to_.reads[0], problem_.dtype,
                      problem_.outer * problem_.samples * problem_.inner * problem_.parts});
    if (problem_.has_window) inputs.push_back({"window", to_.reads[1], problem_.dtype, problem_.length});
    read_inputs(launch, inputs, to_);
    finish(launch, lines_ * padded_);
  }

  void store_bins(const std::vector<NamedInput>& chirps, ValueId source) {
    LaunchBuilder launch = start("fft_bins", to_.writes[0]);
    launch.reads("x", source);
    launch.define_type("y", problem_.dtype);
    launch.define("PARTS", problem_.mirrored ? 1 : 2);
    launch.define("INVERSE", problem_.inverse ? 1 : 0);
    launch.divisor("bins", problem_.bins);
    launch.divisor("inner", problem_.inner);
    launch.argument("length", problem_.length);
    launch.argument("padded", padded_);
    read_inputs(launch, chirps, to_);
    finish(launch, lines_ * problem_.bins);
  }

  const FourierProblem& problem_;
  FftPass kernel_;
  Destination& to_;
  DType real_;
  std::int64_t lines_;
  std::int64_t padded_;
  ValueId roots_;
};

}  // namespace

std::vector<Choice> choices(const FourierProblem& /*problem*/, const Features& features) {
  const LaunchSettings groups = groups_of(128, features);
  return {FftPass{groups, features.gpu ? 8 : 4}, FftPass{groups, features.gpu ? 4 : 8}};
}

void emit(const FourierProblem& problem, const Choice& choice, Destination& to) {
  FourierLaunches(problem, choice, to).add();
}

// A shard has whole frames.
void add_stages(const FourierProblem& problem, const Operands& operands, Sharder& sharder) {
  const auto shard = [=](const Tile& tile) {
    const std::int64_t size = size_of(problem.dtype);
    const std::int64_t first = tile.first[1] * problem.hop;
    FourierProblem part = problem;
    part.outer = tile.extents[0];
    part.frames = tile.extents[1];
    part.inner = tile.extents[2];
    part.samples = std::min(problem.samples - first, (part.frames - 1) * problem.hop + problem.length);
    std::vector<Region> reads{
        {operands.reads[0],
         box_in({problem.outer, problem.samples, problem.inner}, problem.parts * size,
                {tile.first[0], first, tile.first[2]}, {part.outer, part.samples, part.inner})}};
    if (problem.has_window) reads.push_back({operands.reads[1], {0, problem.length * size}});
    return shard_of(part, reads,
                    {{operands.writes[0], box_in({problem.outer, problem.frames, problem.bins, problem.inner},
                                                 (problem.mirrored ? 1 : 2) * size,
                                                 {tile.first[0], tile.first[1], 0, tile.first[2]},
                                                 {part.outer, part.frames, part.bins, part.inner})}});
  };
  sharder.add({.space = {problem.outer, problem.frames, problem.inner}, .least = {1, 1, 1}, .shard = shard});
}

}  // namespace tensorop
