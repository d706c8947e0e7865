#include "harness/models/fitted_dump.hpp"

#include <algorithm>

#include "harness/compare/closeness.hpp"
#include "harness/models/dump_types.hpp"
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
        makers_(makers_in(model)),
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
    std::shared_ptr<const Model> narrowed = fit_types(trace_, inputs_, forms_, spool_, members_);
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
      if (info == nullptr || trace_.constant(slot) != nullptr || is_transposed_by_a_node(slot)) continue;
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

  [[nodiscard]] bool is_transposed_by_a_node(Slot slot) const {
    return makers_[slot] != nullptr && makers_[slot]->full_type() == "Transpose";
  }

  // A Transpose that did nothing looks like another layout, so its output is no evidence of one.
  [[nodiscard]] bool may_have(Slot slot, Channels channels, int rank) {
    if (channels == Channels::in_place) return true;
    if (forms_.layout && (channels == Channels::last) != (*forms_.layout == MemberForms::Layout::nhwc))
      return false;
    return !is_transposed_by_a_node(slot) || counts_[rank].contains(channels) ||
           usual_layout(rank) == channels;
  }

  void lay_out(Slot slot, TensorSource& member, const TensorInfo& info) {
    member = adopting(member, info.dtype);
    std::vector<Channels> layouts = possible_layouts(member, info.shape);
    std::erase_if(layouts, [&](Channels channels) { return !may_have(slot, channels, info.rank()); });
    if (layouts.empty()) return;
    if (is_raw(member) && !forms_.layout && info.rank() >= 4)
      members_.record.assumed_layout.push_back(name_of(slot));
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

  const Model& model_;
  const ModelInputs& inputs_;
  const MemberForms& forms_;
  const Target& host_;
  Spool spool_;
  ModelTrace trace_;
  std::vector<const Node*> makers_;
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
