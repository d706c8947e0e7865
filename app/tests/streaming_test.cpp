// The commands on tensors that are larger than --max-memory.

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

#ifdef TENSOROP_GLES
constexpr const char* device = "gles";
#else
constexpr const char* device = "auto";
#endif

TEST_CASE_FIXTURE(TestShell, "every kind of input and output goes through shards") {
  numpy(R"(
x = np.random.default_rng(0).integers(0, 999, (130, 70, 3, 99)).astype('u2')
np.save('c.npy', x); np.save('f.npy', np.asfortranarray(x).astype('>u2', order='F')); x.tofile('x.bin')
np.savez_compressed('z.npz', np.asfortranarray(x)); np.save('right.npy', np.ascontiguousarray(x.T)))");
  for (const char* target : {device, "ref"}) {
    expect(fmt::format(R"(flip() {{ tensorop run transpose "$@" --max-memory 1M -d {} -q; }}
                          for input in c.npy f.npy z.npz raw:u16:130x70x3x99:x.bin; do
                            flip $input -o y.npy; cmp y.npy right.npy
                            tensorop compare $input c.npy --max-memory 1M
                          done
                          cat c.npy | flip - -o - --verify --expect right.npy | cmp - right.npy
                          tensorop run transpose rand:f16:999x1001 -o right.bin -d ref
                          flip rand:f16:999x1001 -o y.bin; cmp y.bin right.bin)",
                       target),
           0);
  }
  expect(R"(tensorop show z.npz --max-memory 1M | tail -n +2 >streamed
            tensorop show c.npy | tail -n +2 | tee whole; cmp streamed whole)",
         0, {"998"});
}

TEST_CASE_FIXTURE(TestShell, "reports count the shards, and their phases add up") {
  const std::string call = fmt::format("tensorop run abs rand:f32:1000000 -d {} --max-memory 2MiB ", device);
  expect(call + "--verify", 0, {"map, in 8 shards", "ok against ref"});
  expect(call + "--dry-run", 0, {"map, in 8 shards"});
  expect(call + "-o y.npy --json >report.json", 0);
  numpy(R"(
report = json.load(open('report.json')); times = report['time_ms']; total = times.pop('total')
assert report['windows'] == 8 and min(times['load'], times['kernel'], times['save']) > 0
assert 0.5 * total < sum(times.values()) <= total)");
  write("cases.json", R"({"cases": [{"name": "cut", "op": "abs", "inputs": ["rand:f32:100000"]}]})");
  expect(fmt::format("tensorop test cases.json -d {} --max-memory 100K", device), 0, {"1 passed"});
  expect(fmt::format("tensorop bench cases.json -d {} --max-memory 100K --json", device), 0,
         {R"("verified": true)"});
}

TEST_CASE_FIXTURE(TestShell, "a long resize works out only one shard's taps at a time") {
  for (const char* filter : {"-p mode=nearest", "-p mode=linear", "-p mode=cubic -p antialias=1"}) {
    expect(
        fmt::format("tensorop run resize rand:f32:450001 -p sizes=150000 {} -d {} --max-memory 1M --verify",
                    filter, device),
        0, {" shards", "verify  ok"});
  }
  // Whole, its taps would take 4 GB.
  expect(fmt::format("tensorop run resize rand:f32:999 -p sizes=250000000 -p mode=linear -d {} --max-memory "
                     "64M --dry-run --json > r.json",
                     device),
         0);
  numpy("assert json.load(open('r.json'))['windows'] > 100");
}

TEST_CASE_FIXTURE(TestShell, "a failure is reproduced under the same memory limit") {
  write("c.json",
        R"({"cases": [{"name": "a", "op": "copy", "inputs": ["rand:u8:3"], "expect": ["rand:u8:3:0..0"]}]})");
  expect("tensorop test c.json -d ref --max-memory 100K", 1, {"--filter a -d ref --max-memory 102400\n"});
}

TEST_CASE_FIXTURE(TestShell, "what cannot be cut is refused with its size and the limit") {
  expect(fmt::format("tensorop run max_pool rand:f32:1x1x600x600 -p kernel_shape=512 --max-memory 1M -d {}",
                     device),
         3,
         {"even in its smallest shards it needs 1.0 MiB at once", "--max-memory 1.0 MiB leaves 512.0 KiB"});
  for (const char* size : {"0", "lots", "5X", "-1M", "1.2.3G"})
    expect(fmt::format("tensorop show rand:u8:1 --max-memory={}", size), 2, {"such as 512M"});
}

TEST_CASE_FIXTURE(TestShell, "the reference gives the same bits for a line that spans its blocks") {
  for (const char* call : {"softmax rand:f32:2x150001", "softmax rand:f32:50001x3 -p axis=0",
                           "cum_sum rand:f32:2x150001 -p axis=1 -p exclusive=1",
                           "cum_sum rand:f32:2x50001x3 -p axis=1 -p reverse=1"}) {
    expect(fmt::format(R"(tensorop run {0} -d ref -o whole.npy
                          tensorop run {0} -d ref -o cut.npy --max-memory 1M; cmp whole.npy cut.npy)",
                       call),
           0);
  }
  numpy("np.save('x.npy', np.random.default_rng(0).integers(-99, 99, (2, 50001, 3), np.int32))");
  expect(R"(tensorop run cum_sum x.npy -p axis=1 -d ref -o up.npy --max-memory 1M
            tensorop run cum_sum x.npy -p axis=1 -p reverse=1 -p exclusive=1 -d ref -o down.npy --max-memory 1M)",
         0);
  numpy(R"(x = np.load('x.npy'); up = x.cumsum(1)
assert (np.load('up.npy') == up).all() and (np.load('down.npy') == up[:, -1:] - up).all())");
}

TEST_CASE_FIXTURE(TestShell, "the reference does not go over a long line again for each block") {
  // In processor time, and against a run in one block, so that the machine's speed and load play no part.
  for (const char* call : {"softmax", "cum_sum -p axis=0", "cum_sum -p axis=0 -p reverse=1"}) {
    expect(fmt::format(R"(TIMEFORMAT=%U
                          for memory in 1G 1M; do
                            {{ time tensorop run {} rand:f32:4000000 -d ref -o y.npy -q --max-memory $memory; }} 2>$memory
                          done
                          awk -v whole=$(<1G) -v cut=$(<1M) 'BEGIN {{ print whole, cut; exit cut > 5 * whole + 0.5 }}')",
                       call),
           0);
  }
}

TEST_CASE_FIXTURE(TestShell, "tensors beyond 32-bit indices are planned in shards") {
  for (const char* call :
       {"abs rand:i8:5000000000", "arg_max rand:u8:5000000000", "softmax rand:f16:5000000000",
        "reduce_mean rand:f32:5000000000", "cum_sum rand:i32:5000000000 -p axis=0",
        "transpose rand:u8:70000x70000", "mat_mul rand:f16:5000000000 rand:f16:5000000000",
        "max_pool rand:u8:1x1x70000x70000 -p kernel_shape=3"}) {
    expect(fmt::format("tensorop run {} --dry-run -d {}", call, device), 0, {" shards"});
  }
}

TEST_CASE_FIXTURE(TestShell, "a long run shows progress on a terminal, and only there") {
  // The pipe is late, so that the run is long on any machine.
  const std::string slow = fmt::format(
      "(sleep 0.7; tensorop run copy rand:u8:999999 -o - -q -d ref) | tensorop run abs - --max-memory 1M -d "
      "{}",
      device);
  write("slow.sh", slow);
  expect("python -c \"import pty; pty.spawn(['bash', 'slow.sh'])\"", 0, {"/100] abs"});
  const Result piped = run(slow);
  CHECK(piped.code == 0);
  CHECK(piped.err.empty());
}

}  // namespace
}  // namespace tensorop
