// Drivers accept more than GLSL ES 3.10 allows, each in its own way. Khronos's validator does not.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <sstream>
#include <utility>

#include "backend/kernel_source.hpp"
#include "backend/vk/spirv.hpp"
#include "runtime/timer.hpp"
#include "testing/kernel_checks/variants.hpp"
#include "testing/support/test_folder.hpp"

namespace tensorop {
namespace {

// Each shader's text, with the call that it is from.
using Shaders = std::map<std::string, std::string>;

// The validator's complaints, each under the call that it is about.
std::string complaints_about(const Shaders& shaders) {
  const TestFolder folder;
  std::map<std::string, std::string> calls;
  for (const auto& [text, call] : shaders) {
    const std::string file = fmt::format("{}.comp", calls.size());
    std::ofstream(folder.path() / file) << text;
    calls[file] = call;
  }
  const std::string command =
      fmt::format("cd '{}' && glslangValidator *.comp >log 2>&1", folder.path().string());
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  std::string complaints = status == 0 ? "" : "glslangValidator failed\n";
  std::ifstream log(folder.path() / "log");
  std::string heading;
  for (std::string line; std::getline(log, line);) {
    if (calls.contains(line)) {
      heading = calls[line] + '\n';
    } else if (!line.empty()) {
      complaints += std::exchange(heading, "") + line + '\n';
    }
  }
  return complaints;
}

void add_shaders(const std::vector<Variant>& variants, Shaders& shaders) {
  for (const Variant& variant : variants) {
    for (const Launch& launch : variant.plan().launches) {
      shaders.emplace(KernelSources().assemble(Api::gles, launch.kernel).text,
                      fmt::format("{} [{}]", variant.name, variant.candidate));
    }
  }
}

TEST_CASE("every shader variant is valid GLSL ES 3.10" * doctest::test_suite("glslang")) {
  Shaders shaders;
  add_shaders(setting_variants(std::vector{model_least_gles(), model_gles_gpu()}), shaders);
  add_shaders(example_variants(model_least_gles()), shaders);
  add_shaders(activation_variants(model_least_gles(), "gem"), shaders);
  shaders.emplace(KernelSources().assemble(Api::gles, hold_queue_kernel()).text, "the timer's hold");
  MESSAGE(shaders.size(), " shaders");
  CHECK(complaints_about(shaders) == "");
}

#ifdef TENSOROP_VULKAN
TEST_CASE("every tile of cooperative matrices is valid SPIR-V" * doctest::test_suite("glslang")) {
  int compiled = 0;
  for (const Variant& variant : setting_variants(std::vector{model_vulkan_gpu()})) {
    if (variant.candidate.find("_matrices") == std::string::npos) continue;
    for (Launch launch : variant.plan().launches) {
      launch.kernel.definitions += "#define PUSH_BYTES 256\n#define NARROW_STORES 1\n";
      const CompiledShader shader =
          compile_glsl(KernelSources().assemble(Api::vk, launch.kernel).text, false);
      CHECK_MESSAGE(shader.log + spirv_fault(shader.words, 1) == "", variant.candidate);
      ++compiled;
    }
  }
  CHECK(compiled > 10);
}
#endif

TEST_CASE("dumped shaders compile alone" * doctest::test_suite("glslang")) {
  const TestFolder folder;
  const KernelSources sources({}, folder.path());
  for (const Variant& variant : selftest_variants(model_gles_gpu())) {
    if (variant.name.starts_with("default:")) continue;
    static_cast<void>(sources.assemble(Api::gles, variant.plan().launches.front().kernel));
  }
  Shaders dumped;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    std::ostringstream text;
    text << std::ifstream(entry.path()).rdbuf();
    dumped[text.str()] = entry.path().filename();
  }
  CHECK(dumped.size() > 20);
  CHECK(complaints_about(dumped) == "");
}

TEST_CASE("the validator refuses what only desktop GLSL allows" * doctest::test_suite("glslang")) {
  const Kernel kernel = selftest_variants(model_least_gles()).front().plan().launches.front().kernel;
  const std::string text = KernelSources().assemble(Api::gles, kernel).text;
  const std::string complaints =
      complaints_about({{text + "float converted(int n) { return n; }\n", "planted"}});
  CHECK_MESSAGE(complaints.find("planted\nERROR") != std::string::npos, complaints);
}

}  // namespace
}  // namespace tensorop
