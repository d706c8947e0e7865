// Operators that make, select, scatter and sample: known answers, on every back end.

#include <vector>

#include "tests/known_answers.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(TestShell, "selections and scatters settle ties, NaNs and repeats as the manual says") {
  check_everywhere(*this, R"(
case('top_k', [f([5, 7, 7, 7])], [f([7, 7]), i([1, 2])], k=2)
case('top_k', [np.uint8([0, 1, 255])], [np.uint8([255, 1]), i([2, 1])], k=2)
case('top_k', [f([1, -nan, inf, nan])], [f([nan, nan]), i([1, 3])], k=2)
case('top_k', [f([1, -nan, inf, nan])], [f([1, inf]), i([0, 2])], k=2, largest=0)
case('top_k', [f([-0.0, 0])], [f([-0.0]), i([0])], k=1)
case('top_k', [f(range(6), 2, 3)], [f([], 2, 0), i([], 2, 0)], k=0)
for reduction, second in dict(add=56, mul=4800, max=30, min=2, none=4).items():
    case('scatter_elements', [f([10, 20]), i([1, -1, 1]), f([2, 30, 4])], [f([10, second])], reduction=reduction)
both, scores = [i([[0, 0, 0], [0, 0, 1]])], f([0.75, 0.5], 1, 1, 2)
apart, halves = f([0, 0, 1, 1, 2, 2, 3, 3], 1, 2, 4), f([0, 0, 1, 2, 0, 0, 1, 1], 1, 2, 4)
most = dict(max_output_boxes_per_class=2)
case('non_max_suppression', [apart, scores], both, iou_threshold=0, **most)
case('non_max_suppression', [halves, scores], both, iou_threshold=0.5, **most)
case('non_max_suppression', [halves, scores], [i([[0, 0, 0]])], iou_threshold=0.49, **most)
case('non_max_suppression', [apart, scores], [i([[0, 0, 0]])], score_threshold=0.5, **most)
case('unique', [f([2, nan, -0.0, 2, 0, -nan])], [f([0, 2, nan]), i([2, 0, 1]), i([1, 2, 0, 1, 0, 2]), i([2, 2, 2])])
case('range', [], [f([0, 0.1, 0.2, 0.3])], start=0, limit=0.3, delta=0.1))");
  // A comparison lets -0 pass for +0.
  expect("tensorop run top_k 4in0.npy -p k=1 -o value.npy -o index.npy", 0);
  numpy("assert np.signbit(np.load('value.npy')).all()");
}

TEST_CASE_FIXTURE(TestShell, "samples at the edges of an image are read as the manual says") {
  check_everywhere(*this, R"(
ramp, row, first = f([0, 8, 0, 8], 1, 1, 2, 2), f([0, 10, 20, 30], 1, 1, 1, 4), i([0])
def out(*x): return [f(x, 1, 1, 1, -1)]
case('grid_sample', [ramp, f([1.25, -0.5], 1, 1, 1, 2)], out(8.28125), mode='cubic', padding_mode='border')
wild = f([[x, 0] for x in (nan, inf, -3e38, 4001, 0)], 1, 1, -1, 2)
case('grid_sample', [row + 2, wild], out(1, 0, 0, 0, 17))
case('grid_sample', [row + 2, wild], out(2, 2, 22, 32, 22), mode='nearest', padding_mode='reflection')
case('roi_align', [ramp * 0 + 4, f([[0, 0, 2, 2]]), first], out(1), mode='max', sampling_ratio=1)
case('roi_align', [row, f([[1, 0, 2, 1]]), first], out(10), sampling_ratio=1)
case('roi_align', [row, f([[1, 0, 2, 1]]), first], out(15), sampling_ratio=1, coordinate_transformation_mode='output_half_pixel')
# Of 2,000 samples in the row, those at -1 to 4 are in the image.
case('roi_align', [row, f([[-1000, 0, 1000, 1]]), first], out(90 / 2000))
case('max_roi_pool', [-row, f([[0, 0.5, 0, 6, 0]])], out(-10, -30, 0), pooled_shape=[1, 3])
# A bin of more pixels than one launch takes on llvmpipe.
wide = f(np.arange(300 * 301) % 90001, 1, 1, 300, 301)
case('max_roi_pool', [wide, f([[0, 0, 0, 300, 299]])], out(90000), pooled_shape=1)
case('roi_align', [wide, f([[0, 0, 301, 300]]), first], out(wide.mean(dtype='f8')))
case('deform_conv', [row, f([2], 1, 1, 1, 1), f([0, 0, 0, nan, 0.5, -9, 1.5, 0], 1, 2, 1, 4), None, f([3, 1, 1, 1], 1, 1, 1, 4)],
     out(30, 0, 30, 0)))");
}

TEST_CASE_FIXTURE(TestShell, "an index out of range is refused with its position and its value") {
  numpy(
      R"(np.save('pairs.npy', [[0, 4], [2, 5]]); np.save('list.npy', [1, -4, 0]); np.save('far.npy', [[[0, 4]]])
np.save('images.npy', np.float32([[0, 0, 0, 1, 1], [2, 0, 0, 1, 1]])); np.save('nan.npy', np.float32([[0, 0, np.nan, 1]])))");
  const std::vector<std::pair<std::string, std::string>> refusals{
      {"gather_nd rand:f32:3x5 pairs.npy", "element 3 of 'indices' is 5; wanted -5 to 4"},
      {"scatter_nd rand:f32:2x6 pairs.npy rand:f32:2", "element 2 of 'indices' is 2; wanted -2 to 1"},
      {"scatter_elements rand:f32:3 list.npy rand:f32:3", "element 1 of 'indices' is -4"},
      {"max_unpool rand:f32:1x1x2 far.npy -p kernel_shape=2 -p strides=2", "element 1 of 'indices' is 4"},
      {"reverse_sequence rand:f32:2x3 list.npy", "element 1 of 'sequence_lens' is -4"},
      {"tensor_scatter rand:f32:3x2x4 rand:f32:3x2x4 list.npy", "element 0 of 'write_indices' is 1"},
      {"roi_align rand:f32:2x1x4x4 rand:f32:3x4 list.npy", "element 1 of 'batch_indices' is -4"},
      {"roi_align rand:f32:1x1x4x4 nan.npy rand:i64:1:0..0", "element 2 of 'rois' is nan"},
      {"max_roi_pool rand:f32:2x1x4x4 images.npy -p pooled_shape=1",
       "element 5 of 'rois' is 2; wanted 0 to 1"}};
  for (const auto& [call, message] : refusals) {
    for (const char* device : every_back_end)
      expect(fmt::format("tensorop run {} -d {} -o y.npy", call, device), 2, {message});
  }
  expect("test ! -e y.npy", 0);
}

TEST_CASE_FIXTURE(TestShell, "none leaves out an optional input, and no other") {
  const std::string call = "tensorop run deform_conv -d ref rand:f32:1x1x3 rand:f32:2x1x1 ";
  numpy("np.save('zeros.npy', np.zeros(2, 'f4'))");
  expect(call + "rand:f32:1x1x3 zeros.npy rand:f32:1x1x3 -o y.npy", 0);
  expect(call + "rand:f32:1x1x3 none rand:f32:1x1x3 --expect y.npy --ulp 0", 0);
  expect(call + "rand:f32:1x1x3 none none --expect y.npy", 1);
  expect(call + "none zeros.npy", 2, {"'offset'"});
}

TEST_CASE_FIXTURE(TestShell, "random operators follow their distributions, and the seed") {
  numpy("np.save('logits.npy', np.log(np.float32([[1, 2, 0, 5]]) + 1e-38))");
  expect(R"(run() { tensorop run -d ref "$@"; }
run random_normal -p shape=100000 -p mean=3 -p scale=2 -o normal.npy
run random_uniform -p shape=100000 -p low=-1 -p high=3 --seed 5 -o uniform.npy
run random_uniform -p shape=100000 -p low=-1 -p high=3 -p seed=5 -o same.npy
run random_uniform -p shape=100000 -p low=-1 -p high=3 -o other.npy
run bernoulli rand:f32:100000:0.25..0.25 -o hits.npy
run multinomial logits.npy -p sample_size=100000 -o classes.npy)",
         0);
  // Each bound is about five standard errors.
  numpy(R"(z, u = (np.load('normal.npy') - 3) / 2, np.load('uniform.npy')
assert abs(z.mean()) < 0.016 and abs(z.std() - 1) < 0.012 and abs((abs(z) > 2).mean() - 0.0455) < 0.0035
assert abs(np.histogram(u, 4, (-1, 3))[0] / 1e5 - 0.25).max() < 0.007
assert (u == np.load('same.npy')).all() and (u != np.load('other.npy')).mean() > 0.99
assert abs(np.load('hits.npy').mean() - 0.25) < 0.007
assert abs(np.bincount(np.load('classes.npy')[0]) / 1e5 - [1 / 8, 2 / 8, 0, 5 / 8]).max() < 0.008)");
}

TEST_CASE_FIXTURE(TestShell, "a dry run says when a shape is an upper bound") {
  expect("tensorop run non_zero rand:f32:3x4 --dry-run", 0, {"2x12", "at most"});
  expect("tensorop run non_zero rand:f32:3x4 --dry-run --json | tr -d ' '", 0, {R"("upper_bound":true)"});
}

}  // namespace
}  // namespace tensorop
