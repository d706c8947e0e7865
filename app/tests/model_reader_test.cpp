// What a model file may hold, and what is wrong with a damaged or hostile one.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(ModelShell,
                  "a model's weights may be raw, typed, external, sparse, or given in their place") {
  onnx(R"(np.save('x.npy', np.float32([10, 20]))
add = [node('Add', 'x,w', 'y')]
chain('typed.onnx', add, [header('w', 'f4', [2]) + field(4, [1.0, 2.0])])
Path('data').mkdir(); np.float32([9, 1, 2, 9]).tofile('data/w.bin')
for name, more in {'absent': {}, 'zero': {'length': 0}, 'right': {'length': 8}}.items():
    chain(f'{name}.onnx', add, [external('w', 'f4', [2], location='data/w.bin', offset=4, **more)])
save('sparse.onnx', graph(add, [port('x')], [port('y')], [], [sparse(tensor('w', [5], 'f4'), [1], [2])]))
save('listed.onnx', graph(add, [port('w'), port('x')], [port('y')], [tensor('w', [1, 2], 'f4')])))");
  for (const std::string model : {"typed", "absent", "zero", "right", "listed"})
    check_output(model + ".onnx x.npy", "[11, 22]");
  check_output("sparse.onnx x.npy", "[10, 25]");
  check_output("listed.onnx x.npy w=x.npy", "[20, 40]");
}

TEST_CASE_FIXTURE(ModelShell,
                  "a model's empty name is no value, and its old operator sets keep their meaning") {
  onnx(R"(np.save('x.npy', np.float32([-5, 5])); np.save('zeros.npy', np.zeros((1, 2, 3), 'f4'))
chain('clip.onnx', [node('Dropout', 'x', 'd,'), node('Clip', 'd,,top', 'y')], [tensor('top', 1, 'f4')])
chain('softmax11.onnx', [node('Softmax', 'x', 'y')], operator_set=11)
chain('softmax13.onnx', [node('Softmax', 'x', 'y')], operator_set=13)
chain('flags.onnx', [node('Add', 'x,b', 'y', broadcast=1, axis=1)], [tensor('b', [1, 2], 'f4')], operator_set=6)
chain('upsample.onnx', [node('Upsample', 'x', 'y', scales=[2.0], mode='linear')], operator_set=7)
chain('backwards.onnx', [node('Neg', 'r', 'y'), node('Relu', 'x', 'r')]))");
  check_output("clip.onnx x.npy", "[-5, 1]");
  check_output("softmax11.onnx zeros.npy", "np.full((1, 2, 3), 1 / 6)");
  check_output("softmax13.onnx zeros.npy", "np.full((1, 2, 3), 1 / 3)");
  check_output("flags.onnx zeros.npy", "[[[1, 1, 1], [2, 2, 2]]]");
  check_output("upsample.onnx x.npy", "[-5, 0, 5, 5]");
  check_output("backwards.onnx x.npy", "[0, -5]");
}

TEST_CASE_FIXTURE(ModelShell, "a model's extent of -1 is any, and one of 0 is empty") {
  onnx(R"(for extent in (-1, 0): chain(f'{extent + 1}.onnx', [node('Relu', 'x', 'y')], shape=[extent, 2]))");
  expect("tensorop run 0.onnx rand:f32:7x2 -d ref", 0, {"y: f32 7x2"});
  expect("tensorop run 1.onnx rand:f32:0x2 -d ref", 0, {"y: f32 0x2"});
  expect("tensorop run 1.onnx rand:f32:7x2 -d ref", 2, {"the model's input 'x' is f32 0x2"});
}

TEST_CASE_FIXTURE(ModelShell, "a model's functions and subgraphs read their callers' attributes and values") {
  onnx(R"(np.save('x.npy', np.float32([-4, 2])); np.save('yes.npy', True); np.save('no.npy', False)
leaky = function('Leaky', 'a', 'b', [node('LeakyRelu', 'a', 't', alpha=Reference('slope')), node('Neg', 't', 'b')])
chain('calls.onnx', [node('local.Leaky', 'x', 't', slope=0.5), node('local.Leaky', 't', 'y', slope=0.25)],
      functions=[leaky])
arm = lambda op: graph([node(op, 'r', 'z')], [], [port('z')])
save('if.onnx', graph([node('Neg', 'x', 'r'), node('If', 'c', 'y', then_branch=arm('Relu'), else_branch=arm('Neg'))],
                      [port('x'), port('c', 'b1')], [port('y')]))
body = graph([node('Add', 'v,x', 'u'), node('Identity', 'u', 'each')],
             [port('i', 'i8'), port('c', 'b1'), port('v')], [port('c', 'b1'), port('u'), port('each')])
chain('loop.onnx', [node('Loop', 'n,,x', 'last,y', body=body)], [tensor('n', 2)])
step = graph([node('Add', 's,e', 't'), node('Mul', 't,x', 'o')], [port('s'), port('e')], [port('t'), port('o')])
chain('scan.onnx', [node('Scan', 'zero,x', 'sum,y', body=step, num_scan_inputs=1, scan_input_directions=[1])],
      [tensor('zero', 0, 'f4')]))");
  check_output("calls.onnx x.npy", "[-2, 0.5]");
  check_output("if.onnx x.npy yes.npy", "[4, 0]");
  check_output("if.onnx x.npy no.npy", "[-4, 2]");
  check_output("loop.onnx x.npy", "[[-8, 4], [-12, 6]]");
  check_output("scan.onnx x.npy", "[[-8, 4], [8, -4]]");
}

TEST_CASE_FIXTURE(ModelShell, "a damaged or hostile model is refused with its cause") {
  onnx(R"(whole = Path('net.onnx').read_bytes()
Path('cut.onnx').write_bytes(whole[:5000]); Path('empty.onnx').touch()
pointer = 'version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 8656\n'
Path('lfs.onnx').write_text(pointer); Path('lfs.bin').write_text(pointer)
Path('zip.onnx').write_bytes(Path('net_dump.npz').read_bytes())
chain('cycle.onnx', [node('Add', 'x,y', 'a', 'first'), node('Relu', 'a', 'y', 'second')])
chain('missing.onnx', [node('Add', 'x,ghost', 'y', 'sum')])
chain('twice.onnx', [node('Relu', 'x', 'y'), node('Neg', 'x', 'y', 'again')])
chain('no_output.onnx', [node('Relu', 'x', 'z')])
add = [node('Add', 'x,w', 'y', 'sum')]
chain('lies.onnx', add, [header('w', 'f4', [1 << 20, 1 << 20]) + field(9, bytes(8))])
chain('lies_typed.onnx', add, [header('w', 'f4', [1 << 36]) + field(4, 1.0)])
chain('negative.onnx', add, [header('w', 'f4', [-2])])
save('vast.onnx', graph(add, [port('x')], [port('y')], [], [sparse(tensor('w', [5], 'f4'), [1], [1 << 40])]))
Path('short.bin').write_bytes(bytes(8)); Path('in').mkdir(); Path('in/link.bin').symlink_to('../short.bin')
for name, location in {'in/up': '../short.bin', 'in/root': Path('short.bin').resolve(), 'in/link': 'link.bin',
                       'lost': 'lost.bin', 'lfs_data': 'lfs.bin'}.items():
    chain(f'{name}.onnx', add, [external('w', 'f4', [2], location=location)])
chain('short.onnx', add, [external('w', 'f4', [1 << 36], location='short.bin')])
inner = graph([], [], [port('x')])
for depth in range(100):
    inner = graph([node('If', 'x', 'y', 'deep', then_branch=inner)], [], [port('y')])
save('deep.onnx', inner)
call = lambda name: [node(f'local.{name}', 'x', 'y', 'call')]
chain('recursive.onnx', call('F'), functions=[function('F', 'x', 'y', call('F'))])
doubling = [function(f'F{i}', 'x', 'y', [node(f'local.F{i + 1}', 'x', 't'), node(f'local.F{i + 1}', 't', 'y')])
            for i in range(40)]
chain('bomb.onnx', call('F0'), functions=[*doubling, function('F40', 'x', 'y', [node('Neg', 'x', 'y')])])
chain('shapes.onnx', [node('Relu', 'x', 'r'), node('Add', 'r,w', 'y', 'sum')], [tensor('w', [1, 2, 3], 'f4')])
chain('attribute.onnx', [node('Softmax', 'x', 'y', 'soft', axis='last')]))");
  const auto refused = [&](const std::string& name, std::initializer_list<std::string> parts) {
    for (const char* command : {"run", "test", "bench"})
      expect(fmt::format("tensorop {} {}.onnx rand:f32:2 -d ref --max-memory 1M", command, name), 2, parts);
  };
  refused("cut", {"cut.onnx", "cut short"});
  refused("empty", {"is empty"});
  refused("lfs", {"Git LFS"});
  refused("lfs_data", {"lfs.bin", "Git LFS"});
  refused("zip", {"torch.onnx.export"});
  refused("cycle", {"cycle", "node '"});
  refused("missing", {"node 'sum' (Add) reads 'ghost'"});
  refused("twice", {"node 'again' (Neg) makes 'y', which is made twice"});
  refused("no_output", {"no node makes the output 'y'"});
  refused("lies", {"lies.onnx:w", "and 8 are there"});
  refused("lies_typed", {"and 1 are there"});
  refused("negative", {"negative.onnx:w"});
  refused("vast", {"the limit is 2.0 GiB"});
  for (const char* name : {"in/up", "in/root", "in/link"}) refused(name, {"within the model's folder"});
  refused("lost", {"needs the external data lost.bin"});
  refused("short", {"short.bin"});
  refused("deep", {"node 'deep'", "64 deep"});
  refused("recursive", {"node 'call'", "call itself"});
  refused("bomb", {"more than 1000000 nodes"});
  refused("shapes", {"node 'sum' (Add)"});
  refused("attribute", {"node 'soft' (Softmax)", "'axis'"});
}

TEST_CASE_FIXTURE(ModelShell, "a model's endless loop can be interrupted, and leaves no file") {
  onnx(
      R"(body = graph([node('Neg', 'v', 'u')], [port('i', 'i8'), port('c', 'b1'), port('v')], [port('c', 'b1'), port('u')])
chain('endless.onnx', [node('Loop', ',,x', 'y', body=body)]))");
  expect("mkdir out; timeout -s INT -k 20 0.5 tensorop run endless.onnx rand:f32:2 -d ref -o out/y.npy", 124);
  expect("rmdir out", 0);
}

TEST_CASE_FIXTURE(ModelShell, "ONNX's test folders are found, run and judged") {
  onnx(
      R"(for name, op, answer in (('right', 'Neg', -2), ('wrong', 'Neg', -2.01), ('drawn', 'RandomNormalLike', 9),
                         ('unknown', 'com.acme.Fold', 0)):
    chain(f'all/{name}/model.onnx', [node(op, 'x', 'y')])
    data = Path(f'all/{name}/test_data_set_0'); data.mkdir()
    (data / 'input_0.pb').write_bytes(tensor('x', [2], 'f4'))
    (data / 'output_0.pb').write_bytes(tensor('y', [answer], 'f4')))");
  expect("tensorop test all/right -d ref", 0, {"1 passed"});
  expect("tensorop test all/unknown -d ref", 3, {"com.acme.Fold"});
  expect("tensorop test all -d ref", 1, {"1 passed, 1 failed, 2 unsupported", "random generator"});
  expect("rm all/right/*/output_0.pb; tensorop test all/right -d ref", 2, {"has no output_0.pb"});
}

}  // namespace
}  // namespace tensorop
