#include "editing/float_plan.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "io/conversions.hpp"

namespace tensorop {
namespace {

bool is_like_a_mask(const TensorReader& tensor, DType range) {
  constexpr double huge = 1e9;
  constexpr std::int64_t step = 1 << 16;
  const double largest = largest_of(range);
  std::optional<double> beyond;
  for (std::int64_t first = 0; first < tensor.elements(); first += step) {
    const Tensor block = tensor.read({first, std::min(step, tensor.elements() - first)});
    for (std::int64_t i = 0, count = block.elements(); i < count; ++i) {
      const double value = block.value(i);
      if (std::abs(value) <= largest || !std::isfinite(value)) continue;
      if (beyond.value_or(value) != value || (value > 0 && value < huge)) return false;
      beyond = value;
    }
  }
  return beyond.has_value();
}

void add_outputs_of(const Graph& graph, std::unordered_set<Slot>& slots) {
  for (const Port& port : graph.outputs) slots.insert(port.slot);
}

}  // namespace

FloatPlan::FloatPlan(const FloatForms& forms, NodeSet kept, std::unordered_set<Slot> masks)
    : forms_(&forms), kept_(std::move(kept)), masks_(std::move(masks)) {
  for (const Node* node : forms.nodes()) {
    for (std::size_t i = 0; is_narrow(*node) && i < node->outputs.size(); ++i) {
      if (forms.of(*node)->outputs[i]) narrow_.insert(node->outputs[i]);
    }
  }
}

bool FloatPlan::is_narrow(const Node& node) const {
  return forms_->of(node) != nullptr && !kept_.contains(&node);
}

std::optional<DType> FloatPlan::wanted(const Node& node, std::size_t input) const {
  if (!forms_->is_wide(node.inputs[input]) || forms_->takes_either(node, input)) return std::nullopt;
  return is_narrow(node) && forms_->of(node)->inputs[input] ? forms_->narrow() : forms_->wide();
}

TensorSource FloatPlan::tensor_for(Slot slot, const TensorSource& own, DType type) const {
  return converted(is_mask(slot) ? clamped(own, forms_->narrow()) : own, type);
}

TensorSource fill_of(const Node& node) {
  if (node.tensors.contains("value")) return node.tensors.at("value");
  const TensorInfo info{DType::f32, {1}};
  return {.name = describe(node), .info = info, .load = [info] {
            Tensor zero(info);
            zero.set_bits(0, 0);
            return zero;
          }};
}

std::unordered_set<Slot> find_masks(const FloatForms& forms, Spool& spool) {
  const ModelTrace& trace = forms.trace();
  const std::vector<const Node*> makers = makers_in(trace.model());
  // Others, such as the bounds of a Clip that stays wide, never meet the narrow type.
  std::unordered_set<Slot> may_be_narrowed;
  for (const Node* node : forms.nodes()) {
    if (forms.of(*node) != nullptr || node->kind != Node::Kind::operation ||
        forms.why_wide(*node) != WhyWide::no_such_form)
      may_be_narrowed.insert(node->inputs.begin(), node->inputs.end());
  }
  std::unordered_set<Slot> masks;
  for (Slot slot = 0; slot < std::ssize(makers); ++slot) {
    const bool is_filled = makers[slot] != nullptr && makers[slot]->full_type() == "ConstantOfShape";
    if (!forms.is_wide(slot) || !may_be_narrowed.contains(slot) ||
        (!is_filled && trace.constant(slot) == nullptr))
      continue;
    const TensorSource source = is_filled ? fill_of(*makers[slot]) : *trace.constant(slot);
    if (is_like_a_mask(open_reader(source, spool), forms.narrow())) masks.insert(slot);
  }
  return masks;
}

NodeSet moves_between(const FloatForms& forms, const NodeSet& kept) {
  const FloatPlan plan(forms, kept);
  NodeSet from_wide;
  std::unordered_set<Slot> could_be_wide;
  for (const Node* node : forms.nodes()) {
    if (!plan.is_narrow(*node) || !forms.of(*node)->only_moves) continue;
    std::vector<Slot> read = node->inputs;
    std::erase_if(read, [&](Slot slot) { return !forms.is_wide(slot); });
    // Weights that are only moved, as an embedding's are, are worth narrowing.
    const bool reads_constants =
        std::erase_if(read, [&](Slot slot) { return forms.trace().constant(slot); }) > 0;
    const auto is_wide = [&](Slot slot) { return !plan.is_narrow(slot) || could_be_wide.contains(slot); };
    if ((reads_constants && read.empty()) || !std::ranges::all_of(read, is_wide)) continue;
    from_wide.insert(node);
    could_be_wide.insert(node->outputs.begin(), node->outputs.end());
  }
  std::unordered_set<Slot> wanted_wide;
  add_outputs_of(forms.trace().model().graph, wanted_wide);
  for (const Node* node : forms.nodes()) {
    for (const auto& [name, graph] : node->graphs) add_outputs_of(*graph, wanted_wide);
  }
  NodeSet between;
  for (const Node* node : std::views::reverse(forms.nodes())) {
    const bool joins = from_wide.contains(node) && std::ranges::any_of(node->outputs, [&](Slot slot) {
                         return wanted_wide.contains(slot);
                       });
    if (joins) between.insert(node);
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      if (joins ? forms.is_wide(node->inputs[i]) : plan.wanted(*node, i) == forms.wide())
        wanted_wide.insert(node->inputs[i]);
    }
  }
  return between;
}

}  // namespace tensorop
