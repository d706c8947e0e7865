// No command may lose or spoil a user's data, or pass over a test in silence.

#include <csignal>

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(ModelShell, "no output replaces the external data of a model that an input comes from") {
  onnx(R"(
np.ones(4, 'f4').tofile('w.bin'); np.ones(4, 'f4').tofile('v.bin'); np.save('u.npy', np.ones(4, 'f4'))
chain('w.onnx', [node('Add', 'x,W', 'y')],
      [external(name[0].upper(), 'f4', [4], location=name) for name in ('w.bin', 'v.bin', 'u.npy')])
json.dump({'cases': [{'name': 'a', 'op': 'neg', 'inputs': ['w.onnx:W'], 'expect': ['u.npy']}]}, open('c.json', 'w')))");
  expect("cksum w.bin v.bin u.npy > before", 0);
  for (const char* command :
       {"run neg w.onnx:W -d ref -o w.bin", "run neg w.onnx:W -d ref -o ./v.bin",
        "run neg [1,2,3,4] --expect w.onnx:W -d ref -o w.bin", "run neg w.onnx:W --then abs -d ref -o w.bin",
        "bench neg w.onnx:W -d ref --csv w.bin", "compare w.onnx:W w.onnx:V --heatmap w.bin",
        "test c.json -d ref --junit w.bin"})
    expect(std::string("tensorop ") + command, 2, {"the data of w.onnx"});
  expect("tensorop test c.json --update --force", 1, {"is also an input"});
  expect("cksum w.bin v.bin u.npy | cmp - before", 0);
}

TEST_CASE_FIXTURE(ModelShell, "a dump replaces an older one whole or not at all, and keeps other files") {
  onnx(R"(
chain('old.onnx', [node('Neg', 'x', 'gone'), node('Abs', 'gone', 'kept'), node('Neg', 'kept', 'y')])
chain('new.onnx', [node('Neg', 'x', 'a'), node('Concat', ','.join('a' * 999), 'y', axis=0)]))");
  const std::string dump = "tensorop run new.onnx [3,4] -d ref --dump ";
  expect(
      "tensorop run old.onnx [1,2] -d ref --dump d; cp image.npy d/mine.npy; mv d/kept.npy d/renamed.npy;"
      "ls -A d > names; cksum d/* > before",
      0);
  expect("ulimit -f 4; " + dump + "d", 4, {"cannot write d/y.npy"});
  expect("ls -A d | cmp - names; cksum d/* | cmp - before", 0);
  expect("ulimit -f 4; " + dump + "fresh", 4);
  expect("test ! -e fresh; " + dump + "d; tensorop test new.onnx --expect d -d ref", 0);
  numpy(R"(import os
stamped = 'user.tensorop.dump' in os.listxattr('d/y.npy')
assert set(os.listdir('d')) == {'a.npy', 'mine.npy', 'renamed.npy', 'x.npy', 'y.npy'} | (set() if stamped else {'gone.npy'})
assert np.load('d/x.npy').tolist() == [3, 4])");
  const auto interrupted = [](int signal) {
    return fmt::format(
        "FAULT='rename 2 signal {}' LD_PRELOAD='{}' tensorop run new.onnx [5,6] -d ref --dump d || exit $?",
        signal, TENSOROP_FAULT_SHIM);
  };
  expect(interrupted(SIGTERM), 128 + SIGTERM);
  numpy("assert np.load('d/x.npy')[0] == 5 and np.load('d/y.npy')[0] == -5");
  expect(interrupted(SIGKILL), 128 + SIGKILL);
  expect("tensorop test new.onnx --expect d -d ref", 2, {"may mix two runs"});
  expect(dump + "d; tensorop test new.onnx --expect d -d ref", 0);
}

TEST_CASE_FIXTURE(TestShell, "a golden that the disk will not take is exit 4") {
  write("c.json",
        R"({"cases": [{"name": "a", "op": "neg", "inputs": ["rand:f32:9999"], "expect": ["y.npy"]}]})");
  expect("ulimit -f 8; tensorop test c.json --update", 4, {"cannot write y.npy"});
  expect("test ! -e y.npy", 0);
}

TEST_CASE_FIXTURE(ModelShell, "a folder's tests are all run or refused") {
  const std::string one_case = R"({"name": "a", "op": "neg", "inputs": ["rand:f32:3"]})";
  write("all/good.json", R"({"cases": [)" + one_case + "]}");
  write("all/params.json", R"({"axis": 1})");
  expect("tensorop run neg [1] -d ref --json > all/run.json; tensorop test all -d ref", 0, {"1 passed"});
  for (const std::string& text : {R"({"case": [)" + one_case + "]}", R"({"tests": [)" + one_case + "]}",
                                  "[" + one_case + "]", one_case}) {
    write("all/slip.json", text);
    expect("tensorop test all -d ref", 2, {"slip.json", "1 passed"});
  }
  expect("rm all/slip.json; mkdir -p all/onnx/test_data_set_0; tensorop test all -d ref", 2,
         {"no model.onnx"});
  onnx(R"(
chain('all/onnx/model.onnx', [node('Neg', 'x', 'y')])
for name, port_name in ('input', 'x'), ('output', 'y'):
    open(f'all/onnx/test_data_set_0/{name}_0.pb', 'wb').write(tensor(port_name, np.ones(2, 'f4'))))");
  expect("tensorop test all -d ref", 1, {"1 passed, 1 failed"});
}

TEST_CASE_FIXTURE(TestShell, "an archive that -o wrote is the golden of all its outputs") {
  for (const std::string call : {"top_k rand:f32:3x9 -p k=2", "split rand:f32:12 -p num_outputs=12",
                                 "max_pool rand:f32:1x1x4x4 -p kernel_shape=2"}) {
    for (const char* archive : {"a.npz", "a.safetensors"}) {
      const std::string run = "tensorop run " + call + " -d ref ";
      expect(run + "-o " + archive + "; " + run + "--expect " + archive, 0, {"ok for output 2"});
      expect(run + "--seed 1 --expect " + archive, 1, {"MISMATCH for output 2"});
    }
  }
  write("c.json", R"({"cases": [{"name": "a", "op": "max_pool", "params": {"kernel_shape": 2},
                                 "inputs": ["rand:f32:1x1x4x4"], "expect": ["a.npz"]}]})");
  expect("tensorop test c.json -d ref", 0);
}

#ifdef TENSOROP_OPENCL
struct WrongKernel : TestShell {
  WrongKernel() {
    write("k.cl", R"(kernel void k(global const float* x, global float* y) {
  int i = get_global_id(0);
  y[i] = RESULT;
})");
  }

  void write_case(const std::string& input, const std::string& result) const {
    write("c.json",
          fmt::format(R"({{"cases": [{{"name": "a", "op": "neg", "inputs": ["{}"], "expect": ["y.npy"],
                                    "kernel": {{"file": "k.cl", "defines": ["RESULT={}"]}}}}]}})",
                      input, result));
  }
};

TEST_CASE_FIXTURE(WrongKernel, "--update stores the reference's answer, and never a user's kernel's") {
  write_case("[1,2]", "x[i]");
  for (const char* flags : {"", " --force"}) {
    expect(std::string("tensorop test c.json --update -d cl") + flags, 1, {"2 of 2 elements differ"});
    numpy("assert np.load('y.npy').tolist() == [-1, -2]");
  }
}

TEST_CASE_FIXTURE(TestShell, "a wrong built-in kernel gives no golden, and fails a chain's JSON") {
  expect("mkdir mine; sed 's/^  FORMULA;/  return inputs[0];/' '" TENSOROP_SOURCE_FOLDER
         "/portable/map/map_chunk.inc' > mine/map_chunk.inc",
         0);
  write("c.json", R"({"cases": [{"name": "a", "op": "abs", "inputs": ["[-1,-2]"], "expect": ["y.npy"]}]})");
  expect("tensorop test c.json --update -d cl --kernel-dir mine", 1,
         {"the reference does not confirm this result"});
  expect(
      "test ! -e y.npy; tensorop run abs [-1] --then transpose --verify -d cl --kernel-dir mine --json > "
      "r.json",
      1);
  numpy(
      "assert [(c['step'], c['match']) for c in json.load(open('r.json'))['checks']] == [(0, False), (1, "
      "True)]");
}

TEST_CASE_FIXTURE(WrongKernel, "a user's kernel is checked whole, and on a second draw") {
  expect(
      "tensorop bench relu rand:f32:2048x2048 --hot --kernel k.cl -D 'RESULT=i/2048==1000?42:fmax(x[i],0)'",
      1, {"2048 of 4194304 elements differ", "1 row checked on a sample"});
  expect("tensorop run neg rand:f32:1 -d ref -o y.npy", 0);
  const std::string rote =
      run("python -c \"import numpy; print(float(numpy.load('y.npy')[0]), end='')\"").out;
  expect("tensorop run neg rand:f32:1 --kernel k.cl -D RESULT=" + rote, 1,
         {"verify  ok", "redraw  MISMATCH"});
  expect("tensorop bench neg rand:f32:1 --hot --kernel k.cl -D RESULT=" + rote, 1, {"on a second draw"});
  write_case("rand:f32:1", rote);
  expect("tensorop test c.json -d cl", 1, {"on a second draw"});
  write_case("rand:f32:1", "-x[i]");
  expect("tensorop test c.json -d cl", 0);
}
#endif

}  // namespace
}  // namespace tensorop
