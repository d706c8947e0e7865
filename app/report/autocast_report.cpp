#include "report/autocast_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "backend/device_label.hpp"
#include "editing/onnx_float_types.hpp"
#include "report/node_report.hpp"
#include "report/report.hpp"
#include "report/table.hpp"

namespace tensorop {
namespace {

using KeptNode = AutocastReport::Kept;
using KeptReason = AutocastReport::Reason;

std::string_view json_name(KeptReason reason) {
  constexpr std::array names{"overflows", "loses",        "adds_up",         "asked",
                             "between",   "no_such_form", "computes_shapes", "not_run"};
  return names.at(static_cast<std::size_t>(reason));
}

std::string why_no_form(const Node& node, DType type) {
  if (node.kind != Node::Kind::operation) return "is control flow, or works on sequences";
  if (onnx_allows(node, type))
    return fmt::format("has a setting or an input that {} cannot hold", name_of(type));
  return fmt::format("has no {} form{}", name_of(type),
                     node.domain.empty() ? fmt::format(" in operator set {}", node.operator_set) : "");
}

std::string least_of(const std::vector<AutocastReport::Output>& outputs) {
  const auto worst =
      std::ranges::min_element(outputs, {}, [](const auto& output) { return output.closeness.snr_db(); });
  if (worst == outputs.end()) return "no output";
  return fmt::format("'{}' {} {}{}", printable(worst->name, 200), worst->closeness.noise == 0 ? "is" : "has",
                     snr_text(worst->closeness),
                     outputs.size() > 1 ? fmt::format(", the least of {} outputs", outputs.size()) : "");
}

std::string why_kept(const KeptNode& kept, DType type) {
  const NodeLoss& loss = kept.loss;
  switch (kept.reason) {
    case KeptReason::overflows:
      return fmt::format("overflows: its {} reaches {:.3g}",
                         loss.largest_input >= loss.largest_output ? "input" : "result",
                         std::max(loss.largest_input, loss.largest_output));
    case KeptReason::loses:
      return fmt::format("loses its digits: it has {} by itself", snr_text(loss.closeness));
    case KeptReason::adds_up:
      return "later nodes need its digits";
    case KeptReason::asked:
      return "--keep names it";
    case KeptReason::between:
      return "only moves values between f32 ends";
    case KeptReason::no_such_form:
      return why_no_form(*kept.node, type);
    case KeptReason::computes_shapes:
      return "computes shapes or settings";
    default:
      return "no sample runs it";
  }
}

/// A row for each reason and operator, which shows its worst node.
std::string kept_table(const Console& console, const AutocastOutcome& outcome) {
  constexpr std::size_t most_rows = 16;
  std::vector<std::pair<const KeptNode*, std::int64_t>> rows;
  const bool lists_each = outcome.report.kept.size() <= most_rows;
  const auto size_of_loss = [](const KeptNode& kept) {
    return std::pair(std::max(kept.loss.largest_input, kept.loss.largest_output),
                     -kept.loss.closeness.snr_db());
  };
  for (const KeptNode& kept : outcome.report.kept) {
    auto row = std::ranges::find_if(rows, [&](const auto& one) {
      return !lists_each && one.first->reason == kept.reason &&
             one.first->node->op_type == kept.node->op_type;
    });
    if (row == rows.end()) row = rows.insert(row, {&kept, 0});
    if (size_of_loss(kept) > size_of_loss(*row->first)) row->first = &kept;
    ++row->second;
  }
  std::ranges::stable_sort(rows, {}, [](const auto& row) { return row.first->reason; });
  TextTable table("rlse");
  table.add(bold_cells(console, {"nodes", "operator", lists_each ? "node" : "such as", "why"}));
  std::size_t listed = 0;
  for (const auto& [kept, count] : std::span(rows).first(std::min(rows.size(), most_rows))) {
    table.add({std::to_string(count), printable(kept->node->op_type),
               node_label(kept->node->name, kept->node->module), why_kept(*kept, outcome.options.type)});
    listed += count;
  }
  if (listed < outcome.report.kept.size()) table.add({"", left_to_json(outcome.report.kept.size() - listed)});
  return table.text_for(console);
}

Json autocast_json(const AutocastOutcome& outcome) {
  const AutocastReport& report = outcome.report;
  Json json{{"model", outcome.model.path},
            {"holds", report.holds},
            {"type", name_of(outcome.options.type)},
            {"min_snr_db", outcome.options.min_snr},
            {"device", device_json(outcome.device)},
            {"samples", outcome.samples},
            {"runs", report.runs},
            {"written", Json::array()},
            {"outputs", Json::array()},
            {"narrow_nodes", report.narrow_nodes},
            {"product_share", report.product_share ? Json(*report.product_share) : Json()},
            {"clamped", report.clamped},
            {"kept", Json::array()}};
  for (const std::filesystem::path& file : report.written) json["written"].push_back(file.string());
  for (const auto& [name, closeness] : report.outputs)
    json["outputs"].push_back({{"name", name}, {"snr_db", real_json(closeness.snr_db())}});
  for (const KeptNode& kept : report.kept) {
    json["kept"].push_back({{"name", kept.node->name},
                            {"module", kept.node->module.empty() ? Json() : Json(kept.node->module)},
                            {"op", kept.node->full_type()},
                            {"reason", json_name(kept.reason)},
                            {"message", why_kept(kept, outcome.options.type)}});
  }
  return json;
}

}  // namespace

void print_autocast_report(const Console& console, const AutocastOutcome& outcome, const ReportFlags& flags) {
  const AutocastReport& report = outcome.report;
  if (flags.json) return print_json(console, autocast_json(outcome));
  if (flags.quiet && report.holds) return;
  const std::string_view type = name_of(outcome.options.type);
  const std::string figure = least_of(report.outputs);
  if (!report.holds) {
    console.line(fmt::format(
        "{}: no choice of {} nodes holds --min-snr {:g}, so nothing was written; with all of them, {}",
        verdict_word(console, CaseStatus::failed), type, outcome.options.min_snr, figure));
    return console.line(
        fmt::format("`run --float {} --verify` names the node at which the loss begins. A quantised or "
                    "sorted result may need a lower --min-snr.",
                    type));
  }
  console.line(fmt::format("{}: {}, and --min-snr is {:g}", verdict_word(console, CaseStatus::passed), figure,
                           outcome.options.min_snr));
  for (const std::filesystem::path& file : report.written) print_field(console, "wrote", file.string());
  print_field(console, "nodes",
              fmt::format("{} in {}{}; {} in f32", report.narrow_nodes, type,
                          report.product_share ? fmt::format(", with {:.4g}% of the products' work",
                                                             100 * *report.product_share)
                                               : "",
                          report.kept.size()));
  if (report.product_share.value_or(1) < 0.5 && outcome.options.keep.empty()) {
    print_field(console, "gain",
                fmt::format("little, as most products stay f32; with no node kept, {}",
                            least_of(report.with_none_kept)));
  }
  if (!report.clamped.empty()) {
    print_field(
        console, "masks",
        fmt::format("{} clamped to the range of {}: '{}'{}", counted(std::ssize(report.clamped), "constant"),
                    type, printable(report.clamped.front(), 200),
                    report.clamped.size() > 1 ? " and others" : ""));
  }
  print_field(console, "runs",
              fmt::format("{} of {}, the last with the written file, on {}", report.runs,
                          counted(outcome.samples, "sample"), device_label(outcome.device)));
  if (!report.kept.empty()) console.write("\n" + kept_table(console, outcome));
}

}  // namespace tensorop
