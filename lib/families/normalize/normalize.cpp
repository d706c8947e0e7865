#include "families/normalize/normalize.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "families/copy/problem.hpp"
#include "families/map/formulas.hpp"
#include "families/reduce/reducers.hpp"
#include "plan/arithmetic.hpp"
#include "plan/plan.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

using NormalizeKind = NormalizeProblem::Kind;

// What a work item may hold of its row.
constexpr std::int64_t max_item_chunks = 16;
constexpr std::int64_t max_item_bytes = 80;
constexpr std::int64_t max_row_threads = 512;
// With fewer, a device is better filled by cutting the lines.
constexpr std::int64_t min_line_items = 1 << 15;

// A normalisation is a reducer, the statistics `s` that it gives a row, and a formula over a value and those.
struct Recipe {
  Reducer::Kind reducer;
  std::string centre;    // s.x
  std::string residual;  // s.y
  std::string factor;    // s.z
  std::string formula;
  std::string unit;  // s.w, or empty
};

WindowAxis local_window(std::int64_t window, std::int64_t length) {
  const std::int64_t before = std::min((window - 1) / 2, length - 1);
  const std::int64_t after = std::min(window / 2, length - 1);
  return {length, length, before + 1 + after, 1, 1, before, after};
}

// A total is its window's root mean square, and s.z the root of the factor: both stay in range where their
// squares would not. By now `alpha` weighs the mean over the taps that local_window keeps.
Recipe local_response_recipe(const NormalizeProblem& problem) {
  const auto real = [&](double number) { return real_literal(problem.dtype, number); };
  const double hides_bias = std::sqrt(problem.epsilon) * (problem.dtype == DType::f64 ? 0x1p27 : 0x1p13);
  return {Reducer::Kind::sum, real(0), real(0),
          fmt::format("wide_power({0} < {1} ? sqrt({2} + {0} * {0}) : {0}, {3})",
                      fmt::format("exactly({} * acc)", real(std::sqrt(problem.alpha))), real(hides_bias),
                      real(problem.epsilon), real(-problem.beta)),
          "exactly(value * s.z) * s.z"};
}

Recipe recipe_for(const NormalizeProblem& problem) {
  const auto real = [&](double number) { return real_literal(problem.dtype, number); };
  const std::string zero = real(0);
  // Makes the whole row NaN where its greatest value is not finite.
  const std::string sum = fmt::format("(isfinite(acc.x) ? acc.y : {})", value_of(DType::f32, "0x7fc00000u"));
  // In two factors, since the reciprocal of a very large or small norm is out of range.
  const auto by_norm = [&](Reducer::Kind reducer) {
    const std::string scaled = problem.dtype == DType::f16 ? "value * s.y" : "product(value, s.y)";
    return Recipe{reducer, zero, "INVERSE_ROOT(acc)", "INVERSE_ROOT(acc)", "exactly(" + scaled + ") * s.z"};
  };
  const std::string count =
      problem.given_totals ? real(static_cast<double>(problem.unsharded.value().terms)) : "to_float(count)";
  const Levels levels(problem.dtype, problem.epsilon);
  const std::string rescaled = levels.vanishing ? "product(value, s.w)"
                               : levels.needed  ? "value * s.w"
                                                : "value";
  // A variance that is worked out is below 0 only by rounding. One that is given counts as it is.
  const std::string inverse_deviation =
      problem.moments ? fmt::format("(acc.z < {0} ? (acc.z + {1} < {0} ? {2} : rsqrt(acc.z + {1})) : {3})",
                                    zero, real(problem.epsilon), value_of(DType::f32, "0x7fc00000u"),
                                    levels.inverse_deviation())
                      : levels.inverse_deviation();
  switch (problem.kind) {
    case NormalizeKind::softmax:
      return {Reducer::Kind::log_sum_exp, "acc.x", zero, real(1) + " / " + sum,
              "decay(exactly(value - s.x)) * s.z"};
    case NormalizeKind::log_softmax:
      return {Reducer::Kind::log_sum_exp, "acc.x", "natural_log(" + sum + ")", zero,
              "exactly(value - s.x) - s.y"};
    case NormalizeKind::standardize:
      return {Reducer::Kind::inverse_deviation,
              "acc.x",
              "acc.y / " + levels.counted() + ".w",
              inverse_deviation,
              "(exactly(" + rescaled + " - s.x) - s.y) * s.z",
              levels.choice(1, 1 / levels.rescale, levels.rescale)};
    case NormalizeKind::root_mean_square:
      // Dividing each value by all of `rescale` would lose a small one beside a huge one.
      return {Reducer::Kind::squares_in_range,
              zero,
              zero,
              fmt::format("rsqrt({} / {} + {}) * {}", levels.needed ? "acc.x" : "acc", count,
                          levels.rescaled_epsilon(), levels.choice(1, 4 / levels.rescale, 1)),
              levels.needed ? "exactly(" + rescaled + ") * s.z" : "value * s.z",
              levels.choice(1, 0.25, levels.rescale)};
    case NormalizeKind::l1:
      return by_norm(Reducer::Kind::l1_norm);
    case NormalizeKind::l2:
      return by_norm(Reducer::Kind::l2_norm);
    default:
      return local_response_recipe(problem);
  }
}

Reducer reducer_for(const NormalizeProblem& problem) {
  return {.kind = recipe_for(problem).reducer, .epsilon = problem.epsilon, .partial = true};
}

int widest_element(const NormalizeProblem& problem) {
  return std::max(size_of(problem.dtype), size_of(problem.result));
}

// Whether two more operands can each be a buffer of their own. If not, a launch packs them into one first.
bool binds_two_more(const std::vector<ValueId>& buffers, int kept_free, const Choice& choice,
                    const Limits& limits) {
  return std::ssize(buffers) + 2 + kept_free <= limits.max_buffers && !choice.settings.contains("packed");
}

// The scale, and after it the bias.
ValueId packed_affine(const Affine& affine, Destination& to) {
  const int bytes = size_of(affine.dtype);
  const ValueId table = to.plan.add_temporary({2 * affine.size * bytes});
  if (affine.has_bias) {
    const JoinProblem join{bytes, 1, {affine.size, affine.size}};
    Destination both{to.limits, to.plan, {to.reads[1], to.reads[2]}, {table}};
    emit(join, choices(join, to.limits).front(), both);
  } else {
    // Adding -0 changes nothing, not even a zero's sign.
    const CopyProblem pad{bytes,
                          affine.size,
                          0,
                          {{2 * affine.size, 1, affine.size}},
                          Border::constant,
                          float_bits(affine.dtype, -0.0)};
    emit_part(pad, to.reads[1], table, to);
  }
  return table;
}

// What normalize_values.cl and .glsl expect. Appends the scale and bias, if any, to the buffers.
LaunchBuilder start_launch(const NormalizeProblem& problem, const Choice& choice, int lanes, Destination& to,
                           std::vector<ValueId>& buffers) {
  const Recipe recipe = recipe_for(problem);
  LaunchBuilder launch(choice.kernel, choice);
  ReducerCode(reducer_for(problem), problem.dtype, problem.length).define(launch, to.limits);
  launch.define_access("INPUT", size_of(problem.dtype), lanes);
  launch.define_access("OUTPUT", size_of(problem.result), lanes);
  launch.define("Statistics", problem.dtype == DType::f64 ? "double4" : "float4");
  launch.define(
      "STATISTICS(acc, count)",
      real_vector(problem.dtype, {recipe.centre, recipe.residual, recipe.factor,
                                  recipe.unit.empty() ? real_literal(problem.dtype, 0) : recipe.unit}));
  launch.define("NORMALIZE(value, s)", recipe.formula);
  launch.define("VALUE(bits)", value_of(problem.dtype, "bits"));
  launch.define("RESULT(value)", bits_of(problem.result, "value"));
  launch.divisor("length", problem.length);
  if (!problem.affine) return launch;

  const Affine& affine = *problem.affine;
  const int size = size_of(affine.dtype);
  const bool in_chunks = affine.period == 1 && affine.size % lanes == 0 && size * lanes <= 16;
  const bool packed = affine.has_bias && !binds_two_more(buffers, 0, choice, to.limits);
  const bool bias_buffer = affine.has_bias && !packed;
  launch.define_access("AFFINE", size, in_chunks ? lanes : 1);
  launch.define("AFFINE_BINDING", std::ssize(buffers));
  launch.define("BIAS_BINDING", std::ssize(buffers) + 1);
  launch.define("HAS_BIAS", affine.has_bias ? 1 : 0);
  launch.define("BIAS_BUFFER", bias_buffer ? 1 : 0);
  launch.define("AFFINE_VALUE(bits)", value_of(affine.dtype, "bits"));
  launch.define("ONE_LOOKUP", in_chunks || affine.period % lanes == 0 ? 1 : 0);
  launch.divisor("affine_period", affine.period);
  launch.divisor("affine_size", affine.size);
  if (!bias_buffer) launch.argument("bias_start", affine.size);
  buffers.push_back(packed ? packed_affine(affine, to) : to.reads[1]);
  if (bias_buffer) buffers.push_back(to.reads[2]);
  return launch;
}

int most_row_threads(const NormalizeProblem& problem, const Limits& limits) {
  return floor_power_of_two(
      std::min(limits.max_group_size, limits.local_memory_bytes / total_bytes(problem)));
}

// Rows in registers, `chunks` to a work item or the nearest that the device allows; nothing if they do not
// fit.
std::optional<Choice> rows_choice(const NormalizeProblem& problem, const Limits& limits,
                                  std::int64_t chunks) {
  const int size = widest_element(problem);
  const int lanes = widest_lanes(size, problem.length);
  const std::int64_t row_chunks = problem.length / lanes;
  const std::int64_t most = std::min<std::int64_t>(max_row_threads, most_row_threads(problem, limits));
  const int row_threads = floor_power_of_two(std::min(2 * divide_up(row_chunks, chunks) - 1, most));
  const std::int64_t item_chunks = divide_up(row_chunks, row_threads);
  if (item_chunks > max_item_chunks || item_chunks * lanes * size > max_item_bytes) return std::nullopt;
  // Narrow loads spend most of their time on addresses.
  const std::int64_t rows = problem.unsharded ? problem.unsharded->outer : problem.outer;
  const bool fixed = lanes * size < 8 && rows * problem.length >= (1 << 24);
  return make_choice("normalize_rows", limits, std::max(row_threads, 128))
      .with("row_threads", row_threads)
      .with("fixed", fixed ? 1 : 0);
}

// The kernels that need no launch before them, the best guess first.
std::vector<Choice> one_launch_choices(const NormalizeProblem& problem, const Limits& limits,
                                       std::int64_t inner) {
  const int size = widest_element(problem);
  std::vector<Choice> result;
  if (inner > 1) {
    if (problem.length > max_item_loads) return result;
    // All that the device has under way between its two reads should fit in cache.
    const int bytes = std::clamp(floor_power_of_two(128 / problem.length), 4, 16);
    add_varied(result,
               make_choice("normalize_lines", limits, 128).with("row_threads", 1).with("bytes", bytes),
               "bytes", {4, 8, 16});
    return result;
  }
  // An exponential for each of eight elements is enough work to hide the wait for fewer chunks.
  const int bytes =
      size == 2 && problem.kind <= NormalizeKind::log_softmax && problem.length % 8 == 0 ? 32 : 64;
  const int usual = std::min<int>(bytes / size / widest_lanes(size, problem.length), max_item_chunks);
  for (const int chunks : {usual, 1, 2, 4, 8, 16}) {
    if (const auto rows = rows_choice(problem, limits, chunks)) result.push_back(*rows);
  }
  const std::int64_t chunks = divide_up(problem.length * size, 16);
  for (const std::int64_t wanted :
       {std::clamp<std::int64_t>(chunks / 12, 1, 1024), std::int64_t{1024}, std::int64_t{256}}) {
    const int row_threads = std::min(floor_power_of_two(wanted), most_row_threads(problem, limits));
    if (row_threads > chunks || chunks > row_threads * max_item_loads) continue;
    result.push_back(
        make_choice("normalize_lines", limits, std::max(row_threads, 128)).with("row_threads", row_threads));
  }
  return result;
}

void emit_lines(const NormalizeProblem& problem, const Choice& choice, Destination& to) {
  const bool along = (problem.unsharded ? problem.unsharded->inner : problem.inner) == 1;
  const int size = widest_element(problem);
  const int lanes =
      along ? 16 / size
            : std::min({widest_lanes(size, problem.inner), std::max(choice["bytes"] / size, 1), 4});
  const std::int64_t row_chunks = along ? 1 : problem.inner / lanes;
  std::vector<ValueId> buffers{to.writes[0], to.reads[0]};
  LaunchBuilder launch = start_launch(problem, choice, lanes, to, buffers);
  define_row_lanes(launch, choice["row_threads"], 1);
  launch.define("ALONG", along ? 1 : 0);
  launch.argument("tasks", problem.outer * row_chunks);
  launch.divisor("row_chunks", row_chunks);
  to.plan.launches.push_back(launch.with_items(buffers, problem.outer * row_chunks * choice["row_threads"]));
}

void emit_rows(const NormalizeProblem& problem, const Choice& choice, Destination& to) {
  const int lanes = widest_lanes(widest_element(problem), problem.length);
  std::vector<ValueId> buffers{to.writes[0], to.reads[0]};
  LaunchBuilder launch = start_launch(problem, choice, lanes, to, buffers);
  define_row_lanes(launch, choice["row_threads"], 1);
  launch.define("CHUNKS", divide_up(problem.length / lanes, choice["row_threads"]));
  launch.argument("rows", problem.outer);
  launch.argument("row_chunks", problem.length / lanes);
  to.plan.launches.push_back(launch.with_items(buffers, problem.outer * choice["row_threads"]));
}

void define_given(const GivenMoments& moments, LaunchBuilder& launch) {
  launch.define("GIVEN_BYTES", size_of(moments.dtype));
  launch.define("GIVEN_VALUE(bits)", value_of(moments.dtype, "bits"));
}

// The given means and variances as one buffer of totals.
ValueId packed_moments(const NormalizeProblem& problem, Destination& to) {
  const GivenMoments& moments = *problem.moments;
  const ValueId totals = to.plan.add_temporary({moments.size * total_bytes(problem)});
  LaunchBuilder launch("pack_moments", make_choice("pack_moments", to.limits, 64));
  launch.require_arithmetic(problem.dtype, to.limits);
  launch.define("Acc", problem.dtype == DType::f64 ? "double4" : "float4");
  define_given(moments, launch);
  launch.argument("channels", moments.size);
  const std::size_t means = problem.statistics_read();
  to.plan.launches.push_back(launch.with_items({totals, to.reads[means], to.reads[means + 1]}, moments.size));
  return totals;
}

ValueId accumulate(const NormalizeProblem& problem, Destination& to) {
  if (problem.moments) return packed_moments(problem, to);
  if (problem.given_totals) return to.reads[problem.statistics_read()];
  const bool local = problem.kind == NormalizeKind::local_response;
  const ValueId totals = to.plan.add_temporary(
      {problem.outer * (local ? problem.length : 1) * problem.inner * total_bytes(problem)});
  local ? emit_part(local_totals(problem), to.reads[0], totals, to)
        : emit_part(line_totals(problem), to.reads[0], totals, to);
  return totals;
}

void emit_apply(NormalizeProblem problem, const Choice& choice, Destination& to) {
  const std::int64_t elements = problem.outer * problem.length * problem.inner;
  std::vector<ValueId> buffers{to.writes[0], to.reads[0]};
  const std::size_t means = problem.statistics_read();
  const bool reads_moments =
      problem.moments && binds_two_more(buffers, static_cast<int>(means) - 1, choice, to.limits);
  if (reads_moments) {
    buffers.insert(buffers.end(), {to.reads[means], to.reads[means + 1]});
  } else {
    buffers.push_back(accumulate(problem, to));
  }
  // There, every element has a total of its own.
  if (problem.kind == NormalizeKind::local_response) {
    // A window that is wider than the axis was cut, and with it the divisor of its mean.
    const std::int64_t length = problem.unsharded ? problem.unsharded->terms : problem.length;
    problem.alpha *= static_cast<double>(local_window(problem.window, length).kernel) /
                     static_cast<double>(problem.window);
    problem.outer = problem.length = 1;
    problem.inner = elements;
  }
  const int lanes = 16 / widest_element(problem);
  LaunchBuilder launch = start_launch(problem, choice, lanes, to, buffers);
  if (reads_moments) define_given(*problem.moments, launch);
  launch.define("CHUNKS", choice["chunks"]);
  launch.define("ROWS", problem.inner == 1 && problem.length >= lanes ? 1 : 0);
  launch.define("ALIGNED", problem.length % lanes == 0 ? 1 : 0);
  launch.argument("elements", elements);
  launch.argument("chunks", divide_up(elements, lanes));
  launch.divisor("inner", problem.inner);
  launch.divisor("blocks", problem.moments ? problem.moments->size : problem.outer);
  to.plan.launches.push_back(
      launch.with_items(buffers, divide_up(elements, std::int64_t{lanes} * choice["chunks"])));
}

}  // namespace

int total_bytes(const NormalizeProblem& problem) {
  return ReducerCode(reducer_for(problem), problem.dtype, problem.length).accumulator_bytes();
}

ReduceProblem line_totals(const NormalizeProblem& problem) {
  return {problem.dtype,    reducer_for(problem), problem.outer, problem.length, problem.inner, {},
          problem.unsharded};
}

WindowProblem local_totals(const NormalizeProblem& problem) {
  const Reducer root{.kind = Reducer::Kind::root_mean_square, .result = computed_type(problem.dtype)};
  return {problem.dtype, root, problem.outer, {local_window(problem.window, problem.length)},
          problem.inner, true};
}

std::vector<Choice> choices(const NormalizeProblem& problem, const Limits& limits) {
  const Unsharded whole = problem.unsharded.value_or(Unsharded{problem.outer, problem.length, problem.inner});
  std::vector<Choice> result;
  if (problem.kind != NormalizeKind::local_response && !problem.moments && !problem.given_totals) {
    result = one_launch_choices(problem, limits, whole.inner);
  }
  bool two_launches_win = result.empty() || limits.serial_items;
  if (!two_launches_win) {
    const Choice& best = result.front();
    const bool along_lines = best.kernel == "normalize_lines" && whole.inner == 1;
    const int lanes = widest_lanes(widest_element(problem), whole.inner == 1 ? problem.length : whole.inner);
    const bool needs_atomics = !along_lines && lanes * size_of(problem.result) < 4 && !limits.narrow_stores;
    const bool too_few_lines =
        best.kernel == "normalize_lines" && whole.outer * whole.inner * best["row_threads"] < min_line_items;
    two_launches_win = needs_atomics || too_few_lines;
  }
  const Choice apply = make_choice("normalize_apply", limits).with("chunks", 1);
  result.insert(two_launches_win ? result.begin() : result.end(), {apply, apply.with("chunks", 2)});
  result.push_back(result.front().with("fixed", 1));
  // What a device with few buffers does of itself.
  if (problem.moments) result.push_back(apply.with("packed", 1));
  return result;
}

void emit(const NormalizeProblem& problem, const Choice& choice, Destination& to) {
  require_indexable(problem.outer * problem.length * problem.inner);
  if (choice.kernel == "normalize_rows") return emit_rows(problem, choice, to);
  if (choice.kernel == "normalize_lines") return emit_lines(problem, choice, to);
  emit_apply(problem, choice, to);
}

}  // namespace tensorop
