// testdata/releases holds what each release wrote, and every later one must read it. Those files never
// change.

#include "tests/test_shell.hpp"

namespace tensorop {
namespace {

#ifdef TENSOROP_GLES
TEST_CASE("case files, baselines and tuning files of every release are read whole") {
  int releases = 0;
  for (const auto& release :
       std::filesystem::directory_iterator(TENSOROP_SOURCE_FOLDER "/testdata/releases")) {
    INFO(release.path().string());
    const TestShell shell;
    shell.expect(
        fmt::format("cp -r '{}'/. . && tensorop devices --json >devices.json", release.path().string()), 0);
    shell.expect("tensorop test . -d gles:0 --json >tested.json", 0);
    // Tuning belongs to one device and driver, which is now the one at hand.
    shell.numpy(R"(
import os
gles = next(d for d in json.load(open('devices.json'))['devices'] if d['id'] == 'gles:0')
tuning = json.load(open('tuning-v1.json'))
tuning['devices'] = {f"gles | {gles['name']} | {gles['driver']}": entries for entries in tuning['devices'].values()}
os.mkdir('tensorop')
json.dump(tuning, open('tensorop/tuning-v1.json', 'w')))");
    // The gate is wide open, so that exit 1 can only mean a wrong result.
    shell.expect(
        "XDG_CACHE_HOME=$PWD tensorop bench . -d gles:0 --hot --baseline baseline.json --max-slowdown "
        "100000% "
        "--json >now.json",
        0);
    shell.numpy(R"(
before, now = (json.load(open(name))['cases'] for name in ('baseline.json', 'now.json'))
cases = json.load(open('cases.json'))['cases']
assert json.load(open('tested.json'))['passed'] == len(cases)
assert len(before) == len(now) >= sum(not case.get('refused') for case in cases) > 0
for old, new in zip(before, now):
    assert np.isclose(new['baseline_us'], old['median_us']), new
    if old['tuning_source'] == 'searched':
        assert (new['tuning_source'], new['tuning']) == ('stored', old['tuning']), new)");
    ++releases;
  }
  CHECK(releases >= 2);
}
#endif

TEST_CASE_FIXTURE(TestShell, "a file of a later version is refused as that") {
  write("later.json", R"({"version": 2, "new_key": 1, "cases": []})");
  expect("tensorop test later.json", 2, {R"("version" is 2)"});
  expect("tensorop bench copy rand:u8:9 -d ref --baseline later.json", 2, {R"("version" is 2)"});
}

TEST_CASE_FIXTURE(TestShell, "reports beside a suite are not taken for cases") {
  write("suite/a.json", R"({"cases": [{"name": "a", "op": "copy", "inputs": ["rand:u8:9"]}]})");
  expect(
      R"(for command in bench test; do tensorop $command suite/a.json -d ref --json >suite/$command.json; done
            tensorop selftest -d ref --filter 'scan:*' --json >suite/selftest.json
            tensorop test suite -d ref)",
      0, {"1 passed, 0 failed"});
  expect("tensorop test suite/bench.json -d ref", 2, {"this is a report"});
}

}  // namespace
}  // namespace tensorop
