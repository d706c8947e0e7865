// A group's element-wise steps become one formula, which is linked to the problem that ends its first step.

#include <algorithm>

#include "families/attention/problem.hpp"
#include "families/map/expr_printer.hpp"
#include "ops/composer.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/group/head_problem.hpp"

namespace tensorop {
namespace {

// Up to here, a product has no later tile behind which a long formula could hide.
constexpr std::int64_t one_wave_of_results = 1 << 21;

class GroupLowering {
 public:
  /// Only with `whole` does it make problems that cannot be cut into shards.
  GroupLowering(const Group& group, Operation operation, bool whole)
      : group_(group),
        operation_(std::move(operation)),
        composer_(operation_),
        whole_(whole),
        elements_(operation_.outputs[0].elements()) {
    if (group.head() != nullptr) start_head(*group.head());
    for (const GroupStep& step : std::span(group.steps).subspan(results_.size())) add_step(step);
    composer_.give(0, stored(results_.back(), true));
    composer_.finish();
  }

  [[nodiscard]] const std::function<Lowering()>& lower() const { return operation_.lower; }
  [[nodiscard]] bool can_be_sharded() const { return can_be_sharded_; }

 private:
  // A tensor that formulas read, and how it broadcasts to the group's elements. The head's result has no
  // value until it is stored.
  struct Leaf {
    std::optional<Lowered> value;
    DType type;
    StridedView spread;
  };

  Lowered operand_value(const GroupOperand& operand) {
    if (operand.source == GroupOperand::Source::literal)
      return operand.info.absent ? Lowered{{}, operand.info}
                                 : composer_.filled(operand.info, operand.literal);
    const Lowered input = composer_.input(operand.index);
    return operand.view
               ? composer_.solve(operand.view->copy_from(size_of(input.info.dtype), input.info.elements()),
                                 {input}, operand.info)
               : input.reshaped(operand.info.shape);
  }

  Expr leaf_for(const std::optional<Lowered>& value, DType type, const StridedView& spread) {
    const auto known = std::ranges::find_if(leaves_, [&](const Leaf& leaf) {
      return value && leaf.value && leaf.value->id == value->id && leaf.spread == spread;
    });
    const auto index = static_cast<int>(known - leaves_.begin());
    if (known == leaves_.end()) leaves_.push_back({value, type, spread});
    return Expr::input(index, type);
  }

  void start_head(const GroupStep& head) {
    head_ = head.operation.lower();
    for (const GroupOperand& operand : head.operands) {
      const auto place = static_cast<int>(head_inputs_.size());
      std::optional<Problem> in_place;
      const std::int64_t source = operand.view ? group_.inputs[operand.index].elements() : 0;
      if (operand.view && reads_in_place(head.operation, place, *operand.view, source))
        in_place = reading_view(head_.steps[0].problem, place, *operand.view, source);
      if (in_place &&
          (in_place->as<AttentionProblem>() != nullptr || in_place->as<RotaryProblem>() != nullptr)) {
        can_be_sharded_ = false;
        if (!whole_) in_place.reset();
      }
      if (in_place) head_.steps[0].problem = *in_place;
      head_inputs_.push_back(in_place ? composer_.input(operand.index) : operand_value(operand));
    }
    results_.push_back(
        leaf_for(std::nullopt, head.operation.outputs[0].dtype, StridedView::dense(elements_)));
  }

  // With a map, the operands that come before the head's own result in that.
  Lowered finish_head(const std::optional<MapProblem>& map = {}, const std::vector<Lowered>& operands = {}) {
    const GroupStep& head = *group_.head();
    Operation inner = head.operation;
    GemmHints hints{.constant_weights = head.operands.size() > 1 &&
                                        head.operands[1].source == GroupOperand::Source::input &&
                                        group_.constant_inputs[head.operands[1].index]};
    if (map && (!operands.empty() || (is_long(map->expr) && elements_ > one_wave_of_results) ||
                size_of(map->output.dtype) != size_of(inner.outputs[0].dtype)))
      hints.linked_operands =
          std::ranges::count(operands, elements_, [](const Lowered& one) { return one.info.elements(); });
    if (!head_.steps.empty()) head_.steps.back().problem = with_hints(head_.steps.back().problem, hints);
    if (map) {
      Step& last = head_.steps.back();
      last.problem = LinkedProblem{last.problem, *map};
      for (const Lowered& operand : operands) {
        last.reads.push_back(ValueId::input(static_cast<int>(head_inputs_.size())));
        head_inputs_.push_back(operand);
      }
      inner.outputs = {map->output};
      can_be_sharded_ = false;
    }
    inner.lower = [&] { return head_; };
    return composer_.call(inner, head_inputs_);
  }

  [[nodiscard]] bool can_link() const {
    const auto touches_output = [](const Step& step) {
      return std::ranges::count(step.reads, ValueId::output(0)) +
                 std::ranges::count(step.writes, ValueId::output(0)) >
             0;
    };
    return whole_ && !head_.steps.empty() && head_.steps.back().writes == std::vector{ValueId::output(0)} &&
           std::ranges::count_if(head_.steps, touches_output) == 1;
  }

  [[nodiscard]] std::optional<Shape> shape_for(const Expr& expr) const {
    std::vector<StridedView> spreads;
    for (const int input : expr.inputs()) spreads.push_back(leaves_[input].spread);
    return elements_ == 0 ? Shape{0} : common_shape(spreads, elements_);
  }

  // `is_last` if nothing else will want the head's result.
  Lowered stored(const Expr& expr, bool is_last) {
    std::vector<int> inputs = expr.inputs();
    const bool awaits_head = !inputs.empty() && !leaves_[inputs.front()].value;
    const bool links = awaits_head && is_last && expr.kind() == Expr::Kind::formula && can_link();
    if (awaits_head && !links) leaves_.front().value = finish_head();
    if (expr.kind() == Expr::Kind::input) return leaves_[expr.input_index()].value.value();
    if (links) std::ranges::rotate(inputs, inputs.begin() + 1);

    MapProblem map{expr, {}, {expr.type(), shape_for(expr).value()}};
    std::vector<Expr> renumbered(leaves_.size(), expr);
    std::vector<Lowered> reads;
    for (const int input : inputs) {
      const Leaf& leaf = leaves_[input];
      Shape shape = map.output.shape;
      const Shape strides = leaf.spread.strides_for(shape).value_or(shape);
      for (std::size_t axis = 0; axis < shape.size() && elements_ > 0; ++axis)
        shape[axis] = strides[axis] == 0 ? 1 : shape[axis];
      renumbered[input] = Expr::input(static_cast<int>(map.inputs.size()), leaf.type);
      map.inputs.push_back({leaf.type, shape});
      if (leaf.value) reads.push_back(*leaf.value);
    }
    map.expr = expr.substituted(renumbered);
    return links ? finish_head(map, reads) : composer_.solve(map, reads, map.output);
  }

  Expr expr_of(const GroupStep& step) {
    const MapCall& call = *step.operation.map;
    const auto is_literal = [](const GroupOperand& operand) {
      return operand.source == GroupOperand::Source::literal;
    };
    std::vector<Expr> operands;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      const GroupOperand& operand = step.operands[i];
      if (operand.source == GroupOperand::Source::step) {
        operands.push_back(results_[operand.index]);
      } else if (is_literal(operand) && !std::ranges::all_of(step.operands, is_literal)) {
        operands.push_back(Expr::constant({operand.info.dtype, operand.literal}));
      } else {
        operands.push_back(leaf_for(operand_value(operand), operand.info.dtype,
                                    StridedView::broadcast(call.inputs[i].shape, call.output.shape)));
      }
    }
    std::ranges::transform(call.constants, std::back_inserter(operands), Expr::constant);
    return Expr::apply(call.formula, operands, call.output.dtype);
  }

  // Where one launch cannot take a step with those before it, their results are stored.
  void add_step(const GroupStep& step) {
    Expr expr = expr_of(step);
    if (!shape_for(expr) || !keeps_bits_of_steps(expr)) {
      for (const GroupOperand& operand : step.operands) {
        if (operand.source != GroupOperand::Source::step) continue;
        Expr& result = results_[operand.index];
        result = leaf_for(stored(result, false), result.type(), StridedView::dense(elements_));
      }
      expr = expr_of(step);
    }
    results_.push_back(expr);
  }

  const Group& group_;
  Operation operation_;
  Composer composer_;
  bool whole_;
  std::int64_t elements_;
  bool can_be_sharded_ = true;
  Lowering head_;
  std::vector<Lowered> head_inputs_;
  std::vector<Leaf> leaves_;
  std::vector<Expr> results_;  // Of the steps.
};

}  // namespace

void set_group_lowering(const Group& group, Operation& operation) {
  const GroupLowering whole(group, operation, true);
  operation.lower = whole.lower();
  if (!whole.can_be_sharded()) operation.lower_apart = GroupLowering(group, operation, false).lower();
}

}  // namespace tensorop
