#include "families/normalize/normalize.hpp"

#include <algorithm>
#include <cmath>

#include "families/copy/problem.hpp"
#include "families/map/formulas.hpp"
#include "families/reduce/reducers.hpp"
#include "families/reduce/row_lanes.hpp"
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

struct NormalizeRows : LaunchSettings {
  int row_threads = 1;
  KERNEL_SETTINGS("normalize_rows", row_threads)
};

struct NormalizeLines : LaunchSettings {
  int row_threads = 1;
  std::optional<int> bytes;  // Of the lines that a work item has side by side.
  KERNEL_SETTINGS("normalize_lines", row_threads, bytes)
};

struct NormalizeCpu : LaunchSettings {
  int piece = 4096;  // A work item takes rows of about so many elements in all.
  KERNEL_SETTINGS("normalize_cpu", piece)
};

struct SoftmaxStrips : LaunchSettings {
  int strip = 256;  // Lines for each work item.
  KERNEL_SETTINGS("softmax_strips", strip)
};

struct NormalizeWindow : LaunchSettings {
  int run = 8;  // Places along the axis for each work item.
  KERNEL_SETTINGS("normalize_window", run)
};

struct NormalizeApply : LaunchSettings {
  int chunks = 1;
  std::optional<int> packed;  // Does what a device with few buffers does of itself.
  KERNEL_SETTINGS("normalize_apply", chunks, packed)
};

// A normalisation is a reducer, and a file in portable/normalize that turns its total into results.
struct Recipe {
  Reducer::Kind reducer;
  std::string_view file;
};

WindowAxis local_window(std::int64_t window, std::int64_t length) {
  const std::int64_t before = std::min((window - 1) / 2, length - 1);
  const std::int64_t after = std::min(window / 2, length - 1);
  return {length, length, before + 1 + after, 1, 1, before, after};
}

Recipe recipe_for(const NormalizeProblem& problem) {
  switch (problem.kind) {
    case NormalizeKind::softmax:
    case NormalizeKind::log_softmax:
      return {Reducer::Kind::log_sum_exp, "softmax"};
    case NormalizeKind::standardize:
      return {Reducer::Kind::inverse_deviation, "standardize"};
    case NormalizeKind::root_mean_square:
      return {Reducer::Kind::squares_in_range, "root_mean_square"};
    case NormalizeKind::l1:
      return {Reducer::Kind::l1_norm, "by_norm"};
    case NormalizeKind::l2:
      return {Reducer::Kind::l2_norm, "by_norm"};
    default:
      return {Reducer::Kind::sum, "local_response"};
  }
}

void define_recipe(const NormalizeProblem& problem, LaunchBuilder& launch) {
  const DType type = problem.dtype;
  launch.define_file("NORMALIZATION", recipe_for(problem).file);
  if (problem.kind <= NormalizeKind::log_softmax)
    launch.define_flag("LOGARITHM", problem.kind == NormalizeKind::log_softmax);
  if (problem.kind == NormalizeKind::standardize)
    launch.define_flag("GIVEN_MOMENTS", problem.moments.has_value());
  if (problem.kind == NormalizeKind::root_mean_square && problem.given_totals)
    launch.define_real("ROW_LENGTH", type, static_cast<double>(problem.unsharded.value().terms));
  if (problem.kind != NormalizeKind::local_response) return;
  // By now `alpha` weighs the mean over the taps that local_window keeps.
  launch.define_real("ROOT_ALPHA", type, std::sqrt(problem.alpha));
  launch.define_real("MINUS_BETA", type, -problem.beta);
  launch.define_real("ADDEND", type, problem.epsilon);
  launch.define_real("HIDES_ADDEND", type,
                     std::sqrt(std::abs(problem.epsilon)) * (type == DType::f64 ? 0x1p27 : 0x1p13));
}

Reducer reducer_for(const NormalizeProblem& problem) {
  return {.kind = recipe_for(problem).reducer, .epsilon = problem.epsilon, .partial = true};
}

int widest_element(const NormalizeProblem& problem) {
  return std::max(size_of(problem.dtype), size_of(problem.result));
}

// Whether two more operands can each be a buffer of their own. If not, a launch packs them into one first.
bool binds_two_more(const LaunchBuilder& launch, int kept_free, const Features& features) {
  return launch.buffer_count() + 2 + kept_free <= features.max_buffers;
}

// The scale, and after it the bias.
ValueId packed_affine(const Affine& affine, Destination& to) {
  const int bytes = size_of(affine.dtype);
  const ValueId table = to.plan.add_temporary({2 * affine.size * bytes});
  if (affine.has_bias) {
    const JoinProblem join{bytes, 1, {affine.size, affine.size}};
    Destination both{to.features, to.plan, {to.reads[1], to.reads[2]}, {table}};
    emit(join, choices(join, to.features).front(), both);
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

// With bind_affine, what normalize_values.inc expects.
template <KernelSettings Kernel>
LaunchBuilder start_normalizing(const Kernel& kernel, const NormalizeProblem& problem, int lanes,
                                const Destination& to) {
  LaunchBuilder launch(kernel);
  const Reducer reducer =
      std::same_as<Kernel, NormalizeWindow> ? local_totals(problem).reducer : reducer_for(problem);
  ReducerKernel(reducer, problem.dtype, problem.length).define(launch, to.features);
  define_recipe(problem, launch);
  launch.writes_linkable(to.writes[0], size_of(problem.result), lanes);
  launch.reads_chunks("input", to.reads[0], size_of(problem.dtype), lanes);
  launch.define_type("output", problem.result);
  launch.divisor("length", problem.length);
  return launch;
}

void bind_affine(const NormalizeProblem& problem, int lanes, bool must_pack, LaunchBuilder& launch,
                 Destination& to) {
  if (!problem.affine) return;
  const Affine& affine = *problem.affine;
  const int size = size_of(affine.dtype);
  const bool in_chunks = affine.period == 1 && affine.size % lanes == 0 && size * lanes <= 16;
  const bool packed = affine.has_bias && (must_pack || !binds_two_more(launch, 0, to.features));
  const bool bias_buffer = affine.has_bias && !packed;
  const int chunk_lanes = in_chunks ? lanes : 1;
  launch.reads_chunks("scales", packed ? packed_affine(affine, to) : to.reads[1], size, chunk_lanes);
  if (bias_buffer) launch.reads("biases", to.reads[2], chunk_type(std::int64_t{size} * chunk_lanes));
  launch.define_type("scales", affine.dtype);
  launch.define_flag("HAS_BIAS", affine.has_bias);
  launch.define_flag("BIAS_BUFFER", bias_buffer);
  launch.define_flag("ONE_LOOKUP", in_chunks || affine.period % lanes == 0);
  launch.divisor("affine_period", affine.period);
  launch.divisor("affine_size", affine.size);
  if (!bias_buffer) launch.argument("bias_start", affine.size);
}

int most_row_threads(const NormalizeProblem& problem, const Features& features) {
  return floor_power_of_two(
      std::min(features.max_group_size, features.local_memory_bytes / total_bytes(problem)));
}

// Rows in registers, `chunks` to a work item or the nearest that the device allows; nothing if they do not
// fit.
std::optional<Choice> rows_choice(const NormalizeProblem& problem, const Features& features,
                                  std::int64_t chunks) {
  const int size = widest_element(problem);
  const int lanes = widest_lanes(size, problem.length);
  const std::int64_t row_chunks = problem.length / lanes;
  const std::int64_t most = std::min<std::int64_t>(max_row_threads, most_row_threads(problem, features));
  const int row_threads = floor_power_of_two(std::min(2 * divide_up(row_chunks, chunks) - 1, most));
  const std::int64_t item_chunks = divide_up(row_chunks, row_threads);
  if (item_chunks > max_item_chunks || item_chunks * lanes * size > max_item_bytes) return std::nullopt;
  // Narrow loads spend most of their time on addresses.
  const std::int64_t rows = problem.unsharded ? problem.unsharded->outer : problem.outer;
  const bool fixed = lanes * size < 8 && rows * problem.length >= (1 << 24);
  return Choice(NormalizeRows{groups_of(std::max(row_threads, 128), features), row_threads})
      .with_fixed(fixed ? 1 : 0);
}

// The kernels that need no launch before them, the best guess first.
std::vector<Choice> one_launch_choices(const NormalizeProblem& problem, const Features& features,
                                       std::int64_t inner) {
  const int size = widest_element(problem);
  std::vector<Choice> result;
  if (inner > 1) {
    // All that the device has under way between its two reads should fit in cache.
    const int sharing = floor_power_of_two(std::min<std::int64_t>(problem.length / 8, 32));
    for (const int threads : {features.gpu && sharing >= 8 ? sharing : 1, 1, sharing / 2, sharing}) {
      const LaunchSettings launch = groups_of(threads > 8 ? 256 : 128, features);
      if (threads == 0 || problem.length > threads * max_item_loads ||
          launch.group > most_row_threads(problem, features))
        continue;
      const int bytes = threads > 1 ? 4 * size : std::clamp(floor_power_of_two(128 / problem.length), 4, 16);
      add_varied(result, NormalizeLines{launch, threads, bytes}, &NormalizeLines::bytes, {4, 8, 16});
    }
    return result;
  }
  // An exponential for each of eight elements is enough work to hide the wait for fewer chunks.
  const int bytes =
      size == 2 && problem.kind <= NormalizeKind::log_softmax && problem.length % 8 == 0 ? 32 : 64;
  const int preferred = std::min<int>(bytes / size / widest_lanes(size, problem.length), max_item_chunks);
  for (const int chunks : {preferred, 1, 2, 4, 8, 16}) {
    if (const auto rows = rows_choice(problem, features, chunks)) result.push_back(*rows);
  }
  const std::int64_t chunks = divide_up(problem.length * size, 16);
  for (const std::int64_t wanted :
       {std::clamp<std::int64_t>(chunks / 12, 1, 1024), std::int64_t{1024}, std::int64_t{256}}) {
    const int row_threads = std::min(floor_power_of_two(wanted), most_row_threads(problem, features));
    if (row_threads > chunks || chunks > row_threads * max_item_loads) continue;
    result.emplace_back(NormalizeLines{groups_of(std::max(row_threads, 128), features), row_threads});
  }
  return result;
}

void emit_normalizing(const NormalizeLines& kernel, const NormalizeProblem& problem, Destination& to) {
  const bool along = (problem.unsharded ? problem.unsharded->inner : problem.inner) == 1;
  const int size = widest_element(problem);
  const int lanes =
      along ? 16 / size
            : std::min({widest_lanes(size, problem.inner), std::max(kernel.bytes.value() / size, 1), 4});
  const std::int64_t row_chunks = along ? 1 : problem.inner / lanes;
  LaunchBuilder launch = start_normalizing(kernel, problem, lanes, to);
  bind_affine(problem, lanes, false, launch, to);
  define_row_lanes(launch, {kernel.group, kernel.row_threads, along ? 1 : kernel.group / kernel.row_threads},
                   "Acc", to.features);
  launch.define_flag("ALONG", along);
  launch.argument("tasks", problem.outer * row_chunks);
  launch.divisor("row_chunks", row_chunks);
  to.plan.launches.push_back(launch.for_items(problem.outer * row_chunks * kernel.row_threads));
}

void emit_normalizing(const NormalizeRows& kernel, const NormalizeProblem& problem, Destination& to) {
  const int lanes = widest_lanes(widest_element(problem), problem.length);
  LaunchBuilder launch = start_normalizing(kernel, problem, lanes, to);
  bind_affine(problem, lanes, false, launch, to);
  define_row_lanes(launch, {kernel.group, kernel.row_threads}, "Acc", to.features);
  launch.define("CHUNKS", divide_up(problem.length / lanes, kernel.row_threads));
  launch.define_flag("FEW_ROWS", to.features.gpu && !to.features.few_registers &&
                                     problem.outer * kernel.row_threads <= 512 * units_to_fill(to.features));
  launch.argument("rows", problem.outer);
  launch.argument("row_chunks", problem.length / lanes);
  to.plan.launches.push_back(launch.for_items(problem.outer * kernel.row_threads));
}

void bind_given_moments(const NormalizeProblem& problem, LaunchBuilder& launch, const Destination& to) {
  launch.reads("means", to.reads[problem.statistics_read()]);
  launch.reads("variances", to.reads[problem.statistics_read() + 1]);
  launch.define_type("means", problem.moments.value().dtype);
}

void emit_normalizing(const NormalizeCpu& kernel, const NormalizeProblem& problem, Destination& to) {
  const std::int64_t item_rows = divide_up(kernel.piece, problem.length);
  LaunchBuilder launch = start_normalizing(kernel, problem, 1, to);
  bind_affine(problem, 1, false, launch, to);
  if (problem.moments) bind_given_moments(problem, launch, to);
  launch.divisor("blocks", problem.moments ? problem.moments->size : 1);
  launch.define_flag("AFFINE_STEP", problem.affine && problem.affine->period == 1);
  launch.argument("rows", problem.outer);
  launch.argument("item_rows", item_rows);
  to.plan.launches.push_back(launch.for_items(divide_up(problem.outer, item_rows)));
}

void emit_normalizing(const SoftmaxStrips& kernel, const NormalizeProblem& problem, Destination& to) {
  const std::int64_t strips = divide_up(problem.inner, kernel.strip);
  LaunchBuilder launch = start_normalizing(kernel, problem, 1, to);
  launch.define("STRIP", kernel.strip);
  launch.argument("lines", problem.inner);
  launch.divisor("strips", strips);
  to.plan.launches.push_back(launch.for_items(problem.outer * strips));
}

// The given means and variances as one buffer of totals.
ValueId packed_moments(const NormalizeProblem& problem, Destination& to) {
  const std::int64_t channels = problem.moments.value().size;
  const ValueId totals = to.plan.add_temporary({channels * total_bytes(problem)});
  LaunchBuilder launch("pack_moments", groups_of(64, to.features));
  launch.require_arithmetic(problem.dtype, to.features);
  launch.writes("totals", totals, "Real4");
  bind_given_moments(problem, launch, to);
  launch.argument("channels", channels);
  to.plan.launches.push_back(launch.for_items(channels));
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

// A window that is wider than the axis is cut, and with it the divisor of its mean.
NormalizeProblem with_cut_window(NormalizeProblem problem) {
  const std::int64_t length = problem.unsharded ? problem.unsharded->terms : problem.length;
  problem.alpha *=
      static_cast<double>(local_window(problem.window, length).kernel) / static_cast<double>(problem.window);
  return problem;
}

// Each result takes many instructions, so a work item has only as many side by side as fill a word.
int window_lanes(const NormalizeProblem& problem) {
  return size_of(problem.dtype) == 2 && problem.inner % 2 == 0 ? 2 : 1;
}

void emit_normalizing(const NormalizeWindow& kernel, const NormalizeProblem& problem, Destination& to) {
  const WindowAxis window =
      local_window(problem.window, problem.unsharded ? problem.unsharded->terms : problem.length);
  const std::int64_t runs = divide_up(problem.length, kernel.run);
  const std::int64_t row_chunks = problem.inner / window_lanes(problem);
  LaunchBuilder launch = start_normalizing(kernel, with_cut_window(problem), window_lanes(problem), to);
  launch.define("RUN", kernel.run);
  launch.define("WINDOW", window.kernel);
  launch.define("BEFORE", window.pad_before);
  launch.argument("tasks", problem.outer * runs * row_chunks);
  launch.divisor("runs", runs);
  launch.divisor("row_chunks", row_chunks);
  to.plan.launches.push_back(launch.for_items(problem.outer * runs * row_chunks));
}

void emit_normalizing(const NormalizeApply& kernel, const NormalizeProblem& whole, Destination& to) {
  NormalizeProblem problem = whole;
  const std::int64_t elements = problem.outer * problem.length * problem.inner;
  // There, every element has a total of its own.
  if (problem.kind == NormalizeKind::local_response) {
    problem = with_cut_window(whole);
    problem.outer = problem.length = 1;
    problem.inner = elements;
  }
  const int lanes = 16 / widest_element(problem);
  const bool must_pack = kernel.packed.has_value();
  LaunchBuilder launch = start_normalizing(kernel, problem, lanes, to);
  if (problem.moments && !must_pack &&
      binds_two_more(launch, static_cast<int>(problem.statistics_read()) - 1, to.features)) {
    bind_given_moments(problem, launch, to);
  } else {
    launch.reads("totals", accumulate(whole, to), "Acc");
  }
  bind_affine(problem, lanes, must_pack, launch, to);
  launch.define("CHUNKS", kernel.chunks);
  launch.define_flag("ROWS", problem.inner == 1 && problem.length >= lanes);
  launch.define_flag("ALIGNED", problem.length % lanes == 0);
  launch.argument("elements", elements);
  launch.argument("chunks", divide_up(elements, lanes));
  launch.divisor("inner", problem.inner);
  launch.divisor("blocks", problem.moments ? problem.moments->size : problem.outer);
  to.plan.launches.push_back(launch.for_items(divide_up(elements, std::int64_t{lanes} * kernel.chunks)));
}

}  // namespace

int total_bytes(const NormalizeProblem& problem) {
  return ReducerKernel(reducer_for(problem), problem.dtype, problem.length).accumulator_bytes();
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

std::vector<Choice> choices(const NormalizeProblem& problem, const Features& features) {
  const Unsharded whole = problem.unsharded.value_or(Unsharded{problem.outer, problem.length, problem.inner});
  std::vector<Choice> result;
  const bool finds_totals =
      problem.kind != NormalizeKind::local_response && !problem.moments && !problem.given_totals;
  if (finds_totals) result = one_launch_choices(problem, features, whole.inner);
  bool two_launches_win = result.empty() || features.serial_items;
  if (!two_launches_win) {
    const Choice& best = result.front();
    const bool along_lines = best.is<NormalizeLines>() && whole.inner == 1;
    const int lanes = widest_lanes(widest_element(problem), whole.inner == 1 ? problem.length : whole.inner);
    const bool needs_atomics = !along_lines && lanes * size_of(problem.result) < 4 && !features.narrow_stores;
    const bool too_few_lines =
        best.is<NormalizeLines>() &&
        whole.outer * whole.inner * best.as<NormalizeLines>().row_threads < min_line_items;
    two_launches_win = needs_atomics || too_few_lines;
  }
  const NormalizeApply apply{groups_of(256, features)};
  result.insert(two_launches_win ? result.begin() : result.end(),
                {apply, with(apply, &NormalizeApply::chunks, 2)});
  result.push_back(result.front().with_fixed(1));
  if (problem.moments) result.emplace_back(with(apply, &NormalizeApply::packed, 1));
  if (problem.kind == NormalizeKind::local_response && problem.window <= 11) {
    std::vector<Choice> windows;
    add_varied(windows, NormalizeWindow{groups_of(128, features), features.gpu ? 8 : 2},
               &NormalizeWindow::run, {4, 16});
    result.insert(features.gpu ? result.begin() : result.end(), windows.begin(), windows.end());
  }
  if ((finds_totals || problem.moments) && whole.inner == 1 && features.serial_items) {
    // A few long rows would leave cores idle.
    const bool fills = whole.outer >= features.compute_units || problem.length <= 1 << 18;
    result.emplace(fills ? result.begin() : result.end(), NormalizeCpu{{1}});
  }
  if (finds_totals && problem.kind <= NormalizeKind::log_softmax && features.serial_items &&
      !problem.affine && whole.inner > 1 && problem.length <= 1024)
    result.emplace(result.begin(), SoftmaxStrips{{1}});
  return result;
}

void emit(const NormalizeProblem& problem, const Choice& choice, Destination& to) {
  require_indexable(problem.outer * problem.length * problem.inner);
  KernelTable<NormalizeRows, NormalizeLines, NormalizeCpu, SoftmaxStrips, NormalizeWindow,
              NormalizeApply>::visit(choice,
                                     [&](const auto& kernel) { emit_normalizing(kernel, problem, to); });
}

}  // namespace tensorop
