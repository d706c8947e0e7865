// Narrow types, weights in blocks, and language models from the shell.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(TestShell, "narrow types round as ONNX Runtime does, and come back from their files") {
  const auto check = [&](std::string_view numbers, std::string_view params, std::string_view wanted) {
    expect(fmt::format("tensorop run cast '{}' {} -d ref -o narrow.npy && "
                       "tensorop run cast narrow.npy -p to=f32 -d ref -o back.npy",
                       numbers, params),
           0);
    numpy(fmt::format("np.testing.assert_array_equal(np.load('back.npy'), {})", wanted));
  };
  check("[0.3,448,1000,-1000]", "-p to=f8e4m3fn", "[0.3125, 448, 448, -448]");
  check("[0.3,1000]", "-p to=f8e4m3fn -p saturate=0", "[0.3125, np.nan]");
  check("[0.3,1e6]", "-p to=f8e5m2 -p saturate=0", "[0.3125, np.inf]");
  check("[0.25,2.5,7,-5.1]", "-p to=f4e2m1", "[0, 2, 6, -6]");
  check("[0.5,2.5,-1.7,9]", "-p to=i4 -p wrap=1", "[1, 3, -2, -7]");
}

TEST_CASE_FIXTURE(TestShell, "4-bit weights have their first code in a byte's lowest bits") {
  numpy(R"(
r = np.random.default_rng(0)
a, s = r.normal(size=(3, 40)).astype('f4'), r.normal(size=(5, 3)).astype('f4')
codes, zeros = r.integers(0, 16, (5, 48)).astype('u1'), r.integers(0, 16, (5, 4)).astype('u1')
pack = lambda x: x[:, ::2] | x[:, 1::2] << 4
w = (codes.astype('f8') - zeros[:, :3].repeat(16, 1)) * s.repeat(16, 1)
np.savez('t.npz', a=a, b=pack(codes).reshape(5, 3, 8), s=s, z=pack(zeros), y=(a @ w[:, :40].T).astype('f4'),
         swapped=pack(codes[:, np.arange(48) ^ 1]).reshape(5, 3, 8)))");
  const auto run = [](std::string_view codes) {
    return fmt::format(
        "tensorop run mat_mul_nbits t.npz:a t.npz:{} t.npz:s t.npz:z -p K=40 -p N=5 -p block_size=16 "
        "--expect t.npz:y -d ref",
        codes);
  };
  expect(run("b"), 0);
  expect(run("swapped"), 1);
  expect(run("b") + " -p K=60", 2, {"wanted"});
}

TEST_CASE_FIXTURE(TestShell, "sizes that contradict each other are refused") {
  expect("tensorop run moe rand:f32:3x4 rand:f32:3x4 rand:f32:4x6x8 none rand:f32:4x8x6 -p k=2 -d ref", 2,
         {"wanted"});
  expect(
      "tensorop run multi_head_attention rand:f32:2x3x8 rand:f32:2x5x1 rand:f32:2x5x8 rand:f32:24 -p "
      "num_heads=2 -d ref",
      2, {"a last extent of 8"});
}

TEST_CASE_FIXTURE(TestShell, "a golden may have anything after the end of a sequence, and nowhere else") {
  const std::string run =
      "tensorop run group_query_attention rand:f32:2x4x24 none none none none last.npy -p num_heads=1 "
      "-p kv_num_heads=1 -p total_sequence_length=4 -d ref ";
  numpy("np.save('last.npy', np.int32([1, 3]))");
  expect(run + "-o y.npy -o k.npy", 0);
  numpy(R"(
y, k = np.load('y.npy'), np.load('k.npy')
y[0, 2:] = k[0, :, 2:] = 7; np.save('padded.npy', y); np.save('padded-k.npy', k)
y[0, 1] = k[1, :, 3] = 7; np.save('wrong.npy', y); np.save('wrong-k.npy', k))");
  expect(run + "--expect padded.npy", 0);
  expect(run + "--expect padded.npy --expect padded-k.npy", 0);
  expect(run + "--expect wrong.npy", 1);
  expect(run + "--expect padded.npy --expect wrong-k.npy", 1);
}

struct LanguageModelShell : TestShell {
  LanguageModelShell() {
    expect("python -B '" TENSOROP_SOURCE_FOLDER
           "/scripts/benchmarks/decoding_step.py' lm.onnx --layers 2 --hidden 64 --inner 96 --heads 4 "
           "--kv-heads 2 "
           "--head-size 16 --words 50",
           0);
  }

  static std::string step(std::string_view words, int total) {
    return fmt::format("tensorop run lm.onnx input_ids={} attention_mask=rand:i64:1x{}:1..1 ", words, total);
  }
};

TEST_CASE_FIXTURE(LanguageModelShell, "a prompt and a decoding step give what the longer prompt gives") {
  numpy("w = np.int64([[3, 41, 7, 19]]); np.savez('w.npz', all=w, prompt=w[:, :3], next=w[:, 3:])");
  expect(step("w.npz:all", 4) + "--dim past_sequence_length=0 -d ref -o all.npz", 0);
  for (const std::string flags : {"-d ref", "-d ref --fuse"}) {
    expect(step("w.npz:prompt", 3) + "--dim past_sequence_length=0 -o one.npz " + flags, 0);
    expect(
        step("w.npz:next", 4) + "--inputs one.npz --rename 'present.*=past_key_values.*' -o two.npz " + flags,
        0);
    numpy(R"(
whole, stepped = np.load('all.npz'), np.load('two.npz')
np.testing.assert_allclose(stepped['logits'][0, 0], whole['logits'][0, 3], atol=0.02)
np.testing.assert_allclose(stepped['present.1.key'], whole['present.1.key'], atol=0.02)
assert np.abs(whole['logits'][0, 3] - whole['logits'][0, 2]).max() > 1)");
  }
  expect("tensorop test lm.onnx --dim past_sequence_length=8 --dim sequence_length=4 -d ref", 0,
         {"attention_mask=rand:i64:1x12:1..1"});
}

TEST_CASE_FIXTURE(LanguageModelShell,
                  "prompts of several lengths share their programs" * doctest::test_suite("drivers")) {
  for (const int length : {2, 5, 13}) {
    expect(step(fmt::format("rand:i64:1x{}:0..49", length), length) +
               fmt::format(
                   "--dim past_sequence_length=0 -d cl --dump-kernels k{0} -o y.npz && ls k{0} > {0}.txt",
                   length),
           0);
  }
  expect("grep -q block_gemv 2.txt && diff 2.txt 5.txt && diff 2.txt 13.txt", 0);
}

}  // namespace
}  // namespace tensorop
