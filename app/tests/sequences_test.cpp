// Attention, quantised products, recurrences and signals: known answers, on every back end.

#include "tests/known_answers.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(TestShell, "attention sees the keys that the manual says, and no others") {
  check_everywhere(*this, R"(
def column(*x): return f(x, 1, 1, -1, 1)
q, k, v = column(0, 0), column(0, 0, 0), column(1, 2, 6)
mask = np.array([[1, 1, 0], [0, 0, 0]], bool)
case('attention', [q, k, v, mask], [column(1.5, 0)])
case('attention', [q, k, v, f(np.where(mask, 0, -inf))], [column(1.5, 0)])
case('attention', [q, column(0, 0, nan), column(1, 2, inf), mask], [column(1.5, 0)])
case('attention', [q, k, v], [column(1, 1.5)], is_causal=1)
case('attention', [column(0), k, v], [column(1)], is_causal=1)
case('attention', [q, q, column(2, 6), None, column(0), column(1)], [column(1.5, 3), k, v], is_causal=1)
case('attention', [q, k, v, None, None, None, i([3])], [column(1.5, 3)], is_causal=1)
case('attention', [k, k, v], [column(1.5, 4, 6)], left_window_size=0, right_window_size=1)
large = f([300] * 4 + [0] * 4, 1, 1, 2, 4).astype('f2')
case('attention', [large[:, :, :1], large, column(1, 2).astype('f2')], [column(1).astype('f2')]))");
}

TEST_CASE_FIXTURE(TestShell, "integer products are exact, and requantising saturates and rounds to even") {
  check_everywhere(*this, R"(
u8, i8, i32 = np.uint8, np.int8, np.int32
case('mat_mul_integer', [u8([[250, 250]]), i8([[100], [100]])], [i32([[50000]])])
case('conv_integer', [u8([2, 3]).reshape(1, 2, 1, 1), u8([5, 5]).reshape(2, 1, 1, 1), None, u8([1, 4])],
     [i32([8, 3]).reshape(1, 2, 1, 1)], group=2)
case('qlinear_mat_mul', [i8([[1], [3], [-100], [100]]), f(1), i8(0), i8([[5]]), f(1), i8(0), f(2), i8(1)],
     [i8([[3], [9], [-128], [127]])])
case('dynamic_quantize_linear', [f([0, 0])], [u8([0, 0]), f(1), u8(0)]))");
  // 2.5 is exact in f32, so no order of the steps gives 3.
  numpy("np.save('odd.npy', np.int8([[4], [9], [-128], [127]]))");
  expect("tensorop run qlinear_mat_mul 2in?.npy --expect odd.npy -d ref", 1);
}

TEST_CASE_FIXTURE(TestShell, "a reversed recurrence starts at the end of its own sequence") {
  check_everywhere(*this, R"(
x, lengths = f([1, 2, 9], 3, 1, 1), np.int32([2])
def half(gates): return f([0.5] * gates, 1, gates, 1)
case('gru', [x, half(3), half(3), None, lengths], [f([0.313694, 0.204824, 0], 3, 1, 1, 1)],
     direction='reverse', linear_before_reset=1)
case('lstm', [x, half(4), half(4), None, lengths], [f([0.428327, 0.369606, 0], 3, 1, 1, 1)], direction='reverse')
for one in cases: one['atol'] = 1e-6)");
}

TEST_CASE_FIXTURE(TestShell, "einsum, transforms and determinants agree with NumPy") {
  check_everywhere(*this, R"(
def drawn(*shape): return f(np.random.default_rng(sum(shape)).uniform(-1, 1, shape))
def pairs(z): return f(np.stack([z.real, z.imag], -1))
for equation, shapes in {'ij,jk,kl->li': [(3, 4), (4, 5), (5, 2)], '...ii': [(2, 3, 3)], 'b...j,aj': [(2, 3, 1), (4, 5)]}.items():
    operands = [drawn(*shape) for shape in shapes]
    case('einsum', operands, [f(np.einsum(equation, *map(np.float64, operands)))], equation=equation)
for length in 12, 53:
    x = drawn(2, length, 2)
    z = np.float64(x) @ [1, 1j]
    case('dft', [x], [pairs(np.fft.fft(z))])
    case('dft', [x], [f(np.fft.irfft(z, length + 4)[..., None])], inverse=1, onesided=1, dft_length=length + 4)
case('det', [drawn(2, 7, 7)], [f(np.linalg.det(np.float64(drawn(2, 7, 7))))])
case('det', [f(np.diag([1e30, 1e30, -1e-30, 1e-30]))], [f(-1)])
case('blackman_window', [], [f(np.blackman(9))], size=9, periodic=0))");
}

TEST_CASE_FIXTURE(TestShell, "positions, lengths and classes out of range are refused with their place") {
  for (const char* device : every_back_end) {
    const auto refused = [&](const std::string& call, const std::string& said) {
      expect(fmt::format("tensorop run {} -d {}", call, device), 2, {said});
    };
    refused("rotary_embedding rand:f32:1x1x2x4 rand:f32:3x2 rand:f32:3x2 rand:i64:1x2:3..3",
            "element 0 of 'position_ids' is 3");
    refused("rnn rand:f32:2x1x1 rand:f32:1x1x1 rand:f32:1x1x1 none rand:i32:1:3..3",
            "element 0 of 'sequence_lens' is 3");
    refused("negative_log_likelihood_loss rand:f32:2x3 rand:i64:2:-2..-2 -p ignore_index=-1",
            "element 0 of 'target' is -2");
  }
  expect("tensorop run einsum rand:f32:2x3 rand:f32:4x5 -p 'equation=ij,jk'", 2,
         {"'j' stands for the extents 3 and 4"});
}

}  // namespace
}  // namespace tensorop
