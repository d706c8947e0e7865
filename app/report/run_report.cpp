#include "report/run_report.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "backend/device_label.hpp"
#include "harness/compare/compare_report.hpp"
#include "io/formats/inline_tensor.hpp"
#include "io/text/array_text.hpp"
#include "io/text/json_text.hpp"
#include "ops/group/group.hpp"
#include "report/report.hpp"
#include "report/tensor_summary.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::vector<std::pair<std::string, double>> phase_seconds(const RunReport& report) {
  return {{"setup", report.phases.setup},      {"load", report.phases.load},
          {"compile", report.phases.compile},  {"upload", report.phases.upload},
          {"kernel", report.kernel_seconds()}, {"download", report.phases.download},
          {"check", report.check_seconds},     {"save", report.phases.save},
          {"total", report.total_seconds}};
}

Json step_json(const RunReport& report) {
  const Operation& operation = report.operation;
  Json json{{"op", operation.name},
            {"params", *operation.params},
            {"device", report.device ? device_json(*report.device) : Json()},
            {"inputs", Json::array()},
            {"outputs", Json::array()},
            {"kernels", report.kernels},
            {"windows", report.shards},
            {"bytes", operation.bytes},
            {"flops", operation.flops},
            {"dry_run", report.dry_run}};
  for (const TensorInfo& input : operation.inputs) json["inputs"].push_back(tensor_json(input));
  for (const TensorInfo& output : operation.outputs) json["outputs"].push_back(tensor_json(output));
  if (report.dry_run && operation.has_late_extents) json["upper_bound"] = true;
  if (!report.members.empty()) json["nodes"] = report.members;
  if (operation.own_kernel) json["own_kernel"] = operation.own_kernel->label();
  if (report.dry_run) return json;

  for (const auto& [phase, seconds] : phase_seconds(report)) json["time_ms"][phase] = seconds * 1e3;
  json["background_ms"] = {{"load", report.phases.background_load * 1e3},
                           {"save", report.phases.background_save * 1e3}};
  json["timer"] = name_of(report.kernel.timer);
  json["queue_held"] = report.kernel.queue_held;
  json["tuning_source"] = report.stored_tuning.empty() ? "default" : "stored";
  json["checks"] = Json::array();
  for (const RunReport::Check& check : report.checks) {
    Json entry{{"check", check.flag}, {"output", check.output}, {"against", check.against}};
    entry.update(comparison_json(check.comparison));
    json["checks"].push_back(std::move(entry));
  }
  for (const WriteFault& fault : report.write_faults) {
    json["checks"].push_back({{"check", name_of(fault.kind)},
                              {"argument", fault.argument},
                              {"match", false},
                              {"count", fault.count},
                              {"first", fault.first},
                              {"last", fault.last},
                              {"message", describe(fault)}});
  }
  return json;
}

// A chain's is that of its last step, with every step's own beside it, and the checks of all.
Json report_json(const RunReport& report) {
  Json json = step_json(report);
  if (report.earlier.empty() && report.members.empty()) return json;
  std::vector<RunReport> steps = report.earlier;
  steps.emplace_back(report).earlier.clear();
  Json checks = Json::array();
  for (std::size_t index = 0; index < steps.size(); ++index) {
    Json& entry = json["steps"].emplace_back(step_json(steps[index]));
    if (report.dry_run) continue;
    entry["time_ms"] = {{"kernel", steps[index].kernel.seconds * 1e3}};
    entry.erase("background_ms");
    for (const Json& check : entry["checks"]) checks.emplace_back(check)["step"] = index;
  }
  if (!report.dry_run) json["checks"] = checks;
  return json;
}

std::string call_text(const RunReport& report) {
  const Operation& operation = report.operation;
  std::string text = operation.name;
  for (const auto& item : operation.params->items()) {
    const Json& value = item.value();
    if (item.key() == group_param) continue;
    text += fmt::format(" {}={}", item.key(),
                        value.is_string() ? shell_quoted(value.get<std::string>()) : dump_json(value));
  }
  return operation.is_group
             ? fmt::format("{}\nas one group of the steps {}", text, fmt::join(report.members, ", "))
             : text;
}

std::string output_text(const RunReport& report, std::size_t index) {
  const TensorInfo& info = report.operation.outputs[index];
  std::string text = fmt::format("{} ({})", describe(info), format_bytes(info.bytes()));
  if (report.dry_run && report.operation.has_late_extents) text += " at most: the shape depends on the data";
  if (index < report.output_paths.size()) {
    const std::string& path = report.output_paths[index];
    return fmt::format("{}, {} {}", text, report.dry_run ? "would go to" : "written to",
                       path == "-" ? "standard output" : path);
  }
  if (report.dry_run) return text;
  const TensorReader& output = report.outputs[index];
  text += "\n" + statistics_text(info.dtype, statistics_of(output));
  // The values would push a check's verdict off the screen.
  return report.checks.empty() ? text + "\n" + format_array(output) : text;
}

void print_timing(const Console& console, const RunReport& report) {
  std::string kernel = fmt::format("{} by the {}'s timer",
                                   console.styled(Style::bold, format_seconds(report.kernel_seconds())),
                                   name_of(report.kernel.timer));
  if (report.kernel.seconds > 0 && report.operation.bytes > 0 && report.earlier.empty()) {
    kernel += fmt::format(", {:.4g} GB/s",
                          static_cast<double>(report.operation.bytes) / report.kernel.seconds / 1e9);
  }
  print_field(console, "kernel", kernel + " (one cold run; bench times it properly)");
  std::vector<std::string> phases;
  for (const auto& [phase, seconds] : phase_seconds(report)) {
    if (phase != "kernel" && seconds > 0)
      phases.push_back(fmt::format("{} {}", phase, format_seconds(seconds)));
  }
  print_field(console, "time", fmt::format("{}", fmt::join(phases, ", ")));
  if (report.phases.background_load + report.phases.background_save > 0) {
    print_field(console, "",
                fmt::format("meanwhile, other threads spent {} on reading and {} on writing",
                            format_seconds(report.phases.background_load),
                            format_seconds(report.phases.background_save)));
  }
}

void print_check(const Console& console, const RunReport& report, const RunReport::Check& check) {
  const std::string text = comparison_text(check.comparison);
  print_field(console, check.flag,
              fmt::format("{} {}against {}: {}", verdict_word(console, status_of(check.comparison)),
                          report.outputs.size() > 1 ? fmt::format("for output {} ", check.output + 1) : "",
                          check.against, report.write_faults.empty() ? text : without_advice(text)));
}

void print_earlier_steps(const Console& console, const RunReport& report) {
  for (std::size_t i = 0; i < report.earlier.size(); ++i) {
    const RunReport& step = report.earlier[i];
    std::string result = describe(step.operation.outputs.front());
    if (step.device) result += fmt::format(", by {} on {}", fmt::join(step.kernels, ", "), step.device->id);
    if (!step.dry_run) result += " in " + format_seconds(step.kernel.seconds);
    print_field(console, fmt::format("{} {}", step.members.empty() ? "step" : "group", i + 1),
                call_text(step) + "\ngives " + result);
    for (const RunReport::Check& check : step.checks) print_check(console, step, check);
  }
}

}  // namespace

void print_run_report(const Console& console, const RunReport& report, const ReportFlags& flags) {
  if (flags.json) return print_json(console, report_json(report));
  if (flags.quiet && report.verdict() == CaseStatus::passed) return;

  const Operation& operation = report.operation;
  print_earlier_steps(console, report);
  print_field(console, "op", call_text(report));
  if (report.device) print_field(console, "device", device_label(*report.device));
  for (std::size_t i = 0; i < operation.inputs.size(); ++i) {
    print_field(console, "input",
                fmt::format("{} from {}", describe(operation.inputs[i]), report.input_names[i]));
  }
  for (std::size_t i = 0; i < operation.outputs.size(); ++i)
    print_field(console, "output", output_text(report, i));
  if (!report.kernels.empty())
    print_field(console, "kernels",
                fmt::format("{}{}", fmt::join(report.kernels, ", "),
                            report.shards > 1 ? fmt::format(", in {} shards", report.shards) : ""));
  if (operation.own_kernel) print_field(console, "launch", operation.own_kernel->label());
  if (report.dry_run) {
    print_field(console, "moves",
                fmt::format("{} bytes ({})", operation.bytes, format_bytes(operation.bytes)));
    return;
  }
  if (!report.stored_tuning.empty())
    print_field(console, "tuned", report.stored_tuning + " (stored by bench --tune)");
  print_timing(console, report);
  for (const WriteFault& fault : report.write_faults)
    print_field(console, "writes", console.styled(Style::bad, "WRONG") + ": " + describe(fault));
  for (const RunReport::Check& check : report.checks) print_check(console, report, check);
}

}  // namespace tensorop
