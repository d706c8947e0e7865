// Users' text stays text, and their inputs stay as they are.

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(TestShell, "no escape code in a name reaches any output") {
  numpy(R"(
name = 'a\x1b]0;title\x07\x9b2J\rb\u202e\u2066\u200b\ufeff\U000e0041'
index = json.dumps({key: {'dtype': 'F32', 'shape': [2], 'data_offsets': [at, at + 8]} for key, at in ((name, 0), ('b', 8))})
open('x.safetensors', 'wb').write(len(index).to_bytes(8, 'little') + index.encode() + bytes(16))
json.dump({'cases': [{'name': name, 'op': 'abs', 'inputs': ['x.safetensors:' + name], 'expect': ['rand:f32:2']},
                     {'name': name + '2', 'op': name, 'inputs': [name]}]}, open('bad.json', 'w'))
json.dump({'cases': [{'name': name, 'op': 'abs', 'inputs': ['x.safetensors:' + name]}]}, open('good.json', 'w')))");
  expect(
      R"({ tensorop show x.safetensors; tensorop show x.safetensors --json; tensorop show x.safetensors:missing || true
              tensorop test bad.json -d ref --junit - || true; tensorop test bad.json -d ref --json || true
              tensorop test bad.json -d ref || true
              tensorop bench good.json -d ref --csv -; tensorop bench good.json -d ref --plot -; } >said 2>&1)",
      0);
  numpy(R"(
said = open('said', newline='').read()
assert said.count('title') >= 8 and not set(said) & set('\x1b\x07\x9b\r\u202e\u2066\u200b\ufeff\U000e0041'))");
}

TEST_CASE_FIXTURE(TestShell, "no CSV cell is a formula") {
  numpy(R"(json.dump({'cases': [{'name': name, 'op': 'copy', 'inputs': ['rand:u8:9']}
                                for name in ('=1+1', '@x', '-x', ' +x')]}, open('c.json', 'w')))");
  expect("tensorop bench c.json -d ref --csv -", 0, {"\n'=1+1,", "\n'@x,", "\n'-x,", "\n' +x,"});
}

TEST_CASE_FIXTURE(TestShell, "--update --force never replaces an input, however it is spelt") {
  numpy("np.save('x.npy', np.float32([1, 2]))");
  expect("cp x.npy kept.npy; mkdir sub; ln -s x.npy soft.npy; ln x.npy hard.npy", 0);
  for (const char* golden : {"x.npy", "./x.npy", "sub/../x.npy", "soft.npy", "hard.npy"}) {
    write("c.json",
          fmt::format(R"({{"cases": [{{"name": "a", "op": "neg", "inputs": ["x.npy"], "expect": ["{}"]}}]}})",
                      golden));
    expect("tensorop test c.json -d ref --update --force", 1, {"is also an input"});
    expect("cmp x.npy kept.npy", 0);
  }
  write("c.json",
        R"({"cases": [{"name": "a", "op": "neg", "inputs": ["x.npy"], "expect": ["new/../soft.npy"]}]})");
  expect("tensorop test c.json -d ref --update --force", 1);
  expect("cmp x.npy kept.npy", 0);

  write("c.json", R"({"cases": [{"name": "a", "op": "copy", "inputs": ["x.npy"], "expect": ["y.npy"]},
                                {"name": "b", "op": "neg", "inputs": ["y.npy"], "expect": ["here/y.npy"]}]})");
  expect("ln -s . here; tensorop test c.json -d ref --update --force", 1, {"was just written"});
  expect("tensorop compare y.npy kept.npy", 0);
}

TEST_CASE_FIXTURE(
    TestShell, "the command that reproduces a failure finds a case with invisible characters in its name") {
  write("cases.json",
        R"({"cases": [{"name": "a\u202e'\u0007b", "op": "neg", "inputs": [1], "expect": [1]}]})");
  expect(R"sh(eval "$(tensorop test cases.json -d ref | sed -n 's/^ *reproduce: //p')")sh", 1, {"1 failed"});
}

}  // namespace
}  // namespace tensorop
