#include "harness/runners/model_expectations.hpp"

#include "harness/compare/only_nans.hpp"
#include "harness/models/fitted_dump.hpp"
#include "io/archive_writer.hpp"
#include "io/conversions.hpp"
#include "model/node_calls.hpp"
#include "tensor/text.hpp"

namespace tensorop {

ModelExpectations::ModelExpectations(const Model& model, const ModelInputs& inputs, const Request& request,
                                     std::vector<std::filesystem::path>& files)
    : model_(model), tolerance_(request.tolerance), host_(request.host) {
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
    add(slot, open_source(text, {.seed = request.seed, .literal_type = type}));
  };
  std::size_t next = 0;
  for (const std::string& text : request.expect) {
    std::error_code error;
    if (const auto named = split_named(model, text)) {
      open(named->first, named->second);
    } else if ((is_archive_name(text) && source_file(text) == text) ||
               std::filesystem::is_directory(text, error)) {
      add_archive(inputs, request, open_members(model, text, request.forms.renames, files));
    } else if (next < outputs.size()) {
      open(outputs[next++].slot, text);
    } else {
      throw bad_input("--expect {} is one too many: {} has {} outputs", text, model.path, next);
    }
  }
}

void ModelExpectations::add_archive(const ModelInputs& inputs, const Request& request, Members members) {
  for (const Port& port : model_.graph.outputs) {
    if (port.is_sequence || port.is_optional || members.sources.contains(port.name)) continue;
    throw bad_input("--expect {} has no member for the output '{}'", members.record.path,
                    printable(port.name, 200));
  }
  const FittedDump dump = fit_dump(model_, inputs, std::move(members), request.forms, host_);
  for (const Port& port : model_.graph.outputs)
    goldens_.emplace(port.slot, members_for(port, dump.goldens).value_or(std::vector<TensorSource>()));
  for (const auto& [name, member] : dump.goldens) {
    const auto found = model_.slots.find(name);
    if (found != model_.slots.end() && model_.values[found->second].initializer)
      goldens_.emplace(found->second, std::vector{member});
  }
  if (dump.narrowed) narrowed_ = dump.narrowed;
  records_.push_back(dump.record);
  records_.back().in_subgraphs.clear();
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

std::vector<OutputCheck> ModelExpectations::check(ModelRunner& runner, ModelSetup& setup) const {
  if (kept_.empty()) return {};
  std::optional<ModelRunner> narrow;
  if (narrowed_)
    narrow.emplace(*narrowed_, std::vector{host_}, host_, ModelOptions{.allow_unsupported = true});
  ModelRunner& judge = narrow ? *narrow : runner;
  std::vector<std::pair<Slot, OutputCheck>> found = check_in(judge, setup.interpreter_for(judge.model()));
  std::ranges::stable_sort(found, {}, [&](const auto& one) {
    return std::ranges::find(model_.graph.outputs, one.first, &Port::slot);
  });
  std::vector<OutputCheck> checks;
  for (auto& [slot, check] : found) checks.push_back(std::move(check));
  return checks;
}

std::vector<std::pair<Slot, OutputCheck>> ModelExpectations::check_in(ModelRunner& runner,
                                                                      const Interpreter& start) const {
  const std::vector<const Node*> makers = makers_in(runner.model());
  std::vector<Kept> in_order = kept_;
  std::ranges::stable_sort(in_order, std::less(), [&](const Kept& kept) { return makers[kept.slot]; });
  std::vector<Value> inputs;
  Interpreter fresh = start;
  for (const Port& port : model_.required_inputs()) {
    if (const std::optional<Value> input = fresh.value(port.slot)) inputs.push_back(*input);
  }
  const NamedSources no_dump;
  CarriedBounds carried(runner, start, no_dump);
  std::vector<std::pair<Slot, OutputCheck>> checks;
  for (const auto& [slot, tensors, is_tensor] : in_order) {
    const std::vector<TensorSource>& goldens = goldens_.at(slot);
    if (!is_tensor || goldens.size() != 1) {
      const TensorReader length = scalar_of(DType::i64, std::ssize(tensors)).value.reader();
      const TensorReader wanted = scalar_of(DType::i64, std::ssize(goldens)).value.reader();
      checks.emplace_back(slot, OutputCheck{"the length of " + model_.values[slot].name, "--expect",
                                            compare(length, wanted, {}), closeness_of(length, wanted)});
    }
    for (std::size_t i = 0; i < std::min(tensors.size(), goldens.size()); ++i) {
      const auto& [name, made] = tensors[i];
      const DType type = goldens[i].info.dtype;
      const TensorReader actual = narrowed_ && is_coarser(type, made.dtype()) ? converted(made, type) : made;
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
      checks.emplace_back(
          slot, OutputCheck{name, goldens[i].name, std::move(comparison), closeness_of(actual, golden)});
    }
  }
  return checks;
}

}  // namespace tensorop
