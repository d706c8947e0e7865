#include "harness/execute/second_draw.hpp"

#include "harness/compare/compare_report.hpp"
#include "runtime/preconditions.hpp"

namespace tensorop {

CheckResult SecondDraw::result() const {
  CheckResult all = with_strays(strays, result_of(comparisons, "the reference's"));
  if (all.status != CaseStatus::passed)
    all.report.insert(0, "on a second draw of the rand: inputs, from the next seed: ");
  return all;
}

SecondDraw check_second_draw(Session& session, const OpenRequest& request, const CheckOptions& options) {
  if (request.second_draw.empty()) return {};
  Spool spool(0);
  std::vector<Value> inputs;
  inputs.reserve(request.second_draw.size());
  for (const TensorSource& source : request.second_draw) inputs.emplace_back(open_reader(source, spool));
  for (const Precondition& precondition : request.operation.preconditions) {
    if (refusal_of(precondition, inputs[precondition.input].reader())) return {};
  }

  Executable executable =
      session.prepare(request.operation, inputs, {.timed = false, .values_checked = true});
  executable.run();
  SecondDraw draw{.strays = executable.strays()};
  Check check(request.operation, inputs, options);
  for (const Value& output : executable.outputs())
    draw.comparisons.push_back(check.against_reference(static_cast<int>(draw.comparisons.size()), output));
  return draw;
}

}  // namespace tensorop
