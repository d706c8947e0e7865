// --fuse changes how many launches there are, and never an answer.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

constexpr const char* drawn_graphs = "python '" TENSOROP_SOURCE_FOLDER "/app/tests/drawn_graphs.py' ";

TEST_CASE_FIXTURE(TestShell, "drawn graphs give the same fused as node by node") {
  expect(fmt::format("{}ref 0 120", drawn_graphs), 0);
  expect(fmt::format("{}ref 1000 60 f2", drawn_graphs), 0);
}

TEST_CASE_FIXTURE(TestShell, "drawn graphs give that on each API too" * doctest::test_suite("drivers")) {
  expect(fmt::format("{0}cl 2000 3; {0}gles 2100 6 f2", drawn_graphs), 0);
}

TEST_CASE_FIXTURE(TestShell,
                  "a fused element-wise chain has the bits of its steps" * doctest::test_suite("drivers")) {
  for (const std::string device : {"cl", "gles"}) {
    for (const std::string type : {"f32", "f16"}) {
      const std::string run = fmt::format(
          "tensorop run mul rand:{0}:9x131:-4..4 rand:{0}:131 --then add rand:{0}:9x1 --then sigmoid --then "
          "mul 3 -d {1} ",
          type, device);
      expect(
          fmt::format(
              "{0} -o apart.npy; {0} --fuse -o fused.npy --json > fused.json; cmp apart.npy fused.npy", run),
          0);
      numpy("assert json.load(open('fused.json'))['nodes'] == ['1 mul', '2 add', '3 sigmoid', '4 mul']");
    }
  }
}

TEST_CASE_FIXTURE(ModelShell, "a value that -o or --expect names stays a group's output") {
  onnx(
      "chain('m.onnx', [node('Exp', 'x', 'a'), node('Neg', 'a', 'b'), node('Abs', 'b', 'y')], shape=[2])\n"
      "y = np.exp(np.float32([0, 1])); np.savez('right.npz', b=-y, y=y); np.savez('wrong.npz', b=y, y=y)");
  expect("tensorop test m.onnx [0,1] -d ref --fuse", 0, {"1 passed"});
  expect("tensorop test m.onnx [0,1] -d ref --fuse --expect right.npz", 0, {"2 passed"});
  expect("tensorop test m.onnx [0,1] -d ref --fuse --expect wrong.npz", 1);
  expect("tensorop run m.onnx [0,1] -d ref --fuse -o a=a.npy --dump all.npz", 0);
  numpy(
      "np.testing.assert_allclose(np.load('a.npy'), [1, np.e], rtol=1e-6); assert sorted(np.load('all.npz')) "
      "== ['a', 'x', 'y']");
}

TEST_CASE_FIXTURE(ModelShell,
                  "a fused model is held to another runtime's dump" * doctest::test_suite("drivers")) {
  expect("tensorop test net.onnx image.npy --fuse --expect net_dump.npz -d gles", 1,
         {"node 'block.pool'", "1 failed"});
  expect("tensorop run net.onnx image.npy --fuse --verify -d gles", 0, {"7 of 7 groups agree"});
}

TEST_CASE_FIXTURE(ModelShell, "a pass holds all work on the inputs, and none on constants" *
                                  doctest::test_suite("drivers")) {
  onnx(
      R"(chain('m.onnx', [node('Exp', 'w', 'e'), node('Add', 'x,e', 'a'), node('Relu', 'a', 'r'), node('Transpose', 'r', 'y')],
      [tensor('w', np.ones(8), 'f4')], [4, 8])
branch = lambda op: graph([node(op, 'a', 'z')], [], [port('z')])
chain('if.onnx', [node('Abs', 'x', 'a'), node('ReduceMax', 'a', 'm', keepdims=0), node('Cast', 'm', 'c', to=9),
                  node('If', 'c', 'y', then_branch=branch('Neg'), else_branch=branch('Exp'))], shape=[4, 8]))");
  expect(
      "tensorop bench m.onnx -d cl --json > apart.json; tensorop bench m.onnx -d cl --fuse --json > "
      "fused.json\n"
      "tensorop bench if.onnx -d cl --fuse --json > if.json\n"
      "tensorop bench abs rand:f32:99 --then neg --then exp -d cl --fuse --json > chain.json",
      0);
  numpy(R"(summary = lambda name: list(json.load(open(name + '.json'))['summary'].values())[0]
assert [summary(name)['launches'] for name in ('apart', 'fused', 'chain')] == [3, 2, 1]
assert [summary(name)['segments'] for name in ('fused', 'if')] == [1, 2]
assert summary('if')['latency_timer'] == 'host' and summary('fused')['latency_us'] > 0)");
}

TEST_CASE_FIXTURE(ModelShell, "an index is checked although fusion has no use for what it names") {
  onnx(R"(indices = node('Cast', 'x', 'i', to=6)
table = tensor('t', np.ones((3, 2)), 'f4')
take = node('Gather', 't,i', 'g')
chain('dead.onnx', [indices, take, node('Neg', 'g', 'unused'), node('Neg', 'x', 'y')], [table], [1, 1])
chain('shape.onnx', [indices, take, node('Shape', 'g', 's'), node('Cast', 's', 'y', to=1)], [table], [1, 1])
chain('embed.onnx', [indices, node('com.microsoft.EmbedLayerNormalization', 'i,,t,t,,w,w', 'y')],
      [table, tensor('w', [1, 2], 'f4')], [1, 1]))");
  for (const auto& [model, bad] : {std::pair{"dead", 3}, {"shape", 3}, {"embed", -1}}) {
    for (const std::string flags : {"", "--fuse"}) {
      expect(fmt::format("tensorop run {}.onnx [[2]] -d ref {}", model, flags), 0);
      expect(fmt::format("tensorop run {}.onnx [[{}]] -d ref {}", model, bad, flags), 2);
    }
  }
}

TEST_CASE_FIXTURE(TestShell, "a group may begin with an operator whose reference prepares its inputs") {
  const std::string chain =
      "tensorop run qlinear_global_average_pool rand:u8:2x3x4x5 0.5 9 0.25 none --then cast -p to=f32 -d "
      "ref ";
  expect(fmt::format("{0}-o apart.npy && {0}--fuse -o fused.npy && cmp apart.npy fused.npy", chain), 0);
}

TEST_CASE_FIXTURE(ModelShell, "fused attention spreads a NaN as its nodes do") {
  onnx(R"(masks = {'add': node('Add', 's,pad', 'm'), 'fill': node('Where', 'seen,s,least', 'm')}
guard = [node('IsNaN', 'w', 'bad'), node('Where', 'bad,zero,w', 'p')]
for name, mask in masks.items():
  for end, last in {'': [node('Identity', 'w', 'p')], '_guarded': guard}.items():
    chain(f'{name}{end}.onnx', [node('Split', 'x', 'k,t', axis=0, num_outputs=2), node('Transpose', 't', 'v'), node('MatMul', 'q,k', 's'),
                                mask, node('Softmax', 'm', 'w'), *last, node('MatMul', 'p,v', 'y')],
          [tensor('q', [[1]], 'f4'), tensor('pad', [[0, -np.inf]], 'f4'), tensor('seen', [[1, 0]], 'b1'),
           tensor('least', -np.inf, 'f4'), tensor('zero', 0, 'f4')], [2, 2])
np.save('key.npy', np.float32([[1, np.nan], [3, 5]]))
np.save('value.npy', np.float32([[1, 2], [3, np.nan]]))
np.save('both.npy', np.float32([[1, np.nan], [3, np.nan]])))");
  for (const std::string flags : {"", " --fuse"}) {
    check_output("add.onnx key.npy" + flags, "[[np.nan]]");
    check_output("fill.onnx key.npy" + flags, "[[3]]");
    check_output("add.onnx value.npy" + flags, "[[np.nan]]");
    check_output("fill.onnx value.npy" + flags, "[[np.nan]]");
    check_output("add_guarded.onnx key.npy" + flags, "[[0]]");
    check_output("add_guarded.onnx both.npy" + flags, "[[np.nan]]");
  }
  expect("tensorop bench add_guarded.onnx -d ref --fuse", 0, {"attention"});
}

TEST_CASE_FIXTURE(ModelShell, "what only resembles a pattern keeps its own result") {
  onnx(R"(least = np.finfo('f4').min
chain('fill.onnx', [node('MatMul', 'q,x', 's'), node('Add', 's,pad', 'a'), node('Where', 'seen,a,least', 'w'), node('Softmax', 'w', 'p'),
                    node('MatMul', 'p,v', 'y')],
      [tensor('q', [[1], [1]], 'f4'), tensor('pad', [[least, 0], [0, 0]], 'f4'), tensor('seen', [[1, 0], [1, 0]], 'b1'),
       tensor('least', least), tensor('v', [[2], [4]], 'f4')], [1, 2])
np.save('keys.npy', np.float32([[1, np.nan]]))
chain('long.onnx', [node('QuantizeLinear', 'x,one', 'a'), node('DequantizeLinear', 'a,one', 'b'), node('DequantizeLinear', 'w,one', 'c'),
                    node('MatMul', 'b,c', 'd'), node('QuantizeLinear', 'd,step', 'e'), node('Cast', 'e', 'y', to=1)],
      [tensor('one', 1, 'f4'), tensor('step', 2e7, 'f4'), tensor('w', np.full((40000, 1), 255), 'u1')], [1, 40000])
np.save('bytes.npy', np.full((1, 40000), 255, 'f4')))");
  check_output("fill.onnx keys.npy --fuse", "[[3], [2]]");
  check_output("long.onnx bytes.npy --fuse", "[[130]]");
}

}  // namespace
}  // namespace tensorop
