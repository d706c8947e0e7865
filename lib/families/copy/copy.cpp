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
  launch.define_access("OUTPUT", copy.element_bytes, 4 / copy.element_bytes);
  launch.argument("offset", copy.source_offset);
  launch.bits_argument("fill_low", static_cast<std::uint32_t>(copy.fill));
  launch.bits_argument("fill_high", static_cast<std::uint32_t>(copy.fill >> 32));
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

// Each of these completes a launch, and returns its number of work items.

std::int64_t use_vectors(const CopyProblem& copy, const Rows& rows, int item_vectors, LaunchBuilder& launch) {
  const std::int64_t lanes = 16 / copy.element_bytes;
  const std::int64_t vectors = divide_up(output_elements(copy), lanes);
  describe_rows(rows, launch);
  launch.define("VECTORS", item_vectors);
  launch.define("PIXELS", rows.pixels);
  launch.define("SPAN_BYTES", rows.span * copy.element_bytes);
  launch.define("SKEW", rows.skew);
  launch.define("SEAMS", rows.seams ? 1 : 0);
  launch.argument("vectors", vectors);
  launch.argument("last_source_vector", std::max<std::int64_t>(copy.source_elements - 1, 0) / lanes);
  return divide_up(vectors, item_vectors);
}

std::int64_t use_lines(const CopyProblem& copy, const Rows& rows, LaunchBuilder& launch) {
  const std::int64_t extent = copy.axes[rows.axis].extent;
  const std::int64_t pieces = divide_up(extent, line_piece_pixels);
  describe_rows(rows, launch);
  launch.define("ELEMENT", element_type(copy.element_bytes));
  launch.argument("piece_length", line_piece_pixels);
  launch.divisor("pieces", pieces);
  const std::int64_t items = output_elements(copy) * copy.element_bytes / rows.bytes * pieces;
  launch.argument("items", items);
  return items;
}

std::int64_t use_words(const CopyProblem& copy, int item_words, LaunchBuilder& launch) {
  launch.define("WORDS", item_words);
  return divide_up(output_elements(copy) * copy.element_bytes, std::int64_t{4} * item_words);
}

}  // namespace

std::vector<Choice> choices(const CopyProblem& problem, const Limits& limits) {
  const CopyProblem copy = simplified(problem);
  const Choice general = make_choice("copy_general", limits).with("words", 4);
  const std::optional<Rows> rows = as_rows(copy);
  std::vector<Choice> result = transpose_choices(copy, limits);
  if (rows) {
    // Seams add a second wait for memory, which narrow elements have more of.
    const int vectors = rows->seams && copy.element_bytes < 4 ? 2 : 1;
    if (rows->seams && rows->bytes < min_row_bytes && rows->axis > 0) result.push_back(general);
    add_varied(result, make_choice("copy_rows", limits, 128).with("vectors", vectors), "vectors", {1, 2, 4});
  }
  add_varied(result, general, "words", {1, 2, 8});
  add_launch_variations(result, Choice(result.front()), limits);
  if (rows && limits.serial_items)
    result.insert(result.begin(),
                  {make_choice("copy_lines", limits, 16), make_choice("copy_lines", limits, 1)});
  return result;
}

void emit(const CopyProblem& problem, const Choice& choice, Destination& to) {
  const CopyProblem copy = simplified(problem);
  if (choice.kernel.starts_with("transpose")) return emit_transpose(copy, choice, to);
  const std::optional<Rows> rows = as_rows(copy);
  LaunchBuilder launch(choice.kernel, choice);
  describe_source(copy, launch);
  std::int64_t items = 0;
  if (rows && choice.kernel == "copy_rows") {
    items = use_vectors(copy, *rows, choice["vectors"], launch);
  } else if (rows && choice.kernel == "copy_lines") {
    items = use_lines(copy, *rows, launch);
  } else {
    items = use_words(copy, choice["words"], launch);
  }
  to.plan.launches.push_back(launch.with_items({to.writes[0], to.reads[0]}, items));
}

}  // namespace tensorop
