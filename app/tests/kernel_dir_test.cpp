#include <fmt/format.h>

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

struct ReleasedKernel {
  std::string file;
  std::string filter;
  std::string planted_error;  // For sed.
};

// Alone in its folder, the file gives right answers, and wrong ones once it is edited: so it is what runs.
[[maybe_unused]] void expect_in_use(TestShell& shell, const std::string& device,
                                    const ReleasedKernel& kernel) {
  const std::string selftest =
      fmt::format("tensorop selftest -d {} --filter '{}' --kernel-dir mine", device, kernel.filter);
  shell.expect(fmt::format("rm -rf mine; mkdir mine; cp '{}/testdata/releases/0.1.0/kernels/{}' mine; {}",
                           TENSOROP_SOURCE_FOLDER, kernel.file, selftest),
               0, {"0 failed"});
  shell.expect(fmt::format("sed -i '{}' mine/*; {}", kernel.planted_error, selftest), 1, {"FAIL", "differ"});
}

#ifdef TENSOROP_GLES
TEST_CASE_FIXTURE(TestShell, "copies of 0.1.0's shaders run in place of today's") {
  for (const ReleasedKernel& kernel : {
           ReleasedKernel{"glsl/product_tiles.comp", "product_tiles: conv r*",
                          "s/sums.0. += a.x/sums[0] -= a.x/"},
           ReleasedKernel{"glsl/product_output.glsl", "product_tiles: gemm *",
                          "s/value += VALUE/value -= VALUE/"},
           ReleasedKernel{"glsl/normalize_values.glsl", "normalize_lines: rms_*",
                          "s/return value /return -value /"},
           ReleasedKernel{"glsl/normalize_apply.comp", "*: batch_normalization rand:f32:2x5x7*",
                          "s/ . block : / ? 0 : /"},
           ReleasedKernel{"glsl/reduce_rows.comp", "reduce_rows: reduce_sum *",
                          "s/) + member;/) + 1 + member;/"},
       }) {
    expect_in_use(*this, "gles", kernel);
  }
}

TEST_CASE_FIXTURE(TestShell, "a compile error in a copy from 0.1.0 names the user's file and line") {
  expect("mkdir mine; sed '17s/.*/int x = undeclared;/' '" TENSOROP_SOURCE_FOLDER
         "/testdata/releases/0.1.0/kernels/glsl/product_tiles.comp' >mine/product_tiles.comp\n"
         "tensorop run mat_mul rand:f32:40x40 rand:f32:40x40 -d gles --kernel-dir mine",
         2, {"mine/product_tiles.comp:17"});
}

TEST_CASE_FIXTURE(TestShell, "files in --kernel-dir that no launch used are named, also under -q") {
  write("mine/scan.comp", "void main() {}\n");
  write("mine/glsl/mapp.comp", "void main() {}\n");
  write("cases.json", R"({"cases": [{"name": "one", "op": "abs", "inputs": ["rand:f32:9"]}]})");
  for (const char* command : {"run abs rand:f32:9 --verify", "test cases.json", "bench abs rand:f32:9",
                              "selftest --filter 'map: abs *'"}) {
    expect(fmt::format("tensorop {} -d gles -q --kernel-dir mine 2>&1 >/dev/null", command), 0,
           {"no launch used", "mine/scan.comp", "mine/glsl/mapp.comp"});
  }
  expect("mkdir used; cp '" TENSOROP_SOURCE_FOLDER
         "/glsl/map/map.comp' used\n"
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
TEST_CASE_FIXTURE(TestShell, "copies of 0.1.0's OpenCL kernels run in place of today's") {
  for (const ReleasedKernel& kernel : {
           ReleasedKernel{"cl/product_tiles.cl", "product_tiles: mat_mul rand:f32:2x*", "s/+= left/-= left/"},
           ReleasedKernel{"cl/team.cl", "normalize_rows: softmax *", "s/distance > 0/distance > 1/"},
           ReleasedKernel{"cl/normalize_values.cl", "normalize_lines: rms_*",
                          "s/return value /return -value /"},
       }) {
    expect_in_use(*this, "cl", kernel);
  }
}

TEST_CASE_FIXTURE(TestShell, "a copy of the tiled GEMM runs by default, unless gemm_cpu has a copy too") {
  const std::string run =
      "tensorop run mat_mul rand:f32:40x40 rand:f32:40x40 -d pocl --verify --kernel-dir mine";
  expect("mkdir mine; cp '" TENSOROP_SOURCE_FOLDER
         "/testdata/releases/0.1.0/kernels/cl/product_tiles.cl' mine\n" +
             run,
         0, {"kernels gemm_tiled"});
  expect("sed -i 's/+= left/-= left/' mine/*; " + run, 1, {"differ"});
  expect("cp '" TENSOROP_SOURCE_FOLDER "/cl/gemm/gemm_cpu.cl' mine; " + run, 0, {"kernels gemm_cpu"});
}

TEST_CASE_FIXTURE(TestShell, "a dumped OpenCL program has its definitions, and needs no other file") {
  expect(R"(tensorop run reduce_sum rand:f32:9x52 -p axes=0 -d cl -q --dump-kernels dumped
test $(cat dumped/* | grep -c '^#include') = 0; cat dumped/reduce_columns-*.cl)",
         0, {"#define GROUP_SIZE", "#define ROW_THREADS", "reduce_row_lanes(local", "KERNEL reduce_columns"});
}
#endif

}  // namespace
}  // namespace tensorop
