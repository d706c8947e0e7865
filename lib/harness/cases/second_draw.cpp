#include "harness/cases/second_draw.hpp"

#include <algorithm>

#include "harness/compare/compare_report.hpp"
#include "runtime/preconditions.hpp"

namespace tensorop {

std::string SecondDraw::fault() const {
  const auto wrong = std::ranges::find(comparisons, false, &Comparison::match);
  const std::string values = wrong == comparisons.end()
                                 ? ""
                                 : fmt::format("output {} is not the reference's: {}",
                                               wrong - comparisons.begin() + 1, comparison_text(*wrong));
  const std::string all = with_strays(strays, values);
  return all.empty() ? "" : "on a second draw of the rand: inputs, from the next seed: " + all;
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
