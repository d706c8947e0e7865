// Sequences of tensors, optional values, and what loops carry and collect.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(ModelShell, "a model cuts a tensor into a sequence, edits it and joins it") {
  onnx(R"(numbers = [tensor('two', 2), tensor('back', -1), tensor('first', 0, 'i4'), tensor('sizes', [1, 4])]
cut = node('SplitToSequence', 'x,two', 's')
chain('last.onnx', [cut, node('SequenceAt', 's,back', 'y')], numbers)
chain('list.onnx', [node('SplitToSequence', 'x,sizes', 's'), node('SequenceAt', 's,back', 'y')], numbers)
chain('edit.onnx', [cut, node('SequenceErase', 's,first', 't'), node('SequenceInsert', 't,x,back', 'u'),
                    node('ConcatFromSequence', 'u', 'y', axis=0)], numbers)
chain('count.onnx', [cut, node('Identity', 's', 't'), node('SequenceErase', 't', 'u'), node('SequenceLength', 'u', 'y')], numbers)
chain('turn.onnx', [node('SplitToSequence', 'x', 's', keepdims=0), node('ConcatFromSequence', 's', 'y', axis=-1, new_axis=1)])
chain('unbind.onnx', [node('SplitToSequence', 'x,one', 's', keepdims=0), node('SequenceAt', 's,back', 'y')], [*numbers, tensor('one', 1)])
body = graph([node('Mul', 'e,k', 'o')], [port('e'), port('k')], [port('o')])
chain('map.onnx', [cut, node('SequenceMap', 's,ten', 't', body=body), node('ConcatFromSequence', 't', 'y', axis=0)],
      [*numbers, tensor('ten', 10, 'f4')])
chain('misuse.onnx', [cut, node('Relu', 's', 'y')], numbers))");
  check_everywhere("last.onnx [1,2,3,4,5]", "[5]");
  check_output("list.onnx [1,2,3,4,5]", "[2, 3, 4, 5]");
  check_everywhere("edit.onnx [1,2,3,4,5]", "[3, 4, 1, 2, 3, 4, 5, 5]");
  check_output("count.onnx [1,2,3,4,5]", "2");
  check_everywhere("turn.onnx [[1,2,3],[4,5,6]]", "[[1, 4], [2, 5], [3, 6]]");
  check_output("unbind.onnx [[1,2],[3,4]]", "[3, 4]");
  check_everywhere("map.onnx [1,2,3]", "[10, 20, 30]");
  expect("tensorop run last.onnx rand:f32:0 -d ref", 2, {"SequenceAt", "a sequence of 0"});
  expect("tensorop run misuse.onnx [1] -d ref", 2, {"Relu", "given a sequence"});
  expect("tensorop run last.onnx [1] -d ref -o s=s.npy", 2, {"'s' is a sequence"});
}

TEST_CASE_FIXTURE(ModelShell, "a model's sequence goes through a loop, and in and out of files") {
  onnx(
      R"(body = graph([node('SequenceAt', 's,i', 'e'), node('Neg', 'e', 'm'), node('SequenceInsert', 's,m', 't')],
             [port('i', 'i8'), port('c', 'b1'), sequence_port('s')], [port('c', 'b1'), sequence_port('t')])
main = graph([node('SequenceLength', 'x', 'n'), node('Loop', 'n,,x', 'y', body=body)], [sequence_port('x')], [sequence_port('y')])
for name, wanted in {'good': [[1], [2, 3], [-1], [-2, -3]], 'wrong': [[1], [2, 3], [-1], [2, 3]], 'short': [[1]]}.items():
    save(f'{name}/model.onnx', main)
    Path(f'{name}/test_data_set_0').mkdir()
    Path(f'{name}/test_data_set_0/input_0.pb').write_bytes(sequence([[1], [2, 3]]))
    Path(f'{name}/test_data_set_0/output_0.pb').write_bytes(sequence(wanted))
np.savez('x.npz', np.float32([1]), np.float32([2, 3])); np.savez('short.npz', **{'y.0': np.float32([1])}))");
  expect("tensorop show good/model.onnx", 0, {"x: sequence of f32"});
  expect("tensorop test good -d all", 0);
  expect("tensorop test wrong -d ref", 1, {"output 'y.3'"});
  expect("tensorop test short -d ref", 1, {"4 tensors, and the golden 1"});
  expect("tensorop run good/model.onnx x.npz -d ref -o y.npz --dump dump.npz", 0, {"y.3: f32 2"});
  numpy("assert [list(v) for v in np.load('y.npz').values()] == [[1], [2, 3], [-1], [-2, -3]]");
  expect("tensorop run good/model.onnx good/*/input_0.pb --verify --expect y.npz", 0);
  expect("tensorop run good/model.onnx --inputs dump.npz -d ref --expect short.npz", 1, {"length of y"});
  expect("tensorop run good/model.onnx x.npz -d ref -o y.npy", 2, {"is a sequence"});
}

TEST_CASE_FIXTURE(ModelShell, "a model's optional input may be left out") {
  onnx(R"(arm = lambda made: graph([made], [], [port('z')])
save('m.onnx', graph([node('OptionalHasElement', 'x', 'has'),
                      node('If', 'has', 'y', then_branch=arm(node('OptionalGetElement', 'x', 'z')),
                           else_branch=arm(node('Constant', '', 'z', value_float=7.0)))], [optional_port('x')], [port('y')])))");
  check_output("m.onnx [1,2]", "[1, 2]");
  check_output("m.onnx none", "7");
  check_output("m.onnx", "7");
}

TEST_CASE_FIXTURE(ModelShell, "a model's loop has its counter as declared, and shapes without a trip") {
  onnx(R"(for name, shape in {'list': [1], 'scalar': []}.items():
    body = graph([node('Gather', 'x,i', 'e')], [port('i', 'i8', shape), port('c', 'b1')], [port('c', 'b1'), port('e')])
    chain(f'{name}.onnx', [node('Loop', 'n,', 'y', body=body)], [tensor('n', 2)])
body = graph([node('Neg', 'x', 'e')], [port('i', 'i8'), port('c', 'b1')], [port('c', 'b1'), field(1, 'e')])
chain('never.onnx', [node('Loop', 'n,', 'y', body=body)], [tensor('n', 0)])
step = graph([node('Concat', 'e,e', 'o', axis=0)], [port('e')], [field(1, 'o')])
chain('empty.onnx', [node('Scan', 'x', 'y', body=step, num_scan_inputs=1)])
step = graph([node('Add', 's,e', 't'), node('Identity', 't', 'o')], [port('s'), port('e')], [port('t'), port('o')])
chain('lens.onnx', [node('Scan', 'n,zero,x', 'sum,y', body=step, num_scan_inputs=1, directions=[1])],
      [tensor('n', [2, 3]), tensor('zero', [0, 0], 'f4')], operator_set=8))");
  check_everywhere("list.onnx [5,6,7]", "[[5], [6]]");
  check_output("scalar.onnx [5,6,7]", "[5, 6]");
  check_output("never.onnx [1,2]", "np.zeros((0, 2))");
  check_output("empty.onnx rand:f32:0x3", "np.zeros((0, 6))");
  check_everywhere("lens.onnx [[1,2,4],[1,2,4]]", "[[2, 3, 0], [4, 6, 7]]");
}

}  // namespace
}  // namespace tensorop
