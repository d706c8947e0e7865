#include "harness/models/fitted_dump.hpp"

#include <algorithm>
#include <ranges>

#include "editing/narrowed_model.hpp"
#include "harness/compare/closeness.hpp"
#include "io/conversions.hpp"
#include "runtime/memory.hpp"

namespace tensorop {
namespace {

class DumpFitter {
 public:
  DumpFitter(const Model& model, const ModelInputs& inputs, Members members, const MemberForms& forms,
             const Target& host)
      : model_(model),
        inputs_(inputs),
        forms_(forms),
        host_(host),
        spool_(MemoryShares(host.info.max_memory).spool),
        trace_(model),
        members_(std::move(members)) {
    trace_.infer(start_interpreter(model, inputs, spool_));
    for (const ModelInputs::Input& input : inputs.inputs) {
      if (!input.port.is_sequence && !input.source.info.absent) given_[input.port.slot] = &input;
    }
    for (auto& [name, member] : members_.sources) {
      if (model.slots.contains(name)) by_slot_[model.slots.at(name)] = &member;
    }
  }

  FittedDump fit() {
    if (needs_a_run()) trace_whole_run();
    count_layouts();
    for (const auto& [slot, member] : by_slot_) {
      if (const TensorSource* own = own_value(slot)) {
        fit_given(slot, *member, *own);
      } else if (const TensorInfo* info = trace_.info(slot)) {
        lay_out(slot, *member, *info);
      }
    }
    std::shared_ptr<const Model> narrowed = narrow_and_convert();
    // A raw file of a value that was not made, or is no tensor, has nothing to take its type from.
    std::erase_if(members_.sources, [](const auto& entry) { return is_raw(entry.second); });
    return {std::move(members_.sources), std::move(members_.record), std::move(narrowed)};
  }

 private:
  [[nodiscard]] const std::string& name_of(Slot slot) const { return model_.values[slot].name; }

  /// Of a value that no node computes.
  [[nodiscard]] const TensorSource* own_value(Slot slot) const {
    return given_.contains(slot) ? &given_.at(slot)->source : trace_.constant(slot);
  }

  [[nodiscard]] bool needs_a_run() const {
    bool lacks_some = by_slot_.empty();
    bool is_foreign = forms_.layout || forms_.computed_in;
    for (const auto& [slot, member] : by_slot_) {
      const TensorInfo* info = given_.contains(slot) ? &given_.at(slot)->source.info : trace_.info(slot);
      const auto port = std::ranges::find(model_.graph.outputs, slot, &Port::slot);
      const bool has_other_type =
          port != model_.graph.outputs.end() && port->dtype && port->dtype != member->info.dtype;
      lacks_some = lacks_some || info == nullptr;
      is_foreign =
          is_foreign || is_raw(*member) || (info != nullptr ? *info != member->info : has_other_type);
    }
    return lacks_some && is_foreign;
  }

  void trace_whole_run() {
    PlainRun run(model_, inputs_, {host_, host_});
    run.trace = &trace_;
    run.goes_on = true;
    run.run();
  }

  void count_layouts() {
    for (const auto& [slot, input] : given_) {
      if (input->channels != Channels::in_place) of_inputs_[input->source.info.rank()] = input->channels;
    }
    for (const auto& [slot, member] : by_slot_) {
      const TensorInfo* info = trace_.info(slot);
      if (info == nullptr || trace_.constant(slot) != nullptr) continue;
      const std::vector<Channels> layouts = possible_layouts(*member, info->shape);
      if (layouts.empty() || (layouts.size() > 1 && layouts.front() == Channels::in_place)) continue;
      ++counts_[info->rank()][layouts.front()];
      if (given_.contains(slot) && layouts.front() != Channels::in_place)
        of_inputs_[info->rank()] = layouts.front();
    }
  }

  /// The user's word; else the inputs', if they are transposed; else that of most members of the same rank.
  [[nodiscard]] Channels usual_layout(int rank) {
    const std::map<Channels, int>& counts = counts_[rank];
    const auto most = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    const Channels shown = of_inputs_.contains(rank) ? of_inputs_[rank]
                           : most != counts.end()    ? most->first
                                                     : Channels::in_place;
    // Three axes are mostly a batch of sequences, which have no layout to choose.
    if (!forms_.layout || rank < 4) return shown;
    if (*forms_.layout == MemberForms::Layout::nhwc) return Channels::last;
    return shown == Channels::first ? shown : Channels::in_place;
  }

  void lay_out(Slot slot, TensorSource& member, const TensorInfo& info) {
    member = adopting(member, info.dtype);
    const std::vector<Channels> layouts = possible_layouts(member, info.shape);
    if (layouts.empty()) return;
    const auto usual = std::ranges::find(layouts, usual_layout(info.rank()));
    const Channels channels = usual != layouts.end() ? *usual : layouts.front();
    member = laid_out_as(member, channels, info, forms_);
    if (channels != Channels::in_place) members_.record.transposed.push_back(name_of(slot));
  }

  /// Whether the member is the model's own value, after the rounding that it has been through.
  bool is_copy(const TensorSource& member, const TensorSource& own) {
    const auto equals = [&](DType via) {
      const TensorReader rounded = converted(converted(open_reader(own, spool_), via), member.info.dtype);
      return closeness_of(open_reader(member, spool_), rounded).noise == 0;
    };
    if (!is_standard_float(own.info.dtype) || !is_standard_float(member.info.dtype))
      return member.info == own.info && equals(own.info.dtype);
    return equals(own.info.dtype) || (forms_.computed_in && equals(*forms_.computed_in));
  }

  // Its data can tell its layout. One that is no copy stays, and fails the node that reads it.
  void fit_given(Slot slot, TensorSource& member, const TensorSource& own) {
    MemberRecord& record = members_.record;
    if (given_.contains(slot) && given_.at(slot)->is_dumped) {
      if (given_.at(slot)->channels != Channels::in_place) record.transposed.push_back(name_of(slot));
      if (given_.at(slot)->stored_as) record.converted.push_back(name_of(slot));
      member = own;
      return;
    }
    member = adopting(member, own.info.dtype);
    const std::vector<Channels> layouts = possible_layouts(member, own.info.shape);
    if (member.info == own.info && layouts.size() == 1 && !forms_.computed_in) return;
    for (const Channels channels : layouts) {
      const TensorSource laid_out = laid_out_as(member, channels, own.info, forms_);
      if (!is_copy(laid_out, own)) continue;
      if (channels != Channels::in_place) record.transposed.push_back(name_of(slot));
      if (laid_out.info.dtype != own.info.dtype) record.converted.push_back(name_of(slot));
      member = own;
      return;
    }
    lay_out(slot, member, own.info);
  }

  /// The values that nodes compute, and that the dump has in a coarser type.
  [[nodiscard]] std::unordered_set<Slot> coarse_values(DType wide) const {
    std::unordered_set<Slot> coarse;
    for (const auto& [slot, member] : by_slot_) {
      if (own_value(slot) == nullptr && trace_.has_type(slot, wide) &&
          is_coarser(forms_.computed_in.value_or(member->info.dtype), wide))
        coarse.insert(slot);
    }
    return coarse;
  }

  /// A node was narrow if the dump has it so, or lacks it and has one that it feeds so.
  [[nodiscard]] NodeSet nodes_left_wide(const FloatForms& forms,
                                        const std::unordered_set<Slot>& coarse) const {
    NodeSet kept;
    std::unordered_set<Slot> feeding;
    for (const Node& node : std::views::reverse(model_.graph.nodes)) {
      const auto makes = [&](const auto& is_one) { return std::ranges::any_of(node.outputs, is_one); };
      const bool is_narrow =
          forms_.computed_in || makes([&](Slot slot) { return coarse.contains(slot); }) ||
          (makes([&](Slot slot) { return feeding.contains(slot); }) &&
           !makes([&](Slot slot) { return forms.is_wide(slot) && by_slot_.contains(slot); }));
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

  /// The model's type and the dump's, where the dump's is coarser.
  [[nodiscard]] std::optional<std::pair<DType, DType>> types_to_narrow() const {
    if (forms_.computed_in) return std::pair(DType::f32, *forms_.computed_in);
    std::optional<std::pair<DType, DType>> types;
    for (const auto& [slot, member] : by_slot_) {
      const TensorInfo* info = own_value(slot) == nullptr ? trace_.info(slot) : nullptr;
      if (info != nullptr && is_coarser(member->info.dtype, info->dtype) &&
          (!types || is_coarser(member->info.dtype, types->second)))
        types = {info->dtype, member->info.dtype};
    }
    return types;
  }

  std::shared_ptr<const Model> narrow_and_convert() {
    std::shared_ptr<Model> narrowed;
    std::unordered_map<Slot, DType> new_types;
    if (const auto types = types_to_narrow()) {
      const auto [wide, narrow] = *types;
      const FloatForms forms(trace_, wide, narrow, FormRules::tensorop);
      const std::unordered_set<Slot> coarse = coarse_values(wide);
      const FloatPlan plan(forms, nodes_left_wide(forms, coarse));
      narrowed = std::make_shared<Model>(narrowed_model(plan, coarse));
      for (const auto& [slot, input] : given_)
        narrowed->values[slot].is_rounded = input->stored_as && is_coarser(*input->stored_as, wide);
      for (const auto& [slot, member] : by_slot_) {
        if (plan.is_narrow(slot) || coarse.contains(slot)) new_types[slot] = narrow;
      }
      if (!by_slot_.empty()) members_.record.judged_in = narrow;
    }
    for (const auto& [slot, member] : by_slot_) {
      const TensorInfo* info = trace_.info(slot);
      if (info == nullptr || !is_standard_float(info->dtype) || !is_standard_float(member->info.dtype))
        continue;
      if (member->info.dtype != info->dtype) members_.record.converted.push_back(name_of(slot));
      *member = converted(*member, new_types.contains(slot) ? new_types[slot] : info->dtype);
    }
    return narrowed;
  }

  const Model& model_;
  const ModelInputs& inputs_;
  const MemberForms& forms_;
  const Target& host_;
  Spool spool_;
  ModelTrace trace_;
  Members members_;
  std::map<Slot, TensorSource*> by_slot_;
  std::map<Slot, const ModelInputs::Input*> given_;
  // By rank.
  std::map<int, Channels> of_inputs_;
  std::map<int, std::map<Channels, int>> counts_;
};

}  // namespace

FittedDump fit_dump(const Model& model, const ModelInputs& inputs, Members members, const MemberForms& forms,
                    const Target& host) {
  return DumpFitter(model, inputs, std::move(members), forms, host).fit();
}

}  // namespace tensorop
