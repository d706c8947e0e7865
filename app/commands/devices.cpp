#include "runtime/devices.hpp"

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/shared_flags.hpp"
#include "report/device_report.hpp"
#include "report/report.hpp"
#include "report/table.hpp"

namespace tensorop {
namespace {

struct DevicesArguments {
  bool require_gpu = false;
  bool probe = false;
  ReportFlags report;
};

Json report_json(std::span<const ApiReport> reports) {
  Json json{{"devices", Json::array()}, {"unavailable", Json::array()}};
  for (const ApiReport& report : reports) {
    if (report.targets.empty())
      json["unavailable"].push_back({{"backend", name_of(report.api)}, {"reason", report.why_none}});
    for (const Target& target : report.targets) json["devices"].push_back(detailed_device_json(target.info));
  }
  return json;
}

void add_rows(TextTable& table, const Console& console, const DeviceInfo& device) {
  table.add({console.styled(Style::bold, device.id), device.name + (device.gpu() ? "" : " (not a GPU)")});
  for (const std::string& line : device_details(device)) table.add({"", line});
}

// This process starts no device, so a probe can have one to itself.
void run_probes(const Target& target) {
  for (const FastPath path : fast_paths_of(target.info.features)) {
    try {
      target.probes->require(path, [] {});
    } catch (const FailedProbe& failure) {
      print_note(fmt::format("{}: {}", target.info.id, failure.what()));
    }
  }
}

ExitCode list_devices(const DevicesArguments& arguments) {
  Devices devices({.probe = probe_in_child});
  std::vector<ApiReport> reports;
  std::ranges::transform(all_apis, std::back_inserter(reports), [&](Api api) { return devices.report(api); });
  const Console console(stdout);
  TextTable table;
  bool has_gpu = false;
  for (const ApiReport& report : reports) {
    if (report.targets.empty())
      table.add({console.styled(Style::warning, name_of(report.api)), "no device: " + report.why_none});
    for (const Target& target : report.targets) {
      add_rows(table, console, target.info);
      if (arguments.probe) run_probes(target);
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
                                state->require_gpu),
                  switch_option(
                      "--probe",
                      "Try the tensor cores' kernels on a known answer now, and not at their first use",
                      state->probe)},
      .run = [state] { return list_devices(*state); }};
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop
