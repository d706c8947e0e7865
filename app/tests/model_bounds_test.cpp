// What a model's goldens are allowed, some nodes after the last values that are known.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(ModelShell, "a large element of a model's value excuses no other") {
  onnx(
      R"(half = lambda path, nodes, weights=(): save(path, graph(nodes, [port('x', 'f2')], [port('y', 'f2')], weights))
half('bias.onnx', [node('Identity', 'x', 't'), node('Add', 't,b', 'y', 'add')], [tensor('b', [3] * 4, 'f2')])
x = np.float16([900, 1, 2, 3])
np.savez('bias.npz', x=x, t=x, y=x + 3)
np.savez('no-bias.npz', x=x, t=x, y=x)
half('softmax.onnx', [node('Mul', 'x,s', 't'), node('Softmax', 't', 'y')], [tensor('s', 0.9, 'f2')])
x = np.float16(np.linspace(-8, 8, 100))
t = x * np.float16(0.9)
y = np.exp(np.float32(t)) / np.exp(np.float32(t)).sum()
np.savez('softmax.npz', x=x, t=t, y=np.float16(y))
np.savez('zeroed.npz', x=x, t=t, y=np.float16(y * (y > y.max() / 300)))
chain('same.onnx', [node('Identity', 'x', 'y')])
chain('detector.onnx', [node('Sigmoid', 'x', 's'), node('Mul', 's,sides', 'y')], [tensor('sides', [640, 640, 1], 'f4')])
x = np.float32(np.random.default_rng(0).normal(size=(50, 3)))
y = np.float32([640, 640, 1] / (1 + np.exp(-x)))
np.savez('boxes.npz', x=x, y=y)
many = np.tile(x, (20, 1))
one_off = np.tile(y, (20, 1))
one_off[7, 0] = 1e6
np.savez('one-off.npz', x=many, y=one_off)
np.savez('scores-off.npz', x=x, y=y + np.float32([0, 0, 0.06])))");
  expect("tensorop test bias.onnx -d ref --expect bias.npz", 0);
  expect("tensorop test bias.onnx -d ref --expect no-bias.npz", 1, {"node 'add'", "4 of 4 elements differ"});
  expect("tensorop test softmax.onnx -d ref --expect softmax.npz", 0);
  expect("tensorop test softmax.onnx -d ref --expect zeroed.npz", 1);
  expect("tensorop run same.onnx [640,0.001] -d ref --expect [640,0.06]", 1, {"1 of 2 elements differ"});
  expect("tensorop run detector.onnx --inputs boxes.npz -d ref --expect boxes.npz", 0);
  expect("tensorop run detector.onnx --inputs boxes.npz -d ref --expect scores-off.npz", 1, {"50 of 150"});
  expect("tensorop test detector.onnx -d ref --expect one-off.npz", 1, {"1 of 3000"});
  expect("tensorop run detector.onnx --inputs boxes.npz -d ref --expect scores-off.npz --atol 0.07", 0);
}

TEST_CASE_FIXTURE(ModelShell, "a dump's rounding to f16 is carried through steep and stepped functions") {
  onnx(R"(x = np.float16(np.arange(128)[:, None])
frequencies = np.float16(10000.0 ** (-np.arange(32) / 32))
kept = np.float32(x) * np.float32(frequencies)
for op, function in {'Sin': np.sin, 'Floor': np.floor}.items():
    nodes = [node('Mul', 'x,f', 't'), node(op, 't', 'y')]
    save(f'{op}.onnx', graph(nodes, [port('x', 'f2')], [port('y', 'f2')], [tensor('f', frequencies)]))
    y = np.float16(function(kept))
    assert (y != np.float16(function(np.float32(np.float16(kept))))).any()
    np.savez(f'{op}.npz', x=x, t=np.float16(kept), y=y)
    y[3, 1] += 1
    np.savez(f'{op}-wrong.npz', x=x, t=np.float16(kept), y=y))");
  for (const char* op : {"Sin", "Floor"}) {
    expect(fmt::format("tensorop test {0}.onnx -d ref --expect {0}.npz", op), 0);
    expect(fmt::format("tensorop test {0}.onnx -d ref --expect {0}-wrong.npz", op), 1, {"1 of 4096"});
  }
}

TEST_CASE_FIXTURE(ModelShell, "indices may differ at near ties, and nowhere else") {
  onnx(R"(random = np.random.default_rng(0)
x, w = np.float32(random.normal(size=(4, 64))), np.float32(random.normal(size=(64, 32)))
w[:, 9] = np.nextafter(w[:, 5], np.float32(9))
nodes = [node('MatMul', 'x,w', 't'), node('TopK', 't,k', 'y,i'), node('Cast', 'i', 'j', to=6)]
save('top.onnx', graph(nodes, [port('x')], [port('y'), port('i', 'i8')], [tensor('w', w), tensor('k', [32])]))
i = np.argsort(-(x @ w), kind='stable')
y = np.take_along_axis(x @ w, i, 1)
swapped = np.where(i == 5, 9, np.where(i == 9, 5, i))
np.savez('ties.npz', x=x, y=y, i=i)
np.savez('swapped.npz', x=x, y=y, i=swapped)
np.savez('later.npz', x=x, j=np.int32(swapped))
np.savez('twice.npz', x=x, y=y, i=np.where(i == 5, 9, i))
np.savez('wrong.npz', x=x, y=y, i=np.where(i == 5, 6, np.where(i == 6, 5, i))))");
  expect("tensorop test top.onnx -d ref --expect later.npz", 0);
  for (const std::string command : {"test top.onnx --allow-unsupported", "run top.onnx --inputs ties.npz"}) {
    for (const std::string dump : {"ties", "swapped", "twice", "wrong"}) {
      expect(fmt::format("tensorop {} -d ref --expect {}.npz", command, dump),
             dump == "twice" || dump == "wrong" ? 1 : 0);
    }
  }
}

TEST_CASE_FIXTURE(ModelShell, "what does not depend on random numbers is checked, and every type and shape") {
  onnx(
      R"(steps = [node('Identity', 'go', 'on'), node('Tanh', 'a', 'b'), node('RandomUniformLike', 'a', 'noise')]
body = graph(steps, [port('i', 'i8', []), port('go', 'b1', []), port('a')], [port('on', 'b1'), port('b'), port('noise')])
save('loop.onnx', graph([node('Loop', 'n,,x', 'y,drawn', body=body)], [port('x')], [port('y'), port('drawn')], [tensor('n', 3)]))
x = np.float32([1, 2])
y, drawn = np.tanh(np.tanh(np.tanh(x))), np.full((3, 2), 0.5, 'f4')
np.savez('right.npz', x=x, y=y, drawn=drawn)
np.savez('wrong.npz', x=x, y=np.float32([777, np.nan]), drawn=drawn)
np.savez('types.npz', x=x, y=y, drawn=np.int32(drawn))
np.savez('shapes.npz', x=x, y=y, drawn=drawn[:2])
np.savez('drawn.npz', x=x, drawn=drawn)
chain('noise.onnx', [node('RandomNormalLike', 'x', 'y')])
np.savez('noise.npz', x=x, y=x)
np.savez('long.npz', x=x, y=np.float32([1, 2, 3])))");
  expect("tensorop test loop.onnx -d ref --expect right.npz", 0);
  expect("tensorop test loop.onnx -d ref --expect wrong.npz", 1, {"output 'y'"});
  expect("tensorop test loop.onnx -d ref --expect types.npz", 1, {"types differ"});
  expect("tensorop test loop.onnx -d ref --expect shapes.npz", 1, {"shapes differ"});
  expect("tensorop test loop.onnx -d ref --expect drawn.npz", 3, {"depends on random numbers"});
  expect("tensorop test noise.onnx -d ref --expect noise.npz", 0);
  expect("tensorop test noise.onnx -d ref --expect long.npz", 1, {"shapes differ"});
  expect("tensorop run noise.onnx [1,2] -d ref --expect [0.5,0.5]", 3, {"INCONCLUSIVE"});
}

TEST_CASE_FIXTURE(ModelShell, "exact zeros and selected values keep their ties in an f16 dump") {
  onnx(R"(x = np.float16(np.random.default_rng(0).normal(size=(1, 1, 200)))
scaled = x * np.float16(0.9)
peaks = np.lib.stride_tricks.sliding_window_view(np.pad(scaled, [(0, 0), (0, 0), (1, 1)], 'edge'), 3, 2).max(3)
models = {'zero': (node('Relu', 't', 'u'), np.maximum(scaled, 0), 'z'),
          'peak': (node('MaxPool', 't', 'u', kernel_shape=[3], pads=[1, 1]), peaks, 't')}
for name, (middle, u, other) in models.items():
    nodes = [node('Mul', 'x,s', 't'), middle, node('Equal', f'u,{other}', 'y')]
    save(f'{name}.onnx', graph(nodes, [port('x', 'f2')], [port('y', 'b1')], [tensor('s', 0.9, 'f2'), tensor('z', 0, 'f2')]))
    np.savez(f'{name}.npz', x=x, t=scaled, u=u, y=u == (scaled if other == 't' else 0))
    np.savez(f'{name}-none.npz', x=x, t=scaled, u=u, y=u > 99))");
  for (const char* name : {"zero", "peak"}) {
    expect(fmt::format("tensorop test {0}.onnx -d ref --expect {0}.npz", name), 0);
    expect(fmt::format("tensorop test {0}.onnx -d ref --expect {0}-none.npz", name), 1);
  }
}

TEST_CASE_FIXTURE(ModelShell, "values that only rounded alike in an f16 dump need not cancel exactly") {
  onnx(R"(random = np.random.default_rng(0)
x = np.float16(random.normal(size=(400, 16)))
x[0] = 0.5
kept = np.float32(x) * np.float32(np.float16(0.9))
kept[0] *= 1 + 2e-5 * random.normal(size=16)
mean = kept.mean(1, keepdims=True)
nodes = [node('Mul', 'x,s', 't'), node('ReduceMean', 't,axes', 'm'), node('Sub', 't,m', 'y')]
save('centre.onnx', graph(nodes, [port('x', 'f2')], [port('y', 'f2')], [tensor('s', 0.9, 'f2'), tensor('axes', [1])]))
values = dict(x=x, t=np.float16(kept), m=np.float16(mean), y=np.float16(kept - mean))
assert (values['t'][0] == values['m'][0]).all() and values['y'][0].any()
np.savez('centre.npz', **values)
values['y'][0, 0] = 0.01
np.savez('centre-wrong.npz', **values))");
  expect("tensorop test centre.onnx -d ref --expect centre.npz", 0);
  expect("tensorop test centre.onnx -d ref --expect centre-wrong.npz", 1);
}

TEST_CASE_FIXTURE(ModelShell, "what an index at a tie picks is one of the tied values, and nothing between") {
  onnx(
      R"(nodes = [node('MatMul', 'x,w', 't'), node('ArgMax', 't', 'i', axis=1, keepdims=0), node('Gather', 'table,i', 'y')]
chain('pick.onnx', nodes, [tensor('w', [[0.3, 0.1, 0.3], [0.7, 0.1, 0.7]], 'f4'), tensor('table', [10, 20, 30], 'f4')]))");
  const std::string run = "tensorop run pick.onnx [[1.5,2.5]] -d ref --expect ";
  expect(run + "[10]", 0);
  expect(run + "[30]", 0);
  expect(run + "[20]", 1);
}

TEST_CASE_FIXTURE(ModelShell, "one wrong element fails among many near ties of an f16 model") {
  onnx(R"(random = np.random.default_rng(0)
x, w, table = (np.float16(random.normal(size=size)) for size in ((2000, 32), 32, 2000))
nodes = [node('MatMul', 'x,w', 't'), node('TopK', 't,k', 'v,i'), node('Cast', 'i', 'j', to=6), node('Gather', 'table,i', 'y')]
save('m.onnx', graph(nodes, [port('x', 'f2')], [port('j', 'i4'), port('y', 'f2')], [tensor('w', w), tensor('table', table), tensor('k', [200])]))
i = np.argsort(-(np.float32(x) @ np.float32(w)), kind='stable')[:200]
np.save('x.npy', x); np.save('j.npy', np.int32(i)); np.save('y.npy', table[i])
np.save('wrong_j.npy', np.int32(np.where(i == i[i.argmin()], 0, i)))
np.save('wrong_y.npy', np.where(i == i[150], np.float16(9), table[i])))");
  for (const std::string name : {"j", "y"}) {
    expect(fmt::format("tensorop run m.onnx x.npy -d ref --expect {0}={0}.npy", name), 0);
    expect(fmt::format("tensorop run m.onnx x.npy -d ref --expect {0}=wrong_{0}.npy", name), 1);
  }
}

TEST_CASE_FIXTURE(ModelShell, "a runtime may keep f32 where f16 overflows, loses an angle or makes a tie") {
  onnx(
      R"(half = lambda path, nodes, weights, result='f2': save(path, graph(nodes, [port('x', 'f2')], [port('y', result)], weights))
half('norm.onnx', [node('Mul', 'x,x', 's'), node('ReduceMean', 's', 'm'), node('Sqrt', 'm', 'r'), node('Div', 'x,r', 'y')], [])
x = np.float32([300, 1, 2, 3])
mean = (x * x).mean(keepdims=True)
with np.errstate(over='ignore'):
    values = {name: np.float16(value) for name, value in dict(x=x, s=x * x, m=mean, r=mean**0.5, y=x / mean**0.5).items()}
np.savez('norm.npz', **values)
np.savez('norm-ends.npz', x=values['x'], y=values['y'])
half('sin.onnx', [node('Mul', 'x,f', 't'), node('Sin', 't', 'y')], [tensor('f', 0.7, 'f2')])
x = np.float16(np.arange(2048))
kept = np.float32(x) * np.float32(np.float16(0.7))
np.savez('sin.npz', x=x, t=np.float16(kept), y=np.float16(np.sin(kept)))
np.savez('sin-zeros.npz', x=x, t=np.float16(kept), y=0 * x)
half('top.onnx', [node('Sigmoid', 'x', 's'), node('TopK', 's,k', 'v,y')], [tensor('k', [3])], 'i8')
x = np.float16([5, 5.01, 5.02, 0])
np.savez('top.npz', x=x, s=np.float16(1 / (1 + np.exp(-np.float32(x)))), y=[2, 1, 0]))");
  expect("tensorop test norm.onnx -d ref --expect norm.npz", 0);
  expect("tensorop test norm.onnx -d ref --expect norm-ends.npz", 3, {"overflows"});
  expect("tensorop test sin.onnx -d ref --expect sin.npz", 0);
  expect("tensorop test sin.onnx -d ref --expect sin-zeros.npz", 1);
  expect("tensorop test top.onnx -d ref --expect top.npz", 0);
}

TEST_CASE_FIXTURE(ModelShell,
                  "a bias that is dropped deep in an f16 model does not pass for rounding noise") {
  onnx(R"(random = np.random.default_rng(0)
depth, width = 16, 64
w = np.float16(random.uniform(-1, 1, (depth, width, width)) * (6 / width) ** 0.5)
b = np.float16(random.uniform(-0.05, 0.05, (depth, width)))
x = np.float16(random.normal(size=(8, width)))
nodes, weights, names = [], [tensor('g', np.ones(width), 'f2')], ['x', *(f'n{i}' for i in range(depth - 1)), 'y']
for i in range(depth):
    nodes += [node('MatMul', f'{names[i]},w{i}', f'm{i}'), node('Add', f'm{i},b{i}', f'a{i}'), node('Relu', f'a{i}', f'r{i}'),
              node('LayerNormalization', f'r{i},g', names[i + 1])]
    weights += [tensor(f'w{i}', w[i]), tensor(f'b{i}', b[i])]
save('deep.onnx', graph(nodes, [port('x', 'f2')], [port('y', 'f2')], weights))
def run(name, product, between, dropped=None):
    y = np.float64(x)
    for i in range(depth):
        y = np.maximum(between(product(y @ w[i]) + b[i] * (i != dropped)), 0)
        y = between((y - y.mean(1, keepdims=True)) / np.sqrt(y.var(1, keepdims=True) + 1e-5))
    np.savez(name, x=x, y=np.float16(y))
half, kept = lambda y: np.float64(np.float16(y)), lambda y: y
run('kept.npz', kept, kept)
run('fused.npz', kept, half)
run('rounded.npz', lambda y: half(y * 0.9) / 0.9, half)
y = np.load('kept.npz')['y']
np.savez('noisy.npz', y=np.float16(y + random.choice([-1, 1], y.shape) * (np.load('fused.npz')['y'] - y) * 2.5))
for i in 14, 15:
    run(f'kept{i}.npz', kept, kept, i)
    run(f'fused{i}.npz', kept, half, i))");
  const std::string run = "tensorop run deep.onnx --inputs kept.npz -d ref --expect ";
  for (const char* honest : {"kept", "fused", "rounded"}) expect(run + honest + ".npz", 0);
  for (const std::string faulty : {"kept14", "kept15", "fused14", "fused15"})
    expect(run + faulty + ".npz", 1, {"input 2 of node 'a" + faulty.substr(faulty.size() - 2)});
  expect(run + "noisy.npz", 3, {"as a whole"});
}

TEST_CASE_FIXTURE(ModelShell, "a loop that counts in floats ends as often when its bounds are worked out") {
  onnx(R"(steps = [node('Add', 'a,one', 'b'), node('Equal', 'b,end', 'done'), node('Not', 'done', 'on')]
body = graph(steps, [port('i', 'i8', []), port('go', 'b1', []), port('a')], [port('on', 'b1'), port('b')])
chain('count.onnx', [node('Loop', ',,x', 'y', body=body)], [tensor('one', 1, 'f4'), tensor('end', 9, 'f4')]))");
  expect("tensorop run count.onnx [0.0] -d ref --expect [9.0]", 0);
  expect("tensorop run count.onnx [0.0] -d ref --expect [8.0]", 1);
}

}  // namespace
}  // namespace tensorop
