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

  write("edited/scan.comp", "void main() {}\n");
  expect("tensorop selftest -d gles --filter 'scan:*' --kernel-dir edited", 1, {"FAIL gles:", "2 failed"});
  expect("tensorop selftest --filter nothing", 2, {"no case matches"});
  expect("tensorop selftest -d gles --filter 'gemm_mma:*'", 3, {"none of these cases"});
}
#endif

#ifdef TENSOROP_OPENCL
TEST_CASE_FIXTURE(TestShell, "a crash in a kernel names its case") {
  expect("mkdir edited; sed 's/^  FORMULA;/  __builtin_trap();/' '" TENSOROP_SOURCE_FOLDER
         "/cl/map/map.cl' >edited/map.cl\n"
         "ulimit -c 0; tensorop selftest -d pocl --filter 'map: abs *' --kernel-dir edited --json || (($? > "
         "128))",
         0, {"error: crashed", "the case was map: abs rand:i16:1031 on cl:"});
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
