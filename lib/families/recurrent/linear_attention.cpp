#include "families/copy/named_inputs.hpp"
#include "families/copy/problem.hpp"
#include "families/map/formulas.hpp"
#include "families/recurrent/problem.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {

std::vector<Choice> choices(const LinearAttentionProblem& /*problem*/, const Features& features) {
  // There are only as many work items as columns, so small groups spread them over more of the device.
  return {Choice("linear_attention", groups_of(32, features))};
}

void emit(const LinearAttentionProblem& problem, const Choice& choice, Destination& to) {
  // A work item holds one column of a state, and its loops stay within any driver's limit.
  constexpr std::int64_t max_key_size = 1024;
  constexpr std::int64_t max_rounds = 1 << 15;
  const std::int64_t step_rounds = (problem.key_size + 1) * (problem.group + 3);
  if (problem.key_size > max_key_size || step_rounds > max_rounds) {
    throw unsupported(
        "its keys have {} elements and {} queries each; a device takes up to {} elements, and about {} in "
        "all queries",
        problem.key_size, problem.group, max_key_size, max_rounds);
  }
  const DType real = computed_type(problem.dtype);
  const std::int64_t columns = problem.batch * problem.heads * problem.value_size;
  const std::int64_t state_size = columns * problem.key_size;
  const std::int64_t tokens = problem.batch * problem.steps;
  require_indexable(std::max(state_size, columns * problem.steps * problem.group));
  emit_part(CopyProblem{size_of(real), state_size, 0, {{state_size, 1, state_size}}}, to.reads[0],
            to.writes[1], to);

  LaunchBuilder launch(choice.kernel, choice.launch());
  launch.require_arithmetic(problem.dtype, to.features);
  launch.define("KEY_SIZE", problem.key_size);
  launch.define("FADES_BY_ROW", problem.fades > problem.heads ? 1 : 0);
  launch.define_type("y", problem.dtype);
  launch.argument("columns", columns);
  launch.divisor("value_size", problem.value_size);
  launch.divisor("heads", problem.heads);
  launch.argument("group", problem.group);
  launch.argument("steps", problem.steps);
  launch.argument("one_beta", problem.betas == 1 ? 1 : 0);
  launch.element_argument("scale", float_bits(real, problem.scale));
  launch.writes("y", to.writes[0]);
  launch.writes("state", to.writes[1]);
  const std::int64_t vectors = tokens * problem.heads;
  std::vector<NamedInput> inputs{
      {"queries", to.reads[1], problem.dtype, vectors * problem.group * problem.key_size},
      {"keys", to.reads[2], problem.dtype, vectors * problem.key_size},
      {"values", to.reads[3], problem.dtype, vectors * problem.value_size}};
  if (problem.fades > 0) inputs.push_back({"fades", to.reads[4], real, tokens * problem.fades});
  if (problem.betas > 0) inputs.push_back({"betas", to.reads.back(), problem.dtype, tokens * problem.betas});
  read_inputs(launch, inputs, to);
  const std::int64_t at_once = max_rounds / step_rounds;
  for (std::int64_t first = 0; first < problem.steps; first += at_once) {
    LaunchBuilder part = launch;
    part.argument("first_step", first);
    part.argument("end_step", std::min(first + at_once, problem.steps));
    to.plan.launches.push_back(part.for_items(columns));
  }
}

}  // namespace tensorop
