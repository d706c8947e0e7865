// Each kernel file lists what it takes from the host.

#include <doctest/doctest.h>
#include <fmt/ranges.h>

#include <map>
#include <regex>
#include <set>

#include "backend/kernel_source.hpp"
#include "runtime/timer.hpp"
#include "testing/kernel_checks/variants.hpp"

namespace tensorop {
namespace {

std::set<std::string> first_groups(const std::string& text, const std::regex& pattern) {
  std::set<std::string> found;
  for (std::sregex_iterator match(text.begin(), text.end(), pattern), end; match != end; ++match)
    found.insert(match->str(1));
  return found;
}

// The words from "From the host:" to the end of the file's opening comment.
std::set<std::string> listed_names(const std::string& file) {
  const std::string text(embedded_kernel_file(file).value_or(""));
  const std::string header = text.substr(0, text.find("\n\n"));
  const std::size_t list = header.find("From the host:");
  return first_groups(list == std::string::npos ? "" : header.substr(list), std::regex(R"((\w+))"));
}

// What the self-test and the timer compile.
std::vector<Kernel> kernels_for(const DeviceInfo& device) {
  std::vector<Kernel> kernels{hold_queue_kernel()};
  for (const Variant& variant : selftest_variants(device)) {
    for (const Launch& launch : variant.plan().launches) kernels.push_back(launch.kernel);
  }
  return kernels;
}

TEST_CASE("every definition and argument of a launch is listed at the top of one of its files") {
  // over_NAME comes with arg_NAME.
  const std::regex definition(R"(#define (?!over_)(\w+))");
  std::map<std::string, std::set<std::string>> listed;
  std::set<std::string> unlisted;
  for (const DeviceInfo& device :
       {model_least_gles(), model_vulkan_gpu(), model_cl_processor(), model_cl_hopper()}) {
    for (const Kernel& kernel : kernels_for(device)) {
      std::set<std::string> names = first_groups(kernel.definitions, definition);
      REQUIRE(names.contains("ARGUMENT_COUNT"));
      for (const auto& file : KernelSources().assemble(device.api, kernel).files) {
        if (!listed.contains(file.name)) listed[file.name] = listed_names(file.name);
        for (const std::string& name : listed[file.name]) names.erase(name);
      }
      for (const std::string& name : names)
        unlisted.insert(fmt::format("{}/{}:{}", name_of(device.api), kernel.name, name));
    }
  }
  CHECK(fmt::format("{}", fmt::join(unlisted, " ")) == "");
}

TEST_CASE("every argument that a file lists is one that the host passes") {
  const std::regex argument(R"(#define (arg_\w+))");
  std::map<std::string, std::set<std::string>> passed;
  for (const DeviceInfo& device :
       {model_least_gles(), model_vulkan_gpu(), model_cl_processor(), model_cl_hopper()}) {
    for (const Kernel& kernel : kernels_for(device)) {
      const std::set<std::string> names = first_groups(kernel.definitions, argument);
      for (const auto& file : KernelSources().assemble(device.api, kernel).files)
        passed[file.name].insert(names.begin(), names.end());
    }
  }
  std::string stale;
  for (const auto& [file, names] : passed) {
    for (const std::string& name : listed_names(file)) {
      if (name.starts_with("arg_") && !names.contains(name)) stale += fmt::format("{}:{} ", file, name);
    }
  }
  CHECK(stale == "");
}

}  // namespace
}  // namespace tensorop
