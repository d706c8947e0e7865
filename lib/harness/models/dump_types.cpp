#include "harness/models/dump_types.hpp"

#include <algorithm>
#include <ranges>

#include "editing/narrowed_model.hpp"
#include "harness/compare/closeness.hpp"
#include "harness/models/perturbed_run.hpp"
#include "io/conversions.hpp"

namespace tensorop {
namespace {

class DumpTypes {
 public:
  DumpTypes(const ModelTrace& trace, const ModelInputs& inputs, const MemberForms& forms, Spool& spool,
            Members& members)
      : trace_(trace),
        model_(trace.model()),
        inputs_(inputs),
        computed_in_(forms.computed_in),
        spool_(spool),
        members_(members) {
    for (auto& [name, member] : members.sources) {
      const TensorInfo* info = model_.slots.contains(name) ? trace.info(model_.slots.at(name)) : nullptr;
      if (info != nullptr && is_standard_float(info->dtype) && is_standard_float(member.info.dtype))
        floats_[model_.slots.at(name)] = &member;
    }
    for (const Node& node : model_.graph.nodes) {
      if (node.kind != Node::Kind::constant)
        std::ranges::copy_if(node.outputs, std::back_inserter(computed_),
                             [&](Slot slot) { return floats_.contains(slot); });
    }
  }

  std::shared_ptr<const Model> fit() {
    std::shared_ptr<const Model> narrowed;
    if (const auto types = usual_types())
      narrowed = narrow(FloatForms(trace_, types->first, types->second, FormRules::tensorop));
    for (const auto& [slot, member] : floats_) {
      const DType own = trace_.info(slot)->dtype;
      if (member->info.dtype != own) members_.record.converted.push_back(model_.values[slot].name);
      *member = converted(*member, coarse_.contains(slot) ? coarse_[slot] : own);
    }
    return narrowed;
  }

 private:
  /// The model's type and the dump's, for most of the values that the dump has coarser.
  [[nodiscard]] std::optional<std::pair<DType, DType>> usual_types() const {
    if (computed_in_) return std::pair(DType::f32, *computed_in_);
    std::map<std::pair<DType, DType>, int> counts;
    for (const Slot slot : computed_) {
      const std::pair types(trace_.info(slot)->dtype, floats_.at(slot)->info.dtype);
      if (is_coarser(types.second, types.first)) ++counts[types];
    }
    if (counts.empty()) return std::nullopt;
    return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
  }

  [[nodiscard]] bool are_equal(const TensorSource& one, const TensorSource& other) const {
    return closeness_of(open_reader(one, spool_), open_reader(other, spool_)).noise == 0;
  }

  void find_coarse_values(const FloatForms& forms) {
    for (const Slot slot : computed_) {
      const TensorSource& member = *floats_.at(slot);
      DType type = computed_in_.value_or(member.info.dtype);
      // A narrow model casts its outputs back.
      if (type == forms.wide() && std::ranges::count(model_.graph.outputs, slot, &Port::slot) > 0 &&
          are_equal(converted(member, forms.narrow()), member))
        type = forms.narrow();
      if (forms.is_wide(slot) && is_coarser(type, forms.wide())) coarse_[slot] = type;
    }
  }

  /// A node computed in the narrow type if the dump has its output so. Where the dump lacks that, the nodes
  /// that it feeds decide.
  [[nodiscard]] NodeSet nodes_left_wide(const FloatForms& forms) const {
    NodeSet kept;
    std::unordered_set<Slot> feeding;
    for (const Node& node : std::views::reverse(model_.graph.nodes)) {
      const auto makes = [&](const auto& is_one) { return std::ranges::any_of(node.outputs, is_one); };
      const bool is_narrow =
          computed_in_ ||
          makes([&](Slot slot) { return coarse_.contains(slot) && coarse_.at(slot) == forms.narrow(); }) ||
          (makes([&](Slot slot) { return feeding.contains(slot); }) &&
           !makes([&](Slot slot) { return forms.is_wide(slot) && floats_.contains(slot); }));
      if (is_narrow) {
        for (const std::vector<Slot>* read : {&node.inputs, &node.captures})
          feeding.insert(read->begin(), read->end());
        feeding.erase(no_slot);
        continue;
      }
      kept.insert(&node);
      for (const auto& [name, graph] : node.graphs)
        std::ranges::copy(all_nodes(*graph), std::inserter(kept, kept.end()));
    }
    return kept;
  }

  /// Notes the first value that has overflowed. Says whether the first that has a mask has it as minus
  /// infinity.
  bool scan_for_infinities(DType narrow) {
    constexpr std::int64_t step = 1 << 16;
    const double lowest = -largest_of(narrow);
    std::optional<double> mask;
    for (const Slot slot : computed_) {
      const TensorReader values =
          open_reader(converted(converted(*floats_.at(slot), narrow), DType::f32), spool_);
      for (std::int64_t first = 0; first < values.elements(); first += step) {
        const Tensor block = values.read({first, std::min(step, values.elements() - first)});
        for (std::int64_t i = 0, count = block.elements(); i < count; ++i) {
          const double value = block.value(i);
          if (value <= lowest && !mask) mask = value;
          if (value == HUGE_VAL && members_.record.overflowed.empty())
            members_.record.overflowed = model_.values[slot].name;
        }
      }
    }
    return mask == -HUGE_VAL;
  }

  // A converter clamps a mask's constant. Values that were only stored narrow show it as an infinity instead.
  FloatPlan plan_with_masks(const FloatForms& forms, NodeSet kept) {
    std::unordered_set<Slot> masks = find_masks(forms, spool_);
    if (scan_for_infinities(forms.narrow())) {
      for (const Node* node : forms.nodes()) {
        if (!computed_in_ && reads_any(*node, masks)) kept.insert(node);
      }
      masks.clear();
    }
    const FloatPlan plan(forms, std::move(kept), masks);
    for (const Slot slot : masks) {
      const TensorSource* own = trace_.constant(slot);
      if (own == nullptr || !floats_.contains(slot)) continue;
      const TensorSource clamped = plan.tensor_for(slot, *own, forms.wide());
      if (are_equal(*floats_[slot], *own) || are_equal(*floats_[slot], converted(clamped, forms.narrow())))
        *floats_[slot] = clamped;
    }
    return plan;
  }

  std::shared_ptr<const Model> narrow(const FloatForms& forms) {
    find_coarse_values(forms);
    const FloatPlan plan = plan_with_masks(forms, nodes_left_wide(forms));
    const auto narrowed = std::make_shared<Model>(narrowed_model(plan, coarse_));
    for (const ModelInputs::Input& input : inputs_.inputs) {
      if (input.stored_as && is_coarser(*input.stored_as, forms.wide()))
        narrowed->values[input.port.slot].is_rounded = true;
    }
    for (const auto& [slot, member] : floats_) {
      if (plan.is_narrow(slot)) coarse_.try_emplace(slot, forms.narrow());
    }
    if (!members_.sources.empty()) members_.record.judged_in = forms.narrow();
    return narrowed;
  }

  const ModelTrace& trace_;
  const Model& model_;
  const ModelInputs& inputs_;
  std::optional<DType> computed_in_;
  Spool& spool_;
  Members& members_;
  std::map<Slot, TensorSource*> floats_;
  std::vector<Slot> computed_;  // Those of them that nodes compute, in the graph's order.
  std::unordered_map<Slot, DType> coarse_;
};

}  // namespace

std::shared_ptr<const Model> fit_types(const ModelTrace& trace, const ModelInputs& inputs,
                                       const MemberForms& forms, Spool& spool, Members& members) {
  return DumpTypes(trace, inputs, forms, spool, members).fit();
}

}  // namespace tensorop
