// What another runtime's values may and may not get away with.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(ModelShell, "a mask among a model's outputs loosens no other element") {
  onnx(R"(x = np.float32([0.5, -3, 20, 1, 2, 3])
for name, mask in {'huge': -1e9, 'bert': -1e4}.items():
    bias = np.float32([0, 0, 0, mask, mask, mask])
    chain(f'{name}.onnx', [node('Tanh', 'x', 't'), node('Add', 't,b', 'y')], [tensor('b', bias)])
    np.savez(f'{name}-near.npz', x=x, y=np.tanh(x) + bias + np.float32([2e-7, 0, 0, 0, 0, 0]))
    np.savez(f'{name}-wrong.npz', x=x, y=np.tanh(x) + bias + np.float32([0.01, 0, 0, 0, 0, 0])))");
  for (const char* name : {"huge", "bert"}) {
    for (const char* command : {"run {0}.onnx --inputs {0}-near.npz", "test {0}.onnx"}) {
      const std::string start =
          fmt::format("tensorop {} -d ref --expect {}", fmt::format(fmt::runtime(command), name), name);
      expect(start + "-near.npz", 0);
      expect(start + "-wrong.npz", 1, {"1 of 6 elements differ"});
    }
  }
}

TEST_CASE_FIXTURE(ModelShell, "each dumped output of a node is allowed the drift of its inputs") {
  onnx(R"(chain('split.onnx', [node('Tanh', 'x', 't'), node('Split', 't', 'a,y', num_outputs=2)])
x = np.float32([1, 2, 3, 4])
np.savez('near.npz', x=x, y=np.tanh(x[2:]) * np.float32(1.000001))
np.savez('wrong.npz', x=x, y=np.tanh(x[2:]) * np.float32(1.01)))");
  expect("tensorop test split.onnx -d ref --expect near.npz", 0);
  expect("tensorop test split.onnx -d ref --expect wrong.npz", 1);
}

TEST_CASE_FIXTURE(ModelShell, "an f16 dump may be of a runtime that keeps f32 between nodes") {
  onnx(
      R"(save('half.onnx', graph([node('Tanh', 'x', 't'), node('Sub', 't,x', 'y', 'gap')], [port('x', 'f2')], [port('y', 'f2')]))
x = np.float16(np.linspace(0.1, 2, 50))
t = np.tanh(np.float32(x))
np.savez('kept.npz', x=x, t=np.float16(t), y=np.float16(t - x))
np.savez('wrong.npz', x=x, t=np.float16(t), y=np.float16((t - x) * 0.98)))");
  expect("tensorop test half.onnx -d ref --expect kept.npz", 0);
  expect("tensorop test half.onnx -d ref --expect wrong.npz", 1, {"node 'gap'"});
}

TEST_CASE_FIXTURE(ModelShell, "a branch that draws random numbers has no golden") {
  onnx(R"(branch = lambda op: graph([node(op, 'x', op)], [], [port(op)])
chain('if.onnx', [node('If', 'c', 'y', then_branch=branch('RandomNormalLike'), else_branch=branch('Neg'))], [tensor('c', True)])
chain('else.onnx', [node('If', 'c', 'y', then_branch=branch('RandomNormalLike'), else_branch=branch('Neg'))], [tensor('c', False)])
np.savez('theirs.npz', x=np.float32([1]), y=np.float32([7])))");
  expect("tensorop test if.onnx -d ref --expect theirs.npz", 3);
  expect("tensorop test else.onnx -d ref --expect theirs.npz", 1);
}

TEST_CASE_FIXTURE(ModelShell, "old forms and loose types give what ONNX Runtime does") {
  onnx(R"(chain('shrink.onnx', [node('Resize', 'x,s', 'y')], [tensor('s', [0.6], 'f4')], operator_set=10)
chain('clip.onnx', [node('Clip', 'x', 'y', min=0.0)], operator_set=6)
np.save('x.npy', np.float32([-1, np.inf]))
save('hot.onnx', graph([node('OneHot', 'x,d,v', 'y')], [port('x', 'i8')], [port('y')], [tensor('d', 3.7, 'f4'), tensor('v', [0, 1], 'f4')])))");
  check_output("shrink.onnx [1,2,3,4]", "[1, 3]");
  check_output("clip.onnx x.npy", "[0, np.finfo('f4').max]");
  check_output("hot.onnx [2]", "[[0, 0, 1]]");
}

TEST_CASE_FIXTURE(TestShell, "asking attention for its scores leaves its result alone") {
  expect(
      R"(call="tensorop run attention rand:f32:1x1x3x4 rand:f32:1x1x5x4 rand:f32:1x1x5x4 rand:f32:3x5 -p softcap=0.5 -d ref"
$call -o y.npy
for mode in 1 2; do $call -p qk_matmul_output_mode=$mode --expect y.npy --ulp 0; done)",
      0);
}

}  // namespace
}  // namespace tensorop
