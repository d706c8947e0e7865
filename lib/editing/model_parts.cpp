#include "editing/model_parts.hpp"

#include <algorithm>
#include <unordered_set>

#include "tensor/text.hpp"

namespace tensorop {

ModelParts::ModelParts(const ModelFile& file, std::set<Slot> given) : file_(file), given_(std::move(given)) {
  std::unordered_set<Slot> of_main;
  for (const auto& [name, slot] : file.main().slots) of_main.insert(slot);
  for (const FileNode& outer : file.main().nodes) {
    const std::size_t place = reads_.size();
    std::vector<Slot>& reads = reads_.emplace_back();
    std::unordered_set<Slot> seen(outer.outputs.begin(), outer.outputs.end());
    const auto is_new = [&](Slot slot) { return of_main.contains(slot) && seen.insert(slot).second; };
    for_each_within(outer, [&](const FileNode& inner) {
      std::ranges::copy_if(inner.inputs, std::back_inserter(reads), is_new);
      if (inner.function) return;
      std::ranges::copy_if(inner.node->captures, std::back_inserter(reads), is_new);
      holders_[inner.name] = place;
    });
    for (const Slot slot : reads) readers_.emplace(slot, place);
    for (const Slot slot : outer.outputs) {
      if (slot != no_slot) makers_[slot] = place;
    }
  }
}

std::optional<std::size_t> ModelParts::maker_of(Slot slot) const {
  return makers_.contains(slot) ? std::optional(makers_.at(slot)) : std::nullopt;
}

bool ModelParts::is_constant(std::size_t place) const {
  return node(place).node != nullptr && node(place).node->kind == Node::Kind::constant;
}

std::optional<std::size_t> ModelParts::holder_of(const std::string& name) const {
  return holders_.contains(name) ? std::optional(holders_.at(name)) : std::nullopt;
}

NodePlaces ModelParts::neighbours(std::size_t place) const {
  NodePlaces found;
  for (const Slot slot : reads(place)) {
    if (const auto maker = maker_of(slot); maker && !is_constant(*maker)) found.insert(*maker);
  }
  for (const Slot slot : node(place).outputs) {
    for (auto [reader, end] = readers_.equal_range(slot); reader != end; ++reader)
      found.insert(reader->second);
  }
  return found;
}

std::string ModelParts::quoted(Slot slot) const {
  return "'" + printable(file_.model().values[slot].name, 200) + "'";
}

Slot ModelParts::slot_of(const std::string& name) const {
  if (const auto found = file_.main().slots.find(name); found != file_.main().slots.end())
    return found->second;
  throw bad_input("{} lies inside a function, which is not cut; name an input or an output of its call",
                  quoted(file_.model().slot_of(name)));
}

NodePlaces ModelParts::ancestors(std::span<const Slot> values,
                                 const std::function<bool(Slot)>& is_known) const {
  NodePlaces found;
  for (std::vector<Slot> pending(values.begin(), values.end()); !pending.empty();) {
    const std::optional<std::size_t> maker = maker_of(pending.back());
    pending.pop_back();
    if (maker && found.insert(*maker).second)
      std::ranges::remove_copy_if(reads(*maker), std::back_inserter(pending), is_known);
  }
  return found;
}

ModelPart ModelParts::part_of(NodePlaces nodes, const std::function<bool(Slot)>& is_input) const {
  const Model& model = file_.model();
  std::set<Slot> inputs;
  for (std::vector<std::size_t> pending(nodes.begin(), nodes.end()); !pending.empty();) {
    const std::size_t place = pending.back();
    pending.pop_back();
    for (const Slot slot : reads(place)) {
      const std::optional<std::size_t> maker = maker_of(slot);
      if (maker && nodes.contains(*maker)) continue;
      const bool is_forced = given_.contains(slot) || (is_input && is_input(slot));
      // No run shows whether a value is an optional one, so that comes with its node too.
      if (maker && !is_forced && (is_constant(*maker) || node(*maker).parsed->op_type == "Optional")) {
        pending.push_back(*nodes.insert(*maker).first);
      } else if (is_forced || !model.values[slot].initializer) {
        inputs.insert(slot);
      }
    }
  }
  ModelPart part{std::move(nodes), {inputs.begin(), inputs.end()}};
  std::unordered_set<Slot> listed;
  for (const Port& port : model.graph.outputs) {
    const std::optional<std::size_t> maker = maker_of(port.slot);
    if (maker && part.nodes.contains(*maker) && listed.insert(port.slot).second)
      part.outputs.push_back(port.slot);
  }
  for (const std::size_t place : part.nodes) {
    if (is_constant(place) || node(place).parsed->op_type == "Optional") continue;
    for (const Slot slot : node(place).outputs) {
      const auto [first, end] = readers_.equal_range(slot);
      const auto lies_outside = [&](const auto& reader) { return !part.nodes.contains(reader.second); };
      if (std::any_of(first, end, lies_outside) && listed.insert(slot).second) part.outputs.push_back(slot);
    }
  }
  return part;
}

ModelPart ModelParts::part_between(std::span<const Slot> from, std::span<const Slot> to) const {
  const std::set<Slot> cut(from.begin(), from.end());
  const auto is_cut = [&](Slot slot) { return cut.contains(slot); };
  for (const Slot slot : to) {
    if (is_cut(slot)) throw bad_input("{} is both --from and --to; wanted a node between them", quoted(slot));
    if (!maker_of(slot))
      throw bad_input(
          "no node makes {}, which is an input or an initialiser; wanted a node's output for --to",
          quoted(slot));
  }
  ModelPart part = part_of(ancestors(to, is_cut), is_cut);
  for (const Slot slot : from) {
    if (std::ranges::count(part.inputs, slot) > 0) continue;
    if (const auto maker = maker_of(slot); maker && part.nodes.contains(*maker)) {
      throw bad_input(
          "the part needs another output of node '{}', which makes --from {}; give that as --from too",
          printable(node(*maker).name, 200), quoted(slot));
    }
    throw bad_input("no --to depends on --from {}, or only through another --from", quoted(slot));
  }
  std::ranges::stable_sort(part.inputs, {}, [&](Slot slot) { return std::ranges::find(from, slot); });
  part.outputs.clear();
  for (const Slot slot : to) {
    if (std::ranges::count(part.outputs, slot) == 0) part.outputs.push_back(slot);
  }
  return part;
}

}  // namespace tensorop
