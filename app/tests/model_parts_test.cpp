// extract, bisect, and the parts that --save-failures writes.

#include <csignal>

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

constexpr const char* long_chain =
    R"(nodes = [node('Tanh' if i % 2 else 'Neg', f'v{i}' if i else 'x', f'v{i + 1}', f'<{i}>') for i in range(499)]
chain('long.onnx', nodes + [node('Add', 'v499,v20', 'y', '<499>')], shape=[4]))";

/// Fails on a folder whose model has all the nodes that follow it.
constexpr const char* has_nodes = R"(folder=$1; shift
for name; do grep -qaF "<$name>" "$folder/model.onnx" || exit 0; done
echo "found $*"; exit 7
)";

TEST_CASE_FIXTURE(ModelShell,
                  "extract writes a test folder that has the reference's values and keeps symbols") {
  expect(R"(tensorop extract net.onnx image.npy --from block.add --to head.mean --to block.pool -o a/part
tensorop run net.onnx image.npy -d ref --dump values.npz
tensorop compare a/part/test_data_set_0/input_0.pb values.npz:block.add --ulp 0
tensorop compare a/part/test_data_set_0/output_1.pb values.npz:block.pool --ulp 0
tensorop test a/part -d all; tensorop show a/part/model.onnx)",
         0, {"block.add: f32 [batch, 8, 16, 24]", "block.pool: f32 [batch, 8, 8, 12]"});
  expect("tensorop extract net.onnx image.npy -o whole; tensorop test whole -d ref", 0, {"of 11 nodes"});
}

TEST_CASE_FIXTURE(ModelShell, "extract takes functions, subgraphs, sequences and external data along") {
  onnx(R"(np.arange(600, dtype='f4').tofile('w.bin')
twice = function('Twice', 'a', 'b', [node('Neg', 'a', 'n'), node('Sub', 'a,n', 'b')])
unused = function('Unused', 'a', 'b', [node('Neg', 'a', 'b')])
branch = graph([node('Add', 'double,w', 'inner')], [], [port('inner')])
chain('m.onnx', [node('SequenceConstruct', 'x,x', 'list'), node('SequenceAt', 'list,zero', 'first'),
                 node('local.Twice', 'first', 'double', 'call'), node('If', 'yes', 'y', then_branch=branch, else_branch=branch)],
      [external('w', 'f4', [600], location='w.bin'), tensor('yes', True), tensor('zero', 0, 'i8')], functions=[twice, unused]))");
  expect("tensorop extract m.onnx rand:f32:600 --from call/n -o part", 2, {"inside a function"});
  expect(
      R"(tensorop extract m.onnx rand:f32:600 --from list -o part; rm m.onnx w.bin; tensorop test part -d ref
grep -qa Twice part/model.onnx; ! grep -qa Unused part/model.onnx)",
      0, {"of 3 nodes", "1 passed"});
}

TEST_CASE_FIXTURE(ModelShell, "extract refuses bad ends, and replaces a model only when forced") {
  const std::string extract = "tensorop extract net.onnx image.npy -o new/part ";
  expect(extract + "--to block.pol", 2, {"did you mean 'block.pool'?"});
  expect(extract + "--from block.pool --to block.add", 2, {"no --to depends on --from 'block.pool'"});
  expect(extract + "--from block.add --to block.add", 2, {"both"});
  expect(extract + "--to image", 2, {"no node makes"});
  expect("test ! -e new", 0);
  expect("tensorop extract net.onnx image.npy -o image.npy", 2, {"not a folder"});
  expect(extract + "--to block.add --to block.pool; echo mine >new/part/notes", 0);
  expect(extract, 2, {"--force"});
  expect(extract + "--force; tensorop test new/part -d ref; cat new/part/notes; ! ls new/part/*/output_1.pb",
         0, {"mine"});
  expect("tensorop extract new/part/model.onnx image.npy -o new/part --force", 2,
         {"which this command reads"});
}

TEST_CASE_FIXTURE(ModelShell, "bisect takes a fault to the nodes that it needs, in few tries") {
  onnx(long_chain);
  write("has.sh", has_nodes);
  numpy(R"(import subprocess
for needed in [0], [499], [311, 312], [19, 499], [3, 470], [100, 101, 102]:
    words = ['tensorop', 'bisect', 'long.onnx', '-o', 'part', '--force', '--json', '--', 'sh', 'has.sh', '{}', *map(str, needed)]
    found = json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)
    assert found['nodes'] == [f'<{i}>' for i in needed] and found['tries'] <= 25, found
    assert found['ending'] == 'exit 7' and found['message'].startswith('found'))");
  expect("tensorop test part -d ref; sh has.sh part 100 101 102", 7, {"1 passed"});
}

TEST_CASE_FIXTURE(ModelShell,
                  "bisect gives the command its words as they are, and constants as initialisers") {
  onnx(
      R"(chain('m.onnx', [node('Neg', 'w', 'minus', '<0>'), node('Mul', 'x,minus', 'y', '<1>')], [tensor('w', [2], 'f4')], [1]))");
  write(
      "words.sh",
      R"(printf '%s|' "${@:2}" >words; test -f "${1#in=}" && grep -qaF '<1>' "${1#in=}" && exit 1; exit 0)");
  expect(
      "tensorop bisect m.onnx -o part -- bash words.sh in={}/model.onnx --json '' '$(touch x)' '[a,b]' -- "
      "--help; cat words; test ! -e x",
      0, {"--json||$(touch x)|[a,b]|--|--help|"});
  expect("tensorop show part/model.onnx:minus", 0, {"-2"});
}

TEST_CASE_FIXTURE(ModelShell, "bisect refuses a command that cannot show a fault, and writes nothing") {
  const std::string bisect = "tensorop bisect net.onnx image.npy -o part ";
  expect(bisect + "-- true {}", 2, {"exits with 0 on the whole model"});
  expect(bisect + "-- ./missing {}", 2, {"cannot start './missing'"});
  expect(bisect + "-- false", 2, {"has no {}"});
  expect(bisect, 2, {"COMMAND is missing"});
  expect("test ! -e part; " + bisect + "-- false {}", 0, {"no try passed"});
}

TEST_CASE_FIXTURE(ModelShell, "an interrupted bisect leaves the smallest part so far") {
  onnx(long_chain);
  write("stop.sh", "echo >>tries; [ $(wc -l <tries) -lt 4 ] || { kill -TERM $PPID; exec sleep 60; }; exit 1");
  expect("mkdir scratch; TMPDIR=$PWD/scratch tensorop bisect long.onnx -o part -- sh stop.sh {}",
         128 + SIGTERM, {"part has the smallest part so far, of 125 nodes"});
  expect("rmdir scratch; tensorop test part -d ref; tensorop show part/model.onnx", 0, {"of 125 nodes"});
}

TEST_CASE_FIXTURE(ModelShell, "a failure's part of the model starts at the last values that the dump has") {
  onnx(
      R"(chain('m.onnx', [node('Neg', 'x', 'a'), node('Abs', 'a', 'b', 'abs'), node('Sqrt', 'b', 'c', 'root'), node('Neg', 'c', 'y')], shape=[1])
np.savez('d.npz', **{name: np.float32([value]) for name, value in dict(x=4, a=9, c=5, y=-5).items()}))");
  expect("tensorop test m.onnx --expect d.npz -d ref --save-failures f", 1, {"saved: f/a.ref/model.onnx"});
  expect(R"(tensorop compare f/root.ref/test_data_set_0/input_0.pb [9]
tensorop compare f/root.ref/test_data_set_0/output_0.pb [3]
tensorop compare f/a.ref/test_data_set_0/output_0.pb [-4]
tensorop show f/root.ref/model.onnx)",
         0, {"of 2 nodes"});
}

}  // namespace
}  // namespace tensorop
