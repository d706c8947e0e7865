#include "runtime/devices.hpp"

#include <fmt/format.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"
#include "report/report.hpp"
#include "report/table.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

struct DevicesArguments {
  bool require_gpu = false;
  ReportFlags report;
};

Json limits_json(const Limits& limits) {
  return {{"max_buffer_bytes", limits.max_buffer_bytes},
          {"memory_bytes", limits.memory_bytes},
          {"max_group_size", limits.max_group_size},
          {"local_memory_bytes", limits.local_memory_bytes},
          {"max_buffers", limits.max_buffers},
          {"compute_units", limits.compute_units},
          {"int64", limits.int64},
          {"float64", limits.float64}};
}

Json report_json(std::span<const BackendReport> reports) {
  Json json{{"devices", Json::array()}, {"unavailable", Json::array()}};
  for (const BackendReport& report : reports) {
    if (report.targets.empty())
      json["unavailable"].push_back({{"backend", name_of(report.backend)}, {"reason", report.why_none}});
    for (const Target& target : report.targets) {
      Json device = device_json(target.info);
      if (report.backend != Backend::ref) device["limits"] = limits_json(target.info.limits);
      json["devices"].push_back(std::move(device));
    }
  }
  return json;
}

void add_rows(Table& table, const Console& console, const DeviceInfo& device) {
  table.add({console.styled(Style::bold, device.id), device.name + (device.gpu() ? "" : " (not a GPU)")});
  if (device.backend == Backend::ref) return;
  const Limits& limits = device.limits;
  std::string memory = fmt::format("buffers up to {}, {} in a launch", format_bytes(limits.max_buffer_bytes),
                                   limits.max_buffers);
  if (limits.memory_bytes > 0)
    memory = fmt::format("{} of memory; {}", format_bytes(limits.memory_bytes), memory);
  std::string groups = fmt::format("groups up to {} with {} of local memory", limits.max_group_size,
                                   format_bytes(limits.local_memory_bytes));
  if (limits.compute_units > 0) groups = fmt::format("{} compute units; {}", limits.compute_units, groups);
  table.add({"", "driver: " + device.driver});
  table.add({"", memory});
  table.add({"", groups});
  table.add({"", fmt::format("64-bit arithmetic: integers {}, floats {}",
                             limits.int64                      ? "yes"
                             : computes_in(limits, DType::i64) ? "in pairs of words"
                                                               : "no",
                             limits.float64 ? "yes" : "no")});
}

ExitCode list_devices(const DevicesArguments& arguments) {
  Devices devices;
  const std::vector<BackendReport> reports{devices.report(Backend::cl), devices.report(Backend::gles),
                                           devices.report(Backend::ref)};
  const Console console(stdout);
  Table table;
  bool has_gpu = false;
  for (const BackendReport& report : reports) {
    if (report.targets.empty())
      table.add({console.styled(Style::warning, name_of(report.backend)), "no device: " + report.why_none});
    for (const Target& target : report.targets) {
      add_rows(table, console, target.info);
      has_gpu |= target.info.gpu();
    }
  }
  if (arguments.report.json) {
    print_json(console, report_json(reports));
  } else if (!arguments.report.quiet) {
    console.write(table.text());
  }
  if (arguments.require_gpu && !has_gpu) throw unsupported("--require-gpu was given, and no device is a GPU");
  return ExitCode::ok;
}

}  // namespace

Command devices_command() {
  const auto state = std::make_shared<DevicesArguments>();
  Command command{
      .name = "devices",
      .summary = "List each device with its limits, and say why a back end has none",
      .examples = {"tensorop devices", "tensorop devices --require-gpu -q && echo 'there is a GPU'"},
      .options = {switch_option("--require-gpu", "Exit with 3 unless one of them is a GPU",
                                state->require_gpu)},
      .run = [state] { return list_devices(*state); }};
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop
