// Whatever goes wrong, a run ends in the right result or a clear error, harms no file and leaves none.

#include <csignal>
#include <vector>

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

/// A folder with an input, the right answer for it, and an older output.
class Faults : public TestShell {
 public:
  Faults() {
    expect(R"(tensorop run copy rand:u8:600x1000 -o x.npy -d ref
              tensorop run strided_slice x.npy -p index=::-1 -o right.npy -d ref
              echo old >y.npy; mkdir tmp)",
           0);
  }

  /// A run in several shards that replaces y.npy, under a fault as faults/shim.cpp describes.
  static std::string flip(const std::string& device, const std::string& fault = "") {
    return fmt::format(
        "FAULT='{}' LD_PRELOAD='{}' TMPDIR=tmp tensorop run strided_slice x.npy -p index=::-1 "
        "-o y.npy --max-memory 1M -d {}",
        fault, TENSOROP_FAULT_SHIM, device);
  }

  void expect_no_trace() const {
    CHECK(run("ls -A . tmp; cat y.npy").out == ".:\nright.npy\ntmp\nx.npy\ny.npy\n\ntmp:\nold\n");
  }

  /// Lets each call of a driver's function in turn be the first to fail, until the run gets by.
  void fail_each_call(const std::string& device, const std::string& function, const std::string& code,
                      const std::string& message) const {
    int call = 1;
    for (; call < 200; ++call) {
      const Result result = run(flip(device, fmt::format("{} {} fail {}", function, call, code)));
      if (result.code == 0) break;
      INFO(function, " ", call, ": ", result.err);
      // A device that fails while it is being looked for is not found.
      CHECK((result.code == 4 || (result.code == 3 && call == 1)));
      CHECK(result.err.find(message) != std::string::npos);
      expect_no_trace();
    }
    CHECK(call > 2);
    expect("cmp y.npy right.npy; echo old >y.npy", 0);
  }

  static std::vector<std::string> devices() {
    return {
#ifdef TENSOROP_OPENCL
        "cl",
#endif
#ifdef TENSOROP_GLES
        "gles",
#endif
        "ref"};
  }
};

TEST_CASE_FIXTURE(Faults, "a full disk, before the work or during it") {
  for (const std::string& device : devices()) {
    expect(flip(device, fmt::format("pwrite 2 fail {}", ENOSPC)), 4, {"cannot write y.npy: No space left"});
  }
  expect("ulimit -f 100; " + flip("ref"), 4, {"cannot write y.npy, which takes 585.9 KiB"});
  expect("tensorop run copy rand:u8:999999999x999999999 -o y.npy -d ref", 4, {"cannot write y.npy", "free"});
  expect("tensorop run copy rand:u8:999999999x999999999 -d ref", 4, {"fits neither in memory nor in"});
  expect("tensorop run copy x.npy -o /dev/full -d ref", 4, {"No space left"});
  expect("tensorop run copy rand:u8:3000000 -o - -q -d ref | (ulimit -f 2000; TMPDIR=tmp tensorop show -)", 4,
         {"cannot buffer standard input in a temporary file in tmp"});
  expect_no_trace();
}

TEST_CASE_FIXTURE(Faults, "a full temporary folder") {
  numpy(
      "x = np.load('x.npy'); np.save('../f.npy', np.asfortranarray(x)); np.savez_compressed('../z.npz', x)");
  for (const char* call : {"run copy x.npy -o - -d ref", "run copy ../f.npy -o y.npy -d ref",
                           "run copy ../z.npz -o y.npy -d ref", "run copy rand:u8:600x1000 -o y.npy -d ref",
                           "show ../z.npz", "compare ../f.npy x.npy"}) {
    expect(fmt::format("FULL_DISK=$(pwd -P)/tmp TMPDIR=tmp LD_PRELOAD='{}' tensorop {} --max-memory 1M",
                       TENSOROP_FAULT_SHIM, call),
           4, {"a temporary file in tmp"});
  }
  expect_no_trace();
}

TEST_CASE_FIXTURE(Faults, "one of several outputs cannot be put in its folder") {
  const auto split = [](const std::string& settings, const char* outputs) {
    return fmt::format("{} LD_PRELOAD='{}' tensorop run split x.npy {} -d ref", settings, TENSOROP_FAULT_SHIM,
                       outputs);
  };
  const std::string second_fails = fmt::format("FAULT='linkat 2 fail {}'", ENOENT);
  expect(split(second_fails, "-o y.npy -o tmp/b.npy"), 4, {"cannot write tmp/b.npy"});
  expect(split(second_fails, "-o new.npy -o y.npy"), 4, {"cannot write y.npy"});
  expect(split(fmt::format("FAULT='rename 1 fail {}'", EACCES), "-o y.npy -o tmp/b.npy"), 4,
         {"cannot write y.npy"});
  expect(split("MOUNT_POINT=y.npy", "-o new.npy -o y.npy"), 2, {"cannot write y.npy: a mount point"});
  expect_no_trace();
}

TEST_CASE_FIXTURE(Faults, "outputs are written where links are forbidden") {
  for (const int code : {EACCES, EPERM}) {
    expect(
        fmt::format("chmod 600 y.npy; FAULT='linkat 1 fail {0}' LD_PRELOAD='{1}' tensorop run copy x.npy -o "
                    "new.npy -d ref; cmp x.npy new.npy; rm new.npy\n"
                    "{2}; cmp y.npy right.npy; stat -c 'mode %a' y.npy; echo old >y.npy",
                    code, TENSOROP_FAULT_SHIM, flip("ref", fmt::format("linkat 1 fail {}", code))),
        0, {"mode 600"});
    expect_no_trace();
  }
}

TEST_CASE_FIXTURE(Faults, "a folder that cannot be written is found before a device is looked for") {
  // Permissions would not stop root.
  for (const char* path : {"/proc/y.npy", "/sys/y.npy", "x.npy/y.npy", "missing/y.npy"})
    expect(fmt::format("tensorop run copy x.npy -d no-such-device -o {}", path), 2, {"cannot write", path});
  expect_no_trace();
}

TEST_CASE_FIXTURE(Faults, "a pipe that closes, at either end") {
  expect("tensorop run max_pool x.npy -p kernel_shape=1,1 -o y.npy -o - -d ref | head -c 9 >/dev/null", 4,
         {"cannot write standard output: Broken pipe"});
  expect("head -c 300000 x.npy | tensorop run copy - -o y.npy -d ref", 2, {"standard input is cut short"});
  expect_no_trace();
}

TEST_CASE_FIXTURE(Faults, "Ctrl-C, SIGTERM and SIGKILL while the output is written") {
  // Without nameless files, nothing can clean up after SIGKILL.
  const bool nameless = run("python -c \"import os; os.open('.', os.O_TMPFILE | os.O_RDWR)\"").code == 0;
  for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
    if (signal == SIGKILL && !nameless) continue;
    // A background job inherits an ignored SIGINT, which a shell cannot undo.
    const auto signalled = [&](const std::string& settings, const std::string& device, const char* when) {
      expect(fmt::format("(trap : INT; env --default-signal=INT {} {}) || exit $?", settings,
                         flip(device, fmt::format("{} signal {}", when, signal))),
             128 + signal);
      expect_no_trace();
    };
    for (const std::string& device : devices()) signalled("", device, "pwrite 2");
    if (signal == SIGKILL) continue;
    signalled("NO_TMPFILE=1", devices().front(), "pwrite 2");
    signalled("", "ref", "rename 1");
  }
  expect("NO_TMPFILE=1 " + flip("ref") + "; cmp y.npy right.npy; echo old >y.npy", 0);
  expect_no_trace();
}

TEST_CASE_FIXTURE(Faults, "an input that shrinks or fails while it is read") {
  for (const std::string& device : devices()) {
    // The reference maps its input, and so meets SIGBUS.
    expect("cp x.npy whole; " + flip(device, "pwrite 1 truncate x.npy"), 2,
           {"became shorter while it was being read"});
    expect("mv whole x.npy", 0);
    expect_no_trace();
  }
  expect(fmt::format("FAULT='pread 7 fail {}' LD_PRELOAD='{}' tensorop show x.npy", EIO, TENSOROP_FAULT_SHIM),
         4, {"cannot read x.npy: Input/output error"});
}

TEST_CASE_FIXTURE(Faults, "a SIGBUS from elsewhere is not blamed on an input") {
  // A sanitizer would otherwise turn the signal into an exit code of its own.
  const Result result =
      run(fmt::format("ulimit -c 0; ASAN_OPTIONS=$ASAN_OPTIONS:handle_sigbus=0 {} || exit $?",
                      flip("ref", fmt::format("pwrite 1 signal {}", SIGBUS))));
  CHECK(result.code == 128 + SIGBUS);
  CHECK(result.err.find("shorter") == std::string::npos);
  expect_no_trace();
}

#ifdef TENSOROP_OPENCL
TEST_CASE_FIXTURE(TestShell, "a cut-short file in PoCL's cache is answered with the folder to delete") {
  const std::string start =
      "export POCL_CACHE_DIR=$PWD/own-cache; call='run abs rand:f32:99 -d pocl -q --no-cache --verify'\n";
  expect(start + "tensorop $call; mv own-cache whole", 0);
  int refusals = 0;
  for (const char* damage : {"program.bc -exec truncate -s 0", "program.bc -exec truncate -s 100",
                             "'*.so' -exec truncate -s 100", "'*.so' -exec truncate -s 5000"}) {
    const Result result = run(fmt::format(
        "{}rm -rf own-cache; cp -a whole own-cache; find own-cache -name {} {{}} +; tensorop $call", start,
        damage));
    // PoCL 6 gets past some of these, with a result that is verified.
    if (result.code == 0) continue;
    INFO(damage, "\n", result.err);
    CHECK(result.code == 4);
    CHECK(result.err.find("delete the folder") < result.err.rfind("/own-cache"));
    CHECK(result.err.find("/own-cache") != std::string::npos);
    ++refusals;
  }
  CHECK(refusals > 0);
}

#ifndef __SANITIZE_ADDRESS__
TEST_CASE_FIXTURE(TestShell, "a job that is larger than ulimit -v runs in shards") {
  // Every driver takes address space, and so does each of PoCL's threads.
  const std::string call =
      only_pocl +
      "ulimit -v 2000000; POCL_EXTRA_BUILD_FLAGS= POCL_MAX_PTHREAD_COUNT=2 tensorop run reduce_max "
      "rand:i64:16000x16000 -d pocl ";
  expect(call, 0, {" shards"});
  expect(call + "--max-memory 8G", 4, {"ulimit -v"});
}
#endif

TEST_CASE_FIXTURE(Faults, "OpenCL fails to allocate, or loses its device") {
  fail_each_call("cl", "clCreateBuffer", "-4", "the device is out of memory");
  fail_each_call("cl", "clFinish", "-5", "out of resources");
}
#endif

#ifdef TENSOROP_GLES
TEST_CASE_FIXTURE(Faults, "OpenGL ES fails to allocate, or loses its context") {
  fail_each_call("gles", "glGetError", "0x507", "the context was lost");
  expect(flip("gles", "glGetError 3 fail 0x505"), 4, {"out of memory"});
  expect_no_trace();
}
#endif

TEST_CASE_FIXTURE(Faults, "a cache folder that is missing, or cannot be written") {
  for (const std::string& device : devices()) {
    for (const char* place : {"XDG_CACHE_HOME=$PWD/../new/$RANDOM",
                              "POCL_CACHE_DIR=$PWD/../pocl XDG_CACHE_HOME=/proc/cache HOME=/proc"}) {
      expect(fmt::format("{} {}; cmp y.npy right.npy; echo old >y.npy", place, flip(device)), 0);
      expect_no_trace();
    }
  }
}

#ifdef TENSOROP_OPENCL
TEST_CASE_FIXTURE(Faults, "where PoCL cannot write its cache, the error says what to set") {
  // It finds no device where the folder cannot be made, and compiles nothing where it cannot be filled.
  for (const auto& [folder, code] : {std::pair{"/proc/cache", 3}, std::pair{"/proc/sys", 4}}) {
    expect(fmt::format("{}POCL_CACHE_DIR={} {} --no-cache", only_pocl, folder, flip("cl")), code,
           {"set POCL_CACHE_DIR", folder});
    expect("rm pocl.icd", 0);
    expect_no_trace();
  }
}

TEST_CASE_FIXTURE(TestShell, "PoCL builds, packs and unpacks each program under its lock") {
  write("probe", "#!" TENSOROP_PYTHON R"(
import fcntl
try:
    fcntl.lockf(open("pocl/tensorop.lock", "a"), fcntl.LOCK_EX | fcntl.LOCK_NB)
    print("free")
except BlockingIOError:
    print("held"))");
  const std::string start = R"(export POCL_CACHE_DIR=$PWD/pocl XDG_CACHE_HOME=$PWD; chmod +x probe
      during() {
        FAULT="$1 1 run ./probe" LD_PRELOAD=')" TENSOROP_FAULT_SHIM R"(' \
          tensorop run abs rand:f32:64 -d pocl -q "${@:2}" | grep -xE 'free|held' | uniq || echo failed
      }
      )";
  CHECK(run(start + "during clGetProgramInfo").out == "held\n");
  CHECK(run(start + "during clBuildProgram").out == "held\n");
  CHECK(run(start + "during clBuildProgram --no-cache").out == "held\n");
  CHECK(run(start + "during clFinish").out == "free\n");
  // These have a lock each, so they need a folder each, though they are the same once preprocessed.
  for (const std::string name : {"one", "two"}) {
    write(name + ".cl",
          "kernel void k(global float* y, global float* x) {\n"
          "  y[get_global_id(0)] = fabs(x[get_global_id(0)]);\n} // " +
              name);
    CHECK(
        run(start + "during clBuildProgram --arg out0 --arg in0 --global 64 --kernel " + name + ".cl").out ==
        "held\n");
  }
  CHECK(run("find pocl -name k | wc -l").out == "2\n");
}

TEST_CASE_FIXTURE(TestShell, "a caller that ignores SIGCHLD does not stop PoCL from linking") {
  expect(
      "POCL_CACHE_DIR=$PWD/pocl env --ignore-signal=CHLD tensorop run abs rand:f32:64 -d pocl --no-cache "
      "--verify",
      0);
}

TEST_CASE_FIXTURE(TestShell, "the lock is in PoCL's cache, wherever the environment puts that") {
  for (const auto& [settings, folder] : {std::pair{"XDG_CACHE_HOME=relative POCL_CACHE_DIR=", "relative"},
                                         std::pair{"XDG_CACHE_HOME= HOME=home", "home/.cache"}}) {
    expect(fmt::format("unset POCL_CACHE_DIR; {} tensorop run abs rand:f32:64 -d pocl --no-cache\n"
                       "cd {}/pocl/kcache; ls tensorop.lock */*/program.bc",
                       settings, folder),
           0);
  }
}
#endif

TEST_CASE_FIXTURE(Faults, "16 runs at once on a cold cache") {
  for (const std::string& device : devices()) {
    expect(fmt::format(R"(export XDG_CACHE_HOME=$PWD/../cache-{}
                          for i in {{1..16}}; do {} -q & jobs+=($!); done
                          for job in "${{jobs[@]}}"; do wait $job; done
                          cmp y.npy right.npy; {} -q; cmp y.npy right.npy; echo old >y.npy
                          find .. -name '.tensorop-*' | cmp - /dev/null)",
                       device, flip(device), flip(device)),
           0);
    expect_no_trace();
  }
}

}  // namespace
}  // namespace tensorop
