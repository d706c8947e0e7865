#include <algorithm>
#include <optional>

#include "families/copy/copy_view.hpp"
#include "families/copy/problem.hpp"
#include "families/copy/transpose.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

// Beyond this, most of what a vector's loads fetch is thrown away.
constexpr std::int64_t max_span_bytes = 80;
// In shorter rows most vectors are seams.
constexpr std::int64_t min_row_bytes = 48;
// Lets a processor's cores share one long row.
constexpr std::int64_t line_piece_pixels = 16384;

struct CopyRows : LaunchSettings {
  int vectors = 1;
  KERNEL_SETTINGS("copy_rows", vectors)
};

struct CopyLines : LaunchSettings {
  KERNEL_SETTINGS("copy_lines")
};

struct CopyGeneral : LaunchSettings {
  int words = 4;
  KERNEL_SETTINGS("copy_general", words)
};

using CopyKernels = KernelTable<CopyRows, CopyLines, CopyGeneral>;

// How copy_rows sees a copy; its source explains the terms.
struct Rows {
  int axis = 0;
  Shape pixel_offsets{0};
  std::int64_t pixel_start = 0;  // From the position on the row's axis to the pixel's lowest element.
  std::int64_t pitch = 1;
  std::int64_t pixels = 0;
  std::int64_t span = 0;
  std::int64_t skew = -1;
  bool seams = true;
  std::int64_t bytes = 0;
};

std::int64_t output_elements(const CopyProblem& copy) {
  std::int64_t elements = 1;
  for (const CopyAxis& axis : copy.axes) elements *= axis.extent;
  return elements;
}

void use_last_axis_as_pixel(const CopyProblem& copy, Rows& rows) {
  const CopyAxis& last = copy.axes.back();
  rows.axis -= 1;
  rows.pixel_start = std::min<std::int64_t>(0, (last.source_extent - 1) * last.source_stride);
  rows.pixel_offsets.clear();
  for (std::int64_t i = 0; i < last.extent; ++i) {
    const std::int64_t position = source_position(last, copy.border, i);
    rows.pixel_offsets.push_back(position < 0 ? -1 : position * last.source_stride - rows.pixel_start);
  }
}

// The distance of every span from an aligned address, if it is the same for all.
std::int64_t constant_skew(const CopyProblem& copy, const Rows& rows) {
  const std::int64_t lanes = 16 / copy.element_bytes;
  const CopyAxis& row = copy.axes[rows.axis];
  const auto outer = std::span(copy.axes).first(rows.axis);
  const std::int64_t pixel = std::ssize(rows.pixel_offsets);
  const bool constant =
      lanes % pixel == 0 && rows.pixels * rows.pitch % lanes == 0 &&
      (outer.empty() || rows.bytes % 16 == 0) &&
      std::ranges::all_of(outer, [&](const CopyAxis& axis) { return axis.source_stride % lanes == 0; });
  if (!constant) return -1;
  const std::int64_t lowest = copy.source_offset + rows.pixel_start - row.pad_before * rows.pitch +
                              std::min<std::int64_t>(0, (rows.pixels - 1) * rows.pitch);
  return modulo(lowest, lanes) * copy.element_bytes;
}

std::optional<Rows> as_rows(const CopyProblem& copy) {
  const std::int64_t lanes = 16 / copy.element_bytes;
  Rows rows{.axis = static_cast<int>(copy.axes.size()) - 1};
  if (rows.axis > 0 && copy.axes.back().extent < lanes) use_last_axis_as_pixel(copy, rows);
  const CopyAxis& row = copy.axes[rows.axis];
  const std::int64_t pixel = std::ssize(rows.pixel_offsets);
  rows.pitch = row.source_stride;
  rows.pixels = divide_up(lanes + pixel - std::gcd(lanes, pixel), pixel);
  rows.span = (rows.pixels - 1) * std::abs(rows.pitch) + std::ranges::max(rows.pixel_offsets) + 1;
  if (rows.span * copy.element_bytes > max_span_bytes) return std::nullopt;
  rows.bytes = row.extent * pixel * copy.element_bytes;
  rows.seams = rows.bytes % 16 != 0 || is_padded(row);
  rows.skew = constant_skew(copy, rows);
  return rows;
}

void describe_source(const CopyProblem& copy, LaunchBuilder& launch) {
  Shape extents;
  Shape strides;
  Shape pads;
  Shape source_extents;
  std::int64_t padded_axes = 0;
  for (const CopyAxis& axis : copy.axes) {
    if (is_padded(axis)) padded_axes |= std::int64_t{1} << extents.size();
    extents.push_back(axis.extent);
    strides.push_back(axis.source_stride);
    pads.push_back(axis.pad_before);
    source_extents.push_back(axis.source_extent);
  }
  require_indexable(copy.source_elements);
  launch.argument("elements", output_elements(copy));
  launch.define("RANK", std::ssize(extents));
  launch.define("PADDED_AXES", padded_axes);
  launch.define("BORDER", static_cast<int>(copy.border));
  launch.define("INPUT_BYTES", copy.element_bytes);
  launch.argument("offset", copy.source_offset);
  launch.element_argument("fill", copy.fill);
  launch.divisors("extent", extents);
  launch.arguments("stride", strides);
  launch.arguments("pad", pads);
  launch.arguments("source_extent", source_extents);
}

void describe_rows(const Rows& rows, LaunchBuilder& launch) {
  launch.define("ROW_AXIS", rows.axis);
  launch.define("PIXEL", std::ssize(rows.pixel_offsets));
  launch.define_list("PIXEL_OFFSET", rows.pixel_offsets);
  launch.define("PIXEL_START", rows.pixel_start);
  launch.define("PITCH", rows.pitch);
}

void bind_words(const CopyProblem& copy, LaunchBuilder& launch, const Destination& to) {
  launch.writes_chunks("output", to.writes[0], copy.element_bytes, 4 / copy.element_bytes);
  launch.reads("input", to.reads[0]);
}

// Each of these completes a launch, and returns its number of work items.

std::int64_t complete(const CopyRows& kernel, const CopyProblem& copy, LaunchBuilder& launch,
                      const Destination& to) {
  const Rows rows = as_rows(copy).value();
  const std::int64_t lanes = 16 / copy.element_bytes;
  const std::int64_t vectors = divide_up(output_elements(copy), lanes);
  describe_rows(rows, launch);
  bind_words(copy, launch, to);
  launch.writes("output_vectors", to.writes[0], "uint4");
  launch.reads("input_vectors", to.reads[0], "uint4");
  if (rows.seams) {
    launch.local_array("seams", "int", std::int64_t{kernel.group} * kernel.vectors);
    launch.local_array("seam_count", "int", 1);
  }
  launch.define("VECTORS", kernel.vectors);
  launch.define("PIXELS", rows.pixels);
  launch.define("SPAN_BYTES", rows.span * copy.element_bytes);
  launch.define("SKEW", rows.skew);
  launch.define_flag("SEAMS", rows.seams);
  launch.argument("vectors", vectors);
  launch.argument("last_source_vector", std::max<std::int64_t>(copy.source_elements - 1, 0) / lanes);
  return divide_up(vectors, kernel.vectors);
}

std::int64_t complete(const CopyLines& /*kernel*/, const CopyProblem& copy, LaunchBuilder& launch,
                      const Destination& to) {
  const Rows rows = as_rows(copy).value();
  const std::int64_t extent = copy.axes[rows.axis].extent;
  const std::int64_t pieces = divide_up(extent, line_piece_pixels);
  describe_rows(rows, launch);
  launch.define("ELEMENT", element_type(copy.element_bytes));
  launch.writes("output", to.writes[0], "ELEMENT");
  launch.reads("input", to.reads[0], "ELEMENT");
  launch.argument("piece_length", line_piece_pixels);
  launch.divisor("pieces", pieces);
  const std::int64_t items = output_elements(copy) * copy.element_bytes / rows.bytes * pieces;
  launch.argument("items", items);
  return items;
}

std::int64_t complete(const CopyGeneral& kernel, const CopyProblem& copy, LaunchBuilder& launch,
                      const Destination& to) {
  bind_words(copy, launch, to);
  launch.define("WORDS", kernel.words);
  return divide_up(output_elements(copy) * copy.element_bytes, std::int64_t{4} * kernel.words);
}

}  // namespace

std::vector<Choice> choices(const CopyProblem& problem, const Features& features) {
  const CopyProblem copy = simplified(problem);
  const CopyGeneral general{groups_of(256, features)};
  const std::optional<Rows> rows = as_rows(copy);
  std::vector<Choice> result = transpose_choices(copy, features);
  if (rows) {
    // Seams add a second wait for memory, which narrow elements have more of.
    const int vectors = rows->seams && copy.element_bytes < 4 ? 2 : 1;
    if (rows->seams && rows->bytes < min_row_bytes && rows->axis > 0) result.emplace_back(general);
    add_varied(result, CopyRows{groups_of(128, features), vectors}, &CopyRows::vectors, {1, 2, 4});
  }
  add_varied(result, general, &CopyGeneral::words, {1, 2, 8});
  add_launch_variations(result, Choice(result.front()), features);
  if (rows && features.serial_items)
    result.insert(result.begin(), {CopyLines{groups_of(16, features)}, CopyLines{groups_of(1, features)}});
  return result;
}

void emit(const CopyProblem& problem, const Choice& choice, Destination& to) {
  const CopyProblem copy = simplified(problem);
  if (!CopyKernels::has(choice)) return emit_transpose(copy, choice, to);
  CopyKernels::visit(choice, [&](const auto& kernel) {
    LaunchBuilder launch(kernel);
    describe_source(copy, launch);
    const std::int64_t items = complete(kernel, copy, launch, to);
    to.plan.launches.push_back(launch.for_items(items));
  });
}

}  // namespace tensorop
