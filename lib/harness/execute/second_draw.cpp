#include "harness/execute/second_draw.hpp"

#include "runtime/preconditions.hpp"

namespace tensorop {

Findings check_second_draw(Session& session, const Job& job) {
  if (job.second_draw.empty()) return {};
  Spool spool(0);
  std::vector<Value> inputs;
  inputs.reserve(job.second_draw.size());
  for (const TensorSource& source : job.second_draw) inputs.emplace_back(open_reader(source, spool));
  for (const Precondition& precondition : job.operation().preconditions) {
    Value& input = inputs[precondition.input];
    if (refusal_of(precondition, input.reader())) input = job.inputs()[precondition.input].reader();
  }

  Job again(job.operation(), inputs, job.options());
  Findings found = again.check(execute(session, again, {}, {.timed = false, .values_checked = true}));
  for (Finding& one : found.comparisons) one.kind = Finding::Kind::second_draw;
  return found;
}

}  // namespace tensorop
