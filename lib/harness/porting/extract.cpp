#include "harness/porting/extract.hpp"

#include <algorithm>

#include "editing/test_folder_writer.hpp"
#include "harness/models/perturbed_run.hpp"
#include "runtime/memory.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

NodePlaces all_that_feed(const ModelParts& parts, const WantedValues& wanted) {
  return parts.ancestors(std::vector(wanted.slots.begin(), wanted.slots.end()), [](Slot) { return false; });
}

/// Nothing for a failure of none of the file's nodes.
std::optional<ModelPart> failed_part(const ModelParts& parts, const NamedSources& goldens,
                                     const CaseResult& result) {
  const Model& model = parts.file().model();
  NodePlaces failed;
  // The name of a cast that was added starts with its node's.
  for (const std::string& name : result.members.empty() ? std::vector{result.name} : result.members) {
    if (const auto place = parts.holder_of(name) ? parts.holder_of(name)
                                                 : parts.holder_of(name.substr(0, name.rfind(" to "))))
      failed.insert(*place);
  }
  if (failed.empty()) return std::nullopt;
  const std::vector<Slot> made = parts.part_of(failed).outputs;
  const auto is_known = [&](Slot slot) {
    const std::optional<std::size_t> maker = parts.maker_of(slot);
    return !(maker && failed.contains(*maker)) &&
           (goldens.empty() || find_golden(model, goldens, slot) != nullptr);
  };
  std::vector<Slot> ends = made;
  if (ends.empty())
    std::ranges::remove_copy(parts.node(*failed.rbegin()).outputs, std::back_inserter(ends), no_slot);
  ModelPart part = parts.part_of(parts.ancestors(ends, is_known));
  part.outputs = ends;
  return part;
}

}  // namespace

PartSummary summary_of(const ModelParts& parts, const ModelPart& part, const PartValues& values,
                       const std::filesystem::path& folder) {
  const Model& model = parts.file().model();
  PartSummary summary{folder};
  for (const std::size_t place : part.nodes) {
    if (!parts.is_constant(place)) summary.nodes.push_back(&parts.node(place));
  }
  for (const Slot slot : part.inputs)
    summary.inputs.push_back({model.values[slot].name, values.read.at(slot).value.info()});
  for (const Slot slot : part.outputs)
    summary.outputs.push_back({model.values[slot].name, values.made.at(slot).value.info()});
  return summary;
}

PartSummary extract_part(const ModelFile& file, const ModelInputs& inputs, std::span<const std::string> from,
                         std::span<const std::string> to, const std::filesystem::path& folder,
                         const RunPlace& place) {
  const ModelParts parts(file, given_slots(inputs));
  std::vector<Slot> starts;
  std::vector<Slot> ends;
  for (const std::string& name : from) starts.push_back(parts.slot_of(name));
  for (const std::string& name : to) ends.push_back(parts.slot_of(name));
  for (const Port& port : file.model().graph.outputs) {
    if (to.empty() && parts.maker_of(port.slot) && std::ranges::count(starts, port.slot) == 0)
      ends.push_back(port.slot);
  }
  if (ends.empty())
    throw bad_input("no node of {} makes an output after --from; name a value with --to", file.model().path);
  const ModelPart part = parts.part_between(starts, ends);
  WantedValues wanted;
  wanted.add_ends_of(part);
  wanted.nodes = all_that_feed(parts, wanted);
  const PartValues values = reference_values(parts, inputs, wanted, place);
  if (!has_ends_of(values, part))
    throw unsupported("the part ends at a sequence that no node reads; name another --to");
  Spool spool(MemoryShares(place.host.info.max_memory).spool);
  write_test_folder(folder, PartWriter(parts, inputs).test_folder(part, values), spool);
  return summary_of(parts, part, values, folder);
}

void save_failed_parts(const ModelFile& file, const ModelInputs& inputs, const NamedSources& goldens,
                       std::span<CaseResult> results, FailureStore& store, const RunPlace& place) {
  const ModelParts parts(file, given_slots(inputs));
  std::vector<std::pair<CaseResult*, ModelPart>> failures;
  WantedValues wanted{.goldens = &goldens};
  for (CaseResult& result : results) {
    if (result.status != CaseStatus::failed) continue;
    if (std::optional<ModelPart> part = failed_part(parts, goldens, result))
      wanted.add_ends_of(failures.emplace_back(&result, std::move(*part)).second);
  }
  if (failures.empty()) return;
  wanted.nodes = all_that_feed(parts, wanted);
  const PartValues values = reference_values(parts, inputs, wanted, place);
  const PartWriter writer(parts, inputs);
  Spool spool(MemoryShares(place.host.info.max_memory).spool);
  for (auto& [result, part] : failures) {
    try {
      if (!has_ends_of(values, part)) throw unsupported("ref has no values for it");
      const std::filesystem::path folder =
          result->saved.empty() ? store.add_folder(*result) : result->saved.parent_path();
      require_room_for_test(folder, FilesRead(inputs.files), true);
      write_test_folder(folder, writer.test_folder(part, values), spool);
      result->saved_model = folder / "model.onnx";
    } catch (const Error& error) {
      result->message += fmt::format("\nits part of the model could not be saved: {}", error.what());
    }
  }
}

}  // namespace tensorop
