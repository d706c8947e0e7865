// Operands that kernels read as buffers: boxes, scales, biases and given moments.

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

// Every pixel is its own number, and `nearest` is compared exactly, so one misplaced rounding shows.
constexpr const char* awkward_boxes = R"(random = np.random.default_rng(1)
np.save('image.npy', np.arange(3 * 41 * 29, dtype='f4').reshape(3, 41, 29, 1))
edges = [0, -0.0, 1, 0.5, 1e-42, -1e-42, 3e38, -3e38, np.nan, np.inf, -np.inf]
boxes = np.concatenate([random.integers(-8, 88, (4000, 4)) / [80, 56, 80, 56], random.uniform(-0.2, 1.2, (500, 4)),
                        random.choice(edges, (500, 4)), np.full((1500, 4), 0.25)])
np.save('boxes.npy', boxes.astype('f4'))
np.save('indices.npy', random.integers(0, 3, len(boxes))))";

[[maybe_unused]] void check_crops(const TestShell& shell, const std::string& device) {
  shell.numpy(awkward_boxes);
  for (const char* options :
       {"crop_size=7,11", "crop_size=1,1", "crop_size=35,2", "crop_size=7,11 --max-memory 1M"}) {
    shell.expect(fmt::format("tensorop run crop_and_resize image.npy boxes.npy indices.npy -p method=nearest "
                             "-p extrapolation_value=-1 -p {} -d {} --verify --ulp 0",
                             options, device),
                 0);
  }
}

#ifdef TENSOROP_GLES
TEST_CASE_FIXTURE(TestShell, "GLES rounds the coordinates of crops as TensorFlow does, and loses no line") {
  check_crops(*this, "gles");
}

TEST_CASE_FIXTURE(TestShell, "a scale and a bias broadcast in any way, whole and in shards") {
  for (const char* call : {
           "layer_normalization rand:f32:6x50x301 rand:f32:50x1 rand:f32:301 -p axis=1",
           "layer_normalization rand:f16:6x50x301 rand:f16:6x1x301",
           "layer_normalization rand:f32:2x70001 rand:f32:70001 rand:f32:1",
           "group_normalization rand:f32:2x6x9001 rand:f32:6 rand:f32:6 -p num_groups=2",
           "batch_normalization rand:f32:41x7x333 rand:f16:7 rand:f16:7 rand:bf16:7 rand:bf16:7:0.5..2",
       }) {
    for (const char* limit : {"", "--max-memory 256K"})
      expect(fmt::format("tensorop run {} -d gles --verify {}", call, limit), 0);
  }
}
#endif

#ifdef TENSOROP_OPENCL
TEST_CASE_FIXTURE(TestShell, "OpenCL rounds the coordinates of crops as TensorFlow does, and loses no line") {
  check_crops(*this, "cl");
}
#endif

}  // namespace
}  // namespace tensorop
