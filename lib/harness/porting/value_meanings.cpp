#include "harness/porting/value_meanings.hpp"

#include <nlohmann/json.hpp>

namespace tensorop {
namespace {

using Quantisations = std::unordered_map<Slot, ValueMeaning::Quantisation>;

/// Notes that the node's inputs from `place` on are a value's scale and zero point, if they are constants.
void note_quantisation(const ModelTrace& trace, const Node& node, Slot value, std::size_t place,
                       Quantisations& found) {
  const auto constant_at = [&](std::size_t i) {
    return i < node.inputs.size() ? trace.constant(node.inputs[i]) : nullptr;
  };
  const TensorSource* scale = constant_at(place);
  const TensorSource* zero_point = constant_at(place + 1);
  const bool has_zero_point = place + 1 < node.inputs.size() && node.inputs[place + 1] != no_slot;
  if (scale == nullptr || !is_standard_float(scale->info.dtype) || (has_zero_point && zero_point == nullptr))
    return;
  Json params = Json::object();
  for (const char* name : {"axis", "block_size"}) {
    if (node.op_type.ends_with("uantizeLinear") && node.attributes.contains(name))
      params[name] = *node.attributes.at(name);
  }
  found.try_emplace(
      value, ValueMeaning::Quantisation{*scale, has_zero_point ? std::optional(*zero_point) : std::nullopt,
                                        std::make_shared<const Json>(std::move(params))});
}

/// Where a quantised operator has its output's scale among its inputs.
std::size_t place_of_output_scale(const Node& node) {
  if (node.op_type == "QLinearConcat") return 0;
  if (node.op_type == "QGemm" || node.op_type == "QLinearWhere") return 7;
  return node.inputs.size() > 6 ? 6 : 3;
}

Quantisations quantisations_in(const Model& model) {
  const ModelTrace trace(model);
  Quantisations found;
  for (const Node& node : model.graph.nodes) {
    if (node.inputs.empty() || node.outputs.empty()) continue;
    const bool is_quantised = node.op_type.starts_with("QLinear") || node.op_type == "QGemm";
    if (node.op_type == "QuantizeLinear") note_quantisation(trace, node, node.outputs[0], 1, found);
    if (is_quantised) note_quantisation(trace, node, node.outputs[0], place_of_output_scale(node), found);
    // What a pool or a reshape has passed on is known by its reader.
    if (node.op_type == "DequantizeLinear" || is_quantised)
      note_quantisation(trace, node, node.inputs[0], 1, found);
  }
  std::erase_if(found, [&](const auto& entry) { return trace.constant(entry.first) != nullptr; });
  return found;
}

/// The main graph's node that has a value as its first input. Null where anything else reads it.
std::unordered_map<Slot, const Node*> only_readers(const Model& model) {
  std::unordered_map<Slot, const Node*> readers;
  for (const Port& port : model.graph.outputs) readers[port.slot] = nullptr;
  for (const Node* node : all_nodes(model.graph)) {
    const bool has_output = !node->outputs.empty() && node->outputs.front() != no_slot;
    for (const Slot& slot : node->inputs) {
      const bool is_first = readers.try_emplace(slot, node).second;
      if (!is_first || !has_output || node->in_subgraph || &slot != node->inputs.data())
        readers[slot] = nullptr;
    }
  }
  return readers;
}

}  // namespace

Meanings meanings_in(const Model& model) {
  constexpr std::string_view suffix = "_quantized";
  const Quantisations quantisations = quantisations_in(model);
  const std::unordered_map<Slot, const Node*> readers = only_readers(model);
  Meanings meanings;
  for (const Node& node : model.graph.nodes) {
    for (const Slot slot : node.outputs) {
      if (slot == no_slot || node.kind == Node::Kind::constant) continue;
      ValueMeaning meaning{slot, &node};
      if (const Node* reader = readers.contains(slot) ? readers.at(slot) : nullptr) {
        const Slot next = reader->outputs.front();
        if (reader->op_type == "QuantizeLinear" && quantisations.contains(next)) meaning.slot = next;
        if (reader->op_type == "Relu" || reader->op_type == "Clip")
          meaning.activated = model.values[next].name;
      }
      if (quantisations.contains(meaning.slot)) meaning.quantisation = quantisations.at(meaning.slot);
      const std::string& name = model.values[slot].name;
      meanings[name] = meaning;
      if (meaning.quantisation && name.ends_with(suffix))
        meanings.try_emplace(name.substr(0, name.size() - suffix.size()), meaning);
    }
  }
  return meanings;
}

void name_after_dropped_activations(Meanings& meanings, const Meanings& other) {
  for (const auto& [name, theirs] : other) {
    const auto own = meanings.find(name);
    if (own == meanings.end() || !own->second.quantisation || theirs.activated.empty() ||
        meanings.contains(theirs.activated))
      continue;
    meanings[theirs.activated] = meanings.extract(own).mapped();
  }
}

}  // namespace tensorop
