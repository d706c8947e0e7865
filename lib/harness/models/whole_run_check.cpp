#include "harness/models/whole_run_check.hpp"

#include <cmath>
#include <utility>

#include "harness/compare/statistics.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// Where extents follow from data they may differ, and a NaN still counts.
Closeness closeness_to_reference(const Value& ours, const Value& reference) {
  Closeness closeness = closeness_of(ours.reader(), reference.reader());
  if (ours.info().shape == reference.info().shape) return closeness;
  const Statistics own = statistics_of(ours.reader());
  if (statistics_of(reference.reader()).finite == reference.info().elements()) {
    closeness.overflows = own.nans + own.infinities;
    closeness.nans = own.nans;
  }
  return closeness;
}

}  // namespace

std::vector<Value> WholeRunCheck::compute(const Node& /*node*/, const Call& call) {
  return compute_on_host(runner_.host(), call);
}

void WholeRunCheck::finish(const Node& /*node*/, NodeOutputs& outputs) {
  latest_ = outputs;
}

void WholeRunCheck::add(const Node& node, const NodeOutputs& outputs) {
  interpreter_.step(*this);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i] && latest_[i])
      made_[node.outputs[i]] = {&node, closeness_to_reference(*outputs[i], *latest_[i])};
  }
}

// Of several bad inputs the latest is the data, and the others may be a mask that overflowed to no harm.
Slot WholeRunCheck::origin_of(Slot slot, const IsBad& is_bad) const {
  for (Slot earlier = slot; earlier != no_slot;) {
    slot = std::exchange(earlier, no_slot);
    const Node& node = *made_.at(slot).node;
    for (const std::vector<Slot>* read : {&node.inputs, &node.captures}) {
      for (const Slot input : *read) {
        const auto found = made_.find(input);
        if (input == no_slot || found == made_.end()) continue;
        if (is_bad(found->second.closeness) &&
            (earlier == no_slot || found->second.node > made_.at(earlier).node))
          earlier = input;
      }
    }
  }
  return slot;
}

void WholeRunCheck::blame(Slot slot, const NamedValue& output, const Closeness& closeness,
                          std::optional<double> least_snr, NodeResults& results) const {
  const std::string name = printable(output.name, 200);
  if (closeness.overflows > 0) {
    const Slot first_nan = origin_of(slot, [](const Closeness& one) { return one.nans > 0; });
    const Made& first =
        made_.at(origin_of(first_nan, [](const Closeness& one) { return one.overflows > 0; }));
    const Node& nan_maker = *made_.at(first_nan).node;
    results.set(
        *first.node, CaseStatus::failed,
        fmt::format("it is the first to make {}{}; the output '{}' is then not finite in {} of {} elements, "
                    "where a whole run of ref is",
                    first.closeness.nans > 0 ? "a NaN" : "an infinity",
                    closeness.nans > 0 && &nan_maker != first.node
                        ? fmt::format(", of which {} makes a NaN", describe(nan_maker))
                        : "",
                    name, closeness.overflows, output.value.info().elements()));
  } else if (least_snr && closeness.snr_db() < *least_snr) {
    const Made& first =
        made_.at(origin_of(slot, [&](const Closeness& one) { return one.snr_db() < *least_snr; }));
    results.set(
        *first.node, CaseStatus::failed,
        fmt::format("it is the first to {}; the output '{}' ends at {:.1f} dB against a whole run of ref, "
                    "and --min-snr is {:g}",
                    first.closeness.overflows > 0
                        ? "overflow"
                        : fmt::format("fall short, at {:.1f} dB", first.closeness.snr_db()),
                    name, closeness.snr_db(), *least_snr));
  }
}

std::vector<Closeness> WholeRunCheck::judge(Interpreter& device, std::optional<double> least_snr,
                                            NodeResults& results) {
  std::vector<Closeness> each;
  for (const Port& port : runner_.model().graph.outputs) {
    const std::vector<NamedValue> ours = tensors_in(port.name, device.held(port.slot).value());
    const std::vector<NamedValue> right = tensors_in(port.name, interpreter_.held(port.slot).value());
    for (std::size_t i = 0; i < ours.size(); ++i) {
      each.push_back(i < right.size() ? closeness_to_reference(ours[i].value, right[i].value)
                                      : Closeness{.noise = HUGE_VAL, .max_abs_error = HUGE_VAL});
      if (made_.contains(port.slot)) blame(port.slot, ours[i], each.back(), least_snr, results);
    }
  }
  return each;
}

}  // namespace tensorop
