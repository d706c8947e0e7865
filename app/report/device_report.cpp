#include "report/device_report.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "report/report.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

Json limits_json(const Limits& limits) {
  return {{"max_buffer_bytes", limits.max_buffer_bytes},
          {"memory_bytes", limits.memory_bytes},
          {"max_group_size", limits.max_group_size},
          {"local_memory_bytes", limits.local_memory_bytes},
          {"max_buffers", limits.max_buffers},
          {"compute_units", limits.compute_units},
          {"int64", limits.int64},
          {"float64", limits.float64},
          {"few_registers", limits.few_registers},
          {"dispatch_work", limits.dispatch_work}};
}

}  // namespace

Json detailed_device_json(const DeviceInfo& device) {
  Json json = device_json(device);
  if (device.backend == Backend::ref) return json;
  json["limits"] = limits_json(device.limits);
  json["workarounds"] = device.workarounds;
  return json;
}

std::vector<std::string> device_details(const DeviceInfo& device) {
  if (device.backend == Backend::ref) return {};
  const Limits& limits = device.limits;
  std::string memory = fmt::format("buffers up to {}, {} in a launch", format_bytes(limits.max_buffer_bytes),
                                   limits.max_buffers);
  if (limits.memory_bytes > 0)
    memory = fmt::format("{} of memory; {}", format_bytes(limits.memory_bytes), memory);
  std::string groups = fmt::format("groups up to {} with {} of local memory", limits.max_group_size,
                                   format_bytes(limits.local_memory_bytes));
  if (limits.compute_units > 0) groups = fmt::format("{} compute units; {}", limits.compute_units, groups);
  const char* integers = limits.int64 ? "yes" : computes_in(limits, DType::i64) ? "in pairs of words" : "no";
  std::vector<std::string> lines{
      "driver: " + device.driver, memory, groups,
      fmt::format("64-bit arithmetic: integers {}, floats {}", integers, limits.float64 ? "yes" : "no")};
  if (limits.dispatch_work > 0)
    lines.push_back(
        fmt::format("dispatches of up to {:.2g} operations", static_cast<double>(limits.dispatch_work)));
  if (!device.workarounds.empty())
    lines.push_back(fmt::format("workarounds: {}", fmt::join(device.workarounds, ", ")));
  return lines;
}

}  // namespace tensorop
