// Drivers that allow less than those at hand.

#include <vector>

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

#ifdef TENSOROP_OPENCL
TEST_CASE_FIXTURE(TestShell, "a kernel that cannot have its group or its local memory is planned again") {
  const std::string shimmed = " LD_PRELOAD='" TENSOROP_FAULT_SHIM "' tensorop ";
  const std::string pool = "run max_pool rand:f32:1x3x18x24 -p kernel_shape=3 -d pocl --verify";
  expect("KERNEL_GROUP_SIZE=16" + shimmed + pool, 0, {"verify  ok"});
  expect("KERNEL_GROUP_SIZE=16" + shimmed + pool + " --max-memory 8K", 0, {"verify  ok", "shards"});
  expect("KERNEL_GROUP_SIZE=16" + shimmed + pool + " --candidate 'window_patch group=256'", 3,
         {"in groups of up to 16, and it was planned with 256"});
  expect("KERNEL_GROUP_SIZE=16" + shimmed + "selftest -d pocl --filter 'scan_rows: *'", 0, {"2 passed"});

  const std::string product =
      "run mat_mul rand:f32:64x40 rand:f32:40x128 -d pocl --verify --candidate gemm_tiled";
  expect("KERNELS_TOO_LARGE=1" + shimmed + product + " --dump-kernels built; ls built/gemm_tiled* | wc -l", 0,
         {"verify  ok", "\n2\n"});
  expect("KERNELS_TOO_LARGE=99" + shimmed + product, 3, {"bytes of local memory for gemm_tiled"});
}
#endif

TEST_CASE_FIXTURE(TestShell, "launches in slices give the same bytes as whole ones") {
  std::vector<std::string> devices;
#ifdef TENSOROP_OPENCL
  devices.emplace_back("cl");
#endif
#ifdef TENSOROP_GLES
  devices.emplace_back("gles");
#endif
  for (const std::string& device : devices) {
    // Two take a group's id, of which one adds to its output; the last takes a global id, and is sharded.
    for (const char* call : {"neg rand:f32:30011",
                             "mat_mul rand:f32:70x4100 rand:f32:4100x140 --candidate 'gemm_tiled split_k=1'",
                             "max_pool rand:f32:1x8x80x80 -p kernel_shape=2 --max-memory 256K"}) {
      expect(
          fmt::format("rm -rf dump; tensorop run {0} -d {1} -o whole.npy\n"
                      "TENSOROP_DISPATCH_WORK=1e4 tensorop run {0} -d {1} -o sliced.npy --dump-kernels dump\n"
                      "grep -q '^#define IN_SLICES' dump/*; cmp whole.npy sliced.npy",
                      call, device),
          0);
    }
  }
  expect("TENSOROP_DISPATCH_WORK=soon tensorop devices", 2, {"TENSOROP_DISPATCH_WORK is 'soon'"});
}

}  // namespace
}  // namespace tensorop
