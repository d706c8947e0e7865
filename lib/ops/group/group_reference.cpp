// A group's reference is that of its steps, one after the other. A step's result may be off by its own bound,
// and by as far as it moves when each operand goes to the ends of what that may be.

#include <algorithm>

#include "ops/elementwise/elementwise.hpp"
#include "ops/group/group.hpp"
#include "ops/group/step_bounds.hpp"
#include "reference/tabulate.hpp"

namespace tensorop {
namespace {

// One step's part of a range, and for an element-wise step the operands of just those elements.
struct StepAnswer {
  reference::Answer answer;
  std::vector<Tensor> operands;
};

// `tensors` has one for each operand of each step, and then any `reference_inputs` of the first step.
std::vector<StepAnswer> answers_of(const Group& group, std::span<const Tensor> tensors, Range range) {
  std::span<const Tensor> prepared = tensors;
  for (const GroupStep& step : group.steps) prepared = prepared.subspan(step.operands.size());
  std::vector<StepAnswer> done;
  for (const GroupStep& step : group.steps) {
    const std::span<const Tensor> own = tensors.first(step.operands.size());
    tensors = tensors.subspan(own.size());
    const MapCall* call = step.operation.map.get();
    if (call == nullptr) {
      done.push_back({step.operation.reference(prepared.empty() ? own : prepared, 0, range)});
      continue;
    }
    std::vector<Tensor> operands;
    for (std::size_t i = 0; i < call->inputs.size(); ++i) {
      const StridedView spread = StridedView::broadcast(call->inputs[i].shape, call->output.shape);
      const auto element = [&](std::int64_t index) { return own[i].bits(spread.place_of(index)); };
      operands.push_back(
          step.operands[i].source == GroupOperand::Source::step ? done[step.operands[i].index].answer.values
          : spread.is_whole(own[i].elements())                  ? own[i].view(range)
                                               : reference::tabulate(own[i].dtype(), range, element));
    }
    done.push_back({call->applied_to(operands), operands});
  }
  return done;
}

void add_carried(const GroupStep& step, const StepAnswer& done, std::span<const Ends> earlier,
                 std::vector<double>& bounds) {
  for (std::size_t operand = 0; operand < done.operands.size(); ++operand) {
    const auto reads_it = [&](const GroupOperand& one) {
      return one.source == GroupOperand::Source::step && one.index == step.operands[operand].index;
    };
    if (std::ranges::find_if(step.operands, reads_it) - step.operands.begin() !=
        static_cast<std::ptrdiff_t>(operand))
      continue;
    std::vector<double> farthest(bounds.size());
    for (const Tensor& end : earlier[step.operands[operand].index]) {
      std::vector<Tensor> moved = done.operands;
      for (std::size_t i = 0; i < moved.size(); ++i) {
        if (reads_it(step.operands[i])) moved[i] = end;
      }
      const Tensor result = step.operation.map->applied_to(moved).values;
      for (std::int64_t i = 0; i < std::ssize(bounds); ++i) {
        const double distance = std::abs(result.value(i) - done.answer.values.value(i));
        if (std::isfinite(distance)) farthest[i] = std::max(farthest[i], distance);
      }
    }
    std::ranges::transform(bounds, farthest, bounds.begin(), std::plus());
  }
}

std::vector<double> carried_bounds(const Group& group, const std::vector<StepAnswer>& done,
                                   const reference::Roundoffs& roundoffs) {
  std::vector<Ends> ends;
  for (std::size_t i = 0;; ++i) {
    const GroupStep& step = group.steps[i];
    std::vector<double> bounds = own_bounds(step.operation, done[i].answer, roundoffs);
    add_carried(step, done[i], ends, bounds);
    if (i + 1 == done.size()) return bounds;
    ends.push_back(ends_of(done[i].answer.values, bounds, step.operation.sum_length > 0));
  }
}

std::vector<Tensor> operand_tensors(const Group& group, std::span<const Tensor> inputs) {
  std::vector<Tensor> tensors;
  for (const GroupStep& step : group.steps) {
    for (const GroupOperand& operand : step.operands) {
      Tensor& tensor = tensors.emplace_back();
      if (operand.source == GroupOperand::Source::input) {
        const Tensor& input = inputs[operand.index];
        tensor = operand.view ? operand.view->gathered(input, operand.info.shape)
                              : input.reshaped(operand.info.shape);
      } else if (operand.source == GroupOperand::Source::literal) {
        tensor = Tensor(operand.info);
        if (!operand.info.absent) tensor.set_bits(0, operand.literal);
      }
    }
  }
  if (const GroupStep& first = group.steps.front(); first.operation.reference_inputs)
    std::ranges::move(first.operation.reference_inputs(std::span(tensors).first(first.operands.size())),
                      std::back_inserter(tensors));
  return tensors;
}

}  // namespace

void set_group_reference(const Group& given, Operation& operation) {
  const auto group = std::make_shared<const Group>(given);
  operation.reference_inputs = [group](std::span<const Tensor> inputs) {
    return operand_tensors(*group, inputs);
  };
  operation.reference = [group](std::span<const Tensor> tensors, int, Range range) {
    const std::vector<StepAnswer> done = answers_of(*group, tensors, range);
    if (done.size() == 1) return done.front().answer;
    return reference::Answer(done.back().answer.values, [group, done](const reference::Roundoffs& roundoffs) {
      return carried_bounds(*group, done, roundoffs);
    });
  };
}

}  // namespace tensorop
