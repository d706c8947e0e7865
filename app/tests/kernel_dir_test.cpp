#include <fmt/format.h>

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

/// Puts a kernel file of the checkout in the folder `mine`.
[[maybe_unused]] std::string copy_kernel(const std::string& name) {
  return fmt::format("mkdir -p mine; cp $(find '{}'/{{cl,glsl,portable}} -name {}) mine\n",
                     TENSOROP_SOURCE_FOLDER, name);
}

#ifdef TENSOROP_GLES
TEST_CASE_FIXTURE(TestShell,
                  "an edited copy runs in place of the kernel, and its errors name the user's file") {
  const std::string run = "tensorop run trilu rand:f32:9x9 -d gles --verify --kernel-dir mine";
  expect(copy_kernel("band.inc") + run, 0);
  expect("sed -i '1i #undef arg_columns\\n#define arg_columns 8' mine/*; " + run, 1, {"differ"});
  expect("sed -i '1i int x = undeclared;' mine/*; " + run, 2, {"mine/band.inc:1"});
}

TEST_CASE_FIXTURE(TestShell, "a copy from another release is refused, with what to do") {
  const std::string run = "tensorop run trilu rand:f32:9x9 -d gles --kernel-dir mine";
  expect(copy_kernel("band.inc") + "sed -i '$d' mine/*; " + run, 2,
         {"not a copy from this release", "--kernel"});
  expect("rm mine/*; cp '" TENSOROP_SOURCE_FOLDER
         "/testdata/releases/0.1.0/kernels/glsl/product_tiles.comp' mine; " +
             run,
         2, {"this release's"});
}

TEST_CASE_FIXTURE(TestShell, "files in --kernel-dir that no launch used are named, also under -q") {
  write("mine/scan.inc", "void work(int group, int item) {}\n");
  write("mine/glsl/mapp.comp", "void main() {}\n");
  write("cases.json", R"({"cases": [{"name": "one", "op": "abs", "inputs": ["rand:f32:9"]}]})");
  for (const char* command : {"run abs rand:f32:9 --verify", "test cases.json", "bench abs rand:f32:9",
                              "selftest --filter 'map: abs *'"}) {
    expect(fmt::format("tensorop {} -d gles -q --kernel-dir mine 2>&1 >/dev/null", command), 0,
           {"no launch used", "mine/scan.inc", "mine/glsl/mapp.comp"});
  }
  expect("mkdir used; cp '" TENSOROP_SOURCE_FOLDER
         "/portable/map/map.inc' used\n"
         "tensorop run abs rand:f32:9 -d gles -q --kernel-dir used 2>errors; test ! -s errors",
         0);
}

TEST_CASE_FIXTURE(TestShell, "--dump-kernels writes each program once, also when it comes from the cache") {
  expect(R"(for folder in first second; do
  tensorop run abs rand:f32:9 -d gles -q --dump-kernels $folder
  tensorop run abs rand:f32:13 -d gles -q --dump-kernels $folder
done
diff -r first second; test $(ls first/map-*.comp | wc -l) = 1; cat first/map-*.comp)",
         0, {"#version 310 es", "#define FORMULA", "int global_id()", "void main()"});
  write("file", "");
  expect("tensorop run abs rand:f32:9 -d gles --dump-kernels file/folder", 2, {"cannot make the folder"});
}
#endif

#ifdef TENSOROP_OPENCL
TEST_CASE_FIXTURE(TestShell, "a copy of the tiled GEMM runs by default, unless gemm_cpu has a copy too") {
  const std::string run =
      "tensorop run mat_mul rand:f32:40x40 rand:f32:40x40 -d pocl --verify --kernel-dir mine";
  expect(copy_kernel("gemm_tiled.inc") + run, 0, {"kernels gemm_tiled"});
  expect(copy_kernel("gemm_cpu.cl") + run, 0, {"kernels gemm_cpu"});
}

TEST_CASE_FIXTURE(TestShell, "a dumped OpenCL program has its definitions, and needs no other file") {
  expect(R"(tensorop run reduce_sum rand:f32:9x52 -p axes=0 -d cl -q --dump-kernels dumped
test $(cat dumped/* | grep -c '^#include') = 0; cat dumped/reduce_columns-*.cl)",
         0,
         {"#define GROUP_SIZE", "#define ROW_THREADS", "reduce_row_lanes(CONTEXT",
          "#define ENTRY reduce_columns"});
}
#endif

}  // namespace
}  // namespace tensorop
