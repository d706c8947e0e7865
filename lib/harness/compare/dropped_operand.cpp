#include "harness/compare/dropped_operand.hpp"

#include <algorithm>
#include <cmath>

#include "harness/compare/sampled_ranges.hpp"
#include "harness/compare/tolerance.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

/// Of the elements that an operand changes by more than their rounding, those whose error is about that
/// change.
class Votes {
 public:
  void add(double error, double change) {
    ++count_;
    // Either side may be the one that lacks it.
    if (std::abs(error - change) < std::abs(change) / 2) ++in_actual_;
    if (std::abs(error + change) < std::abs(change) / 2) ++in_expected_;
  }

  [[nodiscard]] double share() const { return std::max(in_actual_, in_expected_) / count_; }
  [[nodiscard]] bool is_majority() const { return count_ >= 8 && share() >= 2.0 / 3; }

  /// Chernoff's bound, for at most so many independent votes. Noise of any size wins a quarter at most.
  [[nodiscard]] double chance(std::int64_t independent) const {
    const double won = share();
    const double surprise = won * std::log(4 * won) + (won < 1 ? (1 - won) * std::log((1 - won) / 0.75) : 0);
    return std::exp(-surprise * std::min(count_, static_cast<double>(independent)));
  }

 private:
  double count_ = 0;
  double in_actual_ = 0;
  double in_expected_ = 0;
};

}  // namespace

bool may_hide(const Operation& operation, int input) {
  constexpr std::int64_t most_bytes = 8 << 20;
  const TensorInfo& info = operation.inputs[input];
  // Without its second factor a product has nothing left, which any bound shows.
  return is_float(info.dtype) && info.elements() > 0 && info.bytes() <= most_bytes &&
         std::ranges::count(operation.position_inputs, input) == 0 &&
         (input > 1 || !find_operator(operation.name).matrix_product);
}

Tensor neutral_operand(const Tensor& operand) {
  double sum = 0;
  for (std::int64_t i = 0; i < operand.elements(); ++i) sum += operand.value(i);
  const Bits neutral = 2 * sum > static_cast<double>(operand.elements()) ? one_of_type(operand.dtype()) : 0;
  Tensor result(operand.info());
  for (std::int64_t i = 0; i < result.elements(); ++i) result.set_bits(i, neutral);
  return result;
}

std::optional<DroppedOperand> find_dropped_operand(HostReference& reference, int output,
                                                   const TensorReader& actual,
                                                   const std::optional<TensorReader>& golden) {
  const Operation& operation = reference.operation();
  if (operation.has_late_extents) return std::nullopt;
  const Tolerance rounding = default_tolerance(actual.dtype(), operation.sum_length);
  const std::vector<Range> ranges =
      ranges_to_check(actual.shape(), affordable_elements(operation, output, 4096));
  std::vector<Tensor> right;
  for (int input = 1; input < std::ssize(operation.inputs); ++input) {
    if (!may_hide(operation, input)) continue;
    while (right.size() < ranges.size()) right.push_back(reference.read(output, ranges[right.size()]));
    std::vector<Value> inputs = values_of(reference.load_inputs());
    inputs[input] = neutral_operand(reference.load_inputs()[input]);
    HostReference without(operation, inputs);
    Votes votes;
    for (std::size_t part = 0; part < ranges.size(); ++part) {
      const Tensor dropped = without.read(output, ranges[part]);
      const Tensor ours = actual.read(ranges[part]);
      const Tensor theirs = golden ? golden->read(ranges[part]) : right[part];
      for (std::int64_t i = 0; i < dropped.elements(); ++i) {
        const double value = right[part].value(i);
        const double change = dropped.value(i) - value;
        if (std::abs(change) > 2 * (rounding.atol + rounding.rtol * std::abs(value)))
          votes.add(ours.value(i) - theirs.value(i), change);
      }
    }
    if (votes.is_majority())
      return DroppedOperand{input, votes.chance(operation.inputs[input].elements()) < 1e-4};
  }
  return std::nullopt;
}

}  // namespace tensorop
