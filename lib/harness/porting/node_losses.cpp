#include "harness/porting/node_losses.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "editing/narrowed_model.hpp"
#include "harness/compare/statistics.hpp"
#include "io/conversions.hpp"

namespace tensorop {
namespace {

double largest_in(std::span<const Value> values, DType type) {
  double largest = 0;
  for (const Value& value : values) {
    if (value.info().dtype != type) continue;
    const Statistics of = statistics_of(value.reader());
    if (of.finite > 0) largest = std::max({largest, -to_double(type, of.min), to_double(type, of.max)});
  }
  return largest;
}

std::vector<Value> narrow_outputs(const FloatForms& forms, PlainRun& run, Call call,
                                  const std::vector<Value>& wide) {
  std::optional<Operation> narrow = narrow_operation(call, forms.wide(), forms.narrow());
  // A cast from another type, or a fill, only rounds its result.
  if (!narrow || call.operation.name == "cast") return {converted(wide.front().reader(), forms.narrow())};
  call.operation = std::move(*narrow);
  for (Value& input : call.inputs) {
    if (input.info().dtype == forms.wide())
      input = run.apply("cast", {{"to", name_of(forms.narrow())}}, {input});
  }
  return run.apply(call);
}

}  // namespace

double snr_of_rounding(DType type) {
  return 20 * std::log10(2.0) * traits_of(type).mantissa_bits - 6;
}

void add_losses(const FloatForms& forms, const std::unordered_set<Slot>& masks, const ModelInputs& inputs,
                const RunPlace& place, NodeLosses& losses) {
  const Model model = narrowed_model(FloatPlan(forms, {forms.nodes().begin(), forms.nodes().end()}, masks));
  // With no node narrow, that has the same nodes.
  std::unordered_map<std::string_view, const Node*> originals;
  for (const Node* node : forms.nodes()) originals[node->name] = node;
  PlainRun run(model, inputs, place);
  run.on_call = [&](const Node& copy, const Call& call, const std::vector<Value>& wide) {
    const Node& node = *originals.at(copy.name);
    if (forms.of(node) == nullptr) return;
    const std::vector<Value> narrow = narrow_outputs(forms, run, call, wide);
    Closeness closeness;
    for (std::size_t i = 0; i < narrow.size(); ++i)
      closeness += closeness_of(narrow[i].reader(), wide[i].reader());
    NodeLoss& loss = losses[&node];
    loss.closeness += closeness;
    if (closeness.snr_db() >= snr_of_rounding(forms.narrow())) return;
    loss.largest_input = std::max(loss.largest_input, largest_in(call.inputs, forms.wide()));
    loss.largest_output = std::max(loss.largest_output, largest_in(wide, forms.wide()));
  };
  run.run();
}

}  // namespace tensorop
