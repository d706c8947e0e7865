#include "harness/compare/check.hpp"

#include <algorithm>
#include <mutex>

#include "harness/compare/compare_report.hpp"
#include "harness/compare/layout_hint.hpp"
#include "harness/compare/sampled_ranges.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {

Check::Check(const Operation& operation, std::vector<Value> inputs, CheckOptions options)
    : options_(std::move(options)),
      reference_(operation, std::move(inputs), options_.max_memory.value_or(INT64_MAX)) {}

Allowance Check::allowance(int output, Against against) const {
  StatedTolerance stated = options_.stated;
  if (against == Against::golden && least_for_goldens_.contains(output))
    stated.least = least_for_goldens_.at(output);
  return {reference_.operation(), output, stated, against};
}

Check::Kept Check::take(int output, Range range) {
  const Allowance allowed = allowance(output, Against::reference);
  Kept kept{range, Tensor(TensorInfo{reference_.info(output).dtype, {range.count}})};
  std::once_flag sized;
  reference_.for_each_part(output, range, [&](Range part, const reference::Answer& answer) {
    const std::int64_t offset = part.first - range.first;
    std::ranges::copy(answer.values.bytes(), kept.answer.view({offset, part.count}).bytes().begin());
    const std::vector<double> atols = allowed.atols(answer);
    if (atols.empty()) return;
    std::call_once(sized, [&] { kept.atols.resize(range.count, allowed.common().atol); });
    std::ranges::copy(atols, kept.atols.begin() + offset);
  });
  return kept;
}

const Check::Kept& Check::whole(int output) {
  if (wholes_.contains(output)) return wholes_[output];
  const TensorInfo& info = reference_.info(output);
  Kept kept = take(output, {0, info.elements()});
  kept.answer = kept.answer.reshaped(info.shape);
  return wholes_[output] = std::move(kept);
}

const Tensor& Check::answer(int output) {
  return whole(output).answer;
}

const std::vector<Check::Kept>& Check::samples(int output) {
  constexpr std::int64_t affordable_flops = 1 << 24;
  if (samples_.contains(output)) return samples_[output];
  const TensorInfo& info = reference_.info(output);
  const std::int64_t cost =
      std::max<std::int64_t>(reference_.operation().flops / std::max<std::int64_t>(info.elements(), 1), 1);
  std::vector<Kept> taken;
  for (const Range range :
       ranges_to_check(info.shape, std::clamp<std::int64_t>(affordable_flops / cost, 64, 1 << 20)))
    taken.push_back(take(output, range));
  return samples_[output] = std::move(taken);
}

void Check::judge(int output, Range range, const Tensor& actual, const Tensor* golden,
                  Comparison& comparison) {
  const Allowance allowed = allowance(output, golden != nullptr ? Against::golden : Against::reference);
  const Comparison empty = start_comparison(comparison.actual, comparison.tolerance);
  std::mutex mutex;
  reference_.for_each_part(output, range, [&](Range part, const reference::Answer& answer) {
    const Range within{part.first - range.first, part.count};
    const auto compared = [&](std::span<const double> atols) {
      Comparison piece = empty;
      compare_piece(piece, part.first, actual.view(within),
                    golden != nullptr ? golden->view(within) : answer.values,
                    {atols, golden != nullptr ? &answer.values : nullptr});
      return piece;
    };
    Comparison piece = compared({});
    if (const std::vector<double> atols = piece.match() ? std::vector<double>() : allowed.atols(answer);
        !atols.empty())
      piece = compared(atols);
    const std::scoped_lock lock(mutex);
    merge(comparison, piece);
  });
}

Comparison Check::against_golden(int output, const Value& actual, const TensorReader& golden) {
  const TensorReader result = actual.reader();
  const Tolerance common = allowance(output, Against::golden).common();
  // An extent that follows from the data may be wrong on both sides.
  if (result.info() != golden.info() || result.info() != reference_.info(output))
    return compare(result, golden, common);

  Comparison comparison = start_comparison(result.info(), common);
  std::map<std::int64_t, std::int64_t> doubted;
  std::mutex mutex;
  for_each_block(result.elements(), block_bytes / size_of(result.dtype()), [&](Range block) {
    Comparison piece = start_comparison(result.info(), common);
    compare_piece(piece, block.first, result.read(block), golden.read(block));
    const std::scoped_lock lock(mutex);
    if (piece.match()) return merge(comparison, piece);
    doubted[block.first] = block.count;
  });
  for (auto next = doubted.begin(); next != doubted.end();) {
    Range range{next->first, 0};
    for (; next != doubted.end() && next->first == range.first + range.count &&
           range.count < reference_.block();
         ++next)
      range.count += next->second;
    const Tensor expected = golden.read(range);
    judge(output, range, result.read(range), &expected, comparison);
  }
  if (!comparison.match()) comparison.hint = layout_hint(comparison, result, golden);
  return comparison;
}

Comparison Check::against_reference(int output, const Value& actual) {
  Comparison comparison =
      start_comparison(reference_.info(output), allowance(output, Against::reference).common());
  comparison.actual = actual.info();
  if (!comparison.comparable()) return comparison;
  const std::int64_t elements = actual.info().elements();
  if (options_.sampled) {
    for (const Kept& sample : samples(output))
      compare_piece(comparison, sample.range.first, actual.read(sample.range), sample.answer, {sample.atols});
  } else if (!options_.max_memory) {
    const Kept& all = whole(output);
    const TensorReader result = actual.reader();
    compare_piece(comparison, 0, result.read_all(), all.answer, {all.atols});
    if (!comparison.match()) comparison.hint = layout_hint(comparison, result, all.answer);
  } else {
    for (std::int64_t first = 0; first < elements; first += reference_.block()) {
      const Range block{first, std::min(reference_.block(), elements - first)};
      judge(output, block, actual.read(block), nullptr, comparison);
      if (options_.progress) options_.progress(first, elements);
    }
  }
  return comparison;
}

std::int64_t Check::elements_checked() {
  std::int64_t count = 0;
  for (int output = 0; output < std::ssize(reference_.operation().outputs); ++output) {
    if (!options_.sampled) {
      count += reference_.info(output).elements();
      continue;
    }
    for (const Kept& sample : samples(output)) count += sample.range.count;
  }
  return count;
}

std::string Check::fault_in(std::span<const Value> outputs) {
  for (int output = 0; output < std::ssize(outputs); ++output) {
    const Comparison comparison = against_reference(output, outputs[output]);
    if (!comparison.match())
      return fmt::format("output {} is not the reference's: {}", output + 1, comparison_text(comparison));
  }
  return "";
}

}  // namespace tensorop
