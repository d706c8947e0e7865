#include "editing/float_forms.hpp"

#include <algorithm>
#include <ranges>

#include "editing/onnx_float_types.hpp"
#include "model/narrowing.hpp"

namespace tensorop {
namespace {

bool is_one_of(const Node& node, std::initializer_list<std::string_view> types) {
  return node.domain.empty() && std::ranges::count(types, node.op_type) > 0;
}

}  // namespace

bool names_its_type(const Node& node) {
  return is_one_of(node, {"Cast", "ConstantOfShape"});
}

std::optional<Operation> narrow_operation(Call call, DType wide, DType narrow) {
  call.on_host = false;
  return retyped(call, wide, narrow);
}

FloatForms::FloatForms(const ModelTrace& trace, DType wide, DType narrow, FormRules rules)
    : trace_(&trace), wide_(wide), narrow_(narrow), nodes_(all_nodes(trace.model().graph)) {
  std::unordered_set<Slot> needed_exactly;
  for (const Node* node : std::views::reverse(nodes_)) classify(*node, rules, needed_exactly);
}

std::optional<NarrowForm> FloatForms::form_for(const Node& node, const Call& call) const {
  NarrowForm form{.only_moves = node.schema->only_moves || call.operation.only_reshapes ||
                                is_one_of(node, {"Cast", "CastLike", "ConstantOfShape", "Where"})};
  // Their other inputs are settings.
  const bool only_first = is_one_of(node, {"Resize", "Upsample", "Dropout"});
  for (const Slot slot : node.inputs)
    form.inputs.push_back(is_wide(slot) && (form.inputs.empty() || !only_first));
  if (names_its_type(node)) {
    form.outputs = {true};
    return form;
  }
  const std::optional<Operation> narrow = narrow_operation(call, wide_, narrow_);
  if (!narrow) return std::nullopt;
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    form.outputs.push_back(is_wide(node.outputs[i]) && i < narrow->outputs.size() &&
                           narrow->outputs[i].dtype == narrow_);
  }
  return form;
}

// A sample shows only one set of extents, and a larger extent would not survive the narrow type. So whatever
// follows from shapes and ends in an integer, a condition or a setting stays wide.
void FloatForms::classify(const Node& node, FormRules rules, std::unordered_set<Slot>& needed_exactly) {
  const auto wide_one = [&](Slot slot) { return is_wide(slot); };
  const bool makes_wide = std::ranges::any_of(node.outputs, wide_one);
  if (node.kind == Node::Kind::constant || (!makes_wide && std::ranges::none_of(node.inputs, wide_one)))
    return;
  const ModelTrace::Calls* calls = node.kind == Node::Kind::operation ? trace_->calls(node) : nullptr;
  if (calls == nullptr) {
    without_[&node] =
        node.kind == Node::Kind::operation && !makes_wide ? WhyWide::not_run : WhyWide::no_such_form;
    return;
  }
  const Call& call = calls->last;
  if (call.reads_only_shapes) return;
  const bool computes_shapes =
      call.constant && (!makes_wide || std::ranges::any_of(node.outputs, [&](Slot slot) {
        return needed_exactly.contains(slot);
      }));
  if (computes_shapes)
    std::ranges::copy_if(node.inputs, std::inserter(needed_exactly, needed_exactly.end()), wide_one);
  if (!makes_wide && is_one_of(node, {"Cast", "CastLike"})) return;
  std::optional<NarrowForm> form;
  if (!computes_shapes && (rules == FormRules::tensorop || onnx_allows(node, narrow_)))
    form = form_for(node, call);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (is_wide(node.inputs[i]) && (form ? !form->inputs[i] : call.on_host))
      needed_exactly.insert(node.inputs[i]);
  }
  if (form) forms_[&node] = std::move(*form);
  if (!form) without_[&node] = computes_shapes ? WhyWide::computes_shapes : WhyWide::no_such_form;
}

const NarrowForm* FloatForms::of(const Node& node) const {
  const auto found = forms_.find(&node);
  return found == forms_.end() ? nullptr : &found->second;
}

std::optional<WhyWide> FloatForms::why_wide(const Node& node) const {
  const auto found = without_.find(&node);
  return found == without_.end() ? std::nullopt : std::optional(found->second);
}

bool FloatForms::takes_either(const Node& node, std::size_t input) const {
  return is_one_of(node, {"Shape", "Size"}) ||
         (input == 0 && is_one_of(node, {"Cast", "CastLike"}) && trace_->constant(node.inputs[0]) == nullptr);
}

}  // namespace tensorop
