#include "reference/reductions.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <functional>
#include <vector>

#include "reference/line_notes.hpp"
#include "reference/scaled_product.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

bool is_nan(DType type, Bits bits) {
  return is_float(type) && std::isnan(to_double(type, bits));
}

std::partial_ordering order(DType type, Bits left, Bits right) {
  if (is_float(type)) return to_double(type, left) <=> to_double(type, right);
  return is_signed_integer(type) ? to_signed(type, left) <=> to_signed(type, right) : left <=> right;
}

[[gnu::flatten]] Bits extreme(bool greatest, DType type, const Line<Bits>& elements) {
  Bits best = greatest ? (is_signed_integer(type) ? highest_of(type) + 1 : 0) : highest_of(type);
  if (is_float(type)) best = float_bits(type, greatest ? -HUGE_VAL : HUGE_VAL);
  for (const Bits bits : elements) {
    // Most elements plainly lose.
    if (greatest ? to_double(type, bits) < to_double(type, best)
                 : to_double(type, bits) > to_double(type, best))
      continue;
    if (is_nan(type, bits)) return bits;
    const std::partial_ordering relation = order(type, bits, best);
    // Of equals, +0 is greater than -0.
    const bool wins_tie = is_float(type) && std::signbit(to_double(type, bits)) != greatest;
    if (std::is_eq(relation) ? wins_tie : std::is_gt(relation) == greatest) best = bits;
  }
  return best;
}

Estimate reduce_floats(Reduction reduction, const Line<double>& values) {
  switch (reduction) {
    case Reduction::mean:
      return sum_of(values, std::identity()).over(static_cast<double>(values.size()));
    case Reduction::product: {
      ScaledProduct all;
      double roundings = 0;
      for (const double value : values) {
        all.multiply(value);
        // A power of two, as the 1 in a mask, rounds nothing.
        int exponent = 0;
        if (std::abs(std::frexp(value, &exponent)) != 0.5) ++roundings;
      }
      return {all.value(), {.narrow = 2 * std::sqrt(roundings) * rounding(all.value())}};
    }
    case Reduction::l1:
      return sum_of(values, [](double value) { return std::abs(value); }).total();
    case Reduction::l2: {
      const ScaledSum norm = norm_of(values, 2);
      return scaled(norm.units, norm.unit);
    }
    case Reduction::sum_square:
      return sum_of(values, [](double value) { return Estimate(value) * value; }).total();
    case Reduction::log_sum: {
      const Estimate sum = sum_of(values, std::identity()).total();
      if (std::isfinite(sum.value) && std::isfinite(1 / sum.value)) return log(sum);
      const double unit = unit_of(values);
      return log(sum_of(values, [&](double value) { return value / unit; }).total()) + std::log(unit);
    }
    case Reduction::log_sum_exp: {
      const double greatest = greatest_of(values);
      if (!std::isfinite(greatest)) return greatest;
      return greatest +
             log(sum_of(values, [&](double value) { return exp(below_greatest(value, greatest)); }).total());
    }
    default:
      return sum_of(values, std::identity()).total();
  }
}

Bits floor_root(Bits square) {
  auto root = std::min<Bits>(static_cast<Bits>(std::sqrt(static_cast<double>(square))), UINT32_MAX);
  while (root * root > square) --root;
  while (root < UINT32_MAX && (root + 1) * (root + 1) <= square) ++root;
  return root;
}

// Truncated. The sum may need 128 bits, so it is kept as a quotient and a remainder.
Bits integer_mean(DType type, const Line<Bits>& elements) {
  const auto count = static_cast<Bits>(elements.size());
  // Moved up by this, no value is negative.
  const Bits offset = is_signed_integer(type) ? highest_of(type) + 1 : 0;
  Bits quotient = 0;
  Bits remainder = 0;
  for (const Bits bits : elements) {
    quotient += (bits ^ offset) / count;
    remainder += (bits ^ offset) % count;
    if (remainder < count) continue;
    remainder -= count;
    ++quotient;
  }
  return count == 0 ? 0 : quotient - offset + (quotient < offset && remainder > 0 ? 1 : 0);
}

Bits reduce_integers(Reduction reduction, DType type, const Line<Bits>& elements) {
  if (reduction == Reduction::mean) return integer_mean(type, elements);
  const bool has_sign = is_signed_integer(type);
  Bits total = reduction == Reduction::product ? 1 : 0;
  for (const Bits bits : elements) {
    const bool negative = has_sign && to_signed(type, bits) < 0;
    const Bits value = has_sign ? static_cast<Bits>(to_signed(type, bits)) : bits;
    if (reduction == Reduction::product) {
      total *= value;
    } else if (reduction == Reduction::l2 || reduction == Reduction::sum_square) {
      total += value * value;
    } else {
      total += reduction == Reduction::l1 && negative ? -value : value;
    }
  }
  if (size_of(type) < 8) total &= UINT32_MAX;
  return reduction == Reduction::l2 ? floor_root(total) : total;
}

struct RunningSum {
  bool multiplies = false;
  Sum real;
  ScaledProduct real_product;
  double factors = 0;
  Bits whole = multiplies ? 1 : 0;

  void add(const Tensor& input, std::int64_t index) {
    if (multiplies) {
      real_product.multiply(input.value(index));
      ++factors;
      whole *= input.bits(index);
    } else {
      real.add(input.value(index));
      whole += input.bits(index);
    }
  }

  [[nodiscard]] Estimate total() const {
    // Factors near 1 round downwards more often than upwards.
    const Loss loss{4 * std::sqrt(factors) + factors / 4, 0, 2 * std::sqrt(factors)};
    return multiplies ? Estimate(real_product.value(), loss * rounding(real_product.value()))
                      : real.total_in_range();
  }
};

/// How many lines of one axis interleave.
std::int64_t interleaved(const Lines& lines) {
  return lines.length() > 1 ? lines.index(0, 1) : 1;
}

// Steps between the sums that are noted, so that the notes of all lines that interleave fit together.
std::int64_t steps_between_notes(const Lines& lines) {
  constexpr std::int64_t most_notes = 1 << 16;
  return std::max(LineNotes::shortest_line, lines.length() * interleaved(lines) / most_notes);
}

/// Of each line that the range touches, the element that its sum comes to first.
Shape entries_of(const Lines& lines, Range range, bool reverse) {
  const std::int64_t spacing = interleaved(lines);
  const std::int64_t slab = lines.length() * spacing;
  Shape entries;
  for (std::int64_t i = 0; i < range.count;) {
    const std::int64_t index = range.first + (reverse ? range.count - 1 - i : i);
    const std::int64_t in_slab = reverse ? slab - 1 - index % slab : index % slab;
    const bool is_entry = std::min(i, in_slab) < spacing;
    if (is_entry) entries.push_back(index);
    i += is_entry ? 1 : slab - in_slab;
  }
  return entries;
}

}  // namespace

Bits reduce_nothing(Reduction reduction, DType type) {
  return reduce(reduction, Tensor(TensorInfo{type, {0}}), Lines({0}, {0}), {0, 1}).values.bits(0);
}

Answer reduce(Reduction reduction, const Tensor& input, const Lines& lines, Range range) {
  const DType type = input.dtype();
  const bool selects = reduction == Reduction::max || reduction == Reduction::min;
  if (is_float(type) && !selects)
    return tabulate(type, range,
                    [&](std::int64_t line) { return reduce_floats(reduction, lines.values(input, line)); });
  return tabulate(type, range, [&](std::int64_t line) {
    return selects ? extreme(reduction == Reduction::max, type, lines.bits(input, line))
                   : reduce_integers(reduction, type, lines.bits(input, line));
  });
}

Tensor arg_extreme(bool greatest, bool last_of_equals, const Tensor& input, const Lines& lines, Range range) {
  const DType type = input.dtype();
  return tabulate(DType::i64, range, [&](std::int64_t line) {
    const Line<Bits> elements = lines.bits(input, line);
    std::int64_t best = 0;
    Bits leader = elements[0];
    for (std::int64_t i = 1; i < elements.size(); ++i) {
      const Bits bits = elements[i];
      std::partial_ordering relation = greatest ? order(type, bits, leader) : order(type, leader, bits);
      if (relation == std::partial_ordering::unordered)
        relation = is_nan(type, bits) <=> is_nan(type, leader);
      if (last_of_equals ? std::is_gteq(relation) : std::is_gt(relation)) {
        best = i;
        leader = bits;
      }
    }
    return best;
  });
}

Answer scan(Reduction reduction, bool exclusive, bool reverse, const Tensor& input, const Lines& lines,
            Range range) {
  const DType type = input.dtype();
  Tensor result(TensorInfo{type, {range.count}});
  if (range.count == 0) return result;
  const std::int64_t reals = is_float(type) ? range.count : 0;
  std::vector<Estimate> estimates = room_for_estimates(reals);
  estimates.resize(reals);
  const std::int64_t length = lines.length();
  const std::int64_t stride = steps_between_notes(lines);
  const auto directed = [&](std::int64_t position) { return reverse ? length - 1 - position : position; };
  const RunningSum start{reduction == Reduction::product};
  const auto noted_sums = [&](std::int64_t line) {
    const std::size_t count = length / stride + 1;
    return LineNotes::recall<std::vector<RunningSum>>(line, count * sizeof(RunningSum), [&] {
      std::vector<RunningSum> sums(count);
      RunningSum sum = start;
      for (std::int64_t step = 0; step < length; ++step) {
        if (step % stride == 0) sums[step / stride] = sum;
        sum.add(input, lines.index(line, directed(step)));
      }
      return sums;
    });
  };
  for (const std::int64_t entry : entries_of(lines, range, reverse)) {
    const std::int64_t line = lines.line_of(entry);
    const std::int64_t note = LineNotes::in_use() ? directed(lines.position_of(entry)) / stride : 0;
    RunningSum sum = note > 0 ? (*noted_sums(line))[note] : start;
    for (std::int64_t step = note * stride; step < length; ++step) {
      const std::int64_t index = lines.index(line, directed(step));
      if (reverse ? index < range.first : index >= range.first + range.count) break;
      if (!exclusive) sum.add(input, index);
      if (index >= range.first && index < range.first + range.count) {
        if (is_float(type)) estimates[index - range.first] = sum.total();
        if (!is_float(type)) result.set_bits(index - range.first, sum.whole);
      }
      if (exclusive) sum.add(input, index);
    }
  }
  return is_float(type) ? Answer(result.info(), std::move(estimates)) : result;
}

}  // namespace tensorop::reference
