#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(TestShell, "run verifies on each back end, and reports as JSON") {
  expect(R"(for d in cl gles; do
              tensorop run average_pool rand:f32:2x3x9x9 -p kernel_shape=3 -d $d --verify --json -o - >y.npy 2>$d.json
            done)",
         0);
  numpy(R"(
for d in 'cl', 'gles':
    r = json.load(open(d + '.json'))
    assert r['device']['backend'] == d and r['params']['strides'] == [1, 1] and r['kernels']
    assert r['outputs'] == [{'dtype': 'f32', 'shape': list(np.load('y.npy').shape)}]
    assert r['bytes'] == 4 * 6 * (81 + 49) and r['checks'][0]['elements'] == 6 * 49
    assert set('setup load compile upload kernel download save total'.split()) <= set(r['time_ms']))");
  expect("tensorop run copy rand:u8:9 --expect rand:u8:9:0..1 -d ref -q", 1, {"MISMATCH"});
  expect("tensorop run copy rand:u8:9 -d no-such-device", 3);
}

TEST_CASE_FIXTURE(TestShell, "messages count outputs from 1") {
  expect("tensorop run split rand:u8:2:1..1 --expect rand:u8:1:1..1 --expect rand:u8:1:3..3 -d ref -q", 1,
         {"MISMATCH for output 2"});
  write("a.json", R"({"cases": [{"name": "a", "op": "split", "inputs": ["rand:u8:2:1..1"],
                                "expect": ["rand:u8:1:1..1", "rand:u8:1:3..3"]}]})");
  expect("tensorop test a.json -d ref", 1, {"output 2: "});
}

TEST_CASE_FIXTURE(TestShell, "compare says where and by how much") {
  numpy(R"(
e = np.ones((2, 3, 4, 5), 'f4'); np.save('e.npy', e); np.save('nhwc.npy', e.transpose(0, 2, 3, 1))
e[1, 0, 2, 4] = 1.5; e[1, 2, 1, 3] = 0.75; np.save('a.npy', e))");
  expect("tensorop compare a.npy e.npy --heatmap h.png", 1,
         {"2 of 120 elements differ", "at [1, 0, 2, 4]: actual 1.5, expected 1", "[1, 0:3, 1:3, 3:5]",
          "--atol 0.5,"});
  expect("tensorop compare a.npy e.npy --atol 0.5", 0);
  expect("tensorop compare a.npy e.npy --atol 0.49 --json >r.json", 1);
  expect("tensorop compare e.npy nhwc.npy", 1, {"shapes differ", "actual is NCHW and expected is NHWC"});
  expect("tensorop run copy h.png -o h.npy -d ref", 0);
  numpy(R"(
r = json.load(open('r.json'))
assert (r['match'], r['mismatches'], r['worst_index'], r['max_ulp']) == (False, 1, [1, 0, 2, 4], 2**22)
assert (np.load('h.npy')[..., 0] == 255).sum() == 2 * 32 * 32)");
}

TEST_CASE_FIXTURE(TestShell, "test goes on past bad cases, and its JUnit holds any name") {
  write("g/a.json", R"({"cases": [
    {"name": "good", "op": "copy", "inputs": ["rand:u8:3"]},
    {"name": "<'&\u0001\uffff*", "op": "copy", "inputs": ["rand:u8:3"], "expect": ["rand:u8:3:0..0"]},
    {"name": "known", "op": "copy", "inputs": ["rand:u8:3"], "expect": ["rand:u8:3:0..0"], "xfail": ["ref"]},
    {"name": "mended", "op": "copy", "inputs": ["rand:u8:3"], "xfail": ["r*"]},
    {"name": "refused", "op": "absdiff", "inputs": ["rand:u8:3"], "refused": true},
    {"name": "accepted", "op": "copy", "inputs": ["rand:u8:3"], "refused": true},
    {"name": "no file", "op": "pad", "params": {"x": 1, "pads": "@p.npy"}, "inputs": [], "refused": true},
    {"name": "no op", "op": "cpy", "inputs": ["rand:u8:3"], "refused": true}]})");
  write("g/params.json", "{}");
  expect("tensorop test g -d ref --junit r.xml --save-failures f --json >r.json", 1);
  numpy(R"(
import subprocess, xml.etree.ElementTree as xml
cases = json.load(open('r.json'))['cases']
assert [c['name'] for c in cases if c['status'] == 'passed'] == ['good', 'known', 'refused']
assert len(xml.parse('r.xml').findall('.//failure')) == 5
for command in cases[1]['reproduce'], 'tensorop test f -d ref':
    again = subprocess.run(command, shell=True, capture_output=True)
    assert again.returncode == 1 and b'0 passed, 1 failed' in again.stdout and b'3 of 3' in again.stdout)");
  expect("tensorop test g -d ref --shard 1/4", 0, {"good", "refused", "2 passed"});
  expect("tensorop test g --filter nothing", 2, {"no case"});
  expect("mkdir empty; tensorop test empty", 2, {"no case"});
  write("g/0.json", R"({"cases": [{"name": "good", "op": "copy", "inputs": [], "rtoll": 1}]})");
  write("g/1.json", R"({"cases": [)");
  expect("tensorop test g -d ref --filter good", 2,
         {"did you mean \"rtol\"", "1.json, line 1", "1 passed, 2 failed"});
}

TEST_CASE_FIXTURE(TestShell, "--update writes missing goldens, and replaces one only by force") {
  write("g/c.json",
        R"({"cases": [{"name": "a", "op": "copy", "inputs": ["rand:f32:9"], "expect": ["out/y.npy"]}]})");
  expect("tensorop test g -d ref", 1, {"--update writes it"});
  expect("tensorop test g --update; cp g/out/y.npy first", 0, {"wrote g/out/y.npy", "on ref"});
  expect("tensorop test g --update --seed 1", 1, {"--force"});
  expect("cmp first g/out/y.npy; tensorop test g -d all", 0, {"cl:0", "gles:0"});
  expect("tensorop test g --update --force --seed 1; tensorop test g -d ref --seed 1", 0, {"wrote"});
}

TEST_CASE_FIXTURE(TestShell, "an unsupported case is not a passed one") {
  write("c.json", R"({"cases": [{"name": "a", "op": "absdiff", "inputs": ["rand:f64:9", "rand:f64:9"]}]})");
  expect("tensorop test c.json -d gles", 3, {"0 passed, 0 failed, 1 unsupported"});
  expect("tensorop test c.json -d gles --allow-unsupported", 0);
}

TEST_CASE_FIXTURE(TestShell, "the operator reference is current") {
  INFO("To refresh it: build/tensorop ops --markdown > docs/operator-reference.md");
  expect("tensorop ops --markdown | diff '" TENSOROP_SOURCE_FOLDER "/docs/operator-reference.md' -", 0);
}

TEST_CASE_FIXTURE(TestShell, "help, operator pages and completion") {
  expect(
      "for c in run test compare show devices ops completion; do tensorop $c -h | grep -A1 Examples | grep "
      "\"tensorop $c\"; done",
      0);
  expect("tensorop ops --json >ops.json; tensorop ops AveragePool", 0, {"count_include_pad", "PyTorch"});
  numpy(R"(
import subprocess
for op in json.load(open('ops.json'))['ops']:
    subprocess.run(op['example'] + ' -d ref', shell=True, check=True, capture_output=True)
    assert op['types']['cl'] == op['types']['ref'], op['name'])");
  expect("tensorop shwo", 2, {"did you mean 'show'"});
  CHECK(run("tensorop completion --line 'tensorop run -d cl max_pool x -p ker'").out ==
        "keys\nkernel_shape=\n");
  CHECK(run(R"(source <(tensorop completion bash); COMP_LINE='tensorop run pad -p mode=ref' COMP_POINT=99
               _tensorop tensorop ref; echo "${COMPREPLY[@]}")")
            .out == "reflect\n");
}

}  // namespace
}  // namespace tensorop
