// Where ONNX lets a runtime choose, any choice is right, and nothing else is.

#include <array>

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

constexpr std::array judging_commands{"tensorop run m.onnx --inputs in.npz -d ref --expect ",
                                      "tensorop test m.onnx --inputs in.npz -d ref --expect "};

TEST_CASE_FIXTURE(ModelShell, "an unsorted TopK's golden may have any order, but no other elements") {
  onnx(R"(for name, is_sorted in (('m', 0), ('sorted', 1)):
    save(f'{name}.onnx', graph([node('TopK', 'x,k', 'v,i', sorted=is_sorted, axis=0)], [port('x')], [port('v'), port('i', 'i8')], [tensor('k', [4])]))
column = lambda values, dtype: np.array([values, values], dtype).T.copy()
np.savez('in.npz', x=column([3, 9, 1, 7, 7, 5, 8, 2, 7, 0], 'f4'))
goldens = dict(right=([7, 7, 9, 8], [4, 3, 1, 6]), other=([7, 5, 9, 8], [4, 5, 1, 6]), twice=([7, 7, 9, 8], [3, 3, 1, 6]),
               unpaired=([7, 7, 9, 8], [1, 6, 3, 4]), beyond=([7, 7, 9, 8], [4, -3, 1, 60]))
for name, (v, i) in goldens.items(): np.savez(f'{name}.npz', v=column(v, 'f4'), i=column(i, 'i8')))");
  for (const std::string command : judging_commands) {
    expect(command + "right.npz", 0);
    for (const char* wrong : {"other.npz", "twice.npz", "unpaired.npz", "beyond.npz"})
      expect(command + wrong, 1);
  }
  expect("tensorop test m.onnx --inputs in.npz -d all --expect right.npz", 0);
  expect("tensorop run sorted.onnx --inputs in.npz -d ref --expect right.npz", 1);
  expect(
      "tensorop run top_k in.npz:x -p k=4 -p axis=0 -p sorted=0 -d ref --expect right.npz:v --expect "
      "right.npz:i",
      0);
}

TEST_CASE_FIXTURE(ModelShell,
                  "a value that follows from an unsorted TopK fails only where no order explains it") {
  onnx(R"(nodes = [node('TopK', 'x,k', 'v,i', sorted=0), node('Neg', 'v', 'y'), node('ReduceSum', 'v', 's')]
save('m.onnx', graph(nodes, [port('x')], [port('y'), port('s')], [tensor('k', [3])]))
f = np.float32
np.savez('in.npz', x=f([3, 9, 1, 7, 8]))
np.savez('ends.npz', y=f([-7, -9, -8]), s=f([24])); np.savez('sum.npz', y=f([-7, -9, -8]), s=f([20]))
np.savez('whole.npz', v=f([7, 9, 8]), i=[3, 1, 4], y=f([-7, -9, -8]), s=f([24])))");
  for (const std::string command : judging_commands) {
    expect(command + "ends.npz", 3, {"unsorted TopK"});
    expect(command + "sum.npz", 1);
  }
  expect(std::string(judging_commands[1]) + "whole.npz", 0);
}

TEST_CASE_FIXTURE(ModelShell, "a model's cast beyond a wide integer may have any golden in that element") {
  onnx(R"(nodes = [node('Cast', 'x', 'a', to=6), node('Cast', 'x', 'b', to=7), node('CastLike', 'x,u', 'c')]
save('m.onnx', graph(nodes, [port('x')], [port('a', 'i4'), port('b', 'i8'), port('c', 'u4')], [tensor('u', 0, 'u4')]))
np.savez('in.npz', x=np.float32([np.nan, np.inf, 2**31, -1.5, 7]))
right = dict(a=np.int32([-2**31] * 3 + [-1, 7]), b=np.int64([-2**63] * 2 + [2**31, -1, 7]), c=np.uint32([2**31, 0, 2**31, 2**32 - 1, 7]))
np.savez('right.npz', **right)
for name, place in (('a', 3), ('b', 2), ('c', 4)):
    wrong = right[name].copy(); wrong[place] = 0
    np.savez(f'{name}.npz', **{**right, name: wrong}))");
  for (const std::string command : judging_commands) {
    expect(command + "right.npz", 0);
    for (const char* wrong : {"a.npz", "b.npz", "c.npz"}) expect(command + wrong, 1);
  }
  expect("tensorop test m.onnx --inputs in.npz -d all --expect right.npz", 0);
  expect("tensorop run cast in.npz:x -p to=i32 -d ref --expect right.npz:a", 1);
}

}  // namespace
}  // namespace tensorop
