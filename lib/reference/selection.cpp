#include "reference/selection.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "reference/coordinates.hpp"
#include "reference/tabulate.hpp"
#include "tensor/parallel.hpp"

namespace tensorop::reference {
namespace {

/// A number that is in the element's order: NaNs are equal and the greatest, and -0 equals +0.
inline Bits rank_of(DType type, Bits bits) {
  constexpr Bits middle = Bits{1} << 63;
  if (is_signed_integer(type)) return middle + static_cast<Bits>(to_signed(type, bits));
  if (!is_float(type)) return bits;
  const double value = to_double(type, bits);
  if (std::isnan(value)) return UINT64_MAX;
  const auto size = std::bit_cast<std::int64_t>(std::abs(value));
  return middle + static_cast<Bits>(value < 0 ? -size : size);
}

/// A rank and a position.
using Ranked = std::pair<Bits, std::int64_t>;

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
  // The best so far are cut back to k whenever there are twice as many.
  std::vector<Ranked> best;
  best.reserve(std::min(2 * k, lines.length));
  for (std::int64_t position = 0; k > 0 && position < lines.length; ++position) {
    const Bits rank = rank_of(input.dtype(), input.bits(start + position * lines.inner));
    const Ranked next{largest ? ~rank : rank, position};
    if (position < 2 * k || next < best[k - 1]) best.push_back(next);
    if (std::ssize(best) < 2 * k) continue;
    std::nth_element(best.begin(), best.begin() + k - 1, best.end());
    best.resize(k);
  }
  std::sort(best.begin(), best.end());
  Shape positions(k);
  for (std::int64_t i = 0; i < k; ++i) positions[i] = best[i].second;
  return positions;
}

Tensor i64_tensor(const Shape& values, Shape shape) {
  const auto element = [&](std::int64_t i) { return static_cast<Bits>(values[i]); };
  return tabulate(DType::i64, {0, std::ssize(values)}, element).reshaped(std::move(shape));
}

Tensor slices_at(const Tensor& input, std::size_t axis, const Shape& positions) {
  Shape shape = input.shape();
  shape[axis] = std::ssize(positions);
  const AxisLines lines(input.shape(), axis);
  const Shape around_axis{product(std::span(shape).first(axis)), shape[axis], lines.inner};
  const auto slice = [&](const Shape& at) {
    return Stretch{&input, (at[0] * lines.length + positions[at[1]]) * lines.inner + at[2]};
  };
  return tabulate_stretches(input.dtype(), around_axis, {0, product(shape)}, slice).reshaped(shape);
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
  std::int64_t count = 0;
  const std::int64_t elements = input.elements();
  for (std::int64_t i = 0; i < elements; ++i) count += input.value(i) != 0 ? 1 : 0;
  const int rank = input.info().rank();
  Tensor result({DType::i64, {rank, count}});
  Odometer position(input.shape(), {0, elements});
  for (std::int64_t i = 0, found = 0; found < count; ++i, position.advance()) {
    // A zero's coordinates are written over by the next.
    for (int axis = 0; axis < rank; ++axis) result.set_bits(axis * count + found, position.at()[axis]);
    found += input.value(i) != 0 ? 1 : 0;
  }
  return result;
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
  const auto rank_at = [&](std::int64_t line, std::int64_t position) {
    return rank_of(input.dtype(), input.bits(lines.at(line, position)));
  };
  // Each slice has the rank of its first element at hand.
  const auto slice_below = [&](const Ranked& a, const Ranked& b) {
    if (a.first != b.first) return a.first < b.first;
    for (std::int64_t line = 1; line < lines.count; ++line) {
      if (rank_at(line, a.second) != rank_at(line, b.second))
        return rank_at(line, a.second) < rank_at(line, b.second);
    }
    return false;
  };
  std::vector<Ranked> order(lines.length);
  for (std::int64_t i = 0; i < lines.length; ++i) order[i] = {lines.count > 0 ? rank_at(0, i) : 0, i};
  std::ranges::stable_sort(order, slice_below);
  std::vector<Range> sets;  // Of `order`.
  for (std::int64_t i = 0; i < lines.length; ++i) {
    if (i == 0 || slice_below(order[i - 1], order[i])) sets.push_back({i, 0});
    ++sets.back().count;
  }
  if (!sorted) std::ranges::sort(sets, {}, [&](Range set) { return order[set.first].second; });

  Shape firsts;
  Shape counts;
  Shape inverse(lines.length);
  for (const Range set : sets) {
    for (const Ranked& slice : std::span(order).subspan(set.first, set.count))
      inverse[slice.second] = std::ssize(firsts);
    firsts.push_back(order[set.first].second);
    counts.push_back(set.count);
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
