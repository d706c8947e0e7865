#include "harness/compare/check.hpp"

#include <algorithm>
#include <mutex>

#include "harness/compare/compare_report.hpp"
#include "harness/compare/layout_hint.hpp"
#include "harness/compare/sampled_ranges.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

void judge_overall(Comparison& comparison, const Allowance& allowed, const OverallError& error) {
  if (const std::optional<double> shared = allowed.shared_error(); shared && comparison.match())
    comparison.overall = error.finding(*shared, allowed.is_noisy());
}

/// A result that is within the common tolerance throughout is near as a whole too, unless that is wide.
bool may_be_far(const Allowance& allowed, DType type, bool beyond_common) {
  return allowed.shared_error() && (beyond_common || allowed.common().rtol > least_fault(type) / 3);
}

BoundedAnswer copy_of_part(const BoundedAnswer& all, Range range) {
  BoundedAnswer part{range, Tensor(TensorInfo{all.values.dtype(), {range.count}}), all.common};
  std::ranges::copy(all.values.view(range).bytes(), part.values.bytes().begin());
  if (!all.atols.empty())
    part.atols.assign(all.atols.begin() + range.first, all.atols.begin() + range.first + range.count);
  return part;
}

}  // namespace

Check::Check(const Operation& operation, std::vector<Value> inputs, CheckOptions options)
    : options_(std::move(options)),
      reference_(operation, std::move(inputs), options_.max_memory.value_or(INT64_MAX)) {}

Allowance Check::allowance(int output, Against against) const {
  return {reference_.operation(), output, options_.stated, against};
}

BoundedAnswer Check::take(int output, Range range, Against against) {
  const Allowance allowed = allowance(output, against);
  BoundedAnswer kept{range, Tensor(TensorInfo{reference_.info(output).dtype, {range.count}}),
                     allowed.common()};
  std::once_flag sized;
  reference_.for_each_part(output, range, [&](Range part, const reference::Answer& answer) {
    const std::int64_t offset = part.first - range.first;
    std::ranges::copy(answer.values.bytes(), kept.values.view({offset, part.count}).bytes().begin());
    const std::vector<double> atols = allowed.atols(answer);
    if (atols.empty()) return;
    std::call_once(sized, [&] { kept.atols.resize(range.count, allowed.common().atol); });
    std::ranges::copy(atols, kept.atols.begin() + offset);
  });
  return kept;
}

BoundedAnswer Check::bounded_answer(int output, Against against) {
  const TensorInfo& info = reference_.info(output);
  BoundedAnswer answer = take(output, {0, info.elements()}, against);
  answer.values = answer.values.reshaped(info.shape);
  return answer;
}

const BoundedAnswer& Check::whole(int output) {
  if (!wholes_.contains(output)) wholes_[output] = bounded_answer(output, Against::reference);
  return wholes_[output];
}

const Tensor& Check::answer(int output) {
  return whole(output).values;
}

const std::vector<BoundedAnswer>& Check::samples(int output) {
  if (samples_.contains(output)) return samples_[output];
  const TensorInfo& info = reference_.info(output);
  const std::vector<Range> ranges =
      ranges_to_check(info.shape, affordable_elements(reference_.operation(), output, 1 << 20));
  std::vector<BoundedAnswer> taken(ranges.size());
  if (reference_.operation().whole_reference) {
    // Each part's bounds would cost as much as all of them.
    const BoundedAnswer all = take(output, {0, info.elements()}, Against::reference);
    std::ranges::transform(ranges, taken.begin(), [&](Range range) { return copy_of_part(all, range); });
  } else if (!ranges.empty()) {
    // The first loads what the others share. They go side by side, since a short one may take a long line.
    taken[0] = take(output, ranges[0], Against::reference);
    parallel_for({1, std::ssize(ranges) - 1}, 1, [&](Range some) {
      for (std::int64_t i = some.first; i < some.first + some.count; ++i)
        taken[i] = take(output, ranges[i], Against::reference);
    });
  }
  return samples_[output] = std::move(taken);
}

void Check::judge(int output, Range range, const Tensor& actual, const Tensor* golden, Comparison& comparison,
                  OverallError& overall) {
  const Allowance allowed = allowance(output, golden != nullptr ? Against::golden : Against::reference);
  const Comparison empty = start_comparison(comparison.actual, comparison.tolerance);
  std::mutex mutex;
  reference_.for_each_part(output, range, [&](Range part, const reference::Answer& answer) {
    const Range within{part.first - range.first, part.count};
    const Tensor expected = golden != nullptr ? golden->view(within) : answer.values;
    const auto compared = [&](std::span<const double> atols) {
      Comparison found = empty;
      compare_block(found, part.first, actual.view(within), expected,
                    {atols, golden != nullptr ? &answer.values : nullptr});
      return found;
    };
    Comparison found = compared({});
    const std::vector<double> atols = found.match() ? std::vector<double>() : allowed.atols(answer);
    if (!atols.empty()) found = compared(atols);
    OverallError error(least_fault(actual.dtype()));
    if (allowed.shared_error() && found.match())
      error.add(actual.view(within), expected, answer.values, allowed.common(), atols);
    const std::scoped_lock lock(mutex);
    merge(comparison, found);
    overall += error;
  });
}

Comparison Check::compare_with_golden(int output, const Value& actual, const TensorReader& golden) {
  const TensorReader result = actual.reader();
  const Allowance allowed = allowance(output, Against::golden);
  const Tolerance& common = allowed.common();
  // An extent that follows from the data may be wrong on both sides.
  if (result.info() != golden.info() || result.info() != reference_.info(output))
    return compare(result, golden, common);

  Comparison comparison = start_comparison(result.info(), common);
  std::map<std::int64_t, std::int64_t> doubted;
  std::mutex mutex;
  std::int64_t done = 0;
  const std::int64_t block_length = block_bytes / size_of(result.dtype());
  for_each_block(result.elements(), block_length, [&](Range block) {
    Comparison found = start_comparison(result.info(), common);
    compare_block(found, block.first, result.read(block), golden.read(block));
    const std::scoped_lock lock(mutex);
    if (options_.progress) options_.progress(done += block.count, result.elements());
    if (found.match()) return merge(comparison, found);
    doubted[block.first] = block.count;
  });
  OverallError overall(least_fault(actual.info().dtype));
  for (auto next = doubted.begin(); next != doubted.end();) {
    Range range{next->first, 0};
    for (; next != doubted.end() && next->first == range.first + range.count &&
           range.count < reference_.block();
         ++next)
      range.count += next->second;
    const Tensor expected = golden.read(range);
    judge(output, range, result.read(range), &expected, comparison, overall);
  }
  if (comparison.match() && may_be_far(allowed, result.dtype(), !doubted.empty())) {
    for_each_block(result.elements(), block_length, [&](Range block) {
      if (doubted.contains(block.first)) return;
      const Tensor expected = golden.read(block);
      OverallError error(least_fault(result.dtype()));
      error.add(result.read(block), expected, expected, common, {});
      const std::scoped_lock lock(mutex);
      overall += error;
    });
    judge_overall(comparison, allowed, overall);
    look_for_dropped_operand(output, result, golden, comparison);
  }
  if (comparison.mismatches > 0) comparison.hint = layout_hint(comparison, result, golden);
  return comparison;
}

Comparison Check::against_reference(int output, const Value& actual) {
  const Allowance allowed = allowance(output, Against::reference);
  Comparison comparison = start_comparison(reference_.info(output), allowed.common());
  comparison.actual = actual.info();
  if (!comparison.comparable()) return comparison;
  OverallError overall(least_fault(actual.info().dtype));
  const auto add = [&](const BoundedAnswer& kept, const Tensor& block) {
    compare_block(comparison, kept.range.first, block, kept.values, {kept.atols});
    if (allowed.shared_error() && comparison.match())
      overall.add(block, kept.values, kept.values, allowed.common(), kept.atols);
  };
  if (options_.sampled) {
    for (const BoundedAnswer& sample : samples(output)) add(sample, actual.read(sample.range));
  } else if (!options_.max_memory) {
    const BoundedAnswer& all = whole(output);
    const TensorReader result = actual.reader();
    add(all, result.read_all());
    if (!comparison.match()) comparison.hint = layout_hint(comparison, result, all.values);
  } else {
    const std::int64_t elements = actual.info().elements();
    for (std::int64_t first = 0; first < elements; first += reference_.block()) {
      const Range block{first, std::min(reference_.block(), elements - first)};
      judge(output, block, actual.read(block), nullptr, comparison, overall);
      if (options_.progress) options_.progress(first, elements);
    }
  }
  judge_overall(comparison, allowed, overall);
  // A built-in kernel's bounds can hide one only where they allow more than the largest elements' rounding.
  const Worst<double>& worst = comparison.absolute;
  const bool is_rough = worst.error > 2 * comparison.tolerance.rtol *
                                          std::abs(to_double(comparison.actual.dtype, worst.expected));
  if (!options_.sampled && worst.found() && (is_rough || reference_.operation().own_kernel))
    look_for_dropped_operand(output, actual.reader(), std::nullopt, comparison);
  return comparison;
}

void Check::look_for_dropped_operand(int output, const TensorReader& actual,
                                     const std::optional<TensorReader>& golden, Comparison& comparison) {
  if (!comparison.failed() && allowance(output, Against::golden).shared_error())
    comparison.dropped = find_dropped_operand(reference_, output, actual, golden);
}

std::int64_t Check::elements_checked() {
  std::int64_t count = 0;
  for (int output = 0; output < std::ssize(reference_.operation().outputs); ++output) {
    if (!options_.sampled) {
      count += reference_.info(output).elements();
      continue;
    }
    for (const BoundedAnswer& sample : samples(output)) count += sample.range.count;
  }
  return count;
}

CheckResult Check::all_against_reference(std::span<const Value> outputs) {
  std::vector<Comparison> comparisons;
  for (int output = 0; output < std::ssize(outputs); ++output)
    comparisons.push_back(against_reference(output, outputs[output]));
  return result_of(comparisons, "the reference's");
}

}  // namespace tensorop
