// compare of two models, and reports that a person can read at any size.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

constexpr const char* with_quantised = R"(random = np.random.default_rng(0)
np.save('x.npy', random.normal(size=(8, 16)).astype('f4'))
w = tensor('w', random.normal(size=(16, 16)) / 4, 'f4')
chain('m.onnx', [node('MatMul', 'x,w', 'a', 'first'), node('Relu', 'a', 'up'), node('MatMul', 'up,w', 'b', 'second'),
                 node('Neg', 'b', 'c'), node('Neg', 'c', 'y')], [w])
scales = [w, tensor('fine', 0.02, 'f4'), tensor('coarse', 0.25, 'f4'), tensor('zero', 0, 'u1'), tensor('middle', 128, 'u1')]
chain('q.onnx', [node('MatMul', 'x,w', 'a', 'first'), node('QuantizeLinear', 'a,fine,zero', 'qa'), node('DequantizeLinear', 'qa,fine,zero', 'da'),
                 node('MatMul', 'da,w', 'own'), node('QuantizeLinear', 'own,coarse,middle', 'b_quantized', 'second'),
                 node('DequantizeLinear', 'b_quantized,coarse,middle', 'db'), node('Neg', 'db', 'c'), node('Neg', 'c', 'y')], scales))";

constexpr const char* with_many_outputs =
    R"(scopes = field(1, 'pkg.torch.onnx.name_scopes') + field(2, "['', 'body', 'body.layers.%d.a_rather_long_path.of_a_module', 'tanh']")
def layer(i): return node('Tanh', 'x' if i == 0 else f'v{i - 1}', f'v{i}', f'node_{i}') + field(9, scopes.replace(b'%d', b'%02d' % i))
save('m.onnx', graph([layer(i) for i in range(60)] + [node('Neg', 'v59', 'logits')], [port('x', 'f4', [32])],
                     [port('logits')] + [port(f'v{i}') for i in range(60)])))";

TEST_CASE_FIXTURE(ModelShell,
                  "compare of two models names the layers that lose most, by what their values stand for") {
  onnx(with_quantised);
  expect("tensorop compare q.onnx m.onnx x.npy -d ref", 1, {"1 of 1 output below --min-snr 40", "lose most"});
  for (const std::string models : {"q.onnx m.onnx", "m.onnx q.onnx"}) {
    expect("tensorop compare " + models +
               " x.npy -d ref --min-snr 10 --plot snr.svg --json >report.json; grep -q second snr.svg",
           0);
    numpy(R"(report = json.load(open('report.json'))
losses = {loss['name']: loss['alone_snr_db'] for loss in report['losses']}
assert 15 < losses['b'] < 25 and losses['up'] > 35 and 'y' not in losses, losses
assert [value['name'] for value in report['values']] == ['up', 'b', 'c', 'y'] and report['first_below'] is None)");
  }
  expect("tensorop compare m.onnx m.onnx x.npy -d ref", 0, {"exact"});
  expect("tensorop compare m.onnx m.onnx", 0, {"weights"});
  expect("tensorop compare m.onnx net.onnx x.npy -d ref", 2, {"the model's input 'image'"});
  expect("tensorop compare x.npy x.npy x.npy", 2, {"only two .onnx models take inputs"});
}

TEST_CASE_FIXTURE(ModelShell, "a model's reports start with the verdict, and fold long lists") {
  onnx(with_many_outputs);
  expect(R"(run='tensorop run m.onnx rand:f32:32 -d ref'
$run -o right.npz --dump a.npz >/dev/null; $run --float f16 --dump b.npz >/dev/null
$run --expect right.npz >run.txt; tensorop compare b.npz a.npz >compare.txt || true
tensorop test m.onnx -d ref >test.txt; tensorop show m.onnx >show.txt)",
         0);
  numpy(
      R"(lines = {name: open(name + '.txt').read().splitlines() for name in ('run', 'compare', 'test', 'show')}
assert all(len(report) < 32 for report in lines.values()), lines
assert lines['run'][0].startswith('expect  ok for logits') and lines['test'][0].startswith('61 passed')
assert lines['compare'][0] == 'MISMATCH: 1 of 62 members agree' and any(' logits ' in line for line in lines['compare']))");
}

TEST_CASE_FIXTURE(ModelShell,
                  "tables show a node by its module, fit the terminal, and have the devices side by side") {
  onnx(with_many_outputs);
  expect("tensorop test m.onnx -d ref --filter 'body.layers.07.*' --json", 0,
         {R"("name": "node_7")", R"("module": "body.layers.07.a_)"});
  expect(
      "COLUMNS=64 tensorop test m.onnx -d cl -d gles --plot snr.svg >test.txt; grep -q 'each node on gles' "
      "snr.svg",
      0);
  expect("COLUMNS=90 tensorop bench m.onnx -d cl -d gles --filter node_3 >bench.txt", 0);
  numpy(R"(test, bench = open('test.txt').read(), open('bench.txt').read().split('\n\n', 2)[2]
assert max(map(len, test.splitlines())) <= 64 and max(map(len, bench.splitlines())) <= 90, test + bench
assert test.count('operator') == 1 and 'gles:0 SNR' in test and 'of_a_module' in test and 'node_' not in test, test
assert bench.count('first node') == 1 and 'cl:0' in bench and 'gles:0' in bench and 'of_a_module' in bench, bench)");
}

}  // namespace
}  // namespace tensorop
