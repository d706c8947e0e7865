#include <csignal>

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

#ifdef TENSOROP_GLES
TEST_CASE_FIXTURE(TestShell, "selftest tabulates, names a broken kernel, and exits as test does") {
  expect("tensorop selftest -d gles --filter 'scan:*' --filter 'reduce_lines:*'", 0,
         {"bf16", "Reductions", "1 left out", "2 passed, 0 failed, 0 unsupported"});
  expect("tensorop selftest -d gles --filter 'scan:*' --json >report.json", 0);
  numpy(R"(report = json.load(open('report.json'))
assert report['passed'] == 2 and all('scan' in case['kernels'] for case in report['cases']))");

  write("edited/scan.inc", "void work(int group, int item) {}\n");
  expect("tensorop selftest -d gles --filter 'scan:*' --kernel-dir edited", 1, {"FAIL gles:", "2 failed"});
  expect("tensorop selftest --filter nothing", 2, {"no case matches"});
  expect("tensorop selftest -d gles --filter 'gemm_mma:*'", 3, {"none of these cases"});
}
#endif

#ifdef TENSOROP_OPENCL
TEST_CASE_FIXTURE(TestShell, "selftest goes on after a crash, and says how to repeat it") {
  const std::string selftest =
      "ulimit -c 0; tensorop selftest -d pocl --filter 'map: abs *' --filter 'gather: *' --filter 'scan: "
      "*i32*' "
      "--kernel-dir edited";
  expect("mkdir edited; sed 's/^  FORMULA;/  __builtin_trap();/' '" TENSOROP_SOURCE_FOLDER
         "/portable/map/map_chunk.inc' >edited/map_chunk.inc\n" +
             selftest + " >report; echo unreached",
         1);
  expect("cat report; (($(grep -c '^FAIL' report) == 1))", 0,
         {"map: abs rand:i16:1031\n  crashed: ", "3 passed, 1 failed", "driver: ", "(commit ", "Linux"});
  expect("ulimit -c 0; eval \"$(sed -n 's/^  reproduce: //p' report)\"", 1, {"0 passed, 1 failed"});
  expect(selftest + " --json >report.json", 1);
  numpy(R"(report = json.load(open('report.json'))
assert [case['status'] for case in report['cases']] == ['passed', 'passed', 'failed', 'passed']
assert report['cases'][2]['kernels'] == ['map'] and '--filter' in report['cases'][2]['reproduce']
assert report['devices'][0]['limits']['max_group_size'] > 0 and report['written_by'].startswith('tensorop'))");
}

TEST_CASE_FIXTURE(TestShell, "selftest goes on after a driver hangs or fails") {
  const std::string selftest =
      "LD_PRELOAD='" TENSOROP_FAULT_SHIM "' tensorop selftest -d pocl -d ref --filter 'map: abs *'";
  expect(fmt::format("FAULT='clCreateBuffer 1 signal {}' {} --filter 'copy_general: *' --timeout 10", SIGSTOP,
                     selftest),
         1,
         {"hung: no answer within 10 s", "--timeout 10\n", "hung 3 times in a row", "0 passed, 3 failed",
          "4 passed, 0 failed"});
  expect("FAULT='clFinish 1 fail -5' " + selftest, 1,
         {"error -5", "0 passed, 1 failed", "1 passed, 0 failed"});
  expect(selftest + " --timeout -1", 2, {"--timeout"});
}

TEST_CASE_FIXTURE(TestShell, "selftest tells of a crash after which the device is gone") {
  for (const std::string device : {"pocl", "all"}) {
    expect(only_pocl +
               "ulimit -c 0; FAULT='clCreateBuffer 1 vanish pocl.icd' "
               "LD_PRELOAD='" TENSOROP_FAULT_SHIM "' tensorop selftest --filter 'map: abs *' -d " +
               device,
           4, {"devices have changed", "map: abs rand:i16:1031: crashed", "before: cl:0"});
  }
}
#endif

TEST_CASE_FIXTURE(TestShell, "selftest runs once on a device that is named twice") {
  expect("tensorop selftest -d ref -d ref --filter 'scan:*' --json", 0, {R"("passed": 2,)"});
}

TEST_CASE_FIXTURE(TestShell, "the manual page has every flag of every command") {
  expect(R"(tensorop --man | sed 's/\\-/-/g' >page
for command in $(tensorop completion --line 'tensorop ' | tail -n +2 | grep -v '^-'); do
  grep -q "^.SS ..tensorop $command" page
  for flag in $(tensorop $command --help | grep -oE -- '--[a-z-]+'); do grep -q -- $flag page; echo $flag; done
done)",
         0, {"--verify", "--allow-unsupported"});
}

}  // namespace
}  // namespace tensorop
