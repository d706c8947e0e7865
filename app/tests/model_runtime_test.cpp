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

constexpr std::string_view one_node =
    R"(def one(name, op, inputs='x', weights=(), dtype='f4', operator_set=18, outputs='y', **attributes):
    save(f'{name}.onnx', graph([node(op, inputs, outputs, **attributes)], [port('x', dtype)], [port('y')], weights), operator_set)
)";

TEST_CASE_FIXTURE(ModelShell, "a model's operators take the types and shapes that ONNX Runtime's do") {
  onnx(std::string(one_node) + R"(one('stft', 'STFT', 'x,n,,n', [tensor('n', 2)])
for dtype in ('i4', 'i8'): one(dtype, 'MatMul', 'x,w', [tensor('w', [[2, -1], [3, 100000]], dtype)], dtype)
one('log', 'ReduceLogSum', dtype='i4', axes=[1, -1], operator_set=13)
one('exp', 'ReduceLogSumExp', dtype='i8', axes=[1], operator_set=13)
one('shrink', 'Shrink', dtype='i1', bias=1.5, lambd=1.5)
one('clip', 'Clip', dtype='f2', operator_set=6, min=-1e9, max=1.0)
one('pad', 'Pad', dtype='f2', operator_set=2, pads=[1, 0], value=float(np.finfo('f4').min))
one('wrap', 'Cast', to=2); one('mean', 'ReduceMean', keepdims=0); one('scalar', 'NonZero')
one('back', 'Slice', 'x,a,b,c,d', [tensor('a', [1]), tensor('b', [2**63 - 1]), tensor('c', [0]), tensor('d', [-1])])
one('join', 'Concat', 'e,x', [tensor('e', np.zeros((0, 7)), 'f4')], axis=1)
one('keep', 'Compress', 'x,c', [tensor('c', [0, 1, 1], 'b1')]))");
  check_everywhere("stft.onnx [[1,2,3,4]]", "[[[[3, 0], [-1, 0]], [[7, 0], [-1, 0]]]]");
  check_everywhere("i4.onnx [1,100000]", "[300002, 1410065407]");
  check_everywhere("i8.onnx [1,100000]", "[300002, 9999999999]");
  check_everywhere("log.onnx [[1,1],[9,11],[10,11]]", "[[0], [2], [3]]");
  check_everywhere("exp.onnx [[1,2,3],[5,5,5]]", "[[3], [6]]");
  check_everywhere("shrink.onnx [-4,0,4]", "[-2, 0, 2]");
  check_output("clip.onnx [-60000,2]", "[-60000, 1]");
  check_output("pad.onnx [2]", "[-np.inf, 2]");
  check_everywhere("wrap.onnx [-1.5,300,7]", "[255, 44, 7]");
  check_output("mean.onnx rand:f32:0", "0");
  check_output("scalar.onnx 3", "[[0]]");
  check_output("back.onnx [1,2,3]", "[2, 1]");
  check_output("join.onnx [[1,2]]", "[[1, 2]]");
  check_everywhere("keep.onnx [4,5]", "[5]");
}

TEST_CASE_FIXTURE(ModelShell, "a model's windows lie where ONNX Runtime puts them") {
  onnx(std::string(one_node) + R"(ones = [tensor('w', [[[1, 1]]], 'f4')]
one('whole', 'ConvTranspose', 'x,w', ones, strides=[2], output_shape=[1, 1, 3])
one('short', 'ConvTranspose', 'x,w', ones, strides=[3], auto_pad='SAME_UPPER')
one('long', 'ConvTranspose', 'x,w', ones, strides=[3], auto_pad='SAME_UPPER', output_shape=[6])
one('blank', 'Conv', 'x,w', ones, auto_pad='')
one('both', 'Conv', 'x,w', ones, auto_pad='SAME_UPPER', pads=[1, 1])
for stride in (1, 2): one(f'wide{stride}', 'MaxPool', kernel_shape=[3], strides=[stride])
bytes_ = [tensor('s', 1, 'f4'), tensor('z', 0, 'u1'), tensor('w', [[[1], [10]]], 'u1')]
one('mean', 'com.microsoft.QLinearAveragePool', 'x,s,z,s,z', bytes_, 'u1', kernel_shape=[2], strides=[2], ceil_mode=1, count_include_pad=1)
one('last', 'com.microsoft.QLinearConv', 'x,s,z,w,s,z,s,z', bytes_, 'u1', channels_last=1))");
  check_everywhere("whole.onnx [[[1,2]]]", "[[[1, 2, 2]]]");
  check_output("short.onnx [[[1,2]]]", "[[[1, 1, 0, 2, 2]]]");
  check_output("long.onnx [[[1,2]]]", "[[[1, 1, 0, 2, 2, 0]]]");
  check_output("blank.onnx [[[1,2]]]", "[[[3]]]");
  check_output("both.onnx [[[1,2]]]", "[[[3, 2]]]");
  check_everywhere("wide1.onnx [[[1,2]]]", "np.zeros((1, 1, 0))");
  check_everywhere("wide2.onnx [[[1,2]]]", "[[[2]]]");
  check_everywhere("mean.onnx [[[100,100,100]]]", "[[[100, 50]]]");
  check_everywhere("last.onnx [[[1,2],[3,4]]]", "[[[21], [43]]]");
}

TEST_CASE_FIXTURE(ModelShell,
                  "a model's BatchNormalization takes a negative variance, and names five outputs") {
  onnx(
      std::string(one_node) +
      R"(given = lambda variance: [tensor('one', [1], 'f4'), tensor('zero', [0], 'f4'), tensor('v', [variance], 'f4')]
for name, variance in {'tiny': -1e-9, 'small': -0.1875, 'large': -1}.items():
    one(name, 'BatchNormalization', 'x,one,zero,zero,v', given(variance), epsilon=0.25)
for place in range(5):
    outputs = ','.join('y' if i == place else f'o{i}' for i in range(5))
    one(place, 'BatchNormalization', 'x,one,zero,zero,v', given(8), operator_set=9, outputs=outputs, epsilon=0.0, momentum=0.5))");
  check_everywhere("tiny.onnx [[1]]", "[[2]]");
  check_everywhere("small.onnx [[1]]", "[[4]]");
  check_output("large.onnx [[1]]", "[[np.nan]]");
  check_output("0.onnx [[1],[5]]", "[[-1], [1]]");
  check_output("1.onnx [[1],[5]]", "[1.5]");
  check_output("2.onnx [[1],[5]]", "[6]");
  check_output("3.onnx [[1],[5]]", "[3]");
  check_everywhere("4.onnx [[1],[5]]", "[0.5]");
}

TEST_CASE_FIXTURE(ModelShell, "a model's composite operators are calls of others") {
  onnx(std::string(one_node) + R"(one('affine', 'Affine', operator_set=7, alpha=2.0, beta=1.0)
one('image', 'ImageScaler', operator_set=7, scale=2.0, bias=[1.0, 10.0])
one('crop', 'Crop', operator_set=7, border=[1, 0, 0, 1])
one('centre', 'MeanVarianceNormalization', operator_set=7, normalize_variance=0)
hide = graph([node('Add', 's,mask', 't')], [port('s')], [port('t')], [tensor('mask', [0, 0, -np.inf], 'f4')])
one('flex', 'ai.onnx.preview.FlexAttention', 'x,k,v', [tensor('k', [[[[0], [1], [5]]]], 'f4'), tensor('v', [[[[0], [8], [99]]]], 'f4')],
    scale=float(np.log(3)), score_mod=hide))");
  check_everywhere("affine.onnx [1,2]", "[3, 5]");
  check_output("image.onnx [[[[1]],[[2]]]]", "[[[[3]], [[14]]]]");
  check_output("crop.onnx [[[[1,2],[3,4]]]]", "[[[[2]]]]");
  check_output("centre.onnx [[[[1,3]],[[5,9]]]]", "[[[[-1, 1]], [[-2, 2]]]]");
  check_everywhere("flex.onnx [[[[0]],[[1]]]]", "[[[[4]], [[6]]]]");
}

TEST_CASE_FIXTURE(ModelShell, "show names a model's nodes that no input can make valid") {
  onnx(R"(chain('rank.onnx', [node('Det', 'x', 'y')], shape=[3])
chain('open.onnx', [node('Reshape', 'x,s', 'y')], [tensor('s', [7, -1])], shape=['n'])
chain('late.onnx', [node('NonZero', 'x', 'i'), node('Pad', 'i', 'y', mode='mirror')]))");
  expect("tensorop show rank.onnx", 0, {"cannot run", "in node 'y'"});
  expect("tensorop show open.onnx", 0, {"tensorop has all of these"});
  expect("tensorop show late.onnx", 2, {"node 'y' (Pad)", "mirror"});
}

TEST_CASE_FIXTURE(ModelShell, "show --check exits as run does") {
  onnx(R"(chain('fine.onnx', [node('Neg', 'x', 'y')], shape=[3])
chain('rank.onnx', [node('Det', 'x', 'y')], shape=[3]); chain('odd.onnx', [node('Twist', 'x', 'y')], shape=[3])
chain('conv.onnx', [node('Reshape', 'x,s', 'r'), node('Conv', 'r,r', 'y')], [tensor('s', [1, 1, 1, 1, 1, 1, 3])], shape=[3]))");
  for (const std::string command : {"tensorop show --check $m", "tensorop run $m rand:f32:3 -d ref"}) {
    expect("m=fine.onnx; " + command, 0);
    expect("m=rank.onnx; " + command, 2, {"node 'y' (Det)"});
    expect("m=odd.onnx; " + command, 3, {"Twist"});
    expect("m=conv.onnx; " + command, 2, {"node 'y' (Conv)", "1 to 4 spatial axes"});
  }
}

TEST_CASE_FIXTURE(ModelShell,
                  "a model may repeat an initialiser, enlarge a PRelu and have a negative epsilon") {
  onnx(std::string(one_node) +
       R"(twice = lambda a, b: [tensor('w', np.ones(a), 'f4'), tensor('w', np.full(b, 2), 'f4')]
one('small', 'Add', 'x,w', twice(31, 31)); one('large', 'Add', 'x,w', twice(32, 32)); one('unlike', 'Add', 'x,w', twice(1, 2))
one('prelu', 'PRelu', 'x,w', [tensor('w', [1, 2, 3], 'f4')])
w = [tensor('w', [1, 1], 'f4'), tensor('b', [0, 0], 'f4')]
one('layer', 'LayerNormalization', 'x,w', w, epsilon=-3.0); one('rms', 'RMSNormalization', 'x,w', w, operator_set=23, epsilon=-4.0)
one('instance', 'InstanceNormalization', 'x,w,b', w, epsilon=-3.0); one('batch', 'BatchNormalization', 'x,w,b,b,w', w, epsilon=-0.75))");
  check_output("small.onnx [0]", "[2] * 31");
  check_output("large.onnx [0]", "[1] * 32");
  expect("tensorop show unlike.onnx", 2, {"two initialisers", "'w'"});
  check_everywhere("prelu.onnx [[-1],[2]]", "[[-1, -2, -3], [2, 2, 2]]");
  check_everywhere("layer.onnx [[0,4],[1,1],[1,2]]", "[[-2, 2], [np.nan] * 2, [np.nan] * 2]");
  check_everywhere("rms.onnx [[0,4],[1,1]]", "[[0, 2], [np.nan] * 2]");
  check_everywhere("instance.onnx [[[0,4],[1,1]]]", "[[[-2, 2], [np.nan] * 2]]");
  check_everywhere("batch.onnx [[1,3]]", "[[2, 6]]");
}

TEST_CASE_FIXTURE(ModelShell, "a model follows ONNX's text where that has a rule, and else ONNX Runtime") {
  onnx(std::string(one_node) + R"(one('pool', 'MaxPool', outputs='v,y', kernel_shape=[2], strides=[2])
one('hot', 'OneHot', 'x,d,v', [tensor('d', 3, 'f4'), tensor('v', [0, 1], 'f4')])
for name in ('Affine', 'ScaledTanh', 'LeakyRelu', 'ThresholdedRelu'):
    one(name, 'RNN', 'x,w,r', [tensor('w', [[[1]]], 'f4'), tensor('r', [[[0]]], 'f4')], outputs='all,y', hidden_size=1, activations=[name]))");
  check_everywhere("pool.onnx [[[1,2,-inf,-inf]]]", "[[[1, 2]]]");
  check_everywhere("hot.onnx [1.5,-0.5,-1.5]", "[[0, 1, 0], [1, 0, 0], [0, 0, 1]]");
  check_everywhere("Affine.onnx [[[-2],[0.5]]]", "[[[0], [0]]]");
  check_output("ScaledTanh.onnx [[[-2],[0.5]]]", "[[[0], [0]]]");
  check_output("LeakyRelu.onnx [[[-2],[0.5]]]", "[[[-0.02], [0.5]]]");
  check_output("ThresholdedRelu.onnx [[[2],[0.5]]]", "[[[2], [0]]]");
}

TEST_CASE_FIXTURE(ModelShell, "a function takes a graph as an attribute") {
  onnx(R"(arm = lambda op, name, **attributes: graph([node(op, name, 'z', **attributes)], [], [port('z')])
pick = function('Pick', 'a,c', 'r', [node('If', 'c', 'r', then_branch=Reference('g'), else_branch=arm('Abs', 'a'))])
outer = function('Outer', 'b,c', 'r', [node('local.Pick', 'b,c', 'r', g=arm('LeakyRelu', 'b', alpha=Reference('slope')))])
yes = [tensor('yes', True)]
chain('own.onnx', [node('local.Pick', 'x,yes', 'y', g=arm('Neg', 'a'))], yes, functions=[pick])
chain('caller.onnx', [node('local.Outer', 'x,yes', 'y', slope=0.5)], yes, functions=[pick, outer]))");
  check_output("own.onnx [-4,2]", "[4, -2]");
  check_output("caller.onnx [-4,2]", "[-2, 2]");
}

TEST_CASE_FIXTURE(TestShell, "a golden that was made under the other reading of an operator is told apart") {
  const std::string resize =
      "tensorop run resize [0,3] -d ref -p scales=2.2 -p mode=linear -p "
      "coordinate_transformation_mode=align_corners --expect ";
  expect(resize + "[0,1,2,3]", 1, {"other reading", "rounded extent"});
  CHECK(run(resize + "[0,1,2,4]").out.find("other reading") == std::string::npos);
  expect(
      "tensorop run average_pool [[[4,4,4]]] -d ref -p 'kernel_shape=[2]' -p strides=2 -p ceil_mode=1 -p "
      "count_include_pad=1 --expect [[[4,2]]]",
      1, {"other reading", "whole window"});
  expect(
      "tensorop run max_unpool [[[[7]]]] [[[[3]]]] -d ref -p kernel_shape=2 -p output_shape=1,1,2,3 --expect "
      "[[[[0,0,0],[7,0,0]]]]",
      1, {"other reading", "flat in 'output_shape'"});
  expect("tensorop run squeeze [[1,2]] -d ref -p 'axes=[]' --expect [1,2]", 1,
         {"other reading", "empty 'axes'"});
}

TEST_CASE_FIXTURE(TestShell, "a literal keeps the digits that its cast needs") {
  expect(
      "tensorop run cast [0.1,1e-60] -p to=f64 -d ref -o y.npy; tensorop run cast 1e-60 -p to=bool -d ref -o "
      "b.npy",
      0);
  numpy("assert list(np.load('y.npy')) == [0.1, 1e-60] and np.load('b.npy')");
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
