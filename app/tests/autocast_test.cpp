// Writing a model in a narrow float type.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

/// `kept(...)` runs autocast on the reference, and gives the reason for each node that stays f32.
constexpr const char* with_autocast = R"(import subprocess
def report(*words):
    return json.loads(subprocess.run(['tensorop', *words, '--json'], check=True, stdout=subprocess.PIPE).stdout)
def kept(*words):
    cast = report('autocast', 'm.onnx', '-d', 'ref', '-o', 'out.onnx', *words)
    assert report('compare', 'out.onnx', 'm.onnx', 'x.npy', '-d', 'ref')['match']
    return {node['name']: node['reason'] for node in cast['kept']}
def shown(): return report('show', 'out.onnx')['models'][0]
random = np.random.default_rng(0)
np.save('x.npy', random.normal(size=(4, 16)).astype('f4'))
w = tensor('w', random.normal(size=(16, 16)), 'f4')
)";

constexpr const char* with_overflow = R"(
chain('m.onnx', [node('MatMul', 'x,w', 'h', 'product'), node('Mul', 'h,gain', 'big'), node('Pow', 'big,two', 'squares', 'pow'),
                 node('Transpose', 'squares', 'columns', 'turn'), node('ReduceSum', 'columns', 'sum', 'sum'),
                 node('Sqrt', 'sum', 'norm', 'root'), node('Div', 'big,norm', 'unit'), node('Pow', 'unit,two', 'y', 'last')],
      [w, tensor('gain', 100, 'f4'), tensor('two', 2, 'f4')], ['rows', 16])
)";

class AutocastShell : public ModelShell {
 public:
  void python(const std::string& code) const { onnx(with_autocast + code); }
};

TEST_CASE_FIXTURE(AutocastShell, "autocast keeps the nodes that overflow, with casts only at their borders") {
  python(std::string(with_overflow) + R"(
assert kept('x.npy') == dict.fromkeys(['pow', 'sum', 'root'], 'overflows') | {'turn': 'between'}
model = shown()
assert model['operators']['Cast'] == 4
assert model['inputs'] == [{'name': 'x', 'dtype': 'f32', 'shape': ['rows', 16]}] and model['outputs'][0]['dtype'] == 'f32'
assert {one['name']: one['dtype'] for one in model['initializers']} == {'w': 'f16', 'gain': 'f16', 'two': 'f32'}
assert kept('x.npy', '--keep', 'mat_mul', '--keep', 'la*').items() >= {('product', 'asked'), ('last', 'asked')}
assert kept('x.npy', '--float', 'bf16', '--min-snr', '40').get('pow') != 'overflows')");
  const std::string run = "tensorop run m.onnx x.npy -d ref --float f16 --verify ";
  expect(run, 1, {"node 'pow'"});
  expect(run + "--keep pow --keep turn --keep ReduceSum --keep root", 0);
  expect(run + "--keep nothing", 2, {"matches no node"});
}

TEST_CASE_FIXTURE(AutocastShell, "an index that is off by one is wrong, however large it is") {
  python(R"(chain('m.onnx', [node('Neg', 'x', 'v'), node('ArgMin', 'v', 'y')], shape=[2000])
np.save('x.npy', np.float32([0] * 1000 + [1, 1.0001] + [0] * 998)))");
  expect("tensorop autocast m.onnx x.npy -d ref -o out.onnx", 1, {"'y' has 0.0 dB"});
}

TEST_CASE_FIXTURE(AutocastShell, "a written model has its nodes in order") {
  python(R"(chain('m.onnx', [node('Neg', 'h', 'y', 'second'), node('MatMul', 'x,w', 'h', 'first')], [w])
assert kept('x.npy') == {}
report('extract', 'm.onnx', 'x.npy', '-o', 'part')
for path in 'out.onnx', 'part/model.onnx':
    written = open(path, 'rb').read()
    assert written.index(b'first') < written.index(b'second'))");
}

TEST_CASE_FIXTURE(AutocastShell,
                  "weights that are listed as inputs become constants, and no input changes its type") {
  python(
      R"(save('m.onnx', graph([node('MatMul', 'x,w', 'y')], [port('w', 'f4', [16, 16]), port('x', 'f4')], [port('y')], [w]))
assert kept('x.npy') == {}
assert [one['name'] for one in shown()['inputs']] == ['x'] and shown()['initializers'][0]['dtype'] == 'f16')");
}

TEST_CASE_FIXTURE(AutocastShell, "autocast holds every sample") {
  python(std::string(with_overflow) + R"(
np.savez('small.npz', x=np.load('x.npy') / 1000); np.savez('large.npz', x=np.load('x.npy'))
assert report('autocast', 'm.onnx', '--inputs', 'small.npz', '-d', 'ref', '-o', 'out.onnx')['kept'] == []
assert 'pow' in kept('--inputs', 'large.npz', '--inputs', 'small.npz')
assert 'pow' in kept('x.npy', '--inputs', 'small.npz'))");
}

TEST_CASE_FIXTURE(AutocastShell, "autocast keeps the makers of terms that cancel, and no others") {
  python(R"(nodes = [node('MatMul', 'x,w', 'v0')] + [node('Neg', f'v{i}', f'v{i + 1}') for i in range(40)]
nodes += [node('Add', 'v40,far', 'high', 'up'), node('Reshape', 'high,shape', 'flat', 'view'), node('Sub', 'flat,far', 'low', 'down')]
chain('m.onnx', nodes + [node('Tanh', 'low', 'y')], [w, tensor('far', 3000, 'f4'), tensor('shape', [-1], 'i8')])
assert kept('x.npy').keys() == {'up', 'view', 'down'})");
}

TEST_CASE_FIXTURE(AutocastShell, "autocast clamps a mask, but no factor") {
  python(R"(mask = np.triu(np.ones((4, 16)), 2)
chain('m.onnx', [node('Constant', '', 'least', value=tensor('', np.finfo('f4').min, 'f4')), node('Mul', 'mask,least', 'bias'),
                 node('Add', 'x,bias', 'scores'), node('Softmax', 'scores', 'y')], [tensor('mask', mask, 'f4')])
assert kept('x.npy') == {}
report('run', 'out.onnx', 'x.npy', '-d', 'ref', '-o', 'least=least.npy')
assert np.load('least.npy') == np.float16(-65504)
chain('m.onnx', [node('MatMul', 'x,w', 'h'), node('Mul', 'h,factor', 'y', 'scale')], [w, tensor('factor', -1e6, 'f4')])
assert kept('x.npy') == {'scale': 'overflows'})");
}

TEST_CASE_FIXTURE(AutocastShell,
                  "autocast leaves arithmetic on shapes, and what ONNX has no narrow form for") {
  python(R"(chain('m.onnx', [node('Shape', 'x', 'extents'), node('Cast', 'extents', 'reals', 'real', to=1),
                 node('Mul', 'reals,one', 'scaled', 'scale'), node('Cast', 'scaled', 'sizes', to=7),
                 node('Celu', 'x', 'soft', 'celu'), node('MatMul', 'soft,w', 'h'), node('Reshape', 'h,sizes', 'y')],
      [w, tensor('one', 1, 'f4')])
assert kept('x.npy') == {'real': 'computes_shapes', 'scale': 'computes_shapes', 'celu': 'no_such_form'}
np.save('long.npy', np.ones((4099, 16), 'f4'))
assert report('run', 'out.onnx', 'long.npy', '-d', 'ref')['outputs'][0]['shape'] == [4099, 16])");
}

TEST_CASE_FIXTURE(AutocastShell, "autocast keeps functions and subgraphs") {
  python(
      R"(norm = function('Norm', 'a', 'b', [node('Constant', '', 'two', value_float=2.0), node('Pow', 'a,two', 'p', 'pow'),
                                   node('Sqrt', 'p', 'b', 'root')])
taken = graph([node('MatMul', 'small,w', 'inner')], [], [port('inner')])
other = graph([node('Add', 'small,small', 'twice', 'unrun')], [], [port('twice')])
chain('m.onnx', [node('local.Norm', 'x', 'once', 'first'), node('local.Norm', 'once', 'again', 'second'), node('Mul', 'again,gain', 'big'),
                 node('local.Norm', 'big', 'size', 'third'), node('Div', 'size,gain', 'small'),
                 node('If', 'yes', 'y', 'if', then_branch=taken, else_branch=other)],
      [w, tensor('gain', 1000, 'f4'), tensor('yes', True)], functions=[norm])
assert kept('x.npy') == {'third/pow': 'overflows', 'third/root': 'overflows', 'if': 'no_such_form', 'unrun': 'not_run'}
written = open('out.onnx', 'rb').read()
assert b'Norm_3' in written and b'Norm_4' not in written and shown()['operators']['If'] == 1)");
}

TEST_CASE_FIXTURE(ModelShell, "autocast writes nothing unless it holds, and never over what it reads") {
  const std::string cast = "tensorop autocast net.onnx -d ref ";
  expect(cast + "image.npy -o out.onnx --min-snr 200", 1, {"nothing was written"});
  expect(cast + "image.npy -o net.onnx", 2, {"which this command reads"});
  expect("ln -s net.onnx link.onnx; " + cast + "image.npy -o link.onnx", 2, {"which this command reads"});
  expect(cast + "image.npy", 2, {"-o OUT.onnx is missing"});
  expect(cast + "image.npy -o out.npy", 2, {".onnx"});
  expect(cast + "image.npy -o none/out.onnx", 2);
  expect(cast + "-o out.onnx", 2, {"needs a tensor"});
  expect(cast + "image.npy -o out.onnx --float f64", 2, {"f16 or bf16"});
  expect(cast + "image.npy -o out.onnx --keep '*'", 2, {"--keep"});
  numpy("np.save('nan.npy', np.load('image.npy') * np.nan)");
  expect(cast + "nan.npy -o out.onnx", 2, {"all NaN"});
  expect("ls -A | tr '\\n' ' '", 0, {"image.npy link.onnx nan.npy net.onnx net_dump.npz "});
  expect("test ! -e out.onnx; ! ls -A | grep tensorop", 0);
}

}  // namespace
}  // namespace tensorop
