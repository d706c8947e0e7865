#include "reference/selection.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <numeric>

#include "reference/coordinates.hpp"
#include "reference/tabulate.hpp"
#include "tensor/parallel.hpp"

namespace tensorop::reference {
namespace {

std::weak_ordering order_of(DType type, Bits a, Bits b) {
  if (is_signed_integer(type)) return to_signed(type, a) <=> to_signed(type, b);
  if (!is_float(type)) return a <=> b;
  const double x = to_double(type, a);
  const double y = to_double(type, b);
  if (std::isnan(x) || std::isnan(y)) return std::isnan(x) <=> std::isnan(y);
  return (x > y) <=> (x < y);
}

// A tensor as lines along one axis.
struct AxisLines {
  AxisLines(const Shape& shape, std::size_t axis)
      : length(shape[axis]),
        inner(product(std::span(shape).subspan(axis + 1))),
        count(product(std::span(shape).first(axis)) * inner) {}

  [[nodiscard]] std::int64_t at(std::int64_t line, std::int64_t position) const {
    return (line / inner * length + position) * inner + line % inner;
  }

  std::int64_t length;
  std::int64_t inner;
  std::int64_t count;
};

Shape first_in_order(const Tensor& input, const AxisLines& lines, std::int64_t line, std::int64_t k,
                     bool largest) {
  const std::int64_t start = lines.at(line, 0);
  const auto precedes = [&](std::int64_t a, std::int64_t b) {
    const auto order =
        order_of(input.dtype(), input.bits(start + a * lines.inner), input.bits(start + b * lines.inner));
    return std::is_eq(order) ? a < b : std::is_gt(order) == largest;
  };
  // The best so far are cut back to k whenever there are twice as many.
  Shape best;
  const auto cut = [&] {
    std::ranges::sort(best, precedes);
    best.resize(k);
  };
  for (std::int64_t position = 0; k > 0 && position < lines.length; ++position) {
    if (position < 2 * k || precedes(position, best[k - 1])) best.push_back(position);
    if (std::ssize(best) == 2 * k) cut();
  }
  cut();
  return best;
}

Tensor i64_tensor(const Shape& values, Shape shape) {
  const auto element = [&](std::int64_t i) { return static_cast<Bits>(values[i]); };
  return tabulate(DType::i64, {0, std::ssize(values)}, element).reshaped(std::move(shape));
}

Tensor slices_at(const Tensor& input, std::size_t axis, const Shape& positions) {
  Shape shape = input.shape();
  shape[axis] = std::ssize(positions);
  const auto element = [&](std::int64_t index) {
    Shape at = coordinates_at(index, shape);
    at[axis] = positions[at[axis]];
    return input.bits(index_at(at, input.shape()));
  };
  return tabulate(input.dtype(), {0, product(shape)}, element).reshaped(shape);
}

// The start and the end of a box along each axis.
using BoxSpans = std::array<std::pair<float, float>, 2>;

BoxSpans spans_of(const Tensor& boxes, std::int64_t box, bool centered) {
  BoxSpans spans;
  for (int axis = 0; axis < 2; ++axis) {
    const auto one = static_cast<float>(boxes.value(4 * box + axis));
    const auto other = static_cast<float>(boxes.value(4 * box + axis + 2));
    spans.at(axis) = centered      ? std::pair(one - other / 2, one + other / 2)
                     : one < other ? std::pair(one, other)
                                   : std::pair(other, one);
  }
  return spans;
}

// In f32, as ONNX Runtime has it, since the last bit decides.
bool overlap_exceeds(const BoxSpans& a, const BoxSpans& b, float threshold) {
  float overlap = 1;
  float first_area = 1;
  float second_area = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const float from = std::max(a.at(axis).first, b.at(axis).first);
    const float to = std::min(a.at(axis).second, b.at(axis).second);
    if (to <= from) return false;
    overlap *= to - from;
    first_area *= a.at(axis).second - a.at(axis).first;
    second_area *= b.at(axis).second - b.at(axis).first;
  }
  const float either = first_area + second_area - overlap;
  return overlap > 0 && first_area > 0 && second_area > 0 && either > 0 && overlap / either > threshold;
}

}  // namespace

std::vector<Answer> top_k(const Tensor& input, std::size_t axis, std::int64_t k, bool largest) {
  Shape shape = input.shape();
  shape[axis] = k;
  Tensor values({input.dtype(), shape});
  Tensor indices({DType::i64, shape});
  const AxisLines from(input.shape(), axis);
  const AxisLines to(shape, axis);
  parallel_for({0, k == 0 ? 0 : from.count}, (1 << 16) / (from.length + 1), [&](Range share) {
    for (std::int64_t line = share.first; line < share.first + share.count; ++line) {
      const Shape best = first_in_order(input, from, line, k, largest);
      for (std::int64_t i = 0; i < k; ++i) {
        values.set_bits(to.at(line, i), input.bits(from.at(line, best[i])));
        indices.set_bits(to.at(line, i), best[i]);
      }
    }
  });
  return {values, indices};
}

Tensor hardmax(const Tensor& input, std::size_t axis) {
  Tensor result(input.info());
  std::ranges::fill(result.bytes(), std::byte{0});
  const AxisLines lines(input.shape(), axis);
  for (std::int64_t line = 0; lines.length > 0 && line < lines.count; ++line)
    result.set_bits(lines.at(line, first_in_order(input, lines, line, 1, true)[0]),
                    one_of_type(input.dtype()));
  return result;
}

Tensor non_zero(const Tensor& input) {
  Shape found;
  for (std::int64_t i = 0; i < input.elements(); ++i) {
    if (input.value(i) != 0) found.push_back(i);
  }
  const std::int64_t count = std::ssize(found);
  const auto element = [&](std::int64_t i) -> Bits {
    return coordinates_at(found[i % count], input.shape())[i / count];
  };
  return tabulate(DType::i64, {0, input.info().rank() * count}, element)
      .reshaped({input.info().rank(), count});
}

Tensor compress(const Tensor& input, const Tensor& condition, std::size_t axis) {
  Shape kept;
  for (std::int64_t i = 0; i < condition.elements(); ++i) {
    if (condition.bits(i) != 0) kept.push_back(i);
  }
  return slices_at(input, axis, kept);
}

std::vector<Answer> unique(const Tensor& input, std::size_t axis, bool sorted) {
  const AxisLines lines(input.shape(), axis);
  const auto slice_below = [&](std::int64_t a, std::int64_t b) {
    for (std::int64_t line = 0; line < lines.count; ++line) {
      const auto order =
          order_of(input.dtype(), input.bits(lines.at(line, a)), input.bits(lines.at(line, b)));
      if (std::is_neq(order)) return std::is_lt(order);
    }
    return false;
  };
  Shape order(lines.length);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, slice_below);
  std::vector<Shape> sets;
  for (const std::int64_t position : order) {
    if (sets.empty() || slice_below(sets.back().front(), position)) sets.emplace_back();
    sets.back().push_back(position);
  }
  if (!sorted) std::ranges::sort(sets);

  Shape firsts;
  Shape counts;
  Shape inverse(lines.length);
  for (const Shape& set : sets) {
    for (const std::int64_t position : set) inverse[position] = std::ssize(firsts);
    firsts.push_back(set.front());
    counts.push_back(std::ssize(set));
  }
  return {slices_at(input, axis, firsts), i64_tensor(firsts, {std::ssize(sets)}),
          i64_tensor(inverse, {lines.length}), i64_tensor(counts, {std::ssize(sets)})};
}

Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores, const Suppression& rule) {
  const AxisLines rows(scores.shape(), 2);
  Shape selected;
  for (std::int64_t row = 0; rule.most > 0 && rows.length > 0 && row < rows.count; ++row) {
    const std::int64_t batch = row / scores.shape()[1];
    std::vector<BoxSpans> kept;
    for (const std::int64_t box : first_in_order(scores, rows, row, rows.length, true)) {
      const bool scores_enough =
          !rule.score_threshold || scores.value(rows.at(row, box)) > *rule.score_threshold;
      const BoxSpans own = spans_of(boxes, batch * rows.length + box, rule.centered);
      const auto suppresses = [&](const BoxSpans& other) {
        return overlap_exceeds(other, own, rule.overlap_threshold);
      };
      if (!scores_enough || std::ranges::any_of(kept, suppresses)) continue;
      kept.push_back(own);
      selected.insert(selected.end(), {batch, row % scores.shape()[1], box});
      if (std::ssize(kept) == rule.most) break;
    }
  }
  return i64_tensor(selected, {std::ssize(selected) / 3, 3});
}

}  // namespace tensorop::reference
