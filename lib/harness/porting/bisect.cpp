#include "harness/porting/bisect.hpp"

#include <algorithm>

#include "editing/test_folder_writer.hpp"
#include "harness/porting/part_search.hpp"
#include "runtime/memory.hpp"

namespace tensorop {
namespace {

class Bisection {
 public:
  Bisection(const ModelFile& file, const ModelInputs& inputs, const FolderCommand& command,
            const RunPlace& place, const BisectOptions& options)
      : parts_(file, given_slots(inputs)),
        writer_(parts_, inputs),
        command_(command),
        options_(options),
        spool_(MemoryShares(place.host.info.max_memory).spool) {
    std::vector<Slot> results;
    for (const Port& port : file.model().graph.outputs) results.push_back(port.slot);
    WantedValues wanted{.nodes = parts_.ancestors(results, [](Slot) { return false; })};
    for (const std::size_t node : wanted.nodes) {
      if (!parts_.is_constant(node)) pool_.push_back(node);
      wanted.slots.insert(parts_.reads(node).begin(), parts_.reads(node).end());
    }
    wanted.slots.insert(results.begin(), results.end());
    if (pool_.empty()) throw bad_input("{} has no node that its outputs depend on", file.model().path);
    values_ = reference_values(parts_, inputs, wanted, place);
  }

  BisectReport run() {
    const DeferredSignals deferred;
    if (!fails({pool_.begin(), pool_.end()})) {
      const std::string& said = report_.tries.front().result.last_words;
      throw bad_input("the command exits with 0 on the whole model, so there is no fault to find{}{}",
                      said.empty() ? "" : "; it said:\n", said);
    }
    smallest_failing(parts_, pool_, std::bind_front(&Bisection::fails, this));
    return report_;
  }

 private:
  // A runtime fuses only what it can see is constant, so such values are no inputs.
  [[nodiscard]] ModelPart part_of(const NodePlaces& nodes) const {
    ModelPart part = parts_.part_of(nodes);
    const auto is_constant = [&](Slot slot) {
      const ModelValue& held = values_.read.at(slot);
      return held.constant && !held.value.info().absent;
    };
    std::ranges::copy_if(part.inputs, std::back_inserter(part.folded), is_constant);
    std::erase_if(part.inputs, is_constant);
    // Only nodes that lead to no output read these.
    std::erase_if(part.outputs, [&](Slot slot) { return !values_.read.contains(slot); });
    return part;
  }

  bool fails(const NodePlaces& nodes) {
    const ModelPart part = part_of(nodes);
    if (part.outputs.empty()) return false;
    const FolderFiles files = writer_.test_folder(part, values_);
    const std::optional<FolderCommand::Result> result = command_.run(files, spool_);
    if (!result) {
      options_.on_interruption(report_);
      throw Error(ExitCode::system_failure, "");
    }
    report_.tries.push_back({std::ssize(nodes), *result});
    PartSummary summary = summary_of(parts_, part, values_, options_.folder);
    if (result->failed() &&
        (report_.tries.size() == 1 || summary.nodes.size() <= report_.part.nodes.size())) {
      write_test_folder(options_.folder, files, spool_);
      report_.part = std::move(summary);
      report_.result = *result;
    }
    options_.on_try(report_);
    return result->failed();
  }

  ModelParts parts_;
  PartWriter writer_;
  const FolderCommand& command_;
  const BisectOptions& options_;
  Spool spool_;
  std::vector<std::size_t> pool_;
  PartValues values_;
  BisectReport report_;
};

}  // namespace

BisectReport bisect(const ModelFile& file, const ModelInputs& inputs, const FolderCommand& command,
                    const RunPlace& place, const BisectOptions& options) {
  return Bisection(file, inputs, command, place, options).run();
}

}  // namespace tensorop
