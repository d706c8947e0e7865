// Another runtime's values, under other names, layouts and types.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

/// `right` is a dump of the small network, and `wrong` has one layer 5% off.
constexpr const char* with_dumps = R"(import os, re
right = dict(np.load('right.npz'))
wrong = right | {'block.add': right['block.add'] * np.float32(0.95)}
def both(form):
    for name, dump in ('good', right), ('bad', wrong): np.savez(name + '.npz', **form(dump))
def last(value): return np.moveaxis(value, 1, -1) if value.ndim == 4 else value
)";

class DumpShell : public ModelShell {
 public:
  DumpShell() { expect("tensorop run net.onnx image.npy -d ref --dump right.npz", 0); }

  void make(const std::string& code) const { numpy(with_dumps + code); }

  void check_both(const std::string& flags, const std::string& note,
                  const std::string& ending = ".npz") const {
    expect("tensorop test net.onnx -d ref --expect good" + ending + " " + flags, 0, {"11 passed", note});
    expect("tensorop test net.onnx -d ref --expect bad" + ending + " " + flags, 1,
           {"FAIL ref node 'block.add'"});
  }
};

TEST_CASE_FIXTURE(DumpShell, "a dump's names may differ in punctuation, and what was matched is reported") {
  make(
      "both(lambda dump: {name.replace('.', '/') + ':0': value for name, value in dump.items()} | {'more': "
      "[1]})");
  check_both("", "'block/add:0' as 'block.add'");
  expect("tensorop test net.onnx -d ref --expect good.npz --json >report.json", 0,
         {"no value for 1 member", "'more'"});
  numpy(R"(dump = json.load(open('report.json'))['dump']
assert dump['matched']['image:0'] == 'image' and dump['unmatched'] == ['more'])");
  expect("tensorop run net.onnx -d ref --inputs good.npz --expect good.npz", 0, {"ok for scores"});
  make("both(lambda dump: {'Net/' + name: value for name, value in dump.items()})");
  expect("tensorop test net.onnx -d ref --expect good.npz", 2, {"--rename"});
  check_both("--rename 'Net/*=*'", "");
}

TEST_CASE_FIXTURE(ModelShell, "a member that is like two values, or shares one with another, is neither's") {
  onnx(R"(chain('m.onnx', [node('Neg', 'x', 'a.b'), node('Neg', 'a.b', 'a/b'), node('Neg', 'a/b', 'c.1'),
                 node('Neg', 'c.1', 'c1'), node('Neg', 'c1', 'y')])
one = np.float32([1])
np.savez('d.npz', **{'x': one, 'a_b': 9 * one, 'c_1': -one, 'y': -one, 'y:0': 9 * one}))");
  expect("tensorop test m.onnx -d ref --expect d.npz", 0,
         {"'c_1' as 'c.1'", "no value for 2 members", "'a_b', 'y:0'"});
}

TEST_CASE_FIXTURE(DumpShell, "a channels-last dump passes, with its input") {
  make("both(lambda dump: {name: last(value) for name, value in dump.items()})");
  check_both("", "transposed");
  check_both("image.npy", "transposed");
  expect("tensorop run net.onnx -d ref --inputs good.npz --expect right.npz", 0, {"transposed 1 member"});
}

TEST_CASE_FIXTURE(ModelShell, "where a shape allows both layouts, the flag or the inputs say which") {
  onnx(R"(chain('m.onnx', [node('Conv', 'x,w', 'cube'), node('Relu', 'cube', 'y')],
      [tensor('w', np.arange(8).reshape(4, 2, 1, 1), 'f4')], [1, 2, 4, 4])
x = np.random.default_rng(0).normal(size=(1, 2, 4, 4)).astype('f4')
cube = np.einsum('oc,nchw->nohw', np.arange(8, dtype='f4').reshape(4, 2), x)
last = lambda value: np.moveaxis(value, 1, -1)
np.save('x.npy', x)
np.savez('first.npz', cube=cube, y=np.maximum(cube, 0))
np.savez('last.npz', cube=last(cube), y=last(np.maximum(cube, 0)))
np.savez('whole.npz', x=last(x), **np.load('last.npz')))");
  const std::string test = "tensorop test m.onnx -d ref ";
  expect(test + "x.npy --expect first.npz", 0);
  expect(test + "x.npy --expect last.npz", 1);
  expect(test + "x.npy --expect last.npz --layout nhwc", 0);
  expect(test + "x.npy --expect first.npz --layout nhwc", 1, {"--layout nhwc"});
  expect(test + "--expect whole.npz", 0);
  expect(test + "--expect whole.npz --layout nchw", 1);
  expect(test + "--expect whole.npz --layout hwc", 2, {"nchw or nhwc"});
}

TEST_CASE_FIXTURE(ModelShell, "a model that is channels-last takes a dump that is channels-first") {
  onnx(R"(chain('m.onnx', [node('Neg', 'x', 'y')], shape=[1, 4, 5, 3])
x = np.arange(60, dtype='f4').reshape(1, 3, 4, 5)
np.savez('d.npz', x=x, y=-x))");
  expect("tensorop test m.onnx -d ref --expect d.npz\ntensorop run m.onnx -d ref --inputs d.npz -o y.npy", 0);
  numpy("assert (np.load('y.npy') == np.load('d.npz')['y'].transpose(0, 2, 3, 1)).all()");
}

TEST_CASE_FIXTURE(DumpShell, "a dump in another float type is judged in the coarser one") {
  make("both(lambda dump: {name: value.astype('f2') for name, value in dump.items()})");
  check_both("", "is judged in f16");
  check_both("image.npy", "is judged in f16");
  expect("tensorop run net.onnx image.npy -d ref --expect good.npz", 0, {"ok for scores"});
  expect("tensorop test net.onnx --expect good.npz --fuse", 0);
  make("both(lambda dump: {name: value.astype('f8') for name, value in dump.items()})");
  check_both("", "converted");
  // That is no excuse for an error that only f16 would have.
  make(
      "np.savez('near.npz', **{name: np.float64(value) * (1.001 if name == 'block.add' else 1) for name, "
      "value in right.items()})");
  expect("tensorop test net.onnx -d ref --expect near.npz", 1, {"FAIL ref node 'block.add'"});
}

TEST_CASE_FIXTURE(DumpShell, "an f16 run that was saved as f32 passes with --float f16") {
  expect("tensorop run net.onnx image.npy -d ref --float f16 --dump right.npz", 0);
  make("both(lambda dump: dump)");
  expect("tensorop test net.onnx -d ref --expect good.npz", 1);
  check_both("--float f16", "is judged in f16");
  expect("tensorop test net.onnx -d ref --expect bad.npz --float f16", 1, {"--float f16 --filter"});
}

TEST_CASE_FIXTURE(ModelShell,
                  "an f16 dump is judged through overflows, rounded inputs and nodes with no f16 form") {
  onnx(
      R"(chain('m.onnx', [node('Sub', 'x,near', 'gap'), node('Mul', 'x,x', 'square'), node('Sqrt', 'square', 'root'),
                 node('DequantizeLinear', 'codes,scale', 'weights', 'decode'), node('Add', 'gap,weights', 'sum'),
                 node('Add', 'sum,root', 'y')],
      [tensor('near', 300, 'f4'), tensor('codes', np.arange(64), 'i1'), tensor('scale', 0.1, 'f4')], [64])
x = np.random.default_rng(0).normal(300, 10, 64).astype('f4')
weights = np.arange(64) * np.float32(0.1)
np.seterr(over='ignore')
dump = dict(x=x, gap=x - 300, square=x * x, root=x, weights=weights, sum=x - 300 + weights, y=2 * x - 300 + weights)
dump = {name: value.astype('f2') for name, value in dump.items()}
np.savez('good.npz', **dump)
np.savez('bad.npz', **dump | {'weights': dump['weights'] * np.float16(1.05)}))");
  expect("tensorop test m.onnx -d ref --expect good.npz", 0, {"has infinities, first in 'square'"});
  expect("tensorop test m.onnx -d ref --expect bad.npz", 1, {"FAIL ref node 'decode"});
}

TEST_CASE_FIXTURE(
    ModelShell, "a Transpose that did nothing is no other layout, and a stated layout rules out the other") {
  onnx(R"(chain('m.onnx', [node('Transpose', 'x', 'y', perm=[0, 3, 1, 2])], shape=[1, 4, 5, 3])
chain('neg.onnx', [node('Neg', 'x', 'y')], shape=[1, 4, 5, 3])
x = np.arange(60, dtype='f4').reshape(1, 4, 5, 3)
np.savez('idle.npz', x=x, y=x)
np.savez('last.npz', x=x, y=np.moveaxis(-x, 1, -1)))");
  expect("tensorop test m.onnx -d ref --expect idle.npz", 1, {"(transpose)"});
  expect("tensorop test neg.onnx -d ref --expect last.npz", 0, {"transposed 1 member"});
  expect("tensorop test neg.onnx -d ref --expect last.npz --layout nchw", 1);
}

TEST_CASE_FIXTURE(ModelShell, "a mask may be clamped or infinite in an f16 dump, and drowns no error") {
  onnx(
      R"(chain('m.onnx', [node('Mul', 'off,least', 'mask'), node('Add', 'x,mask', 'scores'), node('Softmax', 'scores', 'y')],
      [tensor('off', np.arange(64) % 2, 'f4'), tensor('least', -3e38, 'f4')], [64])
np.seterr(over='ignore')
x = np.random.default_rng(0).normal(size=64).astype('f2').astype('f4')
def dump(least, x_seen=x):
    mask = np.float32(np.arange(64) % 2) * np.float32(least)
    weights = np.exp(x_seen + mask)
    return dict(x=x, least=np.float32(least), mask=mask, scores=x_seen + mask, y=weights / weights.sum())
narrow = lambda values: {name: value.astype('f2') for name, value in values.items()}
np.savez('stored.npz', **narrow(dump(-3e38)))
clamped = narrow(dump(-65504))
np.savez('clamped.npz', **clamped | {'y': np.float32(clamped['y'])})
np.savez('ends.npz', x=clamped['x'], y=clamped['y'])
np.savez('wrong.npz', **dump(-3e38, -3 * x)))");
  const std::string test = "tensorop test m.onnx -d ref --expect ";
  for (const char* name : {"stored.npz", "clamped.npz", "ends.npz"}) expect(test + name, 0);
  expect(test + "wrong.npz --min-snr 60", 1, {"(add)"});
}

TEST_CASE_FIXTURE(DumpShell, "one coarser member loosens no other's tolerance") {
  make(R"(half = {name: value.astype('f2') for name, value in right.items()}
coarse = {'scores': (right['scores'].view('u4') + 0x8000 >> 16).astype('u2').view('V2')}
np.savez('good.npz', **half | coarse)
np.savez('bad.npz', **half | coarse | {'block.add': np.float16(right['block.add'] * 1.005)}))");
  expect("tensorop test net.onnx -d ref --expect good.npz", 0);
  expect("tensorop test net.onnx -d ref --expect bad.npz", 1, {"FAIL ref node 'block.add'"});
}

TEST_CASE_FIXTURE(DumpShell, "a report does not replace the file of --rename") {
  expect(
      "echo '{}' >names.json\ntensorop test net.onnx -d ref --expect right.npz --rename @names.json --junit "
      "names.json",
      2);
  expect("cat names.json", 0, {"{}"});
}

TEST_CASE_FIXTURE(DumpShell, "raw files take their values' types and shapes") {
  const std::string write = R"(
for folder, dump in ('good', right), ('bad', wrong):
    os.makedirs(folder, exist_ok=True)
    for name, value in dump.items(): form(value).tofile(f'{folder}/{name}.' + ('bin' if name == 'scores' else 'raw')))";
  make("form = lambda value: value" + write);
  check_both("", "", "");
  make("form = last" + write);
  check_both("--layout nhwc", "transposed", "");
  make("form = np.float16" + write);
  expect("tensorop test net.onnx image.npy -d ref --expect good", 2,
         {"bytes, but its value is f32", "--float f16"});
  check_both("--float f16", "", "");
}

TEST_CASE_FIXTURE(ModelShell, "a raw file may have extents that follow from data") {
  onnx(
      R"(chain('m.onnx', [node('Greater', 'x,zero', 'up'), node('Compress', 'x,up', 'y')], [tensor('zero', 0, 'f4')], ['n'])
import os; os.mkdir('d')
np.float32([1, -2, 3]).tofile('d/x.raw'); np.float32([1, 3]).tofile('d/y.raw'))");
  expect("tensorop test m.onnx -d ref --expect d", 0, {"1 passed"});
  numpy("np.float32([1, 4]).tofile('d/y.raw')");
  expect("tensorop test m.onnx -d ref --expect d", 1);
}

TEST_CASE_FIXTURE(DumpShell, "a dump of other weights fails, in whatever type") {
  expect("tensorop run net.onnx image.npy -d ref -o head.weight=w.npy", 0);
  make(R"(half = {name: value.astype('f2') for name, value in right.items()}
np.savez('good.npz', **half, **{'head.weight': np.load('w.npy').astype('f2')})
np.savez('bad.npz', **half, **{'head.weight': -np.load('w.npy').astype('f2')}))");
  expect("tensorop test net.onnx -d ref --expect good.npz", 0);
  expect("tensorop test net.onnx -d ref --expect bad.npz", 1, {"other values for its input 'head.weight'"});
}

TEST_CASE_FIXTURE(DumpShell, "--min-snr is each node's whole verdict") {
  make("both(lambda dump: dump)");
  const std::string test = "tensorop test net.onnx -d ref --expect bad.npz ";
  expect(test + "--min-snr 20", 0);
  expect(test + "--min-snr 30", 1, {"FAIL ref node 'block.add'", "the SNR is 25.58 dB", "--min-snr 30"});
  expect(test + "--min-snr 30 --atol 1", 2);
}

TEST_CASE_FIXTURE(ModelShell, "--dump holds the values in a branch, and those of a loop's last round") {
  onnx(R"(up = graph([node('Neg', 'v', 'inner'), node('Neg', 'inner', 'same')], [], [port('same')])
down = graph([node('Abs', 'v', 'size')], [], [port('size')])
body = graph([node('Less', 'round,one', 'first'), node('If', 'first', 'chosen', then_branch=down, else_branch=up),
              node('Add', 'chosen,chosen', 'y')], [port('round', 'i8', []), port('go', 'b1', []), port('v')],
             [port('go', 'b1', []), port('y')])
chain('m.onnx', [node('Loop', 'three,,x', 'y', 'loop', body=body)], [tensor('three', 3, 'i8'), tensor('one', 1, 'i8')]))");
  expect("tensorop run m.onnx [1] -d ref --dump d.npz", 0);
  numpy(R"(dump = {name: value.tolist() for name, value in np.load('d.npz').items()}
assert dump == {'x': [1], 'first': False, 'inner': [-4], 'same': [4], 'chosen': [4], 'loop/y': [8], 'y': [8]}, dump)");
  expect("tensorop test m.onnx --expect d.npz -d ref", 0, {"inside subgraphs"});
}

}  // namespace
}  // namespace tensorop
