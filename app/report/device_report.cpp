#include "report/device_report.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "report/report.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

Json limits_json(const Features& features) {
  return {{"max_buffer_bytes", features.max_buffer_bytes},
          {"memory_bytes", features.memory_bytes},
          {"max_group_size", features.max_group_size},
          {"local_memory_bytes", features.local_memory_bytes},
          {"max_buffers", features.max_buffers},
          {"compute_units", features.compute_units},
          {"int64", features.int64},
          {"float64", features.float64},
          {"few_registers", features.few_registers},
          {"dispatch_work", features.dispatch_work}};
}

}  // namespace

Json detailed_device_json(const DeviceInfo& device) {
  Json json = device_json(device);
  if (device.api == Api::ref) return json;
  json["limits"] = limits_json(device.features);
  json["workarounds"] = device.workarounds;
  if (!device.matrices_note.empty()) json["cooperative_matrices"] = device.matrices_note;
  return json;
}

std::vector<std::string> device_details(const DeviceInfo& device) {
  if (device.api == Api::ref) return {};
  const Features& features = device.features;
  std::string memory = fmt::format("buffers up to {}, {} in a launch",
                                   format_bytes(features.max_buffer_bytes), features.max_buffers);
  if (features.memory_bytes > 0)
    memory = fmt::format("{} of memory; {}", format_bytes(features.memory_bytes), memory);
  std::string groups = fmt::format("groups up to {} with {} of local memory", features.max_group_size,
                                   format_bytes(features.local_memory_bytes));
  if (features.compute_units > 0)
    groups = fmt::format("{} compute units; {}", features.compute_units, groups);
  const char* integers = features.int64                      ? "yes"
                         : computes_in(features, DType::i64) ? "in pairs of words"
                                                             : "no";
  std::vector<std::string> lines{
      "driver: " + device.driver, memory, groups,
      fmt::format("64-bit arithmetic: integers {}, floats {}", integers, features.float64 ? "yes" : "no")};
  if (!device.matrices_note.empty()) lines.push_back("cooperative matrices: " + device.matrices_note);
  if (features.dispatch_work > 0)
    lines.push_back(
        fmt::format("dispatches of up to {:.2g} operations", static_cast<double>(features.dispatch_work)));
  if (!device.workarounds.empty())
    lines.push_back(fmt::format("workarounds: {}", fmt::join(device.workarounds, ", ")));
  return lines;
}

}  // namespace tensorop
