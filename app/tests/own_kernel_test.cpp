// --kernel, beyond what the manual's page runs.

#include <vector>

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

struct OwnKernels : TestShell {
  OwnKernels() {
    write("neg.cl",
          "\xef\xbb\xbfkernel void neg(global const char* x, global char* y, uint n) {\r\n"
          "  int i = get_global_id(0);\r\n  if (i < n && i != SKIP) y[i] = i == WRONG ? x[i] : "
          "-x[i];\r\n}\r\n");
    write("neg.comp", R"(// Needs #version 310, and no y.length().
#version 310 es
layout(local_size_x = 8) in;
layout(std430, binding = 0) readonly buffer X { float x[]; };
layout(std430, binding = 1) buffer Y { float y[]; };
layout(location = 0) uniform int n;
void main() { int i = int(gl_GlobalInvocationID.x); if (i < n && i != SKIP) y[i] = -x[i]; }
)");
  }

  static std::string neg(const std::string& command, const std::string& file, const std::string& flags) {
    return fmt::format("tensorop {} --kernel {} --arg in0 --arg out0 {}", command, file, flags);
  }
};

std::vector<std::string> shader_versions() {
  std::vector<std::string> versions;
#ifdef TENSOROP_GLES
  versions.emplace_back("310 es");
#endif
#ifdef TENSOROP_VULKAN
  versions.emplace_back("450");
#endif
  return versions;
}

// Of x and y, with this as the work of item i.
std::string shader_doing(const std::string& version, const std::string& work) {
  return "#version " + version + R"(
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer X { float x[]; };
layout(std430, binding = 1) buffer Y { float y[]; };
void main() {
  int i = int(gl_GlobalInvocationID.x);
)" + work +
         "\n}\n";
}

TEST_CASE_FIXTURE(OwnKernels, "a store on either side of an input or an output is seen on each API") {
  const std::string work = "float before = y[i]; y[i] = x[i]; if (i == 0) { SLIP; }";
  std::vector<std::string> files;
  for (const std::string& version : shader_versions())
    write(files.emplace_back(version.substr(0, 3) + ".comp"), shader_doing(version, work));
#ifdef TENSOROP_OPENCL
  write(files.emplace_back("copy.cl"),
        "kernel void copy(global float* x, global float* y) { int i = get_global_id(0); " + work + " }");
#endif
  for (const std::string& file : files) {
    const auto with = [&](const std::string& slip) {
      return neg("run abs rand:f32:21:1..2", file, "-D 'SLIP=" + slip + "'");
    };
    expect(with("i = 0"), 0);
    expect(with("x[i + 21] = 7.0f"), 1, {"past the end: 1 beyond the 21 elements of in0, at flat index 21"});
    expect(with("x[i - 1] = 7.0f"), 1,
           {"before the start: 1 beyond the 21 elements of in0, at flat index -1"});
    expect(with("y[i - 9000] = 7.0f"), 1,
           {"before the start: 1 beyond the 21 elements of out0, at flat index -9000"});
    expect(with("y[i + 21] = x[i + 21]"), 1, {"past the end: 1 beyond the 21 elements of out0"});
    expect(with("if (before > 1e30f) x[i] = 7.0f"), 1, {"changed in an input"});
    expect(with("y[i] = max(x[i], x[i + 21])"), 1, {"computed from outside an input"});
  }
}

TEST_CASE_FIXTURE(OwnKernels, "a shader whose loops the driver ends is inconclusive") {
  for (const std::string& version : shader_versions()) {
    write("sum.comp", shader_doing(version, R"(float sum = 0.0;
  for (int j = 0; j < x.length(); ++j) sum += x[j];
  y[i] = SIGN * sum;
  if (ASTRAY > 0) { y[i + 1] = sum; return; })"));
    write("all.comp", shader_doing(version, "for (int j = 0; j < x.length(); ++j) y[j] = -x[j];"));
    const std::string device = version == "450" ? "vk" : "gles";
    if (run("tensorop run neg [1] -d " + device).out.find("llvmpipe") == std::string::npos) continue;
    const auto sum = [](const std::string& command, int terms, int sign, int astray) {
      return neg(fmt::format("{} reduce_sum rand:f32:{}:1..2", command, terms), "sum.comp",
                 fmt::format("-D SIGN={}.0 -D ASTRAY={}", sign, astray));
    };
    expect(sum("run", 65000, 1, 0), 0);
    expect(sum("run", 65000, -1, 0), 1);
    expect(sum("run", 100000, 1, 0), 3, {"after 65,535 rounds"});
    expect(sum("bench", 100000, 1, 0) + " --hot", 3, {"after 65,535 rounds"});
    expect(sum("run", 65000, 1, 1), 1, {"written past the end"});
    expect(sum("run", 100000, 1, 1), 3, {"after 65,535 rounds"});
    expect(neg("run neg rand:f32:70000", "all.comp", "--global 1"), 3, {"after 65,535 rounds"});
  }
}

#ifdef TENSOROP_VULKAN
TEST_CASE_FIXTURE(OwnKernels, "old and new SPIR-V is watched, also with its debugging information") {
  write("early.comp", shader_doing("450", "y[i] = -x[i]; if (i == 0) y[i - 1] = 0.0;"));
  for (const std::string target : {"vulkan1.0", "vulkan1.2 -gVS"}) {
    expect("glslangValidator -V early.comp -o early.spv --target-env " + target, 0);
    expect(neg("run neg rand:f32:9", "early.spv", ""), 1, {"written before the start"});
  }
}
#endif

TEST_CASE_FIXTURE(OwnKernels, "a shader is told its arrays' true lengths, and a store beyond them is seen") {
  for (const std::string& version : shader_versions()) {
    write("ends.comp", "#version " + version + R"(
layout(local_size_x = 8) in;
struct Pair { float a; float b; };
layout(std430, binding = 0) readonly buffer X { Pair values[]; } x;
layout(std430, binding = 1) buffer Y { float first; float values[]; } y;
void main() {
  int i = int(gl_GlobalInvocationID.x);
  Pair pair = x.values[min(i / 2, x.values.length() - 1)];
  if (i == 0) y.first = x.values.length() == 10 ? -pair.a : 9.0;
  else if (i <= y.values.length() + MORE) y.values[i - 1] = i % 2 == 0 ? -pair.a : -pair.b;
})");
    expect(neg("run neg rand:f32:20", "ends.comp", "-D MORE=0"), 0);
    expect(neg("run neg rand:f32:20", "ends.comp", "-D MORE=1"), 1,
           {"written past the end: 1 beyond the 20"});
    write("product.comp", "#version " + version + R"(
layout(local_size_x = 1) in;
layout(std430, binding = 0) readonly buffer X { float x[]; };
layout(std430, binding = 1) buffer Y { float y[]; };
void main() {
  y[0] = 1.0;
  for (int i = 0; i < x.length(); ++i) y[0] *= x[i];
})");
    for (const std::string length : {"0", "3"})
      expect(neg("run reduce_prod rand:f32:" + length, "product.comp", ""), 0);
  }
}

#ifdef TENSOROP_GLES
TEST_CASE_FIXTURE(OwnKernels, "blocks in an array, and from a macro, have their own lengths") {
  write("join.comp", R"(#version 310 es
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer X { float values[]; } x[2];
#define BUFFER(place, Block, name) layout(std430, binding = place) buffer Block { float name[]; }
BUFFER(2, Y, y);
void main() {
  for (int i = 0; i < x[0].values.length(); ++i) y[i] = x[0].values[i];
  for (int i = 0; i < x[1].values.length(); ++i) y[y.length() - 1 - i] = x[1].values[x[1].values.length() - 1 - i];
})");
  expect("tensorop run concat rand:f32:3 rand:f32:5 -p axis=0 --kernel join.comp", 0);
}
#endif

#if defined(TENSOROP_GLES) && defined(TENSOROP_VULKAN)
TEST_CASE_FIXTURE(OwnKernels, "no macro hides a length from being made true") {
  write("join.comp", R"(// Of two inputs.
#version 310 es
#extension GL_OES_shader_image_atomic : enable
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer X { float values[]; } x[2];
layout(std430, binding = 2) buffer Y { float values[]; } y;
#ifdef GL_GOOGLE_cpp_style_line_directive  // Only glslang has it.
#define COUNT(array) 0
#else
#define COUNT(array) (array).LENGTH
#endif
#define MEMBER(block) (block).values
const int second = 1;
void main() {
  int first = COUNT(MEMBER(x[0]));
  for (int i = 0; i < first; ++i) y.values[i] = x[0].values[i];
  for (int i = 0; i < COUNT(x[second].values); ++i) y.values[COUNT(y.values) - 1 - i] = x[1].values[4 - i];
})");
  expect("tensorop run concat rand:f32:3 rand:f32:5 -p axis=0 --kernel join.comp -D 'LENGTH=length()'", 0);
}
#endif

#ifdef TENSOROP_OPENCL
TEST_CASE_FIXTURE(OwnKernels,
                  "where a second draw of indices is refused, the other inputs are still drawn again") {
  write("take.cl", "kernel void take(global float* x, global int* at, global float* y) { y[0] = RESULT; }");
  // Of the indices that these seeds draw, the first is valid and the second is not.
  const std::string call = "tensorop run gather rand:f32:1 rand:i32:1:0..1 --seed ";
  int seed = 0;
  const auto is_valid = [&](int one) { return run(fmt::format("{}{} -d ref", call, one)).code == 0; };
  while (seed < 64 && (!is_valid(seed) || is_valid(seed + 1))) ++seed;
  const std::string seeded = call + std::to_string(seed);
  expect(seeded + " --kernel take.cl -D RESULT=x[at[0]]", 0, {"redraw"});
  expect(seeded + " -d ref -o y.npy", 0);
  numpy("open('rote', 'w').write(float(np.load('y.npy')[0]).hex() + 'f')");
  expect(seeded + " --kernel take.cl -D RESULT=$(cat rote)", 1, {"verify  ok", "redraw"});
}

TEST_CASE_FIXTURE(OwnKernels, "an OpenCL kernel's three kinds of fault are told apart") {
  const auto call = [](const char* n, int skip, int wrong) {
    // -41 is the byte that outputs are filled with.
    return neg(R"(run neg '{"dtype":"i8","shape":[3,7],"data":41}')", "neg.cl",
               fmt::format("--local 8 --arg i32:{} -D SKIP={} -D WRONG={}", n, skip, wrong));
  };
  expect(call("{out0.size}", -1, -1), 0, {"neg.cl", "verify  ok"});
  expect(call("21", 9, -1), 1, {"never written: 1 of the 21 elements of out0, at [1, 2]", "verify  ok"});
  expect(call("24", -1, -1), 1,
         {"written past the end: 3 beyond the 21 elements of out0, at flat index 21, 22, 23"});
  const Result wrong = run(call("21", -1, 20));
  CHECK(wrong.code == 1);
  CHECK(wrong.out.find("at [2, 6]: actual 41, expected -41") != std::string::npos);
  CHECK(wrong.out.find("writes") == std::string::npos);
}

TEST_CASE_FIXTURE(OwnKernels,
                  "a kernel fails that counts on an output, changes an input or overruns its scratch") {
  write("slips.cl", R"(typedef float real;
kernel void slips(global real* x, global real* y, global real* spare, int slip) {
  int i = get_global_id(0);
  spare[slip == 3 ? i : 0] = 0;
  y[i] = slip == 1 ? fmax(y[i], -x[i]) : -x[i];
  if (slip == 2) x[i] = y[i];
  if (i == 0) printf("from the kernel");
})");
  const auto call = [](const std::string& type, int slip) {
    return neg("run neg rand:" + type + ":21", "slips.cl",
               fmt::format("--arg scratch:21 --arg i32:{}", slip));
  };
  expect(call("f32", 0) + " --json > report.json", 0, {"from the kernel"});
  numpy("assert json.load(open('report.json'))['kernels'] == ['slips.cl']");
  expect(call("f32", 1), 1, {"held before: 21 of the 21 elements of out0"});
  expect(call("f32", 2), 1, {"changed in an input: 21 of the 21 elements of in0", "verify  ok"});
  expect(call("f32", 3), 1, {"written past the end: 63 beyond the 21 elements of scratch:21"});
  expect(call("f16", 0), 2, {"it holds f32, and not f16"});
}

TEST_CASE_FIXTURE(OwnKernels, "a kernel that does not compile or fit is refused, and nothing is written") {
  const auto refused = [&](const std::string& input, const std::string& flags,
                           std::initializer_list<std::string> said) {
    expect(neg("run neg rand:" + input + ":21 -o y.npy", "neg.cl", flags + " -D WRONG=-1"), 2, said);
  };
  refused("i8", "--arg i32:21", {"neg.cl:3", "SKIP"});
  refused("i8", "-D SKIP",
          {"it takes 3, and there are 2", "global const char* x, global char* y, uint n",
           "in0 (i8 21), out0 (i8 21)"});
  refused("i8", "-D SKIP --arg f32:21", {"'uint n' gets f32:21, but it wants u32"});
  refused("i8", "-D SKIP --arg in0", {"it wants a scalar"});
  refused("i8", "-D SKIP --arg i32:21 --local 1000000", {"--local is 1000000"});
  refused("i8", "--arg i32:{in0.1}", {"{in0.1} names an axis that in0 lacks"});
  refused("i8", "--arg 21", {"i32:21"});
  refused("i8", "--global {T}", {"{T} has no value"});
  refused("i8", "-d gles", {"the kernel is in OpenCL C"});
  expect("tensorop run neg rand:i8:21 --kernel neg.cl:other -D SKIP -D WRONG", 2, {"has the kernels: neg"});
  expect("tensorop run neg rand:i8:21 -D SKIP", 2, {"need --kernel"});
  expect("test ! -e y.npy", 0);
}

TEST_CASE_FIXTURE(
    OwnKernels, "in a sweep, a variant that is wrong or cannot be launched is a row and never the fastest") {
  const std::string flags = "--arg i32:{out0.size} -D WRONG=-1 -D SKIP={S} --local {G} --hot --json ";
  expect(neg("bench neg rand:i8:999", "neg.cl", flags + "--sweep S=5,-1 --sweep G=8,1000000 > rows.json"), 1);
  numpy(R"(
built_in, *own = json.load(open('rows.json'))['cases']
assert 'own_kernel' not in built_in and built_in['status'] == 'passed'
assert [row['status'] for row in own] == ['failed', 'unsupported', 'passed', 'unsupported']
assert [row['fastest'] for row in own] == [False, False, True, False]
assert all(row['kernels'] == ['neg.cl'] for row in own) and 'never written: 1 of the 999 elements of out0, at [5]' in own[0]['message']
assert np.isclose(own[2]['ratio'], built_in['median_us'] / own[2]['median_us']))");
}
#endif

#ifdef TENSOROP_GLES
TEST_CASE_FIXTURE(OwnKernels, "a shader is checked as it is written, and a saved failure keeps it") {
  const auto call = [](const std::string& flags) { return neg("run neg rand:f32:21", "neg.comp", flags); };
  expect(call("--arg i32:21 -D SKIP=-1"), 0, {"gles:", "neg.comp"});
  expect(call("--arg i32:23 -D SKIP=-1"), 1, {"written past the end: 2 beyond"});
  // Mesa's way to name a line, and NVIDIA's.
  expect(call("--arg i32:21") + " 2>log || test $? = 2; grep -E '^0(:7\\(|\\(7\\)).*SKIP' log", 0);
  expect(call("-D SKIP"), 2, {"nothing is left for 'int n (location 0)'"});
  expect(call("--arg i32:21 --arg in0 -D SKIP"), 2, {"more buffers than it declares"});
  expect(neg("run neg rand:f16:21", "neg.comp", "--arg i32:21 -D SKIP"), 2, {"it holds f32, and not f16"});
  write("cases.json", R"({"cases": [{"name": "skips", "op": "neg", "inputs": ["rand:f32:21"],
    "kernel": {"file": "neg.comp", "args": ["in0", "out0", "i32:{in0.0}"], "defines": ["SKIP=4"]}}]})");
  expect("tensorop test cases.json -d all --save-failures saved", 1,
         {"of out0, at [4]", "1 failed, 0 unsupported"});
  expect("rm neg.comp; tensorop test saved", 1, {"of out0, at [4]"});
}
#endif

}  // namespace
}  // namespace tensorop
