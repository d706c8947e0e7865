// Where ONNX's text leaves room, a model gives what ONNX Runtime 1.24 does.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(ModelShell, "a model's Resize rounds as ONNX Runtime does") {
  onnx(R"(def resize(name, scales, operator_set=13, dtype='f4', **attributes):
    op, inputs = ('Upsample' if operator_set < 10 else 'Resize'), ('x,s' if operator_set < 11 else 'x,,s')
    save(name, graph([node(op, inputs, 'y', **attributes)], [port('x', dtype)], [port('y')], [tensor('s', scales, 'f4')]), operator_set)
floor = dict(coordinate_transformation_mode='asymmetric', nearest_mode='floor')
resize('seven.onnx', [0.7], **floor); resize('third.onnx', [1 / 3], **floor); resize('five.onnx', [5 / 3], 9)
resize('tf.onnx', [2], 11, coordinate_transformation_mode='tf_half_pixel_for_nn')
resize('mixed.onnx', [0.6, 1.5], 10); resize('same.onnx', [1.2], mode='linear')
for dtype in ('i4', 'i1'): resize(f'{dtype}.onnx', [2], dtype=dtype, mode='linear'))");
  check_everywhere("seven.onnx [0,1,2,3,4,5,6,7,8,9]", "[0, 1, 2, 4, 5, 7, 8]");
  check_everywhere("third.onnx [0,1,2,3,4,5,6,7,8]", "[0, 3, 6]");
  check_output("five.onnx [0,1,2]", "[0, 0, 1, 1, 2]");
  check_everywhere("tf.onnx [0,1,2]", "[0, 1, 1, 2, 2, 2]");
  check_everywhere("mixed.onnx [[0,1],[2,3],[4,5],[6,7]]", "[[0, 0, 1], [4, 4, 5]]");
  check_output("same.onnx [1,2,4]", "[1, 2, 4]");
  for (const std::string model : {"i4.onnx", "i1.onnx"})
    check_everywhere(model + " [-9,1,2]", "[-9, -6, -1, 1, 1, 2]");
}

TEST_CASE_FIXTURE(ModelShell, "an old model's Dropout has a mask of the data's type, whose values are any") {
  onnx(R"(for version in (9, 10, 12):
    save(f'{version}.onnx', graph([node('Dropout', 'x', 'y,mask')], [port('x')], [port('y'), port('mask')]), version)
x = np.float32([1, 2])
for dtype in ('f4', 'b1'): np.savez(f'{dtype}.npz', x=x, y=x, mask=np.zeros(2, dtype)))");
  for (const std::string command : {"tensorop test -d all ", "tensorop run [1,2] -d ref "}) {
    const auto run = [&](const std::string& model, const std::string& dump) {
      return std::string(command).insert(command.find(' ', 9), " " + model) + "--expect " + dump;
    };
    expect(run("9.onnx", "f4.npz"), 0);
    expect(run("9.onnx", "b1.npz"), 1, {"types differ"});
    expect(run("10.onnx", "b1.npz"), 0);
    expect(run("12.onnx", "b1.npz"), 1);
  }
}

TEST_CASE_FIXTURE(ModelShell, "a model of an unknown operator set or IR version is refused") {
  onnx(R"(for version in (0, 99): chain(f'{version}.onnx', [node('Relu', 'x', 'y')], operator_set=version)
chain('ir.onnx', [node('Relu', 'x', 'y')])
Path('ir.onnx').write_bytes(Path('ir.onnx').read_bytes() + field(1, 99)))");
  expect("tensorop run 0.onnx [1] -d ref", 3, {"operator set 0"});
  expect("tensorop run 99.onnx [1] -d ref", 3, {"operator set 99"});
  expect("tensorop run ir.onnx [1] -d ref", 3, {"IR version 99"});
}

}  // namespace
}  // namespace tensorop
