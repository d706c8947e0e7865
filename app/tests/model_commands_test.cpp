// show, run, test and bench on whole models.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

constexpr const char* two_ways =
    R"(nodes = [node('Sub', 'a,b', 'gap/0'), node('Relu', 'gap/0', 'up'), node('Neg', 'gap/0', 'down')]
save('two.onnx', graph(nodes, [port('a', 'f4', ['n']), port('b', 'f4', ['n'])], [port('up'), port('down')]))
a, b = np.float32([5, 1]), np.float32([2, 3])
np.save('a.npy', a); np.save('b.npy', b); np.savez('both.npz', b=b, a=a))";

constexpr const char* with_strangers =
    R"(chain('odd.onnx', [node('com.acme.Fold', 'x', 'f', 'fold'), node('Twist', 'f', 't', 'twist'), node('Neg', 't', 'y', 'neg')])
np.savez('odd.npz', x=np.float32([1]), f=np.float32([2]), t=np.float32([3]), y=np.float32([-3])))";

TEST_CASE_FIXTURE(ModelShell, "show lists a model's inputs and operators, and all that cannot run") {
  expect("tensorop show net.onnx", 0, {"11 nodes", "image: f32 [batch, 3, 64, 96]", "Conv 3"});
  expect("tensorop show net.onnx:head.weight", 0, {"f32 10x8"});
  onnx(with_strangers);
  expect("tensorop show odd.onnx", 0, {"com.acme.Fold, in node 'fold'", "Twist, in node 'twist'"});
  for (const std::string command : {"run", "test", "bench"})
    expect("tensorop " + command + " odd.onnx rand:f32:1 -d ref", 3, {"com.acme.Fold", "Twist"});
  expect("tensorop test odd.onnx --expect odd.npz -d ref", 3, {"1 passed, 0 failed, 2 unsupported"});
  expect("tensorop test odd.onnx --expect odd.npz -d ref --allow-unsupported", 0);
}

TEST_CASE_FIXTURE(ModelShell, "a model's inputs and outputs go by place, by name or in an archive") {
  onnx(two_ways);
  expect(R"(tensorop run two.onnx a.npy b.npy -d ref -o 1.npy -o 2.npy
tensorop run two.onnx b=b.npy a.npy -d ref -o down=3.npy -o gap/0=4.npy
tensorop run two.onnx --inputs both.npz -d ref -o all.npz
tensorop run two.onnx --inputs both.npz -d ref -o all.safetensors --expect all.npz
tensorop compare all.safetensors:down 2.npy)",
         0);
  numpy(R"(assert [np.load(f'{i}.npy').tolist() for i in range(1, 5)] == [[3, 0], [-3, 2], [-3, 2], [3, -2]]
assert {key: value.tolist() for key, value in np.load('all.npz').items()} == {'up': [3, 0], 'down': [-3, 2]})");
  const std::string run = "tensorop run two.onnx -d ref ";
  expect(run + "a.npy b.npy --expect up=2.npy", 1, {"MISMATCH for up"});
  expect(run + "a.npy", 2, {"needs a tensor for 'b'"});
  expect(run + "a.npy rand:f16:2", 2, {"the model's input 'b' is f32 [n]"});
  expect(run + "a.npy c=b.npy", 2, {"has no input 'c'"});
  expect(run + "a.npy b.npy -o dwn=y.npy", 2, {"did you mean 'down'?"});
  expect(run + "a.npy b.npy -o a.npy", 2, {"--force"});
  expect(run + "--inputs both.npz --dump both.npz", 2, {"--force"});
  expect(run + "a.npy b.npy -o two.onnx", 2, {"--force"});
  expect("tensorop run relu a.npy --dump d.npz", 2, {"only for a model"});
}

TEST_CASE_FIXTURE(ModelShell, "a model's missing inputs are drawn, with a note") {
  onnx(two_ways);
  expect("tensorop test two.onnx -d ref", 0, {"a=rand:f32:1:-1..1", "taking 1 for n"});
  expect("tensorop test two.onnx -d ref --dim n=7", 0, {"b=rand:f32:7:-1..1"});
  expect("tensorop test two.onnx a.npy -d ref", 0, {"b=rand:f32:2:-1..1"});
  expect("tensorop test two.onnx a.npy -d ref --dim n=7", 2, {"contradicts"});
  expect("tensorop test two.onnx -d ref --dim m=7", 2, {"no symbolic extent"});
}

TEST_CASE_FIXTURE(ModelShell, "a model's dump has every value, and reads back in each form") {
  onnx(two_ways);
  for (const std::string dump : {"d.npz", "d.safetensors", "folder"}) {
    expect("tensorop run two.onnx a.npy b.npy -d ref --dump " + dump, 0, {"5 values"});
    expect("tensorop test two.onnx -d ref --expect " + dump, 0, {"3 passed"});
  }
  numpy(R"(dump = np.load('d.npz')
assert list(dump) == ['a', 'b', 'gap/0', 'up', 'down'] and dump['gap/0'].tolist() == [3, -2]
assert np.load('folder/gap%2F0.npy').tolist() == [3, -2])");
  expect("tensorop test two.onnx -d ref --expect both.npz", 2,
         {"no member that is named after a node's output"});
}

TEST_CASE_FIXTURE(ModelShell, "test blames only the layer that another runtime got wrong") {
  const std::string test = "tensorop test net.onnx image.npy -d ref --expect ";
  expect(test + "net_dump.npz --junit r.xml --save-failures failures", 1,
         {"FAIL ref node 'block.pool' (average_pool), number 7 of 11", "from node 'block.add' (Add)",
          "10 passed, 1 failed"});
  expect("grep -c '<failure' r.xml", 0, {"1\n"});
  expect("tensorop test failures -d ref", 1, {"1 passed, 1 failed"});
  expect("eval \"$(" + test + "net_dump.npz | sed -n 's/.*reproduce: //p')\"", 1, {"0 passed, 1 failed"});
  expect(test + "net_dump.npz --filter 'head*'", 0, {"3 passed"});
  expect(test + "net_dump.npz --json >r.json", 1);
  numpy(R"(cases = {case['name']: case for case in json.load(open('r.json'))['cases']}
good, bad = cases['stem.conv'], cases['block.pool']
assert good['op'] == 'conv' and float(good['snr_db']) > 120 and good['max_abs_error'] < 1e-6, good
assert bad['status'] == 'failed' and bad['snr_db'] < 30 and bad['max_abs_error'] > 0.1, bad
assert cases['head.flatten']['host'] and not good['host']
dump = dict(np.load('net_dump.npz'))
np.savez('some.npz', **{name: dump[name] for name in ('block.add', 'head.fc')})
dump['block.conv1'] *= np.float32(1.02)
np.savez('spoiled.npz', **dump))");
  expect(test + "spoiled.npz", 1, {"FAIL ref node 'block.conv1'"});
  expect(test + "some.npz", 1, {"FAIL ref node 'head.fc'", "the error may be older", "1 passed, 1 failed"});
}

TEST_CASE_FIXTURE(ModelShell, "a model's saved cases run without it, and keep another runtime's goldens") {
  expect("tensorop test net.onnx image.npy -d ref --save-cases own", 0);
  expect("tensorop test net.onnx image.npy -d ref --save-cases theirs --expect net_dump.npz", 1);
  expect("rm net.onnx image.npy; tensorop test own -d ref", 0, {"11 passed"});
  expect("tensorop test theirs -d ref", 1, {"10 passed, 1 failed"});
}

TEST_CASE_FIXTURE(ModelShell,
                  "--float finds a model's first node that overflows, and keeps its outputs f32") {
  onnx(
      R"(chain('big.onnx', [node('Relu', 'x', 'r'), node('Mul', 'r,r', 's', 'square'), node('Sqrt', 's', 'y')])
np.save('x.npy', np.float32([300, 1 / 3])))");
  const std::string run = "tensorop run big.onnx x.npy -d ref --verify --json --float ";
  expect(run + "f16 -o f16.npy >f16.json", 1);
  expect(run + "bf16 >bf16.json", 0);
  numpy(R"(y, f16, bf16 = np.load('f16.npy'), json.load(open('f16.json')), json.load(open('bf16.json'))
assert y.dtype == 'f4' and y.tolist() == [np.inf, np.sqrt(np.float16(1 / 3) ** 2)], y
assert f16['float']['first_overflow'] == 'square' and bf16['float']['first_overflow'] is None
assert 40 < bf16['outputs'][0]['snr_db'] < 200, bf16)");
  expect(run + "i8", 2, {"wanted f16 or bf16"});
}

TEST_CASE_FIXTURE(ModelShell, "a model's random nodes follow --seed, and only they have no golden") {
  onnx(R"(draws = [node('RandomNormalLike', 'x', name) for name in 'ab']
chain('noise.onnx', [*draws, node('Sub', 'a,b', 'd'), node('Dropout', 'd', 'y', 'drop')])
np.savez('theirs.npz', **{name: np.float32([value]) for name, value in dict(x=0, a=5, b=3, d=2, y=7).items()}))");
  expect(R"(for seed in 0 1; do tensorop run noise.onnx rand:f32:9 -d ref --seed $seed -o $seed.npy; done
tensorop run noise.onnx rand:f32:9 -d ref --expect 0.npy)",
         0);
  numpy("assert np.load('0.npy').all() and (np.load('0.npy') != np.load('1.npy')).all()");
  expect("tensorop test noise.onnx -d ref --expect theirs.npz", 1, {"node 'drop'", "3 passed, 1 failed"});
}

[[maybe_unused]] void check_net_on(const ModelShell& shell, const std::string& device) {
  const std::string net = " net.onnx image.npy -d " + device;
  shell.expect(
      "tensorop test" + net + " --json >test.json; tensorop run" + net + " --verify --json >run.json", 0);
  shell.expect("tensorop test" + net + " --expect net_dump.npz", 1,
               {"node 'block.pool'", "10 passed, 1 failed"});
  shell.numpy(R"(cases, run = json.load(open('test.json'))['cases'], json.load(open('run.json'))
assert [case['name'] for case in cases if not case['kernels']] == ['head.flatten']
assert all(case['kernel_us'] > 0 for case in cases if case['kernels'])
assert run['outputs'][0]['snr_db'] > 100 and run['failed'] == 0, run)");
}

#ifdef TENSOROP_OPENCL
TEST_CASE_FIXTURE(ModelShell, "a model runs through OpenCL, and leaves the same bits with little memory") {
  check_net_on(*this, "cl");
  expect(R"(tensorop run net.onnx image.npy -d cl -o whole.npy
tensorop run net.onnx image.npy -d cl -o tight.npy --max-memory 256K
cmp whole.npy tight.npy)",
         0);
}
#endif

#ifdef TENSOROP_GLES
TEST_CASE_FIXTURE(ModelShell, "a model runs through GLES") {
  check_net_on(*this, "gles");
}

TEST_CASE_FIXTURE(ModelShell, "a model's values leave the device after their last use") {
  onnx(
      R"(chain('long.onnx', [node('Neg', f'v{i}' if i else 'x', f'v{i + 1}' if i < 39 else 'y') for i in range(40)]))");
  expect("tensorop run long.onnx rand:f32:65536 -d gles --json >run.json", 0);
  numpy("peak = json.load(open('run.json'))['peak_device_bytes']\nassert 2 << 18 <= peak <= 3 << 18, peak");
}

TEST_CASE_FIXTURE(ModelShell, "a model's node that the device cannot run is refused, or left to ref") {
  onnx(
      R"(chain('wide.onnx', [node('Cast', 'x', 'd', to=11), node('Sqrt', 'd', 'r', 'root'), node('Cast', 'r', 'y', to=1)])
np.save('x.npy', np.float32([9])))");
  expect("tensorop run wide.onnx x.npy -d gles", 3, {"node 'root' (Sqrt)", "--allow-unsupported"});
  expect("tensorop run wide.onnx x.npy -d gles --allow-unsupported -o y.npy", 0, {"run on ref"});
  numpy("assert np.load('y.npy').tolist() == [3]");
  expect("tensorop test wide.onnx x.npy -d gles", 3, {"UNSUPPORTED"});
}

TEST_CASE_FIXTURE(ModelShell, "bench times a model's distinct problems once, and adds up their shares") {
  onnx(
      R"(chain('m.onnx', [node('Neg', 'x', 'a', 'one'), node('Neg', 'a', 'b', '<two>'), node('Flatten', 'b', 'f', 'view'),
                 node('Relu', 'f', 'y', 'a&b')], shape=['batch', 8]))");
  expect("tensorop bench m.onnx -d gles --dim batch=3 --json --plot p.svg --csv p.csv >p.json", 0);
  numpy(R"(import xml.etree.ElementTree as tree
report = json.load(open('p.json'))
rows, (summary,) = {row['op']: row for row in report['cases']}, report['summary'].values()
assert {op: (row['count'], row['nodes']) for op, row in rows.items()} == {'neg': (2, ['one', '<two>']), 'relu': (1, ['a&b'])}
total = sum(row['median_us'] * row['count'] for row in rows.values())
assert np.isclose(summary['total_us'], total) and set(summary['by_op']) == set(rows) and summary['host'] == ['view']
assert np.isclose(rows['neg']['share'], 2 * rows['neg']['median_us'] / total)
assert 'a&b' in tree.parse('p.svg').getroot().itertext())");
}
#endif

}  // namespace
}  // namespace tensorop
