// Vulkan's back end, and users' own shaders for it.

#include "tests/test_shell.hpp"

#ifdef TENSOROP_VULKAN
namespace tensorop {
namespace {

constexpr const char* scaling_shader = R"(#version 450
layout(local_size_x = 8, local_size_x_id = 0) in;
layout(constant_id = 1) const float gain = 1;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { float y[]; };
layout(push_constant) uniform Scalars { ivec2 ends; float offset; };
void main() {
  int i = int(gl_GlobalInvocationID.x);
  if (i >= ends.x && i < ends.y) y[i] = x[i] * gain + offset;
}
)";

class VulkanShell : public TestShell {
 public:
  VulkanShell() { write("scale.comp", scaling_shader); }

  static std::string negate(const std::string& file, const std::string& more,
                            const std::string& ends = "i32:0 --arg i32:100") {
    return "tensorop run neg rand:f32:100 --kernel " + file + " --arg in0 --arg out0 --arg " + ends +
           " --arg f32:0 " + more;
  }
};

TEST_CASE_FIXTURE(
    VulkanShell, "a shader of version 450 runs on Vulkan, with push constants and specialisation constants") {
  expect(negate("scale.comp", "-D 1=-1"), 0, {"vk:0"});
  expect(negate("scale.comp", "-D 1=-1 -D 0=3"), 0);
  expect(negate("scale.comp", ""), 1, {"MISMATCH"});
  expect(negate("scale.comp", "-D 1=-1", "i32:2 --arg i32:100"), 1, {"never written: 2 of"});
  expect(negate("scale.comp", "-D 1=-1", "i32:0 --arg i32:104"), 1, {"written past the end: 4"});
  expect(
      "tensorop bench neg rand:f32:100 --hot --kernel scale.comp --arg in0 --arg out0 --arg i32:0 --arg "
      "i32:100 --arg f32:0 "
      "-D 1=-1 -D 0={G} --sweep G=4,32",
      0, {"x the built-in's speed"});
}

TEST_CASE_FIXTURE(VulkanShell, "a Vulkan shader that does not fit its arguments or the device is refused") {
  expect(negate("scale.comp", "--arg i32:1"), 2, {"more scalars than it declares", "i32 ends[1]"});
  expect(negate("scale.comp", "--arg in0"), 2, {"more buffers"});
  expect(negate("scale.comp", "", "f32:0 --arg i32:100"), 2, {"it wants i32"});
  expect("tensorop run neg rand:f32:100 --kernel scale.comp", 2, {"nothing is left for 'i32 ends[0]'"});
  expect("tensorop run neg rand:f32:100 --kernel scale.comp --arg out0 --arg in0", 2,
         {"it cannot write an output"});
  expect(negate("scale.comp", "-D 7=1"), 2, {"no constant_id 7"});
  expect(negate("scale.comp", "-D 0=100000"), 2, {"has groups of 100000x1x1"});
  expect(negate("scale.comp", "-d cl"), 2, {"wanted a device of vk"});
  expect("sed 's/gain +/gian +/' scale.comp >typo.comp\n" + negate("typo.comp", ""), 2, {":9:", "gian"});
}

TEST_CASE_FIXTURE(VulkanShell, "SPIR-V runs as it is, and a damaged module never reaches the driver") {
  expect(
      "glslangValidator -V scale.comp -o scale.spv && head -c 300 scale.spv >cut.spv && echo text >text.spv",
      0);
  expect(negate("scale.spv", "-D 1=-1"), 0, {"vk:0"});
  expect(negate("scale.spv:other", ""), 2, {"entries [main]"});
  expect(negate("scale.spv", "-D WIDE=2"), 2, {"compiled already"});
  expect(negate("cut.spv", ""), 2, {"is not valid for Vulkan"});
  expect(negate("text.spv", ""), 2, {"does not start as SPIR-V"});
}

TEST_CASE_FIXTURE(TestShell,
                  "a shader with narrow stores has narrow lengths, and may not fill the last word") {
  write("bytes.comp", R"(#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer X { int8_t x[]; };
layout(binding = 1) buffer Y { int8_t y[]; };
void main() {
  int i = int(gl_GlobalInvocationID.x);
  if (i < x.length() + MORE) y[i] = int8_t(-int(x[i]));
})");
  expect("tensorop run neg rand:i8:5 --kernel bytes.comp -D MORE=0", 0);
  expect("tensorop run neg rand:i8:5 --kernel bytes.comp -D MORE=2", 1,
         {"written past the end: 2 beyond the 5"});
}

TEST_CASE_FIXTURE(TestShell, "a module is judged with its constants set, and by the entry that runs") {
  write("staged.comp", R"(#version 450
layout(local_size_x = 1) in;
layout(constant_id = 0) const int room = 10000;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
shared float tile[room / 2];
void main() {
  tile[0] = x[gl_WorkGroupID.x];
  y[gl_WorkGroupID.x] = -tile[0];
})");
  const std::string call = "tensorop run neg rand:f32:9 --kernel ";
  expect(call + "staged.comp -D 0=2", 0);
  expect(call + "staged.comp -D 0=1", 2, {"with these constants, staged.comp is not valid"});
  expect(call + "staged.comp -D 0=2000000", 2, {"of shared memory"});
  write("other.comp", R"(#version 450
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Scalars { float value; };
void main() { y[0] = value; })");
  expect(
      "for name in staged other; do glslangValidator -V -e $name --source-entrypoint main $name.comp -o "
      "$name.spv; done\n"
      "spirv-link staged.spv other.spv -o both.spv",
      0);
  expect(call + "both.spv:staged", 0);
  expect(call + "both.spv:other", 2, {"nothing is left for"});
}

TEST_CASE_FIXTURE(TestShell, "a shader that needs a feature which is not enabled is unsupported") {
  write("clock.comp", R"(#version 450
#extension GL_ARB_shader_clock : require
layout(binding = 1) buffer Y { uvec2 y[]; };
void main() { y[0] = clock2x32ARB(); })");
  expect("tensorop run neg rand:i32:2 --kernel clock.comp", 3, {"capability 5055"});
}

TEST_CASE_FIXTURE(TestShell, "without a Vulkan driver, the other back ends still run") {
  const std::string none = "export VK_ICD_FILENAMES=/none.json VK_DRIVER_FILES=/none.json\n";
  expect(none + "tensorop run relu rand:f32:8 -d vk", 3, {"no Vulkan driver is installed"});
  expect(none + "tensorop devices; tensorop run relu rand:f32:8", 0, {"no device: no Vulkan driver"});
}

}  // namespace
}  // namespace tensorop
#endif
