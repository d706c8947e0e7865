#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

constexpr const char* against_numpy = "python '" TENSOROP_SOURCE_FOLDER "/app/tests/against_numpy.py' ";

TEST_CASE_FIXTURE(TestShell, ".npy outputs are numpy.save's bytes") {
  expect(fmt::format("{}output_bytes", against_numpy), 0);
}

TEST_CASE_FIXTURE(TestShell, "every kind of file gives NumPy's values") {
  expect(fmt::format("{}inputs", against_numpy), 0);
}

TEST_CASE_FIXTURE(TestShell, "rand: follows its documented definition") {
  expect(fmt::format("{}random_values", against_numpy), 0);
}

TEST_CASE_FIXTURE(TestShell, "show agrees with NumPy") {
  expect(fmt::format("{}show", against_numpy), 0);
}

TEST_CASE_FIXTURE(TestShell, "rand: is fixed for good") {
  expect("tensorop show rand:u8:4 rand:u8:4", 0, {"[111 126  25  77]", "[  0 124 195 240]"});
}

TEST_CASE_FIXTURE(TestShell, "what cannot be read is refused with its cause") {
  numpy(R"(
np.save('x.npy', np.zeros((2, 3), 'f4')); np.save('o.npy', np.array([{}])); np.save('c.npy', np.zeros(2, 'c8'))
np.save('r.npy', np.zeros(2, 'f4,i4')); np.savez('a.npz', first=np.zeros(999), second=[2])
data = bytearray(open('a.npz', 'rb').read()); data[4000] ^= 1; open('flipped.npz', 'wb').write(data)
open('huge.npy', 'wb').write(open('x.npy', 'rb').read().replace(b'(2, 3), }' + b' ' * 12, b'(2, 3000000000000), }')))");
  write("lfs.npy", "version https://git-lfs.github.com/spec/v1\n");
  expect("head -c -5 x.npy | tensorop show -", 2, {"standard input is cut short by 5 bytes"});
  expect("tensorop show huge.npy", 2, {"huge.npy is cut short by 23999999999976 bytes"});
  expect("tensorop show o.npy c.npy r.npy lfs.npy", 2, {"pickled", "complex", "records", "Git LFS"});
  expect("tensorop show a.npz:secnd", 2, {"did you mean 'second'", "first, second"});
  expect("tensorop show flipped.npz:first", 2, {"CRC"});
  expect("tensorop show <(head -c 99 a.npz)", 2, {"cut short"});
  expect("tensorop show raw:f32:2x3:x.npy", 2, {"takes 24 bytes: it has 152"});
  expect("tensorop show rand:u8:2:0..256", 2, {"from 0 to 255"});
  expect(R"(tensorop show '{"dtype":"i8","shape":[2],"data":[1,128]}')", 2, {"data[1] is 128"});
  expect("cat x.npy x.npy | tensorop show -", 0, {"the rest is ignored"});
}

TEST_CASE_FIXTURE(TestShell, "PNG and bare outputs read back, and pipes work both ways") {
  expect(R"(for t in u8:5x7 u16:5x7x2 u16:5x7x3 u8:5x7x4; do
              tensorop run copy rand:$t -o x.png -d ref; tensorop compare rand:$t x.png
              tensorop run copy <(cat x.png) -o x.bin -d ref; tensorop compare rand:$t raw:$t:x.bin
            done
            tensorop run copy rand:f32:9 -o /dev/stdout -d ref >y.npy; tensorop compare y.npy rand:f32:9
            mkfifo fifo; tensorop run copy y.npy -o fifo -d ref & cmp fifo y.npy; wait $!)",
         0);
  expect("tensorop run copy rand:f32:2x2 -o f.png", 2, {"a PNG holds u8 or u16"});
}

TEST_CASE_FIXTURE(TestShell, "a failed run harms no file and leaves none") {
  expect("tensorop run copy rand:f32:1x1x4x4 -o x.npy -d ref; cp x.npy before; ln -s x.npy link", 0);
  expect("tensorop run copy x.npy -o link", 2, {"--force"});
  expect("tensorop run copy rand:f32:4 --expect x.npy -o ./x.npy", 2, {"--force"});
  expect("tensorop run max_pool x.npy -p kernel_shape=2 -o y.npy -o no/i.npy", 2, {"no/i.npy"});
  expect("tensorop run max_pool x.npy -p kernel_shape=2 -o y.npy -o ./y.npy", 2, {"same file"});
  expect("ulimit -f 1; tensorop run copy rand:f32:9999 -o x.npy -d ref", 4, {"cannot write x.npy"});
  expect("tensorop run copy x.npy -o y.npy --dry-run; cmp x.npy before", 0, {"f32 1x1x4x4"});
  CHECK(run("ls -A").out == "before\nlink\nx.npy\n");
  expect("tensorop run absdiff x.npy x.npy -o link --force -d ref; test -L link; tensorop show x.npy", 0,
         {"16 zero"});
}

TEST_CASE_FIXTURE(TestShell, "parameters in every form") {
  const std::string pool = "tensorop run max_pool rand:f32:1x1x8x8 --dry-run ";
  numpy(
      R"(np.save('k.npy', [4, 2]); open('wide.json', 'w', encoding='utf-16').write('{"kernel_shape": [4, 2]}'))");
  write("sub/p.json", "\xef\xbb\xbf// window\r\n{\"kernel_shape\": \"@../k.npy\"}\r\n");
  for (const char* form : {"-p kernel_shape=4,2", "-p @sub/p.json", "-p @wide.json", "-p kernel_shape=@k.npy",
                           R"(-p kernel_shape=1 -p '{"KernelShape": [4, 2]}')"}) {
    expect(pool + form, 0, {"f32 1x1x5x7"});
  }
  write("bad.json", "{\r\n  \"kernel_shape\": [2 2]}");
  expect(pool + "-p @bad.json", 2, {"bad.json, line 2, column 22"});
  expect(pool + R"(-p "{'kernel_shape': (2, 2)}")", 2, {"Python dict"});
  expect(pool + R"(-p '{"pads": 1, "pads": 2}')", 2, {"repeated"});
  expect(pool + "-p '{\"pads\":" + std::string(9999, '[') + "'", 2, {"limit of 64"});
  expect(pool + "--verfy", 2, {"did you mean --verify"});
}

}  // namespace
}  // namespace tensorop
