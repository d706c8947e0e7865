#include "harness/porting/model_comparison.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/compare/statistics.hpp"
#include "harness/porting/value_meanings.hpp"
#include "io/conversions.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// Gets a shared value's name, its meaning, and the node's output that holds it.
using UseShared = std::function<void(const std::string&, const ValueMeaning&, Value&)>;

void hear_of_shared(PlainRun& run, const Meanings& own, const Meanings& other, UseShared use) {
  std::multimap<Slot, const Meanings::value_type*> by_slot;
  for (const auto& entry : own) {
    if (other.contains(entry.first)) by_slot.emplace(entry.second.slot, &entry);
  }
  run.on_finish = [by_slot = std::move(by_slot), use = std::move(use)](const Node& node,
                                                                       NodeOutputs& outputs) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      std::optional<Value>& output = outputs[i];
      if (!output || output->info().absent) continue;
      const Value made = *output;
      for (auto [entry, end] = by_slot.equal_range(node.outputs[i]); entry != end; ++entry)
        use(entry->second->first, entry->second->second, *(output = made));
    }
  };
}

std::vector<Value> with_quantisation(const Value& value, const ValueMeaning::Quantisation& how) {
  std::vector<Value> inputs{value, how.scale.load()};
  if (how.zero_point) inputs.emplace_back(how.zero_point->load());
  return inputs;
}

bool is_quantised(const ValueMeaning& meaning, const Value& value) {
  return meaning.quantisation && !is_standard_float(value.info().dtype);
}

TensorReader what_it_stands_for(PlainRun& run, const ValueMeaning& meaning, const Value& value) {
  if (!is_quantised(meaning, value)) return value.reader();
  const ValueMeaning::Quantisation& how = meaning.quantisation.value();
  return run.apply("dequantize_linear", *how.params, with_quantisation(value, how)).reader();
}

/// The other model's value, as this one would hold it.
Value in_place_of(PlainRun& run, const ValueMeaning& meaning, const Value& own, const TensorReader& other) {
  const DType type = own.info().dtype;
  if (!is_standard_float(other.dtype())) return other.dtype() == type ? other : own;
  if (is_standard_float(type))
    return type == other.dtype() ? other : converted(clamped(other, type), type).read_all();
  if (!is_quantised(meaning, own)) return own;
  const ValueMeaning::Quantisation& how = meaning.quantisation.value();
  Json params = *how.params;
  params["output_dtype"] = name_of(type);
  return run.apply("quantize_linear", params,
                   with_quantisation(converted(other, how.scale.info.dtype).read_all(), how));
}

void pair_outputs(const std::vector<NamedTensor>& actual, const std::vector<NamedTensor>& expected,
                  ModelComparison& comparison) {
  const auto in = [](const std::vector<NamedTensor>& all, const NamedTensor& one) {
    return std::ranges::find(all, one.key, &NamedTensor::key);
  };
  const bool by_place =
      actual.size() == expected.size() && std::ranges::none_of(actual, [&](const NamedTensor& one) {
        return in(expected, one) != expected.end();
      });
  for (const NamedTensor& ours : actual) {
    const auto theirs = by_place ? expected.begin() + (&ours - actual.data()) : in(expected, ours);
    if (theirs == expected.end()) {
      comparison.unpaired_outputs.push_back(ours.key);
      continue;
    }
    const TensorReader& right = theirs->tensor;
    const Closeness closeness = closeness_in_meaning(ours.tensor, right);
    if (closeness.noise == 0 && right.elements() > 0 && statistics_of(right).nans == right.elements())
      throw bad_input("the output '{}' is all NaN in both models, so these inputs can show nothing",
                      printable(ours.key, 200));
    comparison.outputs.push_back({ours.key, ours.tensor.info(), right.info(), closeness});
  }
  for (const NamedTensor& theirs : expected) {
    if (!by_place && in(actual, theirs) == actual.end()) comparison.unpaired_outputs.push_back(theirs.key);
  }
}

}  // namespace

ModelComparison compare_models(const ComparedModel& actual, const ComparedModel& expected,
                               const RunPlace& place) {
  Meanings ours = meanings_in(actual.model);
  Meanings theirs = meanings_in(expected.model);
  name_after_dropped_activations(ours, theirs);
  name_after_dropped_activations(theirs, ours);
  std::map<std::string, TensorReader> right;
  std::vector<NamedTensor> right_outputs;
  {
    PlainRun run(expected.model, expected.inputs, place);
    hear_of_shared(run, theirs, ours,
                   [&](const std::string& name, const ValueMeaning& meaning, Value& value) {
                     right.emplace(name, what_it_stands_for(run, meaning, value));
                   });
    run.run();
    right_outputs = run.results();
  }
  ModelComparison comparison;
  std::map<std::string, std::size_t> places;
  {
    PlainRun run(actual.model, actual.inputs, place);
    hear_of_shared(
        run, ours, theirs, [&](const std::string& name, const ValueMeaning& meaning, Value& value) {
          if (!right.contains(name)) return;
          const TensorReader& other = right.at(name);
          if (value.info().shape != other.shape()) return comparison.incomparable.push_back(name);
          const TensorReader own = what_it_stands_for(run, meaning, value);
          if (is_standard_float(own.dtype()) != is_standard_float(other.dtype()))
            return comparison.incomparable.push_back(name);
          places[name] = comparison.values.size();
          comparison.values.push_back({name, theirs.at(name).node, closeness_in_meaning(own, other)});
        });
    run.run();
    pair_outputs(run.results(), right_outputs, comparison);
  }
  PlainRun run(actual.model, actual.inputs, place);
  run.goes_on = true;
  hear_of_shared(run, ours, theirs, [&](const std::string& name, const ValueMeaning& meaning, Value& value) {
    if (!places.contains(name) || value.info().shape != right.at(name).shape()) return;
    comparison.values[places[name]].alone =
        closeness_in_meaning(what_it_stands_for(run, meaning, value), right.at(name));
    value = in_place_of(run, meaning, value, right.at(name));
  });
  run.run();
  return comparison;
}

}  // namespace tensorop
