// The kernels for NVIDIA's tensor cores have inline PTX, which no software device compiles. Clang and
// NVIDIA's assembler do, with no GPU. scripts/ci/check-kernels puts both on the path.

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <regex>
#include <sstream>

#include "backend/cl/sm_90a.hpp"
#include "backend/kernel_source.hpp"
#include "testing/kernel_checks/variants.hpp"
#include "testing/support/test_folder.hpp"

namespace tensorop {
namespace {

std::string contents_of(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

/// What the compiler or the assembler refuses a program with; empty if both take it. OpenCL's own functions
/// stay undefined, so it is assembled and not linked.
std::string ptx_errors(const std::string& program) {
  const TestFolder folder;
  const auto fails = [&](std::string_view command) {
    const std::string line = fmt::format("cd '{}' && {} >log 2>&1", folder.path().string(), command);
    return std::system(line.c_str()) != 0;  // NOLINT(bugprone-command-processor)
  };
  std::ofstream(folder.path() / "kernel.cl") << program;
  if (fails("clang-19 -cl-std=CL1.2 -target nvptx64-nvidia-nvcl -march=sm_90 -Xclang -target-feature -Xclang "
            "+ptx85 "
            "-O1 -S kernel.cl -o kernel.ptx"))
    return "clang: " + contents_of(folder.path() / "log");
  static const std::regex built_in(R"(\n\.func (.*\b_Z))");
  const std::string ptx =
      std::regex_replace(contents_of(folder.path() / "kernel.ptx"), built_in, "\n.extern .func $1");
  std::ofstream(folder.path() / "kernel.ptx") << (wants_sm_90a(program) ? retargeted_to_sm_90a(ptx) : ptx);
  return fails("ptxas -arch=sm_90a -O0 -c kernel.ptx") ? "ptxas: " + contents_of(folder.path() / "log") : "";
}

/// Each program that has inline PTX, with the call that it is from.
std::map<std::string, std::string> programs_with_ptx(std::span<const Variant> variants) {
  std::map<std::string, std::string> programs;
  for (const Variant& variant : variants) {
    for (const Launch& launch : variant.plan().launches) {
      const std::string text = KernelSources().assemble(Api::cl, launch.kernel).text;
      if (text.find("asm") != std::string::npos)
        programs.emplace(text, fmt::format("{} [{}]", variant.name, variant.candidate));
    }
  }
  return programs;
}

TEST_CASE("every kernel with inline PTX compiles and assembles" * doctest::test_suite("ptx")) {
  const auto programs =
      programs_with_ptx(setting_variants(std::vector{model_cl_hopper(), model_cl_tensor_cores()}));
  MESSAGE(programs.size(), " programs");
  for (const auto& program : programs) {
    INFO(program.second);
    CHECK(ptx_errors(program.first) == "");
  }
  for (const std::string_view path : embedded_kernel_paths()) {
    const auto includes_it = [&](const auto& program) {
      return program.first.find(path) != std::string::npos;
    };
    if (embedded_kernel_file(path).value_or("").find("asm") != std::string::npos)
      CHECK_MESSAGE(std::ranges::any_of(programs, includes_it), path);
  }
}

TEST_CASE("every activation compiles and assembles in an epilogue on the tensor cores" *
          doctest::test_suite("ptx")) {
  const std::vector<Variant> variants = activation_variants(model_cl_hopper(), "mma");
  const auto programs = programs_with_ptx(variants);
  CHECK(programs.size() >= variants.size());
  for (const auto& program : programs) {
    INFO(program.second);
    CHECK(ptx_errors(program.first) == "");
  }
}

TEST_CASE("a misspelt name and a misspelt instruction are refused" * doctest::test_suite("ptx")) {
  const auto programs = programs_with_ptx(selftest_variants(model_cl_hopper()));
  const auto found = std::ranges::find_if(programs, [](const auto& one) { return wants_sm_90a(one.first); });
  REQUIRE((found != programs.end()));
  CHECK(ptx_errors(found->first + "int planted(void) { return undeclared; }\n").starts_with("clang"));
  std::string misspelt = found->first;
  for (std::size_t at = 0; (at = misspelt.find("wgmma.fence", at)) != std::string::npos;) misspelt[at] = 'v';
  CHECK(ptx_errors(misspelt).starts_with("ptxas"));
}

}  // namespace
}  // namespace tensorop
