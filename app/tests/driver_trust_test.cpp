// What a driver does not promise is tried before it is trusted.

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

#ifdef TENSOROP_OPENCL
TEST_CASE_FIXTURE(TestShell, "fast paths that fail their probes are left out, and the result is kept") {
  // PoCL takes no PTX, so every probe fails.
  const std::string run =
      only_pocl +
      "export XDG_CACHE_HOME=$PWD/cache HOPPER=1 LD_PRELOAD='" TENSOROP_FAULT_SHIM
      "'\n"
      "tensorop run attention rand:f16:1x1x40x16 rand:f16:1x1x40x16 rand:f16:1x1x40x16 -d cl --verify ";
  const std::initializer_list<std::string> said{"attention_wgmma did not pass its probe",
                                                "attention_mma did not pass its probe",
                                                "kernels attention_cpu", "verify  ok"};
  expect(run, 0, said);
  // Neither a probe nor a refused program is built again.
  expect("export FAULT='clCreateProgramWithSource 1 signal 9'\n" + run, 0, said);
  expect(run + "-q; tensorop devices --probe -q", 0,
         {"gemm_wgmma tma=1 did not pass", "gemm_integer_mma did not pass"});
  expect(run + "--candidate attention_mma", 3, {"did not pass its probe"});
}
#endif

#ifdef TENSOROP_GLES
TEST_CASE_FIXTURE(TestShell, "a user's shader has a robust context, and a built-in one does not") {
  write("neg.comp", R"(#version 310 es
layout(local_size_x = 8) in;
layout(std430, binding = 0) readonly buffer X { float x[]; };
layout(std430, binding = 1) buffer Y { float y[]; };
void main() { y[gl_GlobalInvocationID.x] = -x[gl_GlobalInvocationID.x]; }
)");
  const std::string logged = "LD_PRELOAD='" TENSOROP_FAULT_SHIM "' CONTEXT_LOG=";
  expect(logged + "own tensorop run neg rand:f32:8 --kernel neg.comp\n" + logged +
             "built_in tensorop run neg rand:f32:8 -d gles",
         0);
  CHECK(run("sort -u own; sort -u built_in").out == "robust\nplain\n");
  expect("tensorop bench neg rand:f32:8 --hot --kernel neg.comp", 0, {"x the built-in's speed"});
}
#endif

}  // namespace
}  // namespace tensorop
