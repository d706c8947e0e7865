// Nothing counts as passed that was not shown to be right.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(TestShell, "zeros and a scaled result fail in attention, however large its scores are") {
  const auto call = [](std::string_view type, std::string_view range) {
    return fmt::format(
        "tensorop run attention rand:{0}:1x2x16x64:{1} rand:{0}:1x2x128x64:{1} rand:{0}:1x2x128x64 -d ref",
        type, range);
  };
  expect(call("f16", "-16..16") + " --expect rand:f16:1x2x16x64:0..0", 1);
  expect(call("f32", "298..302") + " --expect rand:f32:1x2x16x64:0..0", 1);
  expect(
      call("bf16", "-2..2") + " --then mul 1.1 -o more.npy\n" + call("bf16", "-2..2") + " --expect more.npy",
      1);
}

TEST_CASE_FIXTURE(TestShell, "a result that rounding or a fault could explain is inconclusive") {
  // Added in order, the 1 is lost.
  const std::string sum = "tensorop run reduce_sum [1e8,1,-1e8] -d ref --expect ";
  expect(sum + "[1]", 0);
  expect(sum + "[1.0001]", 0);
  expect(sum + "[0]", 3, {"INCONCLUSIVE", "ill-conditioned"});
  expect(sum + "[0] --allow-unsupported", 0, {"INCONCLUSIVE"});
  expect(sum + "[0] --json", 3, {R"("status": "inconclusive")", R"("match": false)"});
  expect(sum + "[0] --atol 2", 0);
  expect(sum + "[5000]", 1);
  write("cases.json", R"({"cases": [
    {"name": "lost", "op": "reduce_sum", "inputs": ["[1e8,1,-1e8]"], "expect": ["[0]"]},
    {"name": "kept", "op": "reduce_sum", "inputs": ["[1e8,1,-1e8]"], "expect": ["[1]"]}]})");
  expect("tensorop test cases.json -d ref --junit report.xml", 3,
         {"1 passed, 0 failed, 0 unsupported, 1 inconclusive"});
  expect("cat report.xml", 0, {R"(skipped="1")", "inconclusive: "});
  expect("tensorop test cases.json -d ref --json --allow-unsupported", 0,
         {R"("inconclusive": 1)", R"("passed": 1)"});
  expect("tensorop bench cases.json --filter lost -d ref --json", 3, {R"("status": "inconclusive")"});
}

TEST_CASE_FIXTURE(ModelShell, "a node that is given only NaNs is inconclusive") {
  onnx(R"(nodes = [node('Sub', 'x,two', 'a'), node('Log', 'a', 'b'), node('MatMul', 'b,w', 'y', 'product')]
chain('log.onnx', nodes, [tensor('two', 2, 'f4'), tensor('w', np.ones((4, 4)), 'f4')], [2, 4])
nan = np.full((2, 4), np.nan, 'f4')
np.savez('nan.npz', x=nan, a=nan, b=nan, y=nan))");
  expect("tensorop test log.onnx", 3, {"INCONCLUSIVE", "node 'product'", "2 passed"});
  expect("tensorop test log.onnx --allow-unsupported", 0);
  expect("tensorop test log.onnx -d ref --expect nan.npz", 3, {"0 passed", "3 inconclusive"});
  expect("tensorop run log.onnx rand:f32:2x4 --verify", 3, {"INCONCLUSIVE"});
  expect("tensorop run log.onnx --inputs nan.npz -d ref --expect nan.npz", 3);
  expect("tensorop run log rand:f32:4:-2..-1 --then exp --verify", 3);
}

TEST_CASE_FIXTURE(ModelShell, "a test on ref passes only the nodes that a golden is compared with") {
  onnx(
      R"(chain('three.onnx', [node('Tanh', 'x', 'a'), node('Mul', 'a,w', 'b', 'scale'), node('Neg', 'b', 'y')], [tensor('w', [3, 5], 'f4')])
x, w = np.float32([1, 2]), np.float32([3, 5])
a = np.tanh(x)
np.savez('first.npz', **{'x': x, 'a': a, 'y:1': x})
np.savez('last.npz', x=x, y=-a * w)
np.savez('weights.npz', x=x, y=-a * w, w=w)
np.savez('other-weights.npz', x=x, y=-a * w, w=w + 1))");
  expect("tensorop test three.onnx -d ref --expect first.npz", 3, {"1 passed", "2 inconclusive", "'y:1'"});
  expect("tensorop test three.onnx -d ref --expect last.npz", 0, {"1 passed", "2 inconclusive"});
  expect("tensorop test three.onnx -d ref --expect last.npz --filter scale", 3, {"0 passed"});
  expect("tensorop test three.onnx -d ref --expect weights.npz", 0);
  expect("tensorop test three.onnx -d ref --expect other-weights.npz", 1, {"node 'scale'", "its input 'w'"});
}

TEST_CASE_FIXTURE(ModelShell,
                  "--verify fails a model whose outputs are spoiled, at the node where that begins") {
  onnx(
      R"(masked = [node('Sub', 'one,x', 'gaps'), node('Mul', 'gaps,least', 'mask', 'masking'), node('Softmax', 'mask', 'y')]
numbers = [tensor('one', 1, 'f4'), tensor('least', -3e38, 'f4'), tensor('two', 2, 'f4'), tensor('mask0', [0, 0, -3e38], 'f4')]
chain('mask.onnx', masked, numbers)
harmless = [node('Add', 'x,mask0', 'm'), node('Softmax', 'm', 'p'), node('Add', 'x,p', 'h')]
norm = [node('Pow', 'h,two', 'squares', 'power'), node('ReduceMean', 'squares', 'mean'), node('Sqrt', 'mean', 'root'), node('Div', 'h,root', 'y')]
chain('norm.onnx', harmless + norm, numbers))");
  expect("tensorop run mask.onnx [1,1,0] -d ref --float f16 --verify", 1,
         {"node 'masking'", "first to make a NaN"});
  expect("tensorop run mask.onnx [1,1,0] -d ref --float bf16 --verify", 0);
  expect("tensorop run norm.onnx [300,1,2] -d ref --float f16 --verify", 1,
         {"node 'power'", "first to overflow"});
  expect("tensorop run norm.onnx [30,1,2] -d ref --float f16 --verify", 0);
  expect("tensorop run norm.onnx [30,1,2] -d ref --float f16 --verify --min-snr 100", 1,
         {"--min-snr is 100"});
  expect("tensorop run norm.onnx [30,1,2] -d ref --min-snr 100", 2, {"--verify"});
}

TEST_CASE_FIXTURE(ModelShell, "--verify fails a NaN that only the device's roundings lead to") {
  onnx(
      R"(chain('cancel.onnx', [node('CumSum', 'x,axis', 's'), node('Div', 's,s', 'r', 'ratio'), node('Neg', 'r', 'y')], [tensor('axis', 0)]))");
  expect("tensorop run cancel.onnx [1e8,1,-1e8] --verify", 1, {"node 'ratio'", "first to make a NaN"});
}

TEST_CASE_FIXTURE(ModelShell, "saved cases replace no others, and fail where their nodes did") {
  onnx(R"(nodes = [node('Tanh', 'x', 't'), node('Add', 't,x', 'y', 'add')]
save('half.onnx', graph(nodes, [port('x', 'f2')], [port('y', 'f2')]))
x = np.float16([1, 2, 3])
np.savez('wrong.npz', x=x, t=np.tanh(x), y=x))");
  const std::string save = "tensorop test half.onnx -d ref --expect wrong.npz --save-cases cases";
  expect(save, 1);
  expect("tensorop test cases -d ref", 1, {"1 passed, 1 failed"});
  expect("echo mine > cases/cases.json; " + save, 2, {"--force"});
  expect("rm cases/tensors.npz; grep -x mine cases/cases.json; " + save, 2);
  expect(save + " --force", 1, {"wrote"});
}

}  // namespace
}  // namespace tensorop
