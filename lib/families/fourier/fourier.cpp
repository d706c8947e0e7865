// A length whose prime factors are all small is a Stockham FFT. Any other is a convolution with a chirp, by
// FFTs of a power of two: Bluestein's algorithm. A line that fits in local memory takes one launch.

#include <bit>

#include "families/copy/named_inputs.hpp"
#include "families/fourier/problem.hpp"
#include "families/fourier/tables.hpp"
#include "families/map/formulas.hpp"
#include "plan/arithmetic.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

struct FftPass : LaunchSettings {
  int radix = 8;  // The largest power of two that a stage takes, and about the points that a work item holds.
  KERNEL_SETTINGS("fft_pass", radix)
};

// Those up to 13, the largest first.
Shape small_prime_factors(std::int64_t length) {
  Shape factors;
  for (const int prime : {13, 11, 7, 5, 3, 2}) {
    for (; length % prime == 0; length /= prime) factors.push_back(prime);
  }
  return factors;
}

std::int64_t padded_length(std::int64_t length) {
  if (product(small_prime_factors(length)) == length) return length;
  return static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(2 * length - 1));
}

// As few factors of at most `most` as will do, and about equal ones, the largest first.
Shape even_factors(std::int64_t length, std::int64_t most) {
  for (std::size_t count = 1;; ++count) {
    Shape factors(count, 1);
    for (const std::int64_t prime : small_prime_factors(length)) *std::ranges::min_element(factors) *= prime;
    if (std::ranges::max(factors) <= most) return factors;
  }
}

Shape stage_radices(std::int64_t size, int widest) {
  const std::int64_t twos = size & -size;
  Shape radices = twos > 1 || size == 1 ? even_factors(twos, widest) : Shape();
  std::ranges::copy(small_prime_factors(size / twos), std::back_inserter(radices));
  return radices;
}

// With the gaps of the kernel's slot_of, and odd.
std::int64_t local_pitch(std::int64_t size) {
  return (size + size / 16) | 1;
}

class FourierLaunches {
 public:
  FourierLaunches(const FourierProblem& problem, const Choice& choice, Destination& to)
      : problem_(problem),
        kernel_(choice.as<FftPass>()),
        to_(to),
        real_(computed_type(problem.dtype)),
        lines_(problem.outer * problem.frames * problem.inner),
        padded_(padded_length(problem.length)),
        chirped_(padded_ != problem.length),
        local_points_(to.features.local_memory_bytes / (2 * size_of(real_))),
        group_points_(std::min<std::int64_t>({std::int64_t{kernel_.group} * kernel_.radix, most_points,
                                              floor_power_of_two(local_points_ * 7 / 8)})),
        source_(to.reads[0]),
        divisor_(static_cast<double>(problem.length)) {}

  void add() {
    require_indexable(4 * padded_ * std::max<std::int64_t>(lines_, 4));
    if (!chirped_ && problem_.parts == 1 && padded_ % 2 == 0 && padded_ / 2 <= group_points_)
      return add_pass({.size = padded_ / 2, .in_pairs = true});
    if (padded_ <= group_points_) return add_pass({.size = padded_, .filters = chirped_});

    // Four transforms side by side read whole sectors.
    const Shape sizes = even_factors(padded_, std::max<std::int64_t>(group_points_ / 4, 13));
    const Temporary room{2 * lines_ * padded_ * size_of(real_)};
    std::vector<ValueId> buffers;
    const std::size_t passes = (chirped_ ? 2 : 1) * sizes.size();
    std::int64_t span = 1;
    for (std::size_t pass = 0; pass < passes; ++pass) {
      const std::int64_t size = sizes[pass % sizes.size()];
      const bool is_last = pass + 1 == passes;
      if (!is_last && pass < 2) buffers.push_back(to_.plan.add_temporary(room));
      add_pass({.size = size,
                .stride = padded_ / size,
                .span = span,
                .filters = !is_last && pass + 1 == sizes.size(),
                .target = is_last ? std::nullopt : std::optional(buffers[pass % 2])});
      span = span * size == padded_ ? 1 : span * size;
    }
  }

 private:
  // So that no transform has more than the kernel's seven stages.
  static constexpr std::int64_t most_points = 4096;

  // The kernel's terms.
  struct Pass {
    std::int64_t size = 1;
    std::int64_t stride = 1;
    std::int64_t span = 1;
    bool in_pairs = false;
    bool filters = false;
    std::optional<ValueId> target;  // If it is not the output.
  };

  NamedInput tables_for(const Pass& pass, bool is_at_an_end, LaunchBuilder& launch) {
    const Shape radices = stage_radices(pass.size, kernel_.radix);
    ComplexTable tables;
    Shape spans{1};
    Shape starts;
    for (const std::int64_t radix : radices) {
      starts.push_back(std::ssize(tables));
      append_roots(tables, radix, 1, 2, radix);
      append_roots(tables, radix * spans.back(), 1, radix, spans.back());
      spans.push_back(radix * spans.back());
    }
    launch.define("STAGES", std::ssize(radices));
    launch.define_list("RADIX_OF", radices);
    launch.define_list("SPAN_OF", spans);
    launch.define_list("TABLE_OF", starts);
    launch.argument("twiddles", std::ssize(tables));
    if (pass.in_pairs) append_roots(tables, padded_, 1, 2, pass.size);
    if (pass.span > 1) append_roots(tables, pass.size * pass.span, 0, pass.size, pass.span);
    const ComplexTable chirp = chirp_of(chirped_ && (is_at_an_end || pass.filters) ? problem_.length : 0);
    launch.argument("chirp", std::ssize(tables));
    std::ranges::copy(chirp, std::back_inserter(tables));
    launch.argument("filter", std::ssize(tables));
    if (pass.filters) std::ranges::copy(chirp_spectrum(chirp, padded_), std::back_inserter(tables));
    const ValueId held = to_.plan.add_temporary(
        real_ == DType::f64
            ? Temporary::holding(tables)
            : Temporary::holding(std::vector<std::complex<float>>(tables.begin(), tables.end())));
    return {"tables", held, real_, 2 * std::ssize(tables)};
  }

  void describe_ends(LaunchBuilder& launch) const {
    launch.define("X_PARTS", problem_.parts);
    launch.define_type("y", problem_.dtype);
    launch.define("Y_PARTS", problem_.mirrored ? 1 : 2);
    launch.define_flag("CHIRPED", chirped_);
    launch.define_flag("INVERSE", problem_.inverse);
    launch.define_flag("MIRRORED", problem_.mirrored);
    launch.define_real("DIVISOR", real_, problem_.inverse ? divisor_ : 1);
    launch.argument("length", problem_.length);
    launch.argument("bins", problem_.bins);
    launch.argument("samples", problem_.samples);
    launch.divisor("inner", problem_.inner);
    launch.divisor("frames", problem_.frames);
    launch.argument("hop", problem_.frames > 1 ? problem_.hop : 0);
  }

  void add_pass(const Pass& pass) {
    const bool whole = pass.stride == 1;
    const bool from_signal = source_ == to_.reads[0];
    const std::int64_t transforms =
        std::min(group_points_ / pass.size, local_points_ / local_pitch(pass.size));
    const std::int64_t lines = whole ? transforms : floor_power_of_two(transforms);
    LaunchBuilder launch(kernel_);
    launch.require_arithmetic(real_, to_.features);
    launch.writes("y", pass.target.value_or(to_.writes[0]));
    launch.local_array("points", "Real2", lines * local_pitch(pass.size));
    launch.define("SIZE", pass.size);
    launch.define("LINES", lines);
    launch.define("PITCH", local_pitch(pass.size));
    launch.define_flag("WHOLE", whole);
    launch.define_flag("FROM_SIGNAL", from_signal);
    launch.define_flag("TO_BINS", !pass.target);
    launch.define_flag("LOADS_ACROSS", !whole || problem_.inner > 1);
    launch.define_flag("STORES_ACROSS", whole ? problem_.inner > 1 : pass.span > 1);
    launch.define_flag("TWIDDLES", pass.span > 1);
    launch.define_flag("FILTERS", pass.filters);
    launch.define_flag("IN_PAIRS", pass.in_pairs);
    launch.argument("tasks", lines_ * pass.stride);
    launch.divisor("stride", pass.stride);
    launch.divisor("span", pass.span);
    const bool shrinks = problem_.inverse && !has_filtered_;
    launch.define_flag("SHRINKS", shrinks);
    for (const std::int64_t radix : shrinks ? stage_radices(pass.size, kernel_.radix) : Shape())
      divisor_ /= static_cast<double>(std::bit_ceil<std::uint64_t>(radix));
    if (shrinks && pass.in_pairs) divisor_ /= 2;
    has_filtered_ = has_filtered_ || pass.filters;
    describe_ends(launch);
    const std::int64_t signal = problem_.outer * problem_.samples * problem_.inner * problem_.parts;
    std::vector<NamedInput> inputs{
        tables_for(pass, from_signal || !pass.target, launch),
        {"x", source_, from_signal ? problem_.dtype : real_, from_signal ? signal : 2 * lines_ * padded_}};
    if (from_signal && problem_.has_window)
      inputs.push_back({"window", to_.reads[1], problem_.dtype, problem_.length});
    read_inputs(launch, inputs, to_);
    to_.plan.launches.push_back(launch.for_groups(divide_up(lines_ * pass.stride, lines)));
    source_ = pass.target.value_or(source_);
  }

  const FourierProblem& problem_;
  FftPass kernel_;
  Destination& to_;
  DType real_;
  std::int64_t lines_;
  std::int64_t padded_;
  bool chirped_;
  std::int64_t local_points_;
  std::int64_t group_points_;
  // After the passes so far.
  ValueId source_;
  double divisor_;
  bool has_filtered_ = false;
};

}  // namespace

std::vector<Choice> choices(const FourierProblem& problem, const Features& features) {
  const int radix = !features.gpu ? 4 : features.few_registers || problem.dtype == DType::f64 ? 8 : 16;
  FftPass preferred{groups_of(padded_length(problem.length) > 128 * radix ? 256 : 128, features), radix};
  // A tenth of the time goes into addresses.
  preferred.fixed =
      features.gpu && problem.outer * problem.frames * problem.inner * problem.length >= 1 << 22 ? 1 : 0;
  return choices_around(preferred, &FftPass::radix, {4, 8, 16}, features);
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
