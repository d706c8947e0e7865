// Results that were once misjudged, or computed wrongly.

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

constexpr const char* case_maker = R"(
cases = []
def case(op, inputs, expected, **params):
    name = f'{op}-{len(cases)}'
    for i, x in enumerate([*inputs, expected]): np.save(f'{name}-{i}.npy', x)
    cases.append({'name': name, 'op': op, 'params': params, 'inputs': [f'{name}-{i}.npy' for i in range(len(inputs))],
                  'expect': [f'{name}-{len(inputs)}.npy']})
    json.dump({'cases': cases}, open('cases.json', 'w'))
f = lambda *values: np.float32(values)
)";

TEST_CASE_FIXTURE(TestShell, "a mask's value loosens only the elements that it feeds") {
  numpy(std::string(case_maker) + R"(
mask = f(0, -3.4028234e38)
case('sum', [f(1, 1), mask], f(42, mask[1]))
case('gemm', [f([1]), f([1, 1]), mask], f([42, mask[1]])))");
  expect("tensorop test cases.json -d ref", 1,
         {"0 passed", "the device is nearer to the reference, in 1 of 1"});
  expect("tensorop test cases.json -d ref --atol 41", 0);
}

TEST_CASE_FIXTURE(TestShell, "a neighbour with no weight loosens nothing in a resize") {
  numpy(std::string(case_maker) + R"(
def cases_with(first):
    x = f(1, -2.0**127)
    case('resize', [x], f(first, x[1] / 2, x[1], x[1]), sizes=[4], mode='linear', coordinate_transformation_mode='asymmetric')
    case('resize', [x], f(first, x[1] / 3, x[1] / 1.5, x[1]), sizes=[4], mode='linear', coordinate_transformation_mode='align_corners')
    case('resize', [f(x[1], 1, x[1])], f(x[1], x[1] / 2, first, x[1] / 2, x[1]), sizes=[5], mode='linear',
         coordinate_transformation_mode='align_corners')
cases_with(1)
cases_with(42))");
  expect("tensorop test cases.json -d all --filter 'resize-[012]'", 0);
  expect("tensorop test cases.json -d ref --filter 'resize-[345]'", 1, {"0 passed, 3 failed"});
}

TEST_CASE_FIXTURE(TestShell, "equal values normalise to 0, however large they are") {
  numpy(std::string(case_maker) + R"(
for result in 0, 0.5:
    for x in np.full((1, 1, 4), -3.4028234e38, 'f4'), np.full((1, 1, 4), 1000, 'f2'):
        one = np.ones(1, x.dtype)
        case('layer_normalization', [x, one], np.full_like(x, result))
        case('instance_normalization', [x, one, 0 * one], np.full_like(x, result)))");
  expect("tensorop test cases.json -d all --filter '*-[0-3]'", 0);
  expect("tensorop test cases.json -d ref --filter '*-[4-7]'", 1, {"0 passed, 4 failed"});
}

TEST_CASE_FIXTURE(TestShell, "factors of 1 loosen nothing in a product") {
  numpy(std::string(case_maker) + R"(
x = np.ones(65536, 'f2'); x[7] = 3
for result in 3, 3.1: case('reduce_prod', [x], np.float16([result])))");
  expect("tensorop test cases.json -d all --filter reduce_prod-0", 0);
  expect("tensorop test cases.json -d ref --filter reduce_prod-1", 1, {"0 passed, 1 failed"});
}

#ifdef TENSOROP_GLES
TEST_CASE_FIXTURE(TestShell, "an infinity makes its whole row NaN in a standardising shader") {
  for (const char* call :
       {"layer_normalization [1,2,inf,4] [1,1,1,1]", "instance_normalization [[[1,2,-inf,4]]] [1] [0]"})
    expect(fmt::format("set -f; tensorop run {} -d gles --verify", call), 0, {"verify  ok"});
}

TEST_CASE_FIXTURE(TestShell, "a right golden is said to be nearer than a wrong kernel") {
  expect("mkdir mine; sed 's/return value \\* s.x/return -value * s.x/' '" TENSOROP_SOURCE_FOLDER
         "/portable/normalize/root_mean_square.inc' >mine/root_mean_square.inc\n"
         "call='run rms_normalization rand:f32:4x8 rand:f32:8'; tensorop $call -d ref -o y.npy\n"
         "tensorop $call -d gles --kernel-dir mine --expect y.npy --json",
         1, {R"("side": "expected")"});
}
#endif

TEST_CASE_FIXTURE(TestShell,
                  "what other tools lose is no failure in a golden, and a stated tolerance stands") {
  expect("tensorop run copy rand:f32:1x1x640 -d ref -o row.npy", 0);
  numpy(std::string(case_maker) + R"(
case('batch_normalization', [f(0.8926535), f(1), f(0), f(0.8926554), f(1.0206561)], f(-1.8428035e-06))
case('sigmoid', [f(-12)], f(6.10947609e-06))
case('resize', [np.load('row.npy')], f([[0.10151901, 0.19579244, 0.13393964, 0.05883199, 0.21488316, 0.56325066, -0.56960434]]),
     sizes=[1, 1, 7], mode='linear')
x = np.random.default_rng(0).normal(300, 1, (8, 768)).astype('f4')
factor = 1 / np.sqrt(x.var(1, keepdims=True) + np.float32(1e-5))
case('layer_normalization', [x, np.ones(768, 'f4')], x * factor - x.mean(1, keepdims=True) * factor)
x = np.full(100000, 0.1, 'f4')
case('cum_sum', [x], x.cumsum(), axis=0))");
  // The first two are more than 0.1% off, as a fault could be.
  expect("tensorop test cases.json -d all", 3, {"3 passed, 0 failed, 0 unsupported, 2 inconclusive"});
  expect("tensorop test cases.json -d ref --atol 0", 1, {"0 passed"});
  expect("tensorop test cases.json -d ref --ulp 4", 1, {"0 passed"});
}

TEST_CASE_FIXTURE(TestShell, "a golden may have rounded each step to 16 bits") {
  numpy(std::string(case_maker) + R"(
random = np.random.default_rng(0)
h = lambda *shape: random.normal(size=shape).astype('f2')
index = np.arange(4096).astype('f2')
case('hann_window', [], 0.5 - 0.5 * np.cos(index * np.float16(np.pi / 2048)), size=4096, output_datatype='f16')

x, image = h(1, 49, 1600), np.zeros((1, 1, 46, 46), 'f2')
for i, j in np.ndindex(7, 7): image[0, 0, i:i + 40, j:j + 40] += x[0, 7 * i + j].reshape(40, 40)
case('col2im', [x], image, image_shape=[46, 46], block_shape=[7, 7])

a, b = h(256, 64), h(64, 4)
case('einsum', [a, b], a @ b.sum(1, dtype='f4').astype('f2'), equation='ij,jk->i')
a, b, c = h(32, 16), abs(h(16, 256)), abs(h(256, 64))
for y in a @ b @ c, a @ (b @ c): case('einsum', [a, b, c], y, equation='ij,jk,kl')

update, candidate = (3 + abs(h(2000))), h(2000)
z, n = (1 / (1 + np.exp(-update.astype('f4')))).astype('f2'), np.tanh(candidate)
case('gru', [np.stack([update, candidate], 1)[None], np.float16([[[1, 0], [0, 0], [0, 1]]]), np.zeros((1, 3, 1), 'f2')],
     (n - z * n).reshape(1, 1, -1, 1)))");
  expect("tensorop test cases.json -d ref", 0, {"6 passed"});
  expect("tensorop test cases.json -d ref --atol 0", 1, {"0 passed"});
}

TEST_CASE_FIXTURE(TestShell, "a term that is dropped from a 16-bit einsum of three shows") {
  numpy(std::string(case_maker) + R"(
a, b, c = (np.random.default_rng(0).normal(size=shape).astype('f2') for shape in ((8, 4096), (4096, 64), (64, 64)))
a[0, 0] = 0.5
y = a[:, 1:].astype('f8') @ b[1:] @ c
y[1:] = a[1:].astype('f8') @ b @ c
case('einsum', [a, b, c], y.astype('f2'), equation='ij,jk,kl'))");
  expect("tensorop test cases.json -d ref", 1, {"0 passed, 1 failed"});
}

TEST_CASE_FIXTURE(TestShell, "a golden may have eliminated the transpose, or turned a tone's bin") {
  numpy(std::string(case_maker) + R"(
x = f([[1, 0.7, 0.9], [0.6, 0, 0], [1.1, 0, 0]])
tone = np.sin(2 * np.pi * 28 * np.arange(1031) / 1031).astype('f4')
for residue, turn in (1e-8, 5e-4), (1e-4, 1e-2):
    case('det', [x], f(residue))
    bins = np.fft.fft(tone) * np.exp(1j * turn)
    case('dft', [tone.reshape(1, -1, 1)], np.stack([bins.real, bins.imag], 1)[None].astype('f4')))");
  expect("tensorop test cases.json -d all --filter '*-[01]'", 0);
  expect("tensorop test cases.json -d ref --filter '*-[23]'", 1, {"0 passed, 2 failed"});
}

TEST_CASE_FIXTURE(TestShell, "a long product of vectors may have been added in order") {
  numpy(std::string(case_maker) + R"(
a, b = np.full((2, 20000), 0.1, 'f4'), np.full((20000, 130), 0.3, 'f4')
a[0], b[:, 0] = 1, 1
y = np.stack([(row[:, None] * b).cumsum(0)[-1] for row in a])
case('mat_mul', [a, b], y)
y[0, 0] -= 1
case('mat_mul', [a, b], y))");
  expect("tensorop test cases.json -d all --filter mat_mul-0", 0);
  expect("tensorop test cases.json -d ref --filter mat_mul-1", 1, {"1 of 260 elements differ"});
}

TEST_CASE_FIXTURE(TestShell, "a mean of integers does not wrap") {
  numpy(std::string(case_maker) + R"(
def mean(x, axis):
    exact = [int(abs(total) // x.shape[axis]) * (1 if total > 0 else -1) for total in x.astype(object).sum(axis)]
    case('reduce_mean', [x], np.array(exact, x.dtype), axes=[axis], keepdims=0)
mean(np.full((1, 512 * 512), 40000, 'u2'), 1)
case('reduce_mean', [np.full((4200, 4200), 250, 'u1')], np.uint8(250), keepdims=0)
random = np.random.default_rng(0)
for dtype in 'i4', 'u4', 'i8', 'u8':
    limits = np.iinfo(dtype)
    x = random.integers(limits.min, limits.max, (37, 1000), dtype, endpoint=True)
    x[0], x[1], x[2] = limits.min, limits.max, x[2] % 100
    mean(x, 1)
    mean(x, 0))");
  expect("tensorop test cases.json -d all --allow-unsupported", 0, {" 0 failed"});
  expect("tensorop test cases.json --max-memory 64K --filter 'reduce_mean-[023]'", 0, {"3 passed"});
}

TEST_CASE_FIXTURE(TestShell, "squares neither overflow nor vanish") {
  numpy(std::string(case_maker) + R"(
case('layer_normalization', [f(1e30, -1e30, 2e30, -2e30), f(1, 1, 1, 1)], f(0.6324555, -0.6324555, 1.264911, -1.264911))
random = np.random.default_rng(0)
for length, epsilon in (12, 1e-5), (1001, 0), (30000, 1e-5):
    x = random.uniform(-1, 1, (7, length)) * np.array([1, 1e19, 3e38, 1e-21, 1e-33, 1, 1e-30])[:, None]
    x[5:, 3] = 1e30, 1
    x = x.astype('f4'); wide = x.astype('f8'); ones = np.ones(length, 'f4')
    for op, centred in ('layer_normalization', wide - wide.mean(1, keepdims=True)), ('rms_normalization', wide):
        case(op, [x, ones], (centred / np.sqrt((centred**2).mean(1, keepdims=True) + epsilon)).astype('f4'), epsilon=epsilon)
x = (random.uniform(-1, 1, (1, 5, 40, 40)) * np.array([1, 1e30, 1e-30, 0, 1e19])[:, None, None]).astype('f4')
for size in 3, 33, 40:
    squares = np.lib.stride_tricks.sliding_window_view(x.astype('f8')**2, (size, size), (2, 3))
    case('l2_pool', [x], np.sqrt(squares.mean((4, 5))).astype('f4'), kernel_shape=size)
    case('lp_pool', [x], np.sqrt(squares.sum((4, 5))).astype('f4'), kernel_shape=size)
x = (random.uniform(-1, 1, (6, 9, 5)) * np.array([1, 1e6, 1e19, 1e30, 3e38, 1e-30])[:, None, None]).astype('f4')
x[0, 4, :3] = 1e30, np.nan, np.inf
x[0, :, 3] = 0
np.seterr(invalid='ignore')
squares = np.lib.stride_tricks.sliding_window_view(np.pad(x.astype('f8')**2, [(0, 0), (2, 2), (0, 0)]), 5, 1)
for beta, bias in (0.75, 1), (0.5, 0), (0.625, 2):
    case('lrn', [x], (x / (bias + 1e-4 * squares.mean(3))**beta).astype('f4'), size=5, beta=beta, bias=bias))");
  expect("tensorop test cases.json -d all --no-cache", 0);
  numpy(std::string(case_maker) + R"(
case('lrn', [np.float64([[3e200, 4e200]])], np.float64([[0.6, 0.8]]), size=3, alpha=3, beta=0.5))");
  expect("tensorop test cases.json -d all --allow-unsupported", 0);
}

TEST_CASE_FIXTURE(TestShell, "a 64-bit integer's power by a float is held to the digits of f64") {
  const std::string powers = std::string(case_maker) + R"(
import math
x = np.arange(10**6, 10**6 + 10**7, 10**5)
exact = np.array([math.isqrt(int(v)**5) for v in x])
)";
  numpy(powers + "case('pow', [x, np.float32([2.5])], exact)");
  expect("tensorop test cases.json -d all --no-cache", 0);
  numpy(powers + "case('pow', [x, np.float32([2.5])], exact + exact // 10**13)");
  expect("tensorop test cases.json -d ref", 1, {"100 of 100 elements differ"});
}

}  // namespace
}  // namespace tensorop
