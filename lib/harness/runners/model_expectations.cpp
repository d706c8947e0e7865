#include "harness/runners/model_expectations.hpp"

#include "harness/compare/only_nans.hpp"
#include "io/archive_writer.hpp"
#include "model/node_calls.hpp"
#include "tensor/text.hpp"

namespace tensorop {

ModelExpectations::ModelExpectations(const Model& model, std::span<const std::string> expect,
                                     const StatedTolerance& tolerance, std::uint64_t seed,
                                     const Renames& renames, std::vector<std::filesystem::path>& files)
    : model_(model), tolerance_(tolerance) {
  const std::vector<Port>& outputs = model.graph.outputs;
  const auto add = [&](Slot slot, const TensorSource& source) {
    if (!goldens_.emplace(slot, std::vector{source}).second)
      throw bad_input("--expect gives '{}' twice", printable(model.values[slot].name, 200));
  };
  const auto open = [&](Slot slot, const std::string& text) {
    if (const auto file = source_file(text)) files.push_back(*file);
    const auto port = std::ranges::find(outputs, slot, &Port::slot);
    const DType type =
        port != outputs.end() && port->dtype && is_narrow(*port->dtype) ? *port->dtype : DType::f32;
    add(slot, open_source(text, {.seed = seed, .literal_type = type}));
  };
  std::size_t next = 0;
  for (const std::string& text : expect) {
    std::error_code error;
    if (const auto named = split_named(model, text)) {
      open(named->first, named->second);
    } else if ((is_archive_name(text) && source_file(text) == text) ||
               std::filesystem::is_directory(text, error)) {
      const NamedSources members = open_named_tensors(text, files, renames);
      for (const Port& port : outputs) {
        const PortSources sources = members_for(port, members);
        if (!sources && !port.is_sequence && !port.is_optional)
          throw bad_input("--expect {} has no member for the output '{}'", text, printable(port.name, 200));
        goldens_.emplace(port.slot, sources.value_or(std::vector<TensorSource>()));
      }
      for (const auto& [name, member] : members) {
        const auto found = model.slots.find(name);
        if (found != model.slots.end() && model.values[found->second].initializer)
          goldens_.emplace(found->second, std::vector{member});
      }
    } else if (next < outputs.size()) {
      open(outputs[next++].slot, text);
    } else {
      throw bad_input("--expect {} is one too many: {} has {} outputs", text, model.path, next);
    }
  }
}

std::vector<Slot> ModelExpectations::slots() const {
  std::vector<Slot> all;
  for (const auto& [slot, sources] : goldens_) all.push_back(slot);
  return all;
}

void ModelExpectations::keep(Slot slot, const std::vector<NamedValue>& tensors, bool is_tensor) {
  if (!goldens_.contains(slot)) return;
  Kept& kept = kept_.emplace_back(Kept{slot, {}, is_tensor});
  for (const auto& [name, value] : tensors) kept.tensors.emplace_back(name, value.reader());
}

std::vector<std::optional<TensorReader>> ModelExpectations::goldens_beside(const Node* maker, Slot slot,
                                                                           Spool& spool) const {
  std::vector<std::optional<TensorReader>> readers;
  if (maker == nullptr || maker->op_type != "TopK") return readers;
  for (const Slot other : maker->outputs) {
    const auto found = goldens_.find(other);
    readers.emplace_back();
    if (other != slot && found != goldens_.end() && found->second.size() == 1)
      readers.back() = open_reader(found->second.front(), spool);
  }
  return readers;
}

std::vector<OutputCheck> ModelExpectations::check(ModelRunner& runner, const Interpreter& start) const {
  if (kept_.empty()) return {};
  const std::vector<const Node*> makers = makers_in(model_);
  std::vector<Kept> in_order = kept_;
  std::ranges::stable_sort(in_order, std::less(), [&](const Kept& kept) { return makers[kept.slot]; });
  std::vector<Value> inputs;
  Interpreter fresh = start;
  for (const Port& port : model_.required_inputs()) {
    if (const std::optional<Value> input = fresh.value(port.slot)) inputs.push_back(*input);
  }
  const NamedSources no_dump;
  CarriedBounds carried(runner, start, no_dump);
  std::vector<OutputCheck> checks;
  for (const auto& [slot, tensors, is_tensor] : in_order) {
    const std::vector<TensorSource>& goldens = goldens_.at(slot);
    if (!is_tensor || goldens.size() != 1) {
      const TensorReader length = scalar_of(DType::i64, std::ssize(tensors)).value.reader();
      const TensorReader wanted = scalar_of(DType::i64, std::ssize(goldens)).value.reader();
      checks.push_back({"the length of " + model_.values[slot].name, "--expect", compare(length, wanted, {}),
                        closeness_of(length, wanted)});
    }
    for (std::size_t i = 0; i < std::min(tensors.size(), goldens.size()); ++i) {
      const auto& [name, actual] = tensors[i];
      const bool only_shape_counts = model_.values[slot].has_any_values && actual.info() == goldens[i].info;
      const TensorReader golden = only_shape_counts ? actual : open_reader(goldens[i], runner.spool());
      const auto siblings = goldens_beside(makers[slot], slot, runner.spool());
      Comparison comparison =
          makers[slot] == nullptr
              ? compare(actual, golden, tolerance_.or_defaults({}))
              : carried.compare({*makers[slot], slot, i, false, siblings}, actual, golden, tolerance_);
      const bool is_all_nan = comparison.compared > 0 && comparison.actual_counts.nans == comparison.compared;
      if (comparison.match() && (is_all_nan || only_passes_on_nans(inputs, std::vector<Value>{actual})))
        comparison.doubt =
            "the model has only NaNs to compute with, so the check shows nothing; try other inputs";
      checks.push_back({name, goldens[i].name, std::move(comparison), closeness_of(actual, golden)});
    }
  }
  return checks;
}

}  // namespace tensorop
