#include <algorithm>
#include <bit>
#include <cmath>

#include "families/resize/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

struct Resize : LaunchSettings {
  int values = 16;           // Outputs that a work item should have, which it makes up with planes.
  std::optional<int> apart;  // 1 to give each axis a pass of its own.
  KERNEL_SETTINGS("resize", values, apart)
};

// More taps than this are a loop, and their axis gets a pass of its own.
constexpr std::int64_t max_unrolled_taps = 4;
// Keeps a work item within any driver's limit on loops.
constexpr std::int64_t max_taps = 4096;

// One launch, on [planes, rows, columns, channels]; `rows` may be an axis of one position that stays.
struct ResizePass {
  TensorInfo input;
  TensorInfo output;
  const ResizeAxis* rows = nullptr;
  const ResizeAxis* columns = nullptr;
  double input_scale = 1;  // What the values in each have been multiplied by.
  double output_scale = 1;
};

// No sum of integers or of f16 values leaves the range of f32.
bool may_overflow(const ResizeProblem& problem) {
  return problem.interpolate && is_float(problem.input.dtype) && problem.input.dtype != DType::f16;
}

// A later pass may bring back what an earlier one took beyond the range. An axis less than doubles a value.
void leave_headroom(std::vector<ResizePass>& passes) {
  for (std::size_t i = 0; i + 1 < passes.size(); ++i) {
    passes[i].output_scale = passes[i].input_scale / (passes[i].rows != nullptr ? 4 : 2);
    passes[i + 1].input_scale = passes[i].output_scale;
  }
}

// Neighbouring axes share a pass. Passes that shrink go first, so that what lies between them is small.
std::vector<ResizePass> passes_for(const ResizeProblem& problem, bool apart) {
  std::vector<ResizePass> passes;
  for (std::size_t i = problem.axes.size(); i-- > 0;) {
    ResizePass pass{.columns = &problem.axes[i]};
    if (!apart && i > 0 && problem.axes[i - 1].axis + 1 == pass.columns->axis &&
        std::max(problem.axes[i - 1].taps, pass.columns->taps) <= max_unrolled_taps) {
      pass.rows = &problem.axes[--i];
    }
    passes.push_back(pass);
  }
  // Long taps along the last axis are read in scattered pieces, which counts as shrinking less.
  const auto growth = [&](const ResizeAxis* axis) {
    if (axis == nullptr) return 1.0;
    const bool is_scattered = axis->axis + 1 == problem.input.shape.size() && axis->taps > max_unrolled_taps;
    return is_scattered ? std::sqrt(std::sqrt(axis->growth)) : axis->growth;
  };
  std::ranges::stable_sort(passes, {},
                           [&](const ResizePass& pass) { return growth(pass.rows) * growth(pass.columns); });

  TensorInfo current = problem.input;
  for (ResizePass& pass : passes) {
    pass.input = current;
    for (const ResizeAxis* axis : {pass.rows, pass.columns}) {
      if (axis != nullptr) current.shape[axis->axis] = axis->outputs.count;
    }
    const bool unrounded = problem.interpolate && &pass != &passes.back() && current.dtype != DType::f64;
    current.dtype = unrounded ? DType::f32 : problem.input.dtype;
    pass.output = current;
  }
  if (problem.overshoots && may_overflow(problem)) leave_headroom(passes);
  return passes;
}

// Each tap is an offset, negative outside the input, and a weight: two words, or two double words for f64.
template <typename Word, typename Real>
void write_taps(const ResizeAxis& axis, std::int64_t stride, std::int64_t start, const TableWriter& write) {
  constexpr std::int64_t piece_taps = 1 << 16;
  const std::int64_t piece = divide_up(piece_taps, axis.taps);
  std::vector<std::array<Word, 2>> table;
  for (std::int64_t first = 0; first < axis.outputs.count; first += piece) {
    const std::int64_t count = std::min(piece, axis.outputs.count - first);
    table.resize(count * axis.taps);
    parallel_for({0, count}, piece / 8 + 1, [&](Range part) {
      std::vector<ResizeTap> taps;
      for (std::int64_t i = part.first; i < part.first + part.count; ++i) {
        axis.list_taps(axis.outputs.first + first + i, taps);
        std::ranges::transform(taps, table.begin() + i * axis.taps, [&](const ResizeTap& tap) {
          return std::array{
              static_cast<Word>(tap.position < 0 ? -1 : (tap.position - axis.first_input) * stride),
              std::bit_cast<Word>(static_cast<Real>(tap.weight))};
        });
      }
    });
    write((start + first * axis.taps) * std::int64_t{2 * sizeof(Word)}, std::as_bytes(std::span(table)));
  }
}

template <typename Word, typename Real>
Temporary tap_table(const ResizeAxis& rows, std::int64_t row_stride, const ResizeAxis& columns,
                    std::int64_t stride) {
  const std::int64_t row_taps = rows.outputs.count * rows.taps;
  const std::int64_t taps = row_taps + columns.outputs.count * columns.taps;
  require_indexable(taps);
  const auto fill = [=](const TableWriter& write) {
    write_taps<Word, Real>(rows, row_stride, 0, write);
    write_taps<Word, Real>(columns, stride, row_taps, write);
  };
  Temporary table{.bytes = taps * std::int64_t{2 * sizeof(Word)}};
  if (rows.is_long || columns.is_long) {
    table.fill = fill;
    return table;
  }
  table.contents.resize(table.bytes);
  fill([&](std::int64_t offset, std::span<const std::byte> bytes) {
    std::ranges::copy(bytes, table.contents.begin() + offset);
  });
  return table;
}

void define_values(const ResizeProblem& problem, const ResizePass& pass, const Features& features,
                   LaunchBuilder& launch) {
  const DType type = problem.input.dtype;
  Bits outside = pass.output.dtype == type && pass.output_scale == 1
                     ? problem.outside
                     : float_bits(pass.output.dtype, to_double(type, problem.outside) * pass.output_scale);
  if (size_of(pass.output.dtype) < 8) outside |= outside << 32;
  launch.element_argument("outside", outside);
  launch.define_flag("INTERPOLATE", problem.interpolate);
  launch.define_flag("MAY_OVERFLOW", may_overflow(problem));
  if (!problem.interpolate) return;
  if (pass.output_scale != pass.input_scale)
    launch.define_real("GAIN", type, pass.output_scale / pass.input_scale);
  launch.require_arithmetic(type, features);
  launch.define_type("input", pass.input.dtype);
  launch.define_type("output", pass.output.dtype);
  if (is_float(pass.output.dtype)) return;
  launch.define_flag("TRUNCATES", problem.truncates);
  launch.define_real("LOWEST", type, static_cast<double>(lowest_of(type)));
  // The greatest f32 that an i32 holds.
  launch.define_real("HIGHEST", type, std::min(static_cast<double>(highest_of(type)), 0x1p31 - 128));
}

void emit_pass(const ResizeProblem& problem, const ResizePass& pass, const Resize& kernel, ValueId source,
               ValueId target, Destination& to) {
  const ResizeAxis stays{.list_taps = [](std::int64_t, std::vector<ResizeTap>& taps) { taps = {{0, 1}}; }};
  const ResizeAxis& rows = pass.rows != nullptr ? *pass.rows : stays;
  const ResizeAxis& columns = *pass.columns;
  // Moving a 64-bit element is moving two words.
  const int words = !problem.interpolate && size_of(pass.input.dtype) == 8 ? 2 : 1;
  const int input_size = size_of(pass.input.dtype) / words;
  const int output_size = size_of(pass.output.dtype) / words;
  const std::span shape(pass.input.shape);
  const std::int64_t planes = product(shape.first(pass.rows != nullptr ? rows.axis : columns.axis));
  const std::int64_t channels = product(shape.subspan(columns.axis + 1)) * words;
  require_indexable(std::max(pass.input.elements(), pass.output.elements()) * words);
  if (columns.taps > max_taps) {
    throw unsupported("an output would be made of {} inputs along one axis, and the limit is {}",
                      columns.taps, max_taps);
  }

  // A chunk is channels of one pixel where those fill a word, and else a word's worth of any elements.
  const int channel_lanes = widest_lanes(std::max(input_size, output_size), channels);
  const bool one_pixel = channel_lanes * output_size >= 4;
  const int lanes =
      one_pixel ? channel_lanes : widest_lanes(4 * output_size, columns.outputs.count * channels);
  const int input_lanes = one_pixel ? lanes : 1;
  const std::int64_t row_chunks = columns.outputs.count * channels / lanes;
  const std::int64_t most_planes = columns.taps > max_unrolled_taps ? 1 : std::max(kernel.values / lanes, 1);
  const std::int64_t item_planes = floor_power_of_two(std::min(planes, most_planes));
  const std::int64_t items = divide_up(planes, item_planes) * rows.outputs.count * row_chunks;

  LaunchBuilder launch(kernel);
  define_values(problem, pass, to.features, launch);
  launch.writes_chunks("output", target, output_size, lanes);
  launch.reads_chunks("input", source, input_size, input_lanes);
  launch.define("PLANES", item_planes);
  launch.define("ROW_TAPS", rows.taps);
  launch.define("COLUMN_TAPS",
                columns.taps > max_unrolled_taps ? "arg_column_taps" : std::to_string(columns.taps));
  launch.argument("column_taps", columns.taps);
  launch.argument("items", items);
  launch.argument("planes", planes);
  launch.argument("plane_chunks", pass.input.elements() * words / planes / input_lanes);
  launch.divisor("rows", rows.outputs.count);
  launch.divisor("row_chunks", row_chunks);
  launch.divisor("pixel_chunks", channels / input_lanes);

  const std::int64_t stride = channels / input_lanes;
  const std::int64_t row_stride = shape[columns.axis] * stride;
  const ValueId taps = to.plan.add_temporary(
      input_size == 8 ? tap_table<std::int64_t, double>(rows, row_stride, columns, stride)
                      : tap_table<std::int32_t, float>(rows, row_stride, columns, stride));
  launch.define("Tap", input_size == 8 ? "long2" : "int2");
  launch.reads("taps", taps, "Tap");
  to.plan.launches.push_back(launch.for_items(items));
}

}  // namespace

std::vector<Choice> choices(const ResizeProblem& problem, const Features& features) {
  const Resize joined{groups_of(256, features), features.serial_items ? 4 : 16};
  std::vector<Choice> result = choices_around(joined, &Resize::values, {1, 4, 8, 16, 32}, features);
  // Sixteen taps for each output cost more than a second trip through memory, though less than a launch.
  const auto is_cubic = [](const ResizeAxis& axis) { return axis.taps == max_unrolled_taps; };
  if (std::ranges::count_if(problem.axes, is_cubic) > 1)
    result.insert(problem.input.elements() >= 1 << 18 ? result.begin() : result.end(),
                  with(joined, &Resize::apart, 1));
  return result;
}

void emit(const ResizeProblem& problem, const Choice& choice, Destination& to) {
  const std::vector<ResizePass> passes = passes_for(problem, choice.as<Resize>().apart.has_value());
  ValueId source = to.reads[0];
  for (const ResizePass& pass : passes) {
    const ValueId target =
        &pass == &passes.back() ? to.writes[0] : to.plan.add_temporary({pass.output.bytes()});
    emit_pass(problem, pass, choice.as<Resize>(), std::exchange(source, target), target, to);
  }
}

}  // namespace tensorop
