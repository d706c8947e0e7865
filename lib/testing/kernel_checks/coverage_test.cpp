// What the self-test reaches, from its plans alone.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <map>
#include <regex>
#include <set>

#include "backend/kernel_source.hpp"
#include "ops/registry.hpp"
#include "runtime/timer.hpp"
#include "testing/kernel_checks/variants.hpp"

namespace tensorop {
namespace {

// The files of the device's language that the self-test does not compile there, but for those in folders that
// are meant for other devices.
std::string files_missed(const DeviceInfo& device, std::string_view left_out) {
  std::set<std::string> missed;
  for (const std::string_view file : embedded_kernel_paths()) {
    if (!file.starts_with(device.api == Api::cl ? "glsl/" : "cl/") && !file.starts_with(left_out))
      missed.emplace(file);
  }
  REQUIRE(!missed.empty());
  // The timer launches this one, and no plan does.
  for (const auto& file : KernelSources().assemble(device.api, hold_queue_kernel()).files)
    missed.erase(file.name);
  for (const Variant& variant : selftest_variants(device)) {
    for (const Launch& launch : variant.plan().launches) {
      for (const auto& file : KernelSources().assemble(device.api, launch.kernel).files)
        missed.erase(file.name);
    }
  }
  return fmt::format("{}", fmt::join(missed, " "));
}

TEST_CASE("the self-test reaches every kernel file but those meant for another kind of device") {
  CHECK(files_missed(model_least_gles(), "glsl/vulkan/") == "");
  CHECK(files_missed(model_gles_gpu(), "glsl/vulkan/") == "");
  CHECK(files_missed(model_vulkan_gpu(), "cl/") == "");
  CHECK(files_missed(model_cl_processor(), "cl/nvidia/") == "");
  CHECK(files_missed(model_cl_hopper(), "cl/cpu/") == "");
}

bool turns_on(const std::string& source, const std::string& name) {
  const std::string start = "#define " + name + " ";
  for (std::size_t at = source.find(start); at != std::string::npos; at = source.find(start, at + 1)) {
    if (source.compare(at + start.size(), 2, "0\n") != 0) return true;
  }
  return false;
}

// Each "FILE:NAME" of an `#if NAME` or `#ifdef NAME` that the self-test never turns on.
std::string switches_missed(const DeviceInfo& device) {
  const std::regex condition(R"(\n#if(?:def)? (\w+)(?=\n))");
  std::map<std::string, std::set<std::string>> switches;
  for (const std::string_view path : embedded_kernel_paths()) {
    const std::string text(embedded_kernel_file(path).value_or(""));
    for (std::sregex_iterator match(text.begin(), text.end(), condition), end; match != end; ++match)
      switches[std::string(path)].insert(match->str(1));
  }
  std::set<std::string> missed;
  std::set<std::string> reached;
  for (const Variant& variant : selftest_variants(device)) {
    for (const Launch& launch : variant.plan().launches) {
      const ProgramSource source = KernelSources().assemble(device.api, launch.kernel);
      for (const auto& file : source.files) {
        for (const std::string& name : switches[file.name])
          (turns_on(source.text, name) ? reached : missed).insert(file.name + ":" + name);
      }
    }
  }
  REQUIRE(!reached.empty());
  // These depend on the driver and not on the case. scripts/ci/check-drivers reaches them.
  const std::regex by_driver(
      ":(NO_UNROLL_HINTS|NO_FORCED_INLINING|F16_IN_INTEGERS|LIFTS_SUBNORMALS|SUBGROUP_SIZE)$");
  // These need shards, or millions of terms.
  const std::regex by_size(":(ROW_LENGTH|MAY_WRAP|TERMS|TERMS_LOW)$");
  std::erase_if(missed, [&](const std::string& name) {
    const bool lacks_units = name.ends_with(":ON_MATRICES") && device.features.matrices.m == 0;
    return reached.contains(name) || lacks_units || std::regex_search(name, by_driver) ||
           std::regex_search(name, by_size);
  });
  return fmt::format("{}", fmt::join(missed, " "));
}

TEST_CASE("the self-test turns on every optional part of those files") {
  // That needs six buffers.
  CHECK(switches_missed(model_least_gles()) == "portable/normalize/normalize_apply.inc:MEANS_TYPE");
  for (const DeviceInfo& device :
       {model_gles_gpu(), model_vulkan_gpu(), model_cl_processor(), model_cl_hopper()})
    CHECK_MESSAGE(switches_missed(device) == "", device.name);
}

TEST_CASE(
    "each self-test case launches the kernel that it names, and no operator or type is without a case") {
  std::set<std::string> reached;
  for (const DeviceInfo& device : {model_cl_processor(), model_cl_hopper(), model_vulkan_gpu()}) {
    for (const Variant& variant : selftest_variants(device)) {
      for (const Launch& launch : variant.plan().launches) {
        if (variant.name.starts_with(launch.kernel.name + ":") || variant.name.starts_with("default:"))
          reached.insert(variant.name);
      }
      reached.insert(variant.operation.name);
      reached.emplace(name_of(variant.operation.data_type()));
    }
  }
  for (const SelfTestCase& test : selftest_cases()) CHECK_MESSAGE(reached.contains(test.name()), test.name());
  for (const OperatorSchema& schema : all_operators())
    CHECK_MESSAGE(reached.contains(schema.name), schema.name);
  for (const DType type : all_dtypes) {
    const std::string name(name_of(type));
    CHECK_MESSAGE(reached.contains(name), name);
  }
}

}  // namespace
}  // namespace tensorop
