#include "report/model_run_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backend/device_label.hpp"
#include "harness/compare/compare_report.hpp"
#include "io/formats/inline_tensor.hpp"
#include "io/text/array_text.hpp"
#include "report/node_report.hpp"
#include "report/operator_totals.hpp"
#include "report/report.hpp"
#include "report/table.hpp"
#include "report/tensor_summary.hpp"
#include "report/test_log.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::vector<std::pair<std::string, double>> model_phases(const ModelRunReport& report) {
  double kernel = 0;
  for (const CaseResult& node : report.nodes) kernel += node.kernel_seconds.value_or(0);
  const Phases& phases = report.phases;
  return {{"setup", phases.setup},     {"load", phases.load},
          {"compile", phases.compile}, {"upload", phases.upload},
          {"kernel", kernel},          {"download", phases.download},
          {"save", phases.save},       {"total", report.total_seconds}};
}

/// Those that lose anything, the worst first.
std::vector<NarrowLoss> worst_losses(const ModelRunReport& report) {
  std::vector<NarrowLoss> losses = report.losses;
  std::erase_if(losses, [](const NarrowLoss& loss) { return loss.closeness.noise == 0; });
  std::ranges::stable_sort(losses, {}, [](const NarrowLoss& loss) { return loss.closeness.snr_db(); });
  return losses;
}

const NarrowLoss* first_overflow(const ModelRunReport& report) {
  const auto found = std::ranges::find_if(
      report.losses, [](const NarrowLoss& loss) { return loss.closeness.overflows > 0; });
  return found == report.losses.end() ? nullptr : &*found;
}

Json narrow_json(const ModelRunReport& report) {
  Json json{{"type", name_of(*report.narrow)}, {"nodes", report.losses.size()}};
  if (!report.verified) return json;
  const NarrowLoss* overflow = first_overflow(report);
  json["first_overflow"] = overflow != nullptr ? Json(overflow->node->name) : Json();
  json["losses"] = Json::array();
  for (const auto& [node, closeness] : worst_losses(report)) {
    json["losses"].push_back({{"name", node->name},
                              {"snr_db", real_json(closeness.snr_db())},
                              {"max_abs_error", real_json(closeness.max_abs_error)},
                              {"overflows", closeness.overflows}});
  }
  return json;
}

Json model_run_json(const ModelRunReport& report) {
  const auto named = [](const std::string& name, const std::optional<TensorInfo>& info) {
    Json json{{"name", name}, {"dtype", nullptr}, {"shape", nullptr}};
    if (info) json.update(tensor_json(*info));
    return json;
  };
  Json json{{"model", report.model.path},
            {"device", report.device ? device_json(*report.device) : Json()},
            {"inputs", Json::array()},
            {"outputs", Json::array()},
            {"dry_run", report.dry_run}};
  for (const ModelInputs::Input& input : report.inputs.inputs)
    json["inputs"].push_back(named(input.port.name, input.source.info));
  for (const ModelRunReport::Output& output : report.outputs) {
    json["outputs"].push_back(named(output.name, output.info));
    if (!output.to_reference) continue;
    json["outputs"].back().update({{"snr_db", real_json(output.to_reference->snr_db())},
                                   {"max_abs_error", real_json(output.to_reference->max_abs_error)}});
  }
  if (report.dry_run) return json;
  for (const auto& [phase, seconds] : model_phases(report)) json["time_ms"][phase] = seconds * 1e3;
  json.update({{"peak_device_bytes", report.peak_bytes},
               {"verified", report.verified},
               {"failed", report.count(CaseStatus::failed)},
               {"unsupported", report.count(CaseStatus::unsupported)},
               {"inconclusive", report.count(CaseStatus::inconclusive)},
               {"checks", Json::array()},
               {"nodes", Json::array()}});
  for (const OutputCheck& check : report.checks) {
    Json entry{{"check", "expect"}, {"name", check.output}, {"against", check.against}};
    entry.update(comparison_json(check.comparison));
    entry["snr_db"] = real_json(check.closeness.snr_db());
    json["checks"].push_back(std::move(entry));
  }
  for (const CaseResult& node : report.nodes) {
    Json entry = case_json(node);
    for (const char* key : {"file", "device", "xfail", "time_ms"}) entry.erase(key);
    json["nodes"].push_back(std::move(entry));
  }
  if (!report.archives.empty()) json["dump"] = members_json(report.archives.front());
  if (report.narrow) json["float"] = narrow_json(report);
  return json;
}

std::string model_output_text(const ModelRunReport& report, const ModelRunReport::Output& output) {
  std::string text = fmt::format("{}: {}", printable(output.name, 200),
                                 output.info ? describe(*output.info) : "its shape depends on the data");
  if (!output.path.empty())
    text += fmt::format(", {} {}", report.dry_run ? "would go to" : "written to",
                        output.path == "-" ? "standard output" : output.path);
  if (output.to_reference)
    text += fmt::format("; against a whole run of ref, {}", snr_text(*output.to_reference));
  if (!output.values || !output.path.empty()) return text;
  text += "\n" + statistics_text(output.values->dtype(), statistics_of(*output.values));
  // The values would push a verdict, or the other outputs, off the screen.
  const bool has_room = !report.verified && report.checks.empty() && report.outputs.size() == 1;
  return has_room ? text + "\n" + format_array(*output.values) : text;
}

std::string narrow_text(const Console& console, const ModelRunReport& report) {
  constexpr std::size_t most_listed = 10;
  std::string text =
      fmt::format("{} ran in {}", counted(std::ssize(report.losses), "node"), name_of(*report.narrow));
  if (!report.verified) return text + "; --verify says what each loses";
  if (const NarrowLoss* overflow = first_overflow(report)) {
    text += fmt::format("\n{} {}, in {}", console.styled(Style::bad, "the first that overflows is"),
                        describe(*overflow->node), counted(overflow->closeness.overflows, "element"));
  } else {
    text += ", and none overflows";
  }
  const std::vector<NarrowLoss> losses = worst_losses(report);
  if (losses.empty()) return text;
  TextTable table("rls");
  for (const auto& [node, closeness] : std::span(losses).first(std::min(losses.size(), most_listed)))
    table.add({snr_text(closeness), printable(node->full_type()), node_label(node->name, node->module)});
  text += "\nthese lose most, against the f32 reference from the same inputs:\n" +
          table.text_for(console, 2, field_columns);
  text.pop_back();
  return text;
}

void print_checks(const Console& console, std::vector<OutputCheck> checks) {
  if (checks.empty()) return;
  const auto status = [](const OutputCheck& check) { return status_of(check.comparison); };
  std::ranges::stable_sort(checks, std::greater(), status);
  const auto least =
      std::ranges::min_element(checks, {}, [](const OutputCheck& check) { return check.closeness.snr_db(); });
  const bool is_brief = checks.size() > 6;
  const auto text_of = [&](const OutputCheck& check) {
    std::string detail = comparison_text(check.comparison);
    if (is_brief && &check != &checks.front())
      detail.resize(std::min(detail.find_first_of(";\n"), detail.size()));
    return fmt::format("{} for {} against {}, at {}: {}", verdict_word(console, status(check)),
                       printable(check.output, 200), check.against, snr_text(check.closeness), detail);
  };
  print_fields(console, "expect", checks, text_of,
               fmt::format("\n{} of {} pass; the least SNR is {}, of {}",
                           std::ranges::count(checks, CaseStatus::passed, status), checks.size(),
                           snr_text(least->closeness), printable(least->output, 200)));
}

void print_verdicts(const Console& console, const ModelRunReport& report) {
  if (report.verified) {
    const std::int64_t checked = std::ranges::count_if(report.nodes, [](const CaseResult& node) {
      return node.closeness || node.status == CaseStatus::failed;
    });
    const CaseStatus worst = report.nodes_verdict();
    print_field(console, "verify",
                fmt::format("{} against ref: {} of {} {}", verdict_word(console, worst),
                            worst == CaseStatus::passed ? checked : report.count(worst),
                            counted(checked, report.fused ? "group" : "node"),
                            worst == CaseStatus::passed   ? "agree"
                            : worst == CaseStatus::failed ? "differ"
                                                          : "show nothing"));
  }
  print_checks(console, report.checks);
}

}  // namespace

void print_model_run_report(const Console& console, const ModelRunReport& report, const ReportFlags& flags) {
  if (flags.json) return print_json(console, model_run_json(report));
  const std::string faults = node_faults_text(console, report.nodes);
  if (flags.quiet && report.verdict() == CaseStatus::passed && first_overflow(report) == nullptr)
    return console.write(faults);
  print_verdicts(console, report);
  if (!faults.empty()) console.line((report.verified || !report.checks.empty() ? "\n" : "") + faults);
  // After the main one come those that go elsewhere, since they were asked for by name.
  std::vector<ModelRunReport::Output> outputs = report.outputs;
  std::ranges::stable_partition(outputs, [&](const ModelRunReport::Output& output) {
    return output.name == report.outputs.front().name || output.path != report.outputs.front().path;
  });
  print_fields(console, "output", outputs, std::bind_front(model_output_text, std::cref(report)));
  if (report.narrow && !report.dry_run) print_field(console, "float", narrow_text(console, report));
  std::string nodes =
      counted(report.dry_run ? std::ssize(all_nodes(report.model.graph)) : std::ssize(report.nodes),
              report.fused && !report.dry_run ? "group" : "node");
  if (const auto host = std::ranges::count(report.nodes, true, &CaseResult::on_host); host > 0)
    nodes += fmt::format(", {} on the host", host);
  if (const auto others = report.count(CaseStatus::unsupported); others > 0)
    nodes += fmt::format(", {} unsupported and run on ref", others);
  print_field(console, "model", fmt::format("{}: {}", report.model.path, nodes));
  if (report.device) print_field(console, "device", device_label(*report.device));
  print_fields(console, "input", report.inputs.inputs, [](const ModelInputs::Input& input) {
    return fmt::format("{}: {} from {}", printable(input.port.name, 200), describe(input.source.info),
                       input.source.name);
  });
  if (report.dry_run) return;
  if (!report.dump.empty())
    print_field(console, "dump",
                fmt::format("{} written to {}", counted(report.dumped, "value"), report.dump));
  if (report.peak_bytes > 0)
    print_field(console, "memory", format_bytes(report.peak_bytes) + " on the device at most");
  std::vector<std::string> phases;
  for (const auto& [phase, seconds] : model_phases(report)) {
    if (seconds > 0) phases.push_back(fmt::format("{} {}", phase, format_seconds(seconds)));
  }
  print_field(console, "time",
              fmt::format("{} (one cold run; bench times it properly)", fmt::join(phases, ", ")));
  if (report.count(CaseStatus::failed) > 0) console.write("\n" + operator_totals_text(console, report.nodes));
}

}  // namespace tensorop
