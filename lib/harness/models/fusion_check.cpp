#include "harness/models/fusion_check.hpp"

#include "harness/models/layer_tests.hpp"
#include "tensor/text.hpp"

namespace tensorop {

std::vector<std::pair<Slot, TensorSource>> original_values(const FusedModel& fused, Slot slot,
                                                           const Value& value) {
  std::vector<std::pair<Slot, TensorSource>> found;
  const auto add = [&](const FusedModel::Alias& alias) {
    found.emplace_back(alias.slot, TensorSource{.name = fused.model.values[alias.slot].name,
                                                .info = {value.info().dtype, alias.shape},
                                                .load = [alias, value] {
                                                  return alias.places.gathered(value.reader().read_all(),
                                                                               alias.shape);
                                                }});
  };
  if (!fused.model.values[slot].is_internal)
    add({slot, StridedView::dense(value.info().elements()), value.info().shape});
  for (auto [alias, end] = fused.aliases.equal_range(slot); alias != end; ++alias) add(alias->second);
  return found;
}

void FusionCheck::add(const Node& group, const NodeOutputs& outputs, bool is_judged) {
  for (std::size_t i = 0; i < outputs.size() && !group.in_subgraph; ++i) {
    if (group.outputs[i] == no_slot || !outputs[i] || outputs[i]->info().absent) continue;
    // A copy, so that the device's buffer is not held.
    const std::shared_ptr<Store> store = setup_.spool().make(outputs[i]->info().bytes());
    outputs[i]->save(store);
    for (const auto& [slot, source] :
         original_values(*setup_.fused(), group.outputs[i], TensorReader(outputs[i]->info(), store))) {
      dump_[source.name] = source;
      if (is_judged && group.prepared) judged_[slot] = &group;
    }
  }
}

NamedSources without_bypassed(ModelSetup& setup, NamedSources dump) {
  const Model& original = setup.original_runner().model();
  for (const Slot slot : bypassed_values(original, *setup.fused())) dump.erase(original.values[slot].name);
  return dump;
}

std::vector<FusionCheck::Verdict> FusionCheck::judge(const StatedTolerance& tolerance) {
  ModelRunner& runner = setup_.original_runner();
  std::map<Slot, const Node*> left = judged_;
  std::vector<Verdict> verdicts;
  // A second round judges what the first had to leave out.
  for (const NamedSources& dump : {without_bypassed(setup_, dump_), dump_}) {
    LayerOptions options{.tolerance = tolerance, .goldens = dump};
    std::map<std::string, const Node*> groups;
    for (const Node& node : runner.model().graph.nodes) {
      for (const Slot slot : node.outputs) {
        if (!left.contains(slot) || !dump.contains(runner.model().values[slot].name)) continue;
        options.selected.insert(&node);
        groups[node.name] = left.extract(slot).mapped();
      }
    }
    Interpreter interpreter = setup_.original_interpreter();
    for (const CaseResult& result : LayerTests(runner, interpreter, options).run()) {
      if (result.status == CaseStatus::passed || !groups.contains(result.name)) continue;
      verdicts.push_back({groups.at(result.name), result.status,
                          fmt::format("the nodes that it stands for differ at '{}'; below, they are "
                                      "\"actual\" and \"the device\", and the group is \"expected\": {}",
                                      printable(result.name, 200), result.message)});
    }
  }
  return verdicts;
}

}  // namespace tensorop
