// The script that times every operator.

#include "tests/model_shell.hpp"

namespace tensorop {
namespace {

TEST_CASE_FIXTURE(ModelShell, "the survey has a valid call of every operator, at each size") {
  numpy(std::string("folder = '") + TENSOROP_SOURCE_FOLDER + R"(/scripts/benchmarks'
import subprocess, sys
def tensorop(*words): return subprocess.run(['tensorop', *words], capture_output=True, text=True)
listed = subprocess.check_output([sys.executable, '-B', folder + '/survey.py', '--list', '--types', 'f16'], text=True)
calls = [line.split()[1:] for line in listed.splitlines()]
missing = {op['name'] for op in json.loads(tensorop('ops', '--json').stdout)['ops']} - {call[0] for call in calls}
assert not missing, missing
refusals = [done.stderr for call in calls if (done := tensorop('run', *call, '-d', 'ref', '--dry-run')).returncode]
assert not refusals, refusals)");
}

}  // namespace
}  // namespace tensorop
