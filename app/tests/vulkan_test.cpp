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

TEST_CASE_FIXTURE(TestShell, "without a Vulkan driver, the other back ends still run") {
  const std::string none = "export VK_ICD_FILENAMES=/none.json VK_DRIVER_FILES=/none.json\n";
  expect(none + "tensorop run relu rand:f32:8 -d vk", 3, {"no Vulkan driver is installed"});
  expect(none + "tensorop devices; tensorop run relu rand:f32:8", 0, {"no device: no Vulkan driver"});
}

}  // namespace
}  // namespace tensorop
#endif
