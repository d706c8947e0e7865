#include "reference/reductions.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <functional>
#include <map>
#include <vector>

#include "reference/line_notes.hpp"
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

Bits extreme(bool greatest, DType type, const Line<Bits>& elements) {
  Bits best = greatest ? (is_signed_integer(type) ? highest_of(type) + 1 : 0) : highest_of(type);
  if (is_float(type)) best = float_bits(type, greatest ? -HUGE_VAL : HUGE_VAL);
  for (const Bits bits : elements) {
    if (is_nan(type, bits)) return bits;
    const std::partial_ordering relation = order(type, bits, best);
    // Of equals, +0 is greater than -0.
    const bool wins_tie = is_float(type) && std::signbit(to_double(type, bits)) != greatest;
    if (std::is_eq(relation) ? wins_tie : std::is_gt(relation) == greatest) best = bits;
  }
  return best;
}

double reduce_floats(Reduction reduction, const Line<double>& values) {
  switch (reduction) {
    case Reduction::mean:
      return sum_of(values, std::identity()) / static_cast<double>(values.size());
    case Reduction::product: {
      double result = 1;
      for (const double value : values) result *= value;
      return result;
    }
    case Reduction::l1:
      return sum_of(values, [](double value) { return std::abs(value); });
    case Reduction::l2: {
      const ScaledSum norm = norm_of(values, 2);
      return norm.units * norm.unit;
    }
    case Reduction::sum_square:
      return sum_of(values, [](double value) { return value * value; });
    case Reduction::log_sum: {
      const double sum = sum_of(values, std::identity());
      if (std::isfinite(sum)) return std::log(sum);
      const ScaledSum scaled = scaled_sum_of(values, [](double value) { return value; });
      return std::log(scaled.units) + std::log(scaled.unit);
    }
    case Reduction::log_sum_exp: {
      const double greatest = greatest_of(values);
      if (!std::isfinite(greatest)) return greatest;
      return greatest + std::log(sum_of(values, [&](double value) { return std::exp(value - greatest); }));
    }
    default:
      return sum_of(values, std::identity());
  }
}

Bits floor_root(Bits square) {
  auto root = std::min<Bits>(static_cast<Bits>(std::sqrt(static_cast<double>(square))), UINT32_MAX);
  while (root * root > square) --root;
  while (root < UINT32_MAX && (root + 1) * (root + 1) <= square) ++root;
  return root;
}

Bits reduce_integers(Reduction reduction, DType type, const Line<Bits>& elements) {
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
  const bool wide = size_of(type) == 8;
  if (!wide) total &= UINT32_MAX;
  if (reduction == Reduction::l2) return floor_root(total);
  if (reduction != Reduction::mean || elements.size() == 0) return total;
  if (!has_sign) return total / static_cast<Bits>(elements.size());
  return static_cast<Bits>(to_signed(wide ? DType::i64 : DType::i32, total) / elements.size());
}

Bits reduce_line(Reduction reduction, const Tensor& input, const Lines& lines, std::int64_t line) {
  const DType type = input.dtype();
  if (reduction == Reduction::max || reduction == Reduction::min) {
    return extreme(reduction == Reduction::max, type, lines.bits(input, line));
  }
  if (!is_float(type)) return reduce_integers(reduction, type, lines.bits(input, line));
  return float_bits(type, reduce_floats(reduction, lines.values(input, line)));
}

struct RunningSum {
  PreciseSum real;
  Bits whole = 0;

  void add(const Tensor& input, std::int64_t index) {
    real.add(input.value(index));
    whole += input.bits(index);
  }
};

// Steps between the sums that are noted, so that the notes of all lines that interleave fit together.
std::int64_t steps_between_notes(const Lines& lines) {
  constexpr std::int64_t most_notes = 1 << 16;
  const std::int64_t interleaved = lines.length() > 1 ? lines.index(0, 1) : 1;
  return std::max(LineNotes::shortest_line, lines.length() * interleaved / most_notes);
}

}  // namespace

Bits reduce_nothing(Reduction reduction, DType type) {
  return reduce_line(reduction, Tensor(TensorInfo{type, {0}}), Lines({0}, {0}), 0);
}

Tensor reduce(Reduction reduction, const Tensor& input, const Lines& lines, Range range) {
  return tabulate(input.dtype(), range, lines.length(),
                  [&](std::int64_t line) { return reduce_line(reduction, input, lines, line); });
}

Tensor arg_extreme(bool greatest, bool last_of_equals, const Tensor& input, const Lines& lines, Range range) {
  const DType type = input.dtype();
  return tabulate(DType::i64, range, lines.length(), [&](std::int64_t line) {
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

Tensor cumulative_sum(bool exclusive, bool reverse, const Tensor& input, const Lines& lines, Range range) {
  const DType type = input.dtype();
  Tensor result(TensorInfo{type, {range.count}});
  if (range.count == 0) return result;
  // Each line that the range touches, with the element that its sum comes to first.
  std::map<std::int64_t, std::int64_t> touched;
  for (std::int64_t i = 0; i < range.count; ++i) {
    const std::int64_t index = range.first + (reverse ? range.count - 1 - i : i);
    touched.try_emplace(lines.line_of(index), index);
  }
  const std::int64_t length = lines.length();
  const std::int64_t stride = steps_between_notes(lines);
  const auto directed = [&](std::int64_t position) { return reverse ? length - 1 - position : position; };
  const auto noted_sums = [&](std::int64_t line) {
    const std::size_t count = length / stride + 1;
    return LineNotes::recall<std::vector<RunningSum>>(line, count * sizeof(RunningSum), [&] {
      std::vector<RunningSum> sums(count);
      RunningSum sum;
      for (std::int64_t step = 0; step < length; ++step) {
        if (step % stride == 0) sums[step / stride] = sum;
        sum.add(input, lines.index(line, directed(step)));
      }
      return sums;
    });
  };
  for (const auto& [line, entry] : touched) {
    const std::int64_t note = LineNotes::in_use() ? directed(lines.position_of(entry)) / stride : 0;
    RunningSum sum = note > 0 ? (*noted_sums(line))[note] : RunningSum{};
    for (std::int64_t step = note * stride; step < length; ++step) {
      const std::int64_t index = lines.index(line, directed(step));
      if (reverse ? index < range.first : index >= range.first + range.count) break;
      if (!exclusive) sum.add(input, index);
      if (index >= range.first && index < range.first + range.count) {
        result.set_bits(index - range.first, is_float(type) ? float_bits(type, sum.real.total()) : sum.whole);
      }
      if (exclusive) sum.add(input, index);
    }
  }
  return result;
}

}  // namespace tensorop::reference
