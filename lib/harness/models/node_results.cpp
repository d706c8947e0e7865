#include "harness/models/node_results.hpp"

#include <algorithm>

#include "harness/compare/compare_report.hpp"
#include "harness/compare/statistics.hpp"
#include "io/text/element_text.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::string range_text(const TensorReader& tensor) {
  const Statistics of = statistics_of(tensor);
  const auto brief = [&](Bits bits) {
    return is_float(tensor.dtype()) ? fmt::format("{:.3g}", to_double(tensor.dtype(), bits))
                                    : format_element(tensor.dtype(), bits);
  };
  std::string text;
  if (of.finite > 0)
    text = of.min == of.max ? ", " + brief(of.min) : fmt::format(", {} to {}", brief(of.min), brief(of.max));
  if (of.nans > 0) text += fmt::format(", {} NaN", of.nans);
  if (of.infinities > 0) text += fmt::format(", {} infinite", of.infinities);
  return text;
}

}  // namespace

NodeResults::NodeResults(const Model& model, DeviceInfo device)
    : model_(model), device_(std::move(device)), makers_(makers_in(model)) {}

CaseResult& NodeResults::of(const Node& node) {
  const auto [place, is_new] = places_.try_emplace(&node, results_.size());
  if (!is_new) return results_[place->second];
  const bool steers = node.kind != Node::Kind::operation;
  const std::string op = node.schema != nullptr ? node.schema->name
                         : steers               ? fold_name(node.op_type)
                                                : node.full_type();
  return results_.emplace_back(CaseResult{.name = node.name,
                                          .file = model_.path,
                                          .device = device_,
                                          .op = op,
                                          .members = node.members,
                                          .module = node.module,
                                          .on_host = steers});
}

void NodeResults::add(const Node& node, const CallOutcome& computed) {
  CaseResult& result = of(node);
  if (computed.place == Place::stand_in) set(node, CaseStatus::unsupported, computed.refusal);
  if (computed.place == Place::device)
    result.kernel_seconds = result.kernel_seconds.value_or(0) + computed.time.seconds;
  result.on_host = computed.place == Place::host && !result.kernel_seconds;
  for (const std::string& kernel : computed.kernels) {
    if (std::ranges::count(result.kernels, kernel) == 0) result.kernels.push_back(kernel);
  }
}

bool NodeResults::set(const Node& node, CaseStatus status, const std::string& message) {
  CaseResult& result = of(node);
  if (result.status >= status) return false;
  result.status = status;
  result.message = message;
  return true;
}

std::string NodeResults::add_output(const Node& node, int output, const Closeness& closeness) {
  std::optional<Closeness>& sum = of(node).closeness;
  (sum ? *sum : sum.emplace()) += closeness;
  const bool is_named = output < std::ssize(node.outputs) && node.outputs[output] != no_slot;
  return fmt::format(
      "output '{}': ",
      printable(is_named ? model_.values[node.outputs[output]].name : std::to_string(output + 1), 200));
}

bool NodeResults::judge(const Node& node, int output, const Comparison& comparison,
                        const Closeness& closeness) {
  const std::string start = add_output(node, output, closeness);
  return !comparison.match() && set(node, status_of(comparison), start + comparison_text(comparison)) &&
         comparison.failed();
}

bool NodeResults::judge_snr(const Node& node, int output, const std::pair<TensorInfo, TensorInfo>& infos,
                            const Closeness& closeness, double least) {
  const std::string start = add_output(node, output, closeness);
  if (infos.first != infos.second) {
    return set(node, CaseStatus::failed,
               fmt::format("{}actual is {}, and expected is {}", start, describe(infos.first),
                           describe(infos.second)));
  }
  return !(closeness.snr_db() >= least) &&
         set(node, CaseStatus::failed, start + snr_verdict(closeness, least));
}

void NodeResults::describe_inputs(const Node& node, Interpreter& interpreter,
                                  const std::function<std::string(Slot)>& origin) {
  constexpr std::size_t most = 12;
  std::vector<std::string>& lines = of(node).fed_by;
  if (!lines.empty()) return;
  for (const Slot slot : node.inputs) {
    const std::optional<Value> value = slot == no_slot ? std::nullopt : interpreter.value(slot);
    if (!value || value->info().absent || lines.size() == most) continue;
    const ValueInfo& declared = model_.values[slot];
    std::string maker = declared.initializer   ? "an initialiser"
                        : declared.in_subgraph ? "its subgraph's input"
                                               : "the model's input";
    if (makers_[slot] != nullptr) maker = "from " + describe(*makers_[slot]);
    lines.push_back(fmt::format("'{}': {}{}; {}{}", printable(declared.name, 200), describe(value->info()),
                                range_text(value->reader()), maker, origin ? origin(slot) : ""));
  }
}

}  // namespace tensorop
