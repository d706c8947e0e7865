// --then, and the literals that chains are mostly written with.

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(TestShell, "a chain gives the bits of separate commands") {
  expect(R"(
tensorop run cast rand:u8:9x11x3 -p to=f32 --then div 255 -o chained.npy --then add rand:f32:3 --then=softmax --verify --seed 3 --json > chain.json
tensorop run cast rand:u8:9x11x3 -p to=f32 --seed 3 -o - | tensorop run div - 255 -o - |
  tensorop run add - rand:f32:3 --seed 3 -o - | tensorop run softmax - -o piped.npy
cmp chained.npy piped.npy
tensorop bench neg rand:f32:99 --then mul -2 -d ref --json > bench.json)",
         0);
  numpy(R"(
steps = json.load(open('chain.json'))['steps']
assert [step['op'] for step in steps] == ['cast', 'div', 'add', 'softmax']
assert all(step['checks'][0]['match'] for step in steps)
rows = json.load(open('bench.json'))['cases']
assert [row['op'] for row in rows] == ['neg', 'mul'] and np.isclose(sum(row['share'] for row in rows), 1))");
}

TEST_CASE_FIXTURE(TestShell, "a suite's chain is swept and reseeded in every step") {
  write("golden.json", R"({"cases": [{"name": "c", "op": "neg", "inputs": [1.0], "expect": ["y.npy"],
                                      "then": [{"op": "add", "inputs": ["rand:f32:4"]}]}]})");
  expect("tensorop test golden.json --update; tensorop bench golden.json -d ref --seed 1", 0,
         {"goldens are not checked"});
  write("swept.json", R"({"cases": [{"name": "c", "op": "neg", "inputs": [1.0],
                                     "then": [{"op": "add", "inputs": ["rand:f32:{N}"]}]}]})");
  expect("tensorop bench swept.json -d ref --sweep N=2,3", 0, {"c N=2: 2 add", "c N=3: 1 neg"});
}

TEST_CASE_FIXTURE(TestShell, "a step may follow one whose shape depends on the data") {
  expect("tensorop run non_zero [0,5,0,7] --then reshape -p shape=2 --then mul 10 --expect [10,30] -d ref",
         0);
}

TEST_CASE_FIXTURE(TestShell, "a step is given the device, the notes and the plan of a command of its own") {
  // Only the reference keeps an infinite weight to its own outputs.
  expect(
      "tensorop run neg [[[-1.0,-2]]] --then conv_transpose [[[inf,1]]] --then abs --expect [[[inf,inf,2]]] "
      "--json"
      " > auto.json",
      0);
  expect("tensorop run neg [[[-1.0]]] --then conv_transpose [[[inf]]] -d auto --verify", 3,
         {"step 2:", "not finite"});
  expect("tensorop run neg 1 --then abs --verify -d ref", 0, {"compares the reference with itself"});
  expect("tensorop run neg [1,2] --then gather 2 --dry-run -d ref", 2, {"step 2: gather", "is 2"});
  expect(
      "for flag in --dry-run -q; do tensorop run neg rand:f32:999999 --then abs --max-memory 1M $flag --json"
      " -d auto > shards$flag.json; done",
      0);
  numpy(R"(
steps = lambda name: json.load(open(name))['steps']
assert [step['kernels'] == ['reference'] for step in steps('auto.json')] == [False, True, False]
planned, ran = ([step['windows'] for step in steps(f'shards{flag}.json')] for flag in ('--dry-run', '-q'))
assert planned == ran and min(ran) > 1)");
}

TEST_CASE_FIXTURE(TestShell, "a dry run gives the shards of a large last step whose input is on the host") {
  expect(
      "for flag in --dry-run -q; do tensorop run neg rand:f32:40000000 --then abs --max-memory 200M -d gles"
      " $flag --json > shards$flag.json; done",
      0);
  numpy(R"(
planned, ran = ([step['windows'] for step in json.load(open(f'shards{flag}.json'))['steps']] for flag in ('--dry-run', '-q'))
assert planned == ran and min(ran) > 1, (planned, ran))");
}

TEST_CASE_FIXTURE(TestShell,
                  "a chain with no room for its carried bounds fails no golden that they might pass") {
  expect("tensorop run identity rand:f32:99999 -d ref -o x.npy", 0);
  numpy(
      R"(honest = np.nextafter(np.exp(np.load('x.npy').astype('f8')).astype('f4'), np.float32(9)) - np.float32(1)
np.save('honest.npy', honest)
np.save('scaled.npy', honest * np.float32(1.001)))");
  const std::string run = "tensorop run exp x.npy --then sub 1 -d ref --expect ";
  expect(run + "honest.npy --max-memory 1G", 0);
  expect(run + "honest.npy --max-memory 32M", 3, {"raise --max-memory"});
  expect(run + "scaled.npy --max-memory 32M", 1);
}

TEST_CASE_FIXTURE(TestShell, "a fault in a chain names its step, and nothing is written") {
  expect("tensorop run relu rand:f32:4 -o x.npy -d ref -q; cp x.npy before.npy", 0);
  expect("tensorop run neg x.npy --then add rand:f32:5 --then abs -o y.npy", 2, {"step 2: add"});
  expect("tensorop run neg x.npy --then gather 4 -o y.npy", 2, {"step 2: gather", "is 4"});
  expect("tensorop run neg x.npy --then abs -o x.npy", 2, {"--force"});
  expect("tensorop run neg x.npy --then -o y.npy", 2, {"--then wants an operator"});
  expect("tensorop run neg x.npy --then abs -o m.onnx:k", 2, {"only to a .npz"});
  expect("test ! -e y.npy; cmp x.npy before.npy", 0);
}

TEST_CASE_FIXTURE(TestShell, "a literal has the type that the operator needs there") {
  const auto gives = [&](const std::string& call, const std::string& type, const std::string& values) {
    expect(fmt::format("tensorop run {} --expect '{}' -d ref", call, values), 0, {"output  " + type});
  };
  gives("mul rand:f16:2:3..3 -0.5", "f16", "[-1.5, -1.5]");
  gives("add rand:i64:1:1..1 9007199254740993", "i64", "[9007199254740994]");
  gives("gather '[[1.5, 2], [3, -inf]]' [1,0]", "f32 2x2", "[[3, -inf], [1.5, 2]]");
  gives("where [true,false] 7 rand:i16:2:1..1", "i16", "[7, 1]");
  gives("quantize_linear [1,-1] 0.5 128", "u8", "[130, 126]");
  gives("mod 16777217 2", "i64", "1");
  gives("clip -inf -p min=0", "f32 scalar", "0");
  expect("tensorop run mul rand:u8:4 0.5", 2, {"must be u8 there, which cannot hold 0.5"});
  expect("tensorop run add rand:u8:4 256", 2, {"from 0 to 255"});
  expect("tensorop run add rand:f16:4 1e6", 2, {"cannot hold 1e6"});
  expect("tensorop run add rand:f32:4 '[[1],[2,3]]'", 2, {"rows of one length"});
  expect("tensorop run add rand:f32:4 [1,2", 2, {"a ']' for each '['"});
  expect("tensorop run add rand:i8:4 [1,2,3]", 2, {"broadcast"});
  expect("tensorop run neg rand:i8:2:3..3 -o x.npy -d ref -q; tensorop compare [-3,-3] x.npy", 0);
  // A file of that name wins.
  expect("tensorop run neg 5 -o - -d ref -q > 2; tensorop run neg 2 --expect 5 -d ref; rm 2", 0);
  write("cases.json",
        R"({"cases": [{"name": "a", "op": "add", "inputs": [[1, "inf"], 2], "expect": [[3, "inf"]]}]})");
  expect("tensorop test cases.json -d ref", 0, {"1 passed"});
}

}  // namespace
}  // namespace tensorop
