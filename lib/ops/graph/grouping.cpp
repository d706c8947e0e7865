// Makes copies of the views that no kernel reads in place, and then joins ops into groups. An op joins the
// group that has all its users, so no value that anything else reads is lost in one.

#include <algorithm>

#include "families/map/map_chunk.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "ops/graph/grouping.hpp"
#include "ops/graph/rewriter.hpp"
#include "ops/group/group.hpp"
#include "ops/registry.hpp"

namespace tensorop::fusion {
namespace {

bool needs_copy(const Graph& graph, const Op& op, int input) {
  const View& view = op.inputs[input];
  if (graph.is_whole(view)) return false;
  // A constant is copied once, into the order that was chosen for it.
  if (!op.operation || (graph.is_constant(view) && !op.is("copy"))) return true;
  return !reads_in_place(*op.operation, input, view.places, graph.values[view.value].info.elements()) &&
         (!op.is("copy") || op.inputs.size() != 1);
}

Graph with_copies(const Graph& graph) {
  Rewriter rewriter(graph);
  std::map<std::pair<int, StridedView>, View> copies;
  for (const Op* old : rewriter.old_ops()) {
    Op op = rewriter.moved(*old);
    for (int i = 0; i < std::ssize(op.inputs); ++i) {
      if (!needs_copy(rewriter.graph, op, i)) continue;
      View& input = op.inputs[i];
      const auto [copy, is_new] = copies.try_emplace({input.value, input.places});
      if (is_new) copy->second = rewriter.graph.copied(input);
      input = copy->second.reshaped(input.shape());
    }
    rewriter.add(*old, op);
  }
  return rewriter.finish();
}

// ONNX leaves open what a float becomes in an integer that cannot hold it, and goldens are judged by that.
bool joins_formulas(const Op& op) {
  const MapCall* call = op.operation ? op.operation->map.get() : nullptr;
  if (call == nullptr || call->output.elements() == 0 || !op.operation->preconditions.empty() ||
      call->inputs.size() != op.inputs.size())
    return false;
  return call->inputs.size() < most_map_inputs &&
         !(call->formula == "cast" && is_float(call->inputs[0].dtype) && is_integer(call->output.dtype));
}

// A single constant becomes a part of the formula.
std::set<int> tensors_read(const Graph& graph, const Op& op) {
  std::set<int> values;
  for (const View& input : op.inputs) {
    if (input.value != none && (!graph.is_constant(input) || input.info.elements() != 1))
      values.insert(input.value);
  }
  return values;
}

// For each op, the last one of its group.
std::vector<int> group_ends(const Graph& graph) {
  const std::vector<std::vector<int>> users = graph.users();
  const std::vector<bool> needed = graph.needed_ops();
  std::vector<int> ends(graph.ops.size(), none);
  std::vector<std::size_t> sizes(graph.ops.size());
  std::vector<bool> has_head(graph.ops.size());
  std::vector<std::set<int>> operands(graph.ops.size());
  for (int i = static_cast<int>(graph.ops.size()) - 1; i >= 0; --i) {
    const Op& op = graph.ops[i];
    if (!needed[i]) continue;
    ends[i] = i;
    operands[i] = tensors_read(graph, op);
    if (!op.operation || op.outputs.size() != 1 || users[op.outputs[0]].empty()) continue;
    const GraphValue& result = graph.values[op.outputs[0]];
    const int end = ends[users[op.outputs[0]].front()];
    const auto is_formula_there = [&](int user) {
      return ends[user] == end && joins_formulas(graph.ops[user]);
    };
    if (!std::ranges::all_of(users[op.outputs[0]], is_formula_there) || sizes[end] + 1 == most_group_steps)
      continue;
    const GraphValue& last = graph.values[graph.ops[end].outputs[0]];
    const bool is_head = !op.operation->map;
    if (result.info.elements() != last.info.elements() || result.constant != last.constant ||
        (is_head ? has_head[end] || !takes_formula(*op.operation) : !joins_formulas(op)))
      continue;
    std::set<int> joined = operands[end];
    if (!is_head) {
      joined.erase(op.outputs[0]);
      joined.merge(tensors_read(graph, op));
    }
    if (joined.size() > most_map_inputs) continue;
    operands[end] = std::move(joined);
    ends[i] = end;
    ++sizes[end];
    has_head[end] = has_head[end] || is_head;
  }
  return ends;
}

class GroupMaker {
 public:
  GroupMaker(Rewriter& rewriter, bool with_literals)
      : rewriter_(rewriter), old_(rewriter.old_graph), with_literals_(with_literals) {}

  Op group_of(std::vector<const Op*> members) {
    const bool is_constant = old_.values[members.back()->outputs[0]].constant;
    std::ranges::stable_partition(members, [](const Op* op) { return !op->operation->map; });
    for (const Op* op : members) {
      GroupStep step{*op->operation, op->params};
      for (const View& input : op->inputs) step.operands.push_back(operand_for(input, *op));
      steps_[op->outputs[0]] = static_cast<int>(group_.steps.size());
      group_.steps.push_back(std::move(step));
      whole_.merged.push_back(op->origin);
      whole_.checks_values |= op->checks_values;
    }
    for (const View& input : whole_.inputs) {
      group_.inputs.push_back(input.info);
      group_.constant_inputs.push_back(!is_constant && rewriter_.graph.is_constant(input));
    }
    // A cast says least of what a group does.
    const auto other = std::ranges::find_if(members, [](const Op* op) { return !op->is("cast"); });
    const std::size_t main = other == members.end() ? 0 : other - members.begin();
    whole_.origin = members[main]->origin;
    whole_.params = std::make_shared<const Json>(group_params(group_, main));
    whole_.operation = std::make_shared<const Operation>(
        configure(find_operator(members[main]->operation->name), *whole_.params, group_.inputs));
    return whole_;
  }

 private:
  GroupOperand operand_for(const View& input, const Op& op) {
    using Source = GroupOperand::Source;
    if (input.value == none) return {.source = Source::literal, .info = input.info};
    if (steps_.contains(input.value)) return {Source::step, steps_.at(input.value), input.info};
    const bool may_be_literal =
        with_literals_ && op.operation->map && input.info.elements() == 1 && !whole_.inputs.empty();
    if (const std::optional<Tensor> one = may_be_literal ? old_.data_of(input) : std::nullopt)
      return {.source = Source::literal, .info = input.info, .literal = one->bits(0)};
    const auto [place, is_new] = inputs_.try_emplace(input.value, static_cast<int>(whole_.inputs.size()));
    const bool is_whole = old_.is_whole(input);
    if (is_new) whole_.inputs.push_back(rewriter_.moved(is_whole ? input : old_.whole(input.value)));
    return {Source::input, place->second, input.info, is_whole ? std::nullopt : std::optional(input.places)};
  }

  Rewriter& rewriter_;
  const Graph& old_;
  bool with_literals_;
  Group group_;
  Op whole_;
  std::map<int, int> steps_;   // By the value that each makes.
  std::map<int, int> inputs_;  // By value.
};

// A lone operation has no views and no constants.
bool needs_group(const Graph& graph, const Op& op) {
  const bool has_weights =
      op.is("conv") || op.is("conv_transpose") || op.is("gemm") || op.is("mat_mul") || op.is("mat_mul_nbits");
  return !std::ranges::all_of(op.inputs, [&](const View& input) { return graph.is_whole(input); }) ||
         (has_weights && graph.is_constant(op.inputs[1]) && !graph.is_constant(op.inputs[0]) &&
          can_lead_group(*op.operation));
}

}  // namespace

Graph grouped(const Graph& given, bool with_literals) {
  const Graph graph = with_copies(given);
  const std::vector<int> ends = group_ends(graph);
  std::vector<std::vector<const Op*>> members(ends.size());
  for (std::size_t i = 0; i < ends.size(); ++i) {
    if (ends[i] != none) members[ends[i]].push_back(&graph.ops[i]);
  }
  Rewriter rewriter(graph);
  for (const Op* op : rewriter.old_ops()) {
    const std::vector<const Op*>& group = members[op - graph.ops.data()];
    if (group.empty()) continue;
    const bool is_group = group.size() > 1 || needs_group(graph, *op);
    rewriter.add(*op, is_group ? GroupMaker(rewriter, with_literals).group_of(group) : rewriter.moved(*op));
  }
  return rewriter.finish();
}

}  // namespace tensorop::fusion
