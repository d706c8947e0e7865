#include "testing/kernel_checks/variants.hpp"

#include <fmt/core.h>

#include <set>
#include <sstream>

#include "backend/kernel_source.hpp"
#include "harness/selftest/runner.hpp"
#include "ops/registry.hpp"
#include "runtime/schedule.hpp"
#include "testing/properties/activated_calls.hpp"

namespace tensorop {
namespace {

Variant default_variant(std::string name, const DeviceInfo& device, const OpenRequest& opened) {
  return {std::move(name), device, opened.operation, load_inputs(opened)};
}

std::vector<Variant> variants_of(const SelfTestCase& test, const DeviceInfo& device) {
  Variant call = default_variant(test.name(), device, test.open(0));
  if (test.in_slices) call.device.features.dispatch_work = 1;
  std::vector<Variant> variants;
  for (const std::string& candidate : candidates_with_kernel(test, device, call.operation))
    variants.emplace_back(call).candidate = candidate;
  return variants;
}

// The settings of an index kernel act only in generate.inc, so all of them count as one kernel.
std::string settings_owner(const std::string& kernel) {
  for (const std::string_view path : embedded_kernel_paths()) {
    if (path.ends_with("/" + kernel + ".inc") &&
        embedded_kernel_file(path).value_or("").find("#include \"generate.inc\"") != std::string::npos)
      return "generate";
  }
  return kernel;
}

// Adds the likes of "scan steps=4" to `seen`, and says whether any was new.
bool has_new_setting(const std::string& candidate, std::set<std::string>& seen) {
  const std::size_t before = seen.size();
  std::istringstream words(candidate);
  std::string kernel;
  for (std::string word; words >> word;) {
    if (word.ends_with(';')) word.pop_back();
    if (word.find('=') == std::string::npos) kernel = settings_owner(word);
    seen.insert(kernel + ' ' + word);
  }
  return seen.size() > before;
}

}  // namespace

DeviceInfo model_cl_gpu() {
  return {.api = Api::cl,
          .name = "an OpenCL GPU",
          .features = in_opencl({.max_group_size = 1024,
                                 .local_memory_bytes = 32768,
                                 .max_buffers = 16,
                                 .compute_units = 16,
                                 .int64 = true,
                                 .float64 = true})};
}

DeviceInfo model_cl_tensor_cores() {
  DeviceInfo device = model_cl_gpu();
  device.name = "an OpenCL GPU with tensor cores";
  device.features.tensor_core_bytes = 47 << 10;
  return device;
}

DeviceInfo model_cl_hopper() {
  DeviceInfo device = model_cl_tensor_cores();
  device.name = "a Hopper GPU";
  device.features.compute_units = 132;
  device.features.wgmma = true;
  device.features.subgroup_size = 32;
  return device;
}

DeviceInfo model_cl_processor() {
  DeviceInfo device = model_cl_gpu();
  device.name = "OpenCL on a processor";
  device.features.gpu = false;
  device.features.serial_items = true;
  return device;
}

DeviceInfo model_gles_gpu() {
  return {.api = Api::gles,
          .name = "a GLES GPU",
          .features = {
              .max_group_size = 1024, .local_memory_bytes = 49152, .max_buffers = 16, .subgroup_size = 32}};
}

DeviceInfo model_vulkan_gpu() {
  DeviceInfo device = model_gles_gpu();
  device.api = device.features.api = Api::vk;
  device.name = "a Vulkan GPU";
  device.features.narrow_stores = true;
  device.features.matrices = {16, 16, 16, true};
  return device;
}

DeviceInfo model_least_gles() {
  return {.api = Api::gles, .name = "the least GLES GPU", .features = {.few_registers = true}};
}

Plan Variant::plan() const {
  return Schedule(device, operation, {candidate}).whole().value();
}

std::vector<Variant> selftest_variants(const DeviceInfo& device) {
  std::vector<Variant> chosen;
  for (const SelfTestCase& test : selftest_cases()) {
    const std::vector<Variant> variants = variants_of(test, device);
    if (!variants.empty()) chosen.push_back(variants.front());
  }
  return chosen;
}

std::vector<Variant> setting_variants(std::span<const DeviceInfo> devices) {
  std::vector<Variant> chosen;
  std::set<std::string> seen;
  for (const SelfTestCase& test : selftest_cases()) {
    const std::size_t before = chosen.size();
    for (const DeviceInfo& device : devices) {
      for (const Variant& variant : variants_of(test, device)) {
        if (has_new_setting(variant.candidate, seen) || chosen.size() == before) chosen.push_back(variant);
      }
    }
  }
  return chosen;
}

std::vector<Variant> example_variants(const DeviceInfo& device) {
  std::vector<Variant> variants;
  for (const OperatorSchema& schema : all_operators()) {
    for (const DType type : schema.types) {
      if (lacks_arithmetic(device.features, schema, type)) continue;
      variants.push_back(default_variant(
          fmt::format("{} in {}", schema.name, name_of(type)), device,
          open_request({schema.name, schema.example.params_for(type), schema.example.inputs_for(type)})));
    }
  }
  return variants;
}

std::vector<Variant> activation_variants(const DeviceInfo& device, std::string_view kernels) {
  std::vector<Variant> variants;
  for (const ActivatedCall& call : epilogue_calls(device, kernels))
    variants.push_back({call.name, device, call.operation, call.inputs, call.candidate});
  return variants;
}

}  // namespace tensorop
